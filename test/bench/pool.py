"""Times multiprocessing.Pool, leaving out its start-up: pool.py WORK SLOTS COUNT."""

import multiprocessing
import sys
import time

LARGE = b"x" * (64 << 20) if sys.argv[1] == "large" else b""


def identity(index: int) -> int:
    return index


def large(_index: int) -> bytes:
    return LARGE


def main(work: str, slots: int, count: int) -> None:
    context = multiprocessing.get_context("fork")
    with context.Pool(slots, maxtasksperchild=1 if work == "fresh" else None) as pool:
        start = time.monotonic()
        if work == "large":
            right = sum(len(r) == len(LARGE) for r in pool.imap_unordered(large, range(count)))
        else:
            values = pool.map(identity, range(count), None if work == "chunks" else 1)
            right = sum(r == i for i, r in enumerate(values))
        print(time.monotonic() - start)
    if right != count:
        sys.exit("wrong results")


main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
