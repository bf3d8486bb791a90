"""Brings the log records of tasks, and all that confined ones print, to the caller.

A record travels as one line of JSON behind a mark.  Unconfined workers share a socket for these.
A confined task could spoil what it shared, so it sends them among its standard error.
"""

import json
import logging
import os
import re
from contextlib import suppress

from ._plain import parse_json, printable

MARK = b"\x1eweft-log "
PIECE = 1 << 15
LONGEST_LINE = 1 << 24

_FIELDS = {"name": str, "levelno": int, "levelname": str, "pathname": str, "filename": str,
           "module": str, "lineno": int, "created": float, "msecs": float}
_RECORD = re.compile(re.escape(MARK) + rb"(.*)\n?")


def _loggers() -> list[logging.Logger]:
    known = list(logging.root.manager.loggerDict.values())
    return [logging.root, *(logger for logger in known if isinstance(logger, logging.Logger))]


def _has_handler(logger: logging.Logger) -> bool:
    return any(not isinstance(handler, logging.NullHandler) for handler in logger.handlers)


def log_levels() -> dict[str, int] | None:
    """The levels that are set in this process, or None if it has no handler to log to."""
    if not any(map(_has_handler, _loggers())):
        return None
    return {logger.name: logger.level for logger in _loggers()
            if logger.level or logger is logging.root}


def release_log_files(is_confined: bool) -> None:
    """Workers inherit no open file.  They open a log again, or if confined, tell the caller."""
    for logger in _loggers():
        for handler in list(logger.handlers):
            if isinstance(handler, logging.FileHandler):
                handler.close()
                handler.mode = "a"
                if is_confined:
                    logger.removeHandler(handler)


class Forwarder(logging.Handler):
    """A worker's root handler."""

    def __init__(self, fd: int) -> None:
        super().__init__()
        self.fd = fd

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self.format(record)
            # A module that adds a handler as it is imported has done so here as well.
            logger: logging.Logger | None = logging.getLogger(record.name)
            while logger and not _has_handler(logger):
                logger = logger.parent
            fields = {**vars(record), "msg": record.message, "args": None, "exc_info": None}
            line = MARK + json.dumps([logger is logging.root, fields], default=str).encode() + b"\n"
            sender = b"" if self.fd == 2 else os.getpid().to_bytes(4)
            for at in range(0, len(line), PIECE):
                os.write(self.fd, sender + line[at:at + PIECE])
        except Exception:
            self.handleError(record)


def _log(line: bytes, is_confined: bool) -> None:
    is_unhandled, fields = parse_json(memoryview(line), LONGEST_LINE)
    if not all(type(fields[name]) is kind for name, kind in _FIELDS.items()):
        return
    record = logging.makeLogRecord({
        name: printable(value) if is_confined and isinstance(value, str) else value
        for name, value in fields.items()
        if name not in ("args", "exc_info") and not hasattr(logging.LogRecord, name)})
    # Loggers last for ever, so a task must not be able to make them.
    name = record.name[:1000] if is_unhandled else ""
    while name and not isinstance(logging.root.manager.loggerDict.get(name), logging.Logger):
        name = name.rpartition(".")[0]
    logger = logging.getLogger(name)
    if record.levelno > logging.root.manager.disable and (is_unhandled or logger.handlers):
        logger.handle(record)


class Relay:
    """Joins pieces into lines, so that those of different tasks do not mix, and passes them on."""

    def __init__(self) -> None:
        # By sender and by descriptor, which is 0 for the socket.
        self._partial: dict[tuple[int, int], bytearray] = {}

    def feed(self, sender: int, fd: int, piece: bytes) -> None:
        held = self._partial.pop((sender, fd), bytearray())
        end = piece.rfind(b"\n") + 1
        if fd and len(held) > LONGEST_LINE:
            end = len(piece)
        if end:
            self._deliver(fd, bytes(held) + piece[:end])
            held.clear()
        held += piece[end:]
        if held:
            self._partial[sender, fd] = held

    def finish(self, sender: int) -> None:
        for fd in 1, 2:
            if (sender, fd) in self._partial:
                self._deliver(fd, bytes(self._partial.pop((sender, fd))))

    def _deliver(self, fd: int, lines: bytes) -> None:
        text, *rest = [lines] if fd == 1 else _RECORD.split(lines)
        self._print(fd, text)
        for record, text in zip(rest[::2], rest[1::2]):
            # Neither a forged record nor a handler that fails may end the executor.
            with suppress(Exception):
                _log(record, fd != 0)
            self._print(fd, text)

    def _print(self, fd: int, text: bytes) -> None:
        if not fd or not text:
            return
        if os.isatty(fd):
            text = printable(text.decode(errors="backslashreplace")).encode()
        with suppress(OSError), open(fd, "wb", closefd=False) as stream:
            stream.write(text)
