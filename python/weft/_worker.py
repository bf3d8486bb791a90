"""What runs in the spawner and in its workers."""

import faulthandler
import gc
import logging
import pickle
import signal
import sys
from collections.abc import Callable
from traceback import format_exception
from types import FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple

from . import _core, _pickling, _plain, _random, _value
from ._output import Forwarder, release_log_files

_UNCHANGING = NoneType, int, float, complex, str, bytes, tuple, FunctionType, ModuleType, type


class Setup(NamedTuple):
    """The request of the first task, whose process becomes the spawner."""

    prepare: bytes
    initializer: bytes | None
    argv: list[str]
    log: int
    log_levels: dict[str, int] | None
    classes: frozenset[str] | None  # that may come back, or None without a sandbox


class Worker:
    def __init__(self) -> None:
        self.main = vars(sys.modules["__main__"])
        self.given: dict[str, object] = {}
        self.classes: frozenset[str] | None = None
        self.next_classes: frozenset[str] | None = None
        self.initializer: bytes | None = None
        self.is_prepared = self.has_begun = False
        self.serial = 0
        self.function: Callable[..., object]

    def load(self, data: bytes | memoryview) -> Any:
        """Loading a function sets its globals.  Those that this process has made its own stay."""
        own = {name: value for name, value in self.main.items()
               if self.given.get(name, self) is not value}
        try:
            return pickle.loads(data)
        finally:
            self.given = {name: value for name, value in self.main.items() if name not in own}
            self.main.update(own)

    def call_for_effect(self, data: bytes) -> None:
        function, args = self.load(data)
        function(*args)
        # It may have filled in any list or other object among the globals that it uses.
        self.given = {name: value for name, value in self.given.items()
                      if isinstance(value, _UNCHANGING)}

    def prepare(self, request: memoryview, index: int) -> None:
        setup: Setup = pickle.loads(request)
        sys.argv = setup.argv
        # Whole lines do not mix with those of other tasks, and survive a crash.
        sys.stdout, sys.stderr = (
            open(fd, "w", 1, stream.encoding, stream.errors, closefd=False)
            for fd, stream in [(1, sys.stdout), (2, sys.stderr)])
        forwarder = Forwarder(setup.log)
        if setup.log_levels is not None:
            logging.root.addHandler(forwarder)
            for name, level in setup.log_levels.items():
                logging.getLogger(name).setLevel(level)
        self.call_for_effect(setup.prepare)
        release_log_files(setup.classes is not None)
        if setup.classes is not None:
            forwarder.fd = 2
        self.initializer, self.is_prepared = setup.initializer, True
        # A collection in a worker would write to every object, and so copy every page.
        gc.freeze()
        self.next_classes = setup.classes

    def begin(self) -> None:
        self.classes = self.next_classes
        _random.seed_modules()
        if self.initializer is not None:
            try:
                self.call_for_effect(self.initializer)
            except BaseException as error:
                error.add_note("The executor's initializer raised this, so the task did not run.")
                raise
        self.has_begun = True

    def call(self, request: memoryview, index: int) -> object:
        if not self.has_begun:
            self.begin()
        serial, size = _pickling.HEADER.unpack_from(request)
        start = _pickling.HEADER.size
        if serial != self.serial:
            self.serial = 0
            self.function = self.load(request[start:start + size])
            self.serial = serial
            _random.branch(self.main.values(), index)
        start += size
        pickled = request[start + 1:]
        args, keywords = pickle.loads(pickled) if request[start] else self.load(pickled)
        function = self.function
        if keywords is not None:
            return function(*args, **keywords)
        # A chunk.  The builtin map would take a StopIteration from the function for the end.
        if len(args) == 1:
            return [function(each) for each in args[0]]
        return [function(*each) for each in zip(*args)]

    def pack(self, traceback: str, value: object) -> list[Any]:
        if self.classes is None:
            if not traceback and _core.is_simple(value):
                return [pickle.dumps(value)]
            return _value.join(traceback, *_pickling.dump_result(value))
        encoder = _plain.Encoder(self.classes)
        try:
            return _value.join(traceback, [encoder.text(value)], encoder.buffers)
        except _plain.Refused as refusal:
            return _value.join(traceback, [b'{"":["refused",%s]}' % encoder.text(str(refusal))], [])

    def pack_error(self, error: BaseException) -> list[Any]:
        is_unreadable = isinstance(error, PermissionError) and str(error.filename).endswith(".py")
        if self.classes is not None and (is_unreadable or isinstance(error, ModuleNotFoundError)):
            error.add_note("A confined task can import only what is installed.  Import any other "
                           "module in prepare=, or name its directory in Sandbox(read=).")
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        return self.pack("".join(format_exception(type(error), error, frames)), error)

    def run(self, request: memoryview, index: int) -> list[Any]:
        try:
            try:
                result = (self.call if self.is_prepared else self.prepare)(request, index)
            finally:
                for stream in sys.stdout, sys.stderr:
                    if not getattr(stream, "closed", True):
                        stream.flush()
            return self.pack("", result)
        except BaseException as error:
            try:
                return self.pack_error(error)
            except Exception as unsendable:
                return self.pack_error(unsendable)


def serve() -> None:
    sys.modules["__main__"] = ModuleType("__main__")
    faulthandler.register(signal.SIGRTMAX, 0, all_threads=False)
    _core.serve(Worker().run, signal.SIGRTMAX)
