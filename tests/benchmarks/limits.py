"""Input past a limit is refused at once, and below it the cost grows with the size alone."""

import contextlib
import gc
import resource
import tracemalloc
from functools import partial

import tfmsgs
from tests.benchmarks.timing import best_cpu_times, print_table
from tests.runtime.wire import delimited, nested
from tfmsgs.tensorflow import FullTypeDef, GraphDef, NodeDef, VersionDef

MEMORY_CAP = 2**30
LEVELS = 100_000
DIGITS = "9" * 1_000_000
REFUSED = {
    "100,000 levels, bytes": partial(FullTypeDef.parse, nested(2, LEVELS, b"")),
    "100,000 levels, JSON": partial(FullTypeDef.from_json, '{"args":[' * LEVELS + "]}" * LEVELS),
    "100,000 levels, text": partial(FullTypeDef.from_text, "args {" * LEVELS + "}" * LEVELS),
    "a declared length of 2 GiB": partial(GraphDef.parse, bytes.fromhex("0a8080808008")),
    "a million digits, JSON": partial(VersionDef.from_json, f'{{"producer": {DIGITS}}}'),
    "a million digits, text": partial(VersionDef.from_text, f"producer: {DIGITS}"),
}


def refuse(job):
    with contextlib.suppress(tfmsgs.DecodeError):
        job()
        raise AssertionError("the input was accepted")


def rewrite(cls, data):
    """Build every message, so that nothing stays lazy, and write them."""
    waiting = [root := cls.parse(data)]
    while waiting:
        for field, value in waiting.pop().list_fields():
            if field.type == "message" and field.repeated:
                waiting += value
    return bytes(root)


def deep(levels, count):
    """Return chains whose innermost fields are out of order, which no level can just copy."""
    return nested(2, levels, b"\x1a\x01a\x08\x01") * count


def attrs(count):
    return b"".join(delimited(5, delimited(1, b"%d" % key)) for key in range(count))


def through_json(data):
    return FullTypeDef.from_json(FullTypeDef.parse(data).to_json())


def through_text(data):
    return GraphDef.from_text(GraphDef.parse(data).to_text())


GROWING = {
    "unknown fields": (partial(rewrite, NodeDef), lambda n: b"\xf8\x07\x01\x0a\x01a" * 20_000 * n),
    "map entries": (partial(rewrite, NodeDef), lambda n: attrs(5000 * n)),
    "deep messages, more of them": (partial(rewrite, FullTypeDef), lambda n: deep(100, 50 * n)),
    "deep messages, deeper": (partial(rewrite, FullTypeDef), lambda n: deep(10 * n, 500)),
    # The C leaves the last two levels to the Python code.
    "deep messages, deeper, through JSON": (through_json, lambda n: deep(9 * n, 100)),
    "nodes, through text": (through_text, lambda n: b"\x0a\x03\x0a\x01a" * 3000 * n),
}


def peak_memory(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(name, work, make):
    small, large = (partial(work, make(scale)) for scale in (1, 10))
    times = best_cpu_times(small, large, rounds=5)
    return name, f"{times[1] / times[0]:.1f}x", f"{peak_memory(large) / peak_memory(small):.1f}x"


def main():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    times = best_cpu_times(*(partial(refuse, job) for job in REFUSED.values()), rounds=3)
    rows = [[name, f"{time * 1e3:.2f} ms"] for name, time in zip(REFUSED, times, strict=True)]
    print_table(["Refused under a 1 GiB cap", "Time"], rows)
    gc.disable()  # its full passes come only with the larger input, and would count as growth
    rows = [growth(name, *parts) for name, parts in GROWING.items()]
    print_table(["Ten times the input, read and written", "Time", "Memory"], rows)


if __name__ == "__main__":
    main()
