"""The thread that hands an executor's tasks to the library, and their outcomes to their futures."""

import os
import pickle
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing.spawn import get_executable
from typing import Any

from . import _core, _pickling, _plain, _value
from ._errors import BadResult, RemoteTraceback, error_of
from ._output import PIECE, Relay, log_levels
from ._plain import printable
from ._sandbox import Sandbox, environment_of, rules_of
from ._worker import Setup

# How far the library is fed ahead.  Reused workers need hundreds of small tasks to stay busy.
TASKS_AHEAD = 512
BYTES_AHEAD = 64 << 20

_SERVE = "import sys; sys.path = sys.argv[1:]; from weft._worker import serve; serve()"

Call = tuple[Callable[..., object], tuple[object, ...]]


class Task(Future[Any]):
    """A future that stays pending while it runs, so that it can still be cancelled."""

    _condition: threading.Condition
    index: int | None = None
    size = 0
    was_lost = has_notified = False

    def __init__(self, engine: _core.Engine, work: Any) -> None:
        super().__init__()
        self.engine = engine
        self.work = work

    def running(self) -> bool:
        index = self.index
        return index is not None and not self.done() and self.engine.is_running(index)

    def cancel(self) -> bool:
        if not super().cancel():
            return False
        if (index := self.index) is not None:
            self.engine.abandon(index)
        with self._condition:
            if not self.has_notified:
                self.has_notified = True
                self.set_running_or_notify_cancel()
        return True

    def settle(self, error: BaseException | None, result: object = None) -> None:
        self.work = None
        try:
            self.set_result(result) if error is None else self.set_exception(error)
        except InvalidStateError:
            pass  # It has been cancelled.


