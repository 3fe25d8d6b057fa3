"""Two threads against one, each on messages of its own. Reading gains only without the GIL."""

import gc
import hashlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

import tfmsgs
from tests.benchmarks import plans
from tests.benchmarks.inputs import INPUTS
from tests.benchmarks.timing import print_table

LEAST_SECONDS = 0.05
ROUNDS = 15


def parsing(given):
    cls, records = tfmsgs.find(given.full_name), given.read()
    return lambda: [cls.parse(data) for data in records]


def reading(given):
    cls = tfmsgs.find(given.full_name)
    return plans.reading(cls.parse, cls, given.read())


def hashing():
    """Shares nothing and needs no GIL, so it shows what the machine's two cores give just now."""
    data = bytes(1 << 20)
    return lambda: hashlib.blake2b(data)


def repeat(job, count):
    for _ in range(count):
        job()


def speedup(prepare):
    """Each worker makes its own input and plan, so that they share only the classes."""

    def wall_time(workers, count):
        start = time.perf_counter()
        for future in [pool.submit(repeat, job, count) for pool, job in workers]:
            future.result()
        return time.perf_counter() - start

    prepare()()  # the classes belong to the main thread
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        workers = [(pool, pool.submit(prepare).result()) for pool in (first, second)]
        gc.collect()
        count = 1 + int(LEAST_SECONDS / wall_time(workers[:1], 1))
        times = [(wall_time(workers[:1], count), wall_time(workers, count)) for _ in range(ROUNDS)]
    one, two = map(median, zip(*times, strict=True))  # the least would leave out the collector
    return f"{2 * one / two:.2f}x"


def main():
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    jobs = {"Parse": parsing} | ({} if has_gil else {"Parse and read every set field": reading})
    inputs = [given for given in INPUTS if not has_gil or len(given.read()) == 1]
    rows = [
        [given.name, *(speedup(partial(job, given)) for job in jobs.values()), speedup(hashing)]
        for given in inputs
    ]
    title = f"Two threads against one, with{'' if has_gil else 'out'} the GIL"
    print_table([title, *jobs, "Hashing, for comparison"], rows)


if __name__ == "__main__":
    main()
