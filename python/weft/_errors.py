"""The exceptions that say how a task ended."""

import os
from concurrent.futures.process import BrokenProcessPool
from functools import cached_property
from itertools import takewhile
from signal import SIGSYS
from typing import Any

from . import _core
from ._plain import printable

_LIMITS = {_core.WEFT_RESIDENT_BYTES: "memory", _core.WEFT_CPU_SECONDS: "cpu_time",
           _core.WEFT_PIDS: "processes", _core.WEFT_OUTPUT_BYTES: "result_size"}
_FIRST_FRAME = '  File "<string>", line 1 in <module>\n'
_OWN_FRAME = f'  File "{os.path.dirname(__file__)}/_'


class _Stopped(Exception):
    """A task that neither returned nor raised, and where it was.  A stack may be empty."""

    _outcome: _core.Outcome | None = None
    python_stack = ""

    @cached_property
    def c_stack(self) -> str:
        # Reading the symbols is slow, so it waits until someone asks.
        return printable(self._outcome.backtrace().partition("\n")[2]) if self._outcome else ""

    def __str__(self) -> str:
        native = takewhile(lambda line: "_PyEval_EvalFrame" not in line, self.c_stack.splitlines())
        stacks = {"Python": self.python_stack.rstrip(), "C": "\n".join(native)}
        return super().__str__() + "".join(f"\n{language} stack, innermost first:\n{stack}"
                                           for language, stack in stacks.items() if stack)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, {**vars(self), "c_stack": self.c_stack, "_outcome": None}


class Crashed(_Stopped, BrokenProcessPool):
    """The task's process died, or broke a limit.  The executor and its other tasks go on."""

    __module__ = "weft"
    signal: int | None = None
    exit_status: int | None = None
    limit: str | None = None


class Timeout(_Stopped, TimeoutError):
    """The task ran out of time, and was killed."""

    __module__ = "weft"


class BadResult(Exception):
    """A confined task returned or raised something that is not let out of the sandbox."""

    __module__ = "weft"


class RemoteTraceback(Exception):
    """The cause of an exception from a task: its traceback, as text."""


def error_of(outcome: _core.Outcome) -> Exception:
    """The exception for a task that did not complete."""
    kind, cause, code, description, stack = outcome.ending()
    if kind == "never-started" and cause == "system":
        return OSError(code, description)
    error = Timeout(description) if cause == "timeout" else Crashed(description)
    error._outcome = outcome
    frames = (stack or "").removesuffix(_FIRST_FRAME).splitlines(keepends=True)[1:]
    error.python_stack = "".join(frame for frame in frames if not frame.startswith(_OWN_FRAME))
    if isinstance(error, Crashed):
        error.signal = {"signal": code, "sandbox": SIGSYS}.get(cause)
        error.exit_status = code if cause == "exited" else None
        error.limit = _LIMITS.get(code) if cause == "quota" else None
    return error
