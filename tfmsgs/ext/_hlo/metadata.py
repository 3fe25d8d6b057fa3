"""Where an instruction came from, as HLO text: its metadata, its origin, and the stack frames."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tfmsgs._runtime.binary import codec
from tfmsgs._runtime.errors import DecodeError
from tfmsgs.ext._hlo.syntax import braced, check_all_known, check_known, quoted, remark, unspellable
from tfmsgs.xla import (
    OpMetadata,
    OriginalValueProto,
    Payload,
    PrimitiveType,
    ShapeProto,
    StackFrameIndexProto,
)

_STRINGS = {"op_type", "op_name", "source_file", "deduplicated_name", "scheduling_name"}
_NUMBERS = {
    *("source_line", "source_end_line", "source_column", "source_end_column", "stack_frame_id"),
}


def metadata_text(metadata: OpMetadata, payloads: Sequence[bytes] = ()) -> str:
    """The parser refuses what XLA's passes note of themselves, so that goes into a comment."""
    check_known(metadata)
    parts = []
    for field, value in codec.set_fields(metadata):
        name = field.name
        if name in _STRINGS:
            parts.append(f"{name}={quoted(value)}")
        elif name in _NUMBERS:
            parts.append(f"{name}={value}")
        elif name == "profile_type":
            parts.append(f"{name}={braced(map(int, value))}")
        else:
            check_all_known(value)
            if name == "metadata_payload":
                parts.append(f"{name}={quoted(payload(value, payloads))}")
            else:
                parts.append("/*{}*/".format(remark(metadata, [name]).replace("*/", "*\\057")))
    return f"{{{' '.join(parts)}}}"


def payload(source: Payload, payloads: Sequence[bytes]) -> bytes:
    """Return bytes that lie in the instruction, or that it shares through the module's table."""
    if source.id is None:
        return source.value or b""
    if not 0 <= source.id < len(payloads):
        raise DecodeError(f"Payload.id is {source.id}, but there are {len(payloads)} payloads")
    return payloads[source.id]


def origin_text(origin: OriginalValueProto, shape: ShapeProto) -> str:
    if origin.is_synthetic_call or (origin.call_hierarchy == "" and not origin.elements):
        return "{[synthetic_call]}"
    sources = {tuple(each.shape_index): each.original_array for each in origin.elements}

    def tree(part: ShapeProto, index: tuple[int, ...]) -> str:
        if part.element_type == PrimitiveType.TUPLE:
            members = (tree(each, (*index, at)) for at, each in enumerate(part.tuple_shapes))
            return f"({', '.join(members)})"
        source = sources.pop(index, None)
        if source is None or not source.instruction_name:
            return "{}"
        within = f" {braced(source.shape_index)}" if source.shape_index else ""
        return f"{{{quoted(source.instruction_name)}{within}}}"

    text = tree(shape, ())
    if any(source.instruction_name for source in sources.values()):
        raise unspellable(origin, "elements", "that are no arrays of the instruction's shape")
    calls = "" if origin.call_hierarchy is None else f", [{quoted(origin.call_hierarchy)}]"
    return f"{{{text}{calls}}}"


def stack_frame_lines(index: StackFrameIndexProto) -> Iterator[str]:
    if not bytes(index):
        return
    check_all_known(index)
    locations = (
        f"{{file_name_id={each.file_name_id} function_name_id={each.function_name_id} "
        f"line={each.line} end_line={each.end_line} "
        f"column={each.column} end_column={each.end_column}}}"
        for each in index.file_locations
    )
    # The text counts a frame's parent from 2, with 1 for none.
    frames = (
        f"{{file_location_id={each.file_location_id} parent_frame_id={each.parent_frame_id + 1}}}"
        for each in index.stack_frames
    )
    for heading, rows in (
        ("FileNames", map(quoted, index.file_names)),
        ("FunctionNames", map(quoted, index.function_names)),
        ("FileLocations", locations),
        ("StackFrames", frames),
    ):
        yield heading
        yield from (f"{number} {row}" for number, row in enumerate(rows, 1))
        yield ""
