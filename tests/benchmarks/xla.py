"""The CPU time of the command on XLA's files, and how it grows with them."""

import copy
import tempfile
from pathlib import Path

import tfmsgs
from tests import xla_samples
from tests.benchmarks.models import cpu_time
from tests.benchmarks.timing import print_table

INSTRUCTIONS, EVENTS, GROWTH = 20_000, 100_000, 4
MODULES = {
    "one chain": xla_samples.chain,
    "fusions of 50 kinds": xla_samples.fusions,
    "fusions that all differ": lambda count: xla_samples.fusions(count, shapes=count),
    "nested calls": xla_samples.nested,
}


def module_jobs(build, count, folder):
    proto = build(count)
    tfmsgs.save(proto, a := folder / "a.hlo.pb")
    changeable = [each for each in xla_samples.instructions(proto) if each.opcode == "tanh"]
    changeable[len(changeable) // 2].opcode = "logistic"
    tfmsgs.save(proto, b := folder / "b.hlo.pb")
    outputs = (("convert", a, folder / name) for name in ("a.hlo", "a.svg"))
    return [("show", a), ("diff", a, b), *outputs]


def profile_jobs(count, folder):
    space = xla_samples.profile(count, xla_samples.fusions(count // 5))
    tfmsgs.save(space, a := folder / "a.xplane.pb")
    slower = copy.deepcopy(space)
    for event in slower.planes[1].lines[0].events:
        event.duration_ps += 1000
    tfmsgs.save(slower, b := folder / "b.xplane.pb")
    return [("show", a), ("diff", a, b), ("convert", a, folder / "a.csv")]


def cells(jobs_of, count):
    sizes = count // GROWTH, count
    small, full = ([cpu_time(*job) for job in jobs_of(size)] for size in sizes)
    return [f"{b:.2f} s ({b / a:.1f})" for a, b in zip(small, full, strict=True)]


def main():
    print(
        f"In brackets, the time over that for 1/{GROWTH} of the input; linear is under {GROWTH}.\n"
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [
            (
                title,
                *cells(lambda count, build=build: module_jobs(build, count, folder), INSTRUCTIONS),
            )
            for title, build in MODULES.items()
        ]
        print_table(
            [f"{INSTRUCTIONS:,} instructions", "`show`", "`diff`", "to HLO", "to SVG"], rows
        )
        row = ["JAX's, with its module", *cells(lambda count: profile_jobs(count, folder), EVENTS)]
        print_table([f"{EVENTS:,} events", "`show`", "`diff`", "to CSV"], [row])


if __name__ == "__main__":
    main()