class Manager:
    def __init__(self, workers: int, reuse: int, limits: "_core.Limits", sandbox: Sandbox | None,
                 prepare: Call, initializer: Call | None) -> None:
        self.workers, self.reuse, self.limits, self.sandbox = workers, reuse, limits, sandbox
        # Their classes have to outlive the results that name them.
        self.calls = prepare, initializer
        self.classes = {_plain.name_of(cls): cls for cls in sandbox.classes} if sandbox else {}
        self.rules = rules_of(sandbox) if sandbox else None
        self.pid = os.getpid()
        self.lock = threading.RLock()
        self.waiting: deque[Task] = deque()
        self.sent: dict[int, Task] = {}
        self.sent_bytes = 0
        self.is_closed = self.is_dropping = self.is_stopping = False
        self.failure: BaseException | None = None
        self.relay = Relay()
        self.sockets: tuple[socket.socket, ...] = ()
        self.log_in = self.log_out = -1
        self.engine = _core.Engine()
        self.thread = threading.Thread(target=self._run, name="weft", daemon=True)
        try:
            self._start_spawner(prepare, initializer)
            self._open()
            _running.add(self)
            self.thread.start()
        except BaseException:
            self.is_closed = True
            if self.thread.ident is None:
                self._release()
            self.engine.wake()
            raise

    def add(self, work: Any) -> Task:
        task = Task(self.engine, work)
        if os.getpid() != self.pid:
            raise RuntimeError("the executor belongs to the process that made it")
        with self.lock:
            if self.failure is not None:
                raise self._broken()
            if self.is_closed:
                raise RuntimeError("cannot schedule new futures after shutdown")
            self.waiting.append(task)
        self.engine.wake()
        return task

    def close(self, *, wait: bool = False, drop: bool = False, stop: bool = False) -> None:
        """drop cancels the tasks that have not started, and stop all of them."""
        if os.getpid() != self.pid:
            return
        with self.lock:
            self.is_dropping |= drop or stop
            self.is_stopping |= stop
            self.is_closed = True
        if stop:
            self.engine.stop()
        self.engine.wake()
        if wait and threading.current_thread() is not self.thread:
            try:
                self.thread.join()
            except KeyboardInterrupt:
                self.close(stop=True)
                raise

    def _start_spawner(self, prepare: Call, initializer: Call | None) -> None:
        levels = log_levels()
        if levels is not None:
            self.sockets = socket.socketpair(type=socket.SOCK_SEQPACKET)
            self.sockets[0].setblocking(False)
            self.sockets[1].setblocking(True)
            self.log_in, self.log_out = (end.fileno() for end in self.sockets)
        setup = Setup(
            b"".join(_pickling.dump_request(prepare)),
            initializer and b"".join(_pickling.dump_request(initializer)),
            [""] if self.sandbox else sys.argv, self.log_out, levels,
            frozenset(self.classes) if self.sandbox else None)
        flags = getattr(subprocess, "_args_from_interpreter_flags")()
        argv = [get_executable(), *flags, "-P", "-c", _SERVE]
        argv += [os.path.abspath(directory) for directory in sys.path]
        self.engine.start([*map(os.fsencode, argv)], environment_of(self.sandbox))
        self.engine.prepare(pickle.dumps(setup), self.log_out)
        while not (ended := self._take()[0]):
            pass
        error, _ = self._read(*ended[0][1:], None)
        if error is not None:
            raise error
        self.engine.adopt()

    def _open(self) -> None:
        result_size = self.sandbox.result_size if self.sandbox else sys.maxsize
        self.engine.open(self.workers, self.workers * TASKS_AHEAD, self.reuse, result_size,
                         self.limits, self.log_out, self.rules)

    def _release(self) -> None:
        self.engine.close()
        for end in self.sockets:
            end.close()
        _running.discard(self)

    def _broken(self) -> BrokenProcessPool:
        error = BrokenProcessPool(f"the executor cannot go on: {self.failure!r}")
        error.__cause__ = self.failure
        return error

    def _run(self) -> None:
        try:
            while True:
                # Whatever was submitted before these were set is then seen by _send.
                is_closed, is_dropping = self.is_closed, self.is_dropping
                self._send()
                if is_dropping:
                    self._drop()
                if is_closed and not self.waiting and not self.sent:
                    break
                self._collect()
        except BaseException as error:
            with self.lock:
                self.failure = error
            for task in [*self.sent.values(), *self.waiting]:
                task.settle(self._broken())
        finally:
            self._release()

    def _has_room(self) -> bool:
        if len(self.sent) <= self.workers:
            return True
        return len(self.sent) < self.workers * TASKS_AHEAD and self.sent_bytes < BYTES_AHEAD

    def _send(self) -> None:
        while self.waiting and self._has_room() and not self.is_stopping:
            task = self.waiting.popleft()
            if task.cancelled():
                task.work = None
                continue
            _, pieces, call, limits = task.work
            try:
                if isinstance(pieces, BaseException):
                    raise pieces
                request = b"".join(pieces + _pickling.dump_arguments(call))
                index = self.engine.submit(request, limits)
            except BaseException as error:
                task.settle(error)
                continue
            if index is None:
                self.waiting.appendleft(task)
                return
            task.index, task.size = index, len(request)
            self.sent[index] = task
            self.sent_bytes += task.size
            if task.cancelled():
                self.engine.abandon(index)

    def _drop(self) -> None:
        self.engine.stop() if self.is_stopping else self.engine.drop_queued()
        while self.waiting:
            self.waiting.popleft().cancel()

    def _take(self) -> tuple[list[tuple[int, bool, _core.Outcome]], bool]:
        """Waits for news.  What a task has printed or logged is passed on before its outcome."""
        self.engine.wait(self.log_in)
        printed, ended, is_alive = self.engine.take()
        for piece in printed:
            self.relay.feed(*piece)
        if self.sockets:
            with suppress(BlockingIOError):
                # More than the socket holds, yet a task that logs without end cannot keep us here.
                for _ in range(1000):
                    message = self.sockets[0].recv(PIECE + 4)
                    self.relay.feed(int.from_bytes(message[:4]), 0, message[4:])
        return ended, is_alive

    def _collect(self) -> None:
        ended, is_alive = self._take()
        lost = []
        for index, has_value, outcome in ended:
            task = self.sent[index]
            task.index = None
            self.sent_bytes -= task.size
            if self.sandbox:
                self.relay.finish(index)
            kind, cause = ("", "") if has_value else outcome.ending()[:2]
            if cause == "cancelled":
                task.work = None
                task.cancel()
            elif (kind, cause) == ("never-started", "scope-lost") and not task.was_lost:
                task.was_lost = True
                lost.append(task)
            else:
                task.settle(*self._read(has_value, outcome, self.sandbox))
            del self.sent[index]
        self.waiting.extendleft(reversed(lost))
        if not is_alive:
            self._open()

    def _read(self, has_value: bool, outcome: _core.Outcome,
              sandbox: Sandbox | None) -> tuple[BaseException | None, object]:
        """The task's exception, or else None and its result."""
        if not has_value:
            return error_of(outcome), None
        whole = memoryview(outcome)  # type: ignore[arg-type]
        traceback = ""
        try:
            if sandbox is None and whole[:1] == pickle.PROTO:
                return None, pickle.loads(whole)
            parts = _value.split(whole)
            traceback = str(next(parts, b""), errors="replace")
            if sandbox is None:
                value = pickle.loads(next(parts), buffers=parts)
            else:
                value = _plain.decode(parts, self.classes, sandbox.result_size)
            if not traceback:
                return None, value
            if not isinstance(value, BaseException):
                raise TypeError("what the task raised is not an exception")
        except BaseException as error:
            reason = str(error) if isinstance(error, _plain.Refused) else f"bad result: {error!r}"
            value = error if sandbox is None else BadResult(printable(reason))
        if traceback:
            value.__cause__ = RemoteTraceback(f'\n"""\n{printable(traceback)}"""')
        return value, None


_running: set[Manager] = set()


def _finish_all() -> None:
    """Tasks finish before the program does, unless it is ending for a Ctrl-C."""
    error = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    for manager in list(_running):
        manager.close(wait=True, stop=isinstance(error, KeyboardInterrupt))


# Unlike atexit, this also serves in a multiprocessing.Process.  The standard executors use it.
getattr(threading, "_register_atexit")(_finish_all)
