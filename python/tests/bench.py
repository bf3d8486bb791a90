"""Times weft.Executor against the standard pools.  Arguments pick rows by a part of their name.

Each side of a pair runs in an interpreter of its own, the two in turn, and the figure is the median
of their ratios.  The standard pools use fork, their fastest way to start a worker.
"""

import multiprocessing
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import weft

WORKERS = 2
ROUNDS = 7
FORK = multiprocessing.get_context("fork")
SERVER = multiprocessing.get_context("forkserver")
held = None


def nothing(_):
    pass


def hold_array():
    global held
    import numpy
    held = numpy.ones(500 << 20, "u1")


def hold_objects():
    global held
    held = [{"id": i, "text": f"{i:200}"} for i in range(1_100_000)]


def array(_):
    import numpy
    return numpy.ones(100_000_000, "u1")


def records(_):
    return [{"id": i, "name": f"item {i}", "at": (i / 3, i / 7)} for i in range(50_000)]


def fresh_pool(prepare=tuple):
    prepare()
    return FORK.Pool(WORKERS, maxtasksperchild=1)


def mapped(make, function, count, chunksize=1):
    with make() as pool:
        list(pool.map(function, range(WORKERS), chunksize=1))
        began = time.perf_counter()
        list(pool.map(function, range(count), chunksize=chunksize))
        return (time.perf_counter() - began) / count


def one_by_one(make, function, count):
    with make() as pool:
        pool.submit(function, 0).result()
        began = time.perf_counter()
        for _ in range(count):
            pool.submit(function, 0).result()
        return (time.perf_counter() - began) / count


def cold(make, function):
    began = time.perf_counter()
    with make() as pool:
        pool.submit(function, 0).result()
    return time.perf_counter() - began


fresh = partial(weft.Executor, WORKERS)
confined = partial(fresh, sandbox=True)
reused = partial(fresh, max_tasks_per_child=None)
standard = partial(ProcessPoolExecutor, WORKERS, FORK)

# How each row is timed, weft's pool, the other pool, and the work.
ROWS = {
    "fresh": (mapped, fresh, fresh_pool, nothing, 400),
    "fresh, confined": (mapped, confined, fresh_pool, nothing, 400),
    "fresh, limited": (mapped, partial(fresh, timeout=9, memory=1 << 30), fresh_pool, nothing, 400),
    "prepared array": (mapped, partial(fresh, prepare=hold_array), partial(fresh_pool, hold_array),
                       nothing, 100),
    "prepared objects": (mapped, partial(fresh, prepare=hold_objects),
                         partial(fresh_pool, hold_objects), nothing, 100),
    "reused": (mapped, reused, standard, nothing, 10_000),
    "reused, in chunks": (mapped, reused, partial(FORK.Pool, WORKERS), nothing, 1_000_000, 10_000),
    "reused, one by one": (one_by_one, reused, standard, nothing, 2000),
    "100 MB array": (one_by_one, fresh, standard, array, 3),
    "100 MB array, confined": (one_by_one, confined, standard, array, 3),
    "50,000 records": (one_by_one, fresh, standard, records, 3),
    "50,000 records, confined": (one_by_one, confined, standard, records, 3),
    "cold start": (cold, fresh, standard, nothing),
    "cold start, to forkserver": (cold, fresh, partial(ProcessPoolExecutor, WORKERS, SERVER), abs),
}


def time_apart(name, side):
    return float(subprocess.check_output([sys.executable, __file__, "--side", name, str(side)]))


def main(words):
    if words[:1] == ["--side"]:
        timer, *row = ROWS[words[1]]
        print(timer(row[int(words[2])], *row[2:]))
        return
    for name in ROWS:
        if any(word in name for word in words or [""]):
            pairs = [(time_apart(name, 0), time_apart(name, 1)) for _ in range(ROUNDS)]
            low, ratio, high = statistics.quantiles(ours / theirs for ours, theirs in pairs)
            ours, theirs = (statistics.median(side) * 1e6 for side in zip(*pairs))
            print(f"{name:26}{ratio:6.2f} ({low:.2f} to {high:.2f})"
                  f"{ours:11.1f} us{theirs:11.1f} us", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
