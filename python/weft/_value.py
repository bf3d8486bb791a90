"""The bytes that a task sends back.

They are a series of parts, each behind its size and aligned to 16 bytes, so that an array can stay
where it arrives.  The first is the text of a traceback, or empty if the task returned.  The second
is the result or the exception, and the others are its buffers.

A simple result of an unconfined task is its pickle alone.  No size begins as a pickle does.
"""

from collections.abc import Iterator
from typing import Any

_ALIGNMENT = 16
_PADDING = [bytes(size) for size in range(_ALIGNMENT)]


def join(traceback: str, body: list[Any], buffers: list[Any]) -> list[Any]:
    pieces: list[Any] = []
    for part in [traceback.encode(errors="backslashreplace")], body, *([one] for one in buffers):
        size = sum([memoryview(piece).nbytes for piece in part])
        pieces += size.to_bytes(_ALIGNMENT), *part, _PADDING[-size % _ALIGNMENT]
    return pieces


def split(value: memoryview) -> Iterator[memoryview]:
    at = 0
    while at < len(value):
        start = at + _ALIGNMENT
        size = int.from_bytes(value[at:start])
        yield value[start:start + size]
        at = start + size + -size % _ALIGNMENT
