"""The results of confined tasks, in a form that cannot make the caller run code.

Even with a list of classes, pickle lets its writer change those classes and exhaust the reader's
memory.  So a result is JSON, in which whatever JSON lacks is {"": [tag, parts...]}, and a series of
buffers, which the tags that need one take in turn.
"""

import array
import copyreg
import enum
import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain
from typing import Any

from . import _core
from ._pickling import builtin_base, make_exception

DEEPEST = 200
BYTES_PER_VALUE = 64
MOST_COLLISIONS = 32
LAST_COLUMN = 1 << 20

_SCALARS = {type(None), bool, float, str}
_TEXT = {str}
# Python refuses to turn very long integers into decimals.
_LARGE = 1 << 64
_JSON = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))
_NEW = getattr(copyreg, "__newobj__")
_ELEMENT = re.compile(r"[<>|][a-zA-Z]\d{1,10}(\[\w{1,16}\])?")
_ESCAPES = {code: f"\\x{code:02x}" for code in [*range(9), *range(11, 32), *range(127, 160)]}


class Refused(ValueError):
    """The result has something that is not plain."""


def printable(text: str) -> str:
    """The text without the characters that would command a terminal."""
    return text.translate(_ESCAPES)


def name_of(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _refusal(name: str) -> Refused:
    name = name[:200].replace(":", ".").removeprefix("builtins.")
    return Refused(f"{ascii(name)} is not plain data; a Sandbox can list it in its classes")


class Encoder:
    """Runs in the worker.  listed has the names of the classes that the caller will accept."""

    def __init__(self, listed: Collection[str]) -> None:
        self.listed = listed
        self.buffers: list[Any] = []

    def text(self, value: object) -> bytes:
        return _JSON.encode(self.encode(value, 0)).encode(errors="surrogatepass")

    def encode(self, value: Any, depth: int) -> object:
        cls = type(value)
        if cls in _SCALARS or cls is int and -_LARGE < value < _LARGE:
            return value
        if depth > DEEPEST:
            raise Refused(f"the result contains itself, or is nested more than {DEEPEST} deep")
        depth += 1
        if cls is dict and "" not in value and _TEXT.issuperset(map(type, value)):
            return {key: self.encode(item, depth) for key, item in value.items()}
        if cls is list:
            return [self.encode(item, depth) for item in value]
        tag, parts = self.take_apart(value, cls)
        return {"": [tag] + [self.encode(part, depth) for part in parts]}

    def take_apart(self, value: Any, cls: type) -> tuple[str, Any]:
        if cls in (tuple, set, frozenset):
            return cls.__name__, value
        if cls is dict:
            return "dict", chain.from_iterable(value.items())
        if cls is int:
            return "int", [hex(value)]
        if cls is complex:
            return "complex", [value.real, value.imag]
        if cls in (bytes, bytearray, array.array):
            self.buffers.append(value)
            return cls.__name__, [value.typecode] if cls is array.array else []
        numpy = sys.modules.get("numpy")
        if numpy and (cls is numpy.ndarray or isinstance(value, numpy.generic)):
            whole = numpy.asarray(value)
            if whole.dtype.hasobject:
                raise Refused("a numpy.ndarray of objects is not plain data")
            self.buffers.append(numpy.ascontiguousarray(whole).reshape(-1).view("u1"))
            layout = numpy.lib.format.dtype_to_descr(whole.dtype)
            return "numpy", [layout, whole.shape, cls is numpy.ndarray]
        name = name_of(cls)
        is_standard = cls.__module__.partition(".")[0] in sys.stdlib_module_names
        if isinstance(value, BaseException) and (is_standard or name in self.listed):
            _, args, *state = builtin_base(cls).__reduce__(value)
            args = [self.plain_or_repr(arg) for arg in args]
            attributes = {key: self.plain_or_repr(item) for key, item in dict(*state).items()}
            return "exception", [name, args, attributes]
        if name not in self.listed:
            raise _refusal(name)
        if isinstance(value, enum.Enum):
            return "object", [name, False, (value.value,), None, [], []]
        maker, args, state, items, pairs = (*value.__reduce_ex__(4), None, None, None)[:5]
        if maker is not cls and maker is not _NEW:
            raise Refused(f"{cls.__qualname__} is made by a function, which cannot be listed")
        is_bare = maker is _NEW
        return "object", [name, is_bare, args[is_bare:], state, [*(items or ())], [*(pairs or ())]]

    def plain_or_repr(self, value: object) -> object:
        """A KeyError should stay one, whatever its key was."""
        try:
            Encoder(self.listed).encode(value, DEEPEST // 2)
        except Refused:
            return repr(value)
        return value


def parse_json(text: memoryview, size: int, hook: Callable[[Any], object] | None = None) -> Any:
    """Parses a stranger's JSON, unless it would overflow the stack or take far over size bytes."""
    depth, values = _core.measure_json(text)
    if depth > 2 * DEEPEST + 2:
        raise Refused(f"the result is nested more than {DEEPEST} deep")
    if values * BYTES_PER_VALUE > size:
        raise Refused(f"the result has over {size // BYTES_PER_VALUE} values; see result_size")
    return json.loads(str(text, "utf-8", "surrogatepass"), object_hook=hook)


def _keys(keys: list[Any]) -> list[Any]:
    """Numbers can be chosen to have one hash, and then a set takes quadratic time to build."""
    if len(keys) > MOST_COLLISIONS and max(Counter(map(hash, keys)).values()) > MOST_COLLISIONS:
        raise Refused(f"the result has more than {MOST_COLLISIONS} keys with the same hash")
    return keys


def _flat(keys: Any) -> Any:
    """Each level of frozensets would multiply the time that equal hashes cost."""
    for key in keys:
        if type(key) is frozenset:
            raise Refused("the result has a frozenset within a frozenset")
        if isinstance(key, tuple):
            _flat(key)
    return keys


def _layout(layout: Any) -> Any:
    """numpy would take a whole language here, in which a short text can ask for much memory."""
    if type(layout) is list:
        for _, element, *_ in layout:
            _layout(element)
    elif not _ELEMENT.fullmatch(layout):
        raise Refused(f"{ascii(layout[:50])} is not a type of element that may come back")
    return layout


def _standard_exception(name: str) -> type | None:
    """Nothing is imported for a stranger, and no exception that steers the caller is made."""
    module, _, attribute = name.partition(":")
    package = module.partition(".")[0]
    if package not in sys.stdlib_module_names or package == "concurrent":
        return None
    cls = getattr(sys.modules.get(module), "__dict__", {}).get(attribute)
    if not isinstance(cls, type) or name_of(cls) != name or not issubclass(cls, Exception):
        return None
    return None if issubclass(cls, (StopIteration, StopAsyncIteration)) else cls


def _shown(value: Any, levels: int = 1) -> Any:
    if levels and type(value) in (tuple, list):
        return type(value)(_shown(item, levels - 1) for item in value)
    return printable(value) if type(value) is str else value


def _make_error(cls: type, args: list[Any], attributes: dict[str, Any]) -> Any:
    """Python trusts the fields of its own exceptions when it prints them."""
    error = make_exception(cls, [*map(_shown, args)])
    for key, item in attributes.items():
        if isinstance(error, ImportError) and key in ("name", "path"):
            setattr(error, key, _shown(item))
        elif not callable(getattr(cls, key, None)):
            vars(error)[key] = _shown(item)
    if isinstance(error, UnicodeError) and getattr(error, "start", 0) < 0:
        raise Refused("the exception has a negative position")
    if isinstance(error, SyntaxError):
        if max(abs(error.offset or 0), abs(error.end_offset or 0)) > LAST_COLUMN:
            error.offset = error.end_offset = None
    return error


def _make_object(cls: Any, is_bare: bool, args: Any, state: Any, items: Any, pairs: Any) -> object:
    value = cls.__new__(cls, *args) if is_bare else cls(*args)
    if state is not None and hasattr(value, "__setstate__"):
        value.__setstate__(state)
    elif state is not None:
        for attributes in state if isinstance(state, tuple) else [state]:
            for name, item in (attributes or {}).items():
                object.__setattr__(value, name, item)
    for item in items:
        value.append(item)
    for key, item in zip(_keys([key for key, _ in pairs]), (item for _, item in pairs)):
        value[key] = item
    return value


def decode(parts: Iterator[memoryview], classes: Mapping[str, type], size: int) -> Any:
    """Runs in the caller, on bytes that may be anything.  It can raise any Exception."""

    def build(tagged: dict[str, object]) -> object:
        if "" not in tagged:
            return tagged
        match tagged[""]:
            case ["tuple", *items]:
                return tuple(items)
            case ["dict", *items]:
                return dict(zip(_keys(items[::2]), items[1::2], strict=True))
            case ["set", *items]:
                return set(_keys(items))
            case ["frozenset", *items]:
                return frozenset(_keys(_flat(items)))
            case ["int", str(digits)]:
                return int(digits, 16)
            case ["complex", float(real), float(imaginary)]:
                return complex(real, imaginary)
            case ["bytes"]:
                return bytes(next(parts))
            case ["bytearray"]:
                return bytearray(next(parts))
            case ["array", str(typecode)]:
                return array.array(typecode, bytes(next(parts)))
            case ["numpy", str() | list() as layout, tuple(shape), bool(is_array)]:
                import numpy.lib.format
                # frombuffer refuses the types that hold pointers.
                to_dtype: Any = numpy.lib.format.descr_to_dtype
                whole = numpy.frombuffer(next(parts), to_dtype(_layout(layout))).reshape(shape)
                return whole if is_array else whole[()]
            case ["exception", str(name), list(args), dict(attributes)]:
                cls = classes.get(name) or _standard_exception(name)
                if cls is None or not issubclass(cls, BaseException):
                    raise _refusal(name)
                return _make_error(cls, args, attributes)
            case ["object", str(name), bool(is_bare), tuple(args), state, list(items), list(pairs)]:
                if name not in classes:
                    raise _refusal(name)
                return _make_object(classes[name], is_bare, args, state, items, pairs)
            case ["refused", str(reason)]:
                raise Refused(reason[:500])
        raise Refused("the result is garbled")

    return parse_json(next(parts), size, build)
