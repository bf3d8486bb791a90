"""The executor as its users see it."""

import concurrent.futures
import math
import operator
import sys
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import islice
from types import TracebackType
from typing import Any, ParamSpec, Self, TypeVar

from . import _core
from ._manager import Manager
from ._pickling import Functions
from ._sandbox import Sandbox

P = ParamSpec("P")
T = TypeVar("T")

_MOST_WORKERS = 1 << 20
_NO_LIMITS = (0, 0, 0, 0)


def _count(name: str, value: int) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer")
    if value <= 0:
        raise ValueError(f"{name} must be greater than 0")
    return min(operator.index(value), sys.maxsize)


def _limit(name: str, value: float | None, scale: int = 1) -> int:
    if value is None:
        return 0
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number")
    if not value > 0:
        raise ValueError(f"{name} must be greater than 0")
    return math.ceil(min(value * scale, 1 << 53))


def _limits(timeout: float | None, memory: int | None, cpu_time: float | None,
            processes: int | None) -> "_core.Limits":
    return (_limit("timeout", timeout, 1000), _limit("memory", memory),
            _limit("cpu_time", cpu_time, 1000), _limit("processes", processes))


def _chunks(iterables: Sequence[Iterable[Any]], size: int) -> Iterator[list[Any]]:
    """Each chunk has a sequence for each iterable, which pickles faster than one for each call."""
    calls = iter(iterables[0]) if len(iterables) == 1 else zip(*iterables)
    while chunk := [*islice(calls, size)]:
        yield [chunk] if len(iterables) == 1 else [*zip(*chunk)]


class _Submitter(concurrent.futures.Executor):
    """Submits tasks to a manager, each with the same limits of its own."""

    def __init__(self, manager: Manager, functions: Functions, limits: "_core.Limits") -> None:
        self._manager, self._functions, self._limits = manager, functions, limits
        self._max_workers = manager.workers

    def _add(self, *work: object) -> Future[Any]:
        return self._manager.add((*work, self._limits))

    def _pickle(self, fn: Callable[..., object]) -> list[bytes] | Exception:
        # Arguments wait to be pickled until their turn comes.  A function cannot, since the
        # variables that it uses may by then be those of the loop's next round.
        try:
            return self._functions.dump(fn)
        except Exception as error:
            return error  # The manager will put it in the future.

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Has a worker call fn(*args, **kwargs).  The future's cancel() ends it even as it runs."""
        return self._add(fn, self._pickle(fn), (args, kwargs))

    def map(self, fn: Callable[..., T], *iterables: Iterable[Any], timeout: float | None = None,
            chunksize: int = 1, buffersize: int | None = None) -> Iterator[T]:
        """Yields the results in order, waiting for at most timeout seconds in all.

        Each task makes chunksize calls.  All are submitted at once, unless buffersize bounds how
        many may be ahead of the results that were taken.
        """
        end = None if timeout is None else time.monotonic() + timeout
        size = _count("chunksize", chunksize)
        ahead = None if buffersize is None else _count("buffersize", buffersize)
        pickled = self._pickle(fn)
        tasks = (self._add(fn, pickled, (columns, None)) for columns in _chunks(iterables, size))
        futures = deque(islice(tasks, ahead))

        def results() -> Iterator[T]:
            try:
                while futures:
                    chunk = futures[0].result(None if end is None else end - time.monotonic())
                    futures.popleft()
                    if ahead:
                        futures.extend(islice(tasks, 1))
                    chunk.reverse()
                    while chunk:
                        yield chunk.pop()
            finally:
                # From the last, so that none starts in the place of one that was cancelled.
                while futures:
                    if not futures[-1].running():
                        futures[-1].cancel()
                    futures.pop()

        return results()


class _Limited(_Submitter):
    """Its shutdown concerns only the tasks that came in through it."""

    def __init__(self, owner: _Submitter, limits: "_core.Limits") -> None:
        super().__init__(owner._manager, owner._functions, limits)
        self._owner = owner
        self._futures: set[Future[Any]] = set()

    def _add(self, *work: object) -> Future[Any]:
        future = super()._add(*work)
        self._futures.add(future)
        future.add_done_callback(self._futures.discard)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        futures = self._futures.copy()
        for future in futures:
            if cancel_futures and not future.running():
                future.cancel()
        concurrent.futures.wait(futures if wait else ())


class Executor(_Submitter):
    """A ProcessPoolExecutor in which one task's crash, hang or appetite is that task's alone.

    max_workers: how many tasks run at once; by default, one for each CPU.
    mp_context: ignored.
    initializer, initargs: called in each worker, before its first task.
    max_tasks_per_child: how many tasks a worker may run, or None for any number.
    prepare: called once and unconfined, in the process that all workers are forked from.  It is
        the place to import large modules and to load data.
    timeout, cpu_time: seconds for each task.
    memory, processes: bytes, and processes and threads, that each task may have at once.
    sandbox: True or a Sandbox, for tasks that cannot be trusted.
    """

    __module__ = "weft"

    def __init__(self, max_workers: int | None = None, mp_context: object = None,
                 initializer: Callable[..., object] | None = None, initargs: Iterable[Any] = (), *,
                 max_tasks_per_child: int | None = 1, prepare: Callable[[], object] | None = None,
                 timeout: float | None = None, memory: int | None = None,
                 cpu_time: float | None = None, processes: int | None = None,
                 sandbox: bool | Sandbox | None = False) -> None:
        for name, function in ("initializer", initializer), ("prepare", prepare):
            if function is not None and not callable(function):
                raise TypeError(f"{name} must be a callable")
        if not isinstance(sandbox, bool | Sandbox | None):
            raise TypeError("sandbox must be True, False or a Sandbox")
        workers = _core.default_workers() if max_workers is None else max_workers
        reuse = sys.maxsize if max_tasks_per_child is None else max_tasks_per_child
        manager = Manager(
            min(_count("max_workers", workers), _MOST_WORKERS),
            _count("max_tasks_per_child", reuse), _limits(timeout, memory, cpu_time, processes),
            Sandbox() if sandbox is True else sandbox or None, (prepare or tuple, ()),
            None if initializer is None else (initializer, tuple(initargs)))
        super().__init__(manager, Functions(), _NO_LIMITS)
        weakref.finalize(self, manager.close).atexit = False

    def limited(self, *, timeout: float | None = None, memory: int | None = None,
                cpu_time: float | None = None,
                processes: int | None = None) -> concurrent.futures.Executor:
        """A way into this executor for tasks that have these limits in place of its own."""
        return _Limited(self, _limits(timeout, memory, cpu_time, processes))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Takes no more tasks.  Those that are running finish, even with cancel_futures."""
        self._manager.close(wait=wait, drop=cancel_futures)

    def kill_workers(self) -> None:
        """Shuts down, and cancels every task, running or not."""
        self._manager.close(wait=True, stop=True)

    terminate_workers = kill_workers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 frames: TracebackType | None) -> None:
        self.kill_workers() if isinstance(error, KeyboardInterrupt) else self.shutdown()
