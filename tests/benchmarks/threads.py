"""Two threads against one, each on messages of its own. Reading gains only without the GIL."""

import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import tfmsgs
from tests.benchmarks import plans
from tests.benchmarks.inputs import INPUTS
from tests.benchmarks.timing import print_table

LEAST_SECONDS = 0.05


def speedup(given, reads):
    """Each worker makes its own input and plan, so that they share only the classes."""
    cls = tfmsgs.find(given.full_name)

    def prepare():
        records = given.read()
        if reads:
            return plans.reading(cls.parse, cls, records)
        return lambda: [cls.parse(data) for data in records]

    def wall_time(workers, count):
        start = time.perf_counter()
        repeat = lambda job: [job() for _ in range(count)]  # noqa: E731
        for future in [pool.submit(repeat, job) for pool, job in workers]:
            future.result()
        return time.perf_counter() - start

    cls.parse(b"")
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        workers = [(pool, pool.submit(prepare).result()) for pool in (first, second)]
        gc.collect()
        count = 1 + int(LEAST_SECONDS / wall_time(workers[:1], 1))
        times = [(wall_time(workers[:1], count), wall_time(workers, count)) for _ in range(7)]
    one, two = map(min, zip(*times, strict=True))
    return f"{2 * one / two:.2f}x"


def main():
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    jobs = {"Parse": False} if has_gil else {"Parse": False, "Parse and read every set field": True}
    inputs = [given for given in INPUTS if not has_gil or len(given.read()) == 1]
    rows = [[given.name, *(speedup(given, reads) for reads in jobs.values())] for given in inputs]
    print_table([f"Two threads against one, with{'' if has_gil else 'out'} the GIL", *jobs], rows)


if __name__ == "__main__":
    main()
