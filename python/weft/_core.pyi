from collections.abc import Callable
from typing import Any, NoReturn

WEFT_VERSION: str
WEFT_READ: int
WEFT_WRITE: int
WEFT_EXECUTE: int
WEFT_OUTPUT_BYTES: int
WEFT_RESIDENT_BYTES: int
WEFT_CPU_SECONDS: int
WEFT_PIDS: int

# The timeout in ms, memory in bytes, CPU time in ms and processes; 0 for no limit.
Limits = tuple[int, int, int, int]
# Paths with their access, and whether the network and programs are allowed.
Rules = tuple[list[tuple[bytes, int]], bool, bool]

class Outcome:
    def ending(self) -> tuple[str, str, int, str, str | None]:
        """The kind, cause, code, description and Python stack."""
    def backtrace(self) -> str: ...

class Engine:
    def start(self, argv: list[bytes], environment: list[bytes], /) -> None: ...
    def prepare(self, request: bytes, log: int, /) -> None:
        """Opens a scope whose one task prepares the next spawner."""
    def adopt(self) -> None:
        """Changes over to that spawner."""
    def open(self, workers: int, window: int, reuse: int, result_size: int, limits: Limits,
             log: int, rules: Rules | None, /) -> None: ...
    def submit(self, request: bytes, limits: Limits, /) -> int | None:
        """The task's index, or None if the scope has died."""
    def take(self) -> tuple[list[tuple[int, int, bytes]], list[tuple[int, bool, Outcome]], bool]:
        """What tasks have printed, which have ended or completed, and whether the scope lives."""
    def wait(self, also: int, /) -> None:
        """Returns when there is something to take, on wake(), or if `also` is readable."""
    def wake(self) -> None: ...
    def is_running(self, index: int, /) -> bool: ...
    def abandon(self, index: int, /) -> None: ...
    def drop_queued(self) -> None: ...
    def stop(self) -> None: ...
    def close(self) -> None: ...

def default_workers() -> int: ...
def is_simple(value: object, /) -> bool: ...
def measure_json(text: memoryview, /) -> tuple[int, int]: ...
def serve(run: Callable[[memoryview, int], list[Any]], stack_signal: int, /) -> NoReturn: ...
