"""What XLA's parser and XProf say of a file."""

import json
import re
import shutil
import tempfile
from pathlib import Path

from jaxlib import _hlo

from tfmsgs.xla import HloModuleGroupProto, HloModuleProto

MIB = 2**20


def parse(text):
    return HloModuleProto.FromString(
        _hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()
    )


def parse_all(file):
    texts = re.split("^(?=HloModule)", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return HloModuleGroupProto(hlo_modules=list(map(parse, texts[1:])))


def of_text(text):
    return _printed(_hlo.hlo_module_from_text(text))


def of_message(module):
    return _printed(_hlo.HloModule.from_serialized_hlo_module_proto(bytes(module)))


def _printed(module):
    """Return XLA's text, apart from what varies even when XLA reads its own.

    That is the order of computations, and the numbers of stack frames: each gives way to its stack.
    """
    options = _hlo.HloPrintOptions()
    options.print_large_constants = True
    index = HloModuleProto.FromString(module.as_serialized_hlo_module_proto()).stack_frame_index

    def stack(found):
        places, number = [], int(found[1])
        while number:
            frame = index.stack_frames[number - 1]
            at = index.file_locations[frame.file_location_id - 1]
            names = (
                index.file_names[at.file_name_id - 1],
                index.function_names[at.function_name_id - 1],
            )
            places.append((*names, at.line, at.end_line, at.column, at.end_column))
            number = frame.parent_frame_id
        return str(places)

    text = re.sub(r"stack_frame_id=(\d+)", stack, module.to_string(options))
    blocks = (block.strip() for block in text.split("\n\n"))
    return sorted(block for block in blocks if not block.startswith(("File", "Function", "Stack")))


def _tool(name, profile, options, module=None):
    """XProf keeps a cache beside a profile, so it gets a copy."""
    from xprof.convert import raw_to_tool_data

    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "host.xplane.pb")).write_bytes(profile)
        if module:
            shutil.copy(module, Path(folder, "m.hlo_proto.pb"))
        return json.loads(raw_to_tool_data.xspace_to_tool_data([str(copy)], name, options)[0])


def memory(module):
    """Return the total of XLA's report, and XProf's peak and its buffers of 16 KiB or more."""
    report = module.with_name(module.name.replace(".hlo.pb", "-memory-usage-report.txt"))
    viewer = _tool("memory_viewer", b"", {"module_name": "m", "memory_space": "0"}, module)
    buffers = (
        [
            round(b["logicalBufferSizeMib"] * MIB),
            b["shapeString"].split("{")[0],
            b["instructionName"],
        ]
        for b in viewer["maxHeap"]
        if "instructionName" in b
    )
    return {
        "total_bytes": int(re.search(r"Total bytes: (\d+)", report.read_text(encoding="utf-8"))[1]),
        "peak_bytes": round(viewer["peakHeapMib"] * MIB),
        "buffers": sorted(buffers),
    }


def op_times(space):
    """Return the count, self time and total time of each op's name and type."""
    table = _tool("framework_op_stats", bytes(space), {})[0]
    names = [column["id"] for column in table["cols"]]
    rows = (dict(zip(names, (c["v"] for c in row["c"]), strict=True)) for row in table["rows"])
    return {
        (row["operation"], row["type"]): (
            row["occurrences"],
            round(row["total_self_time"] * 1e6),
            round(row["total_time"] * 1e6),
        )
        for row in rows
        if row["type"] != "IDLE"
    }
