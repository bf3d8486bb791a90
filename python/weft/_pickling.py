"""Functions and their arguments on the way to a worker, and results on the way back."""

import itertools
import operator
import pickle
import struct
import sys
import weakref
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from importlib import import_module
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType, NoneType
from typing import Any

import cloudpickle

from ._core import is_simple

# A request has the function's serial number, the size of its pickle and that pickle; then a byte
# that says whether the arguments are simple, and their pickle.
HEADER = struct.Struct("QQ")
# The modules that have one generator for the whole process, and a method of each.
GENERATORS = {"random": "random", "numpy.random": "rand"}

_CONSTANT = {NoneType, bool, int, float, complex, str, bytes, ModuleType}
_CACHED = type(lru_cache(abs))
_serials = itertools.count(1)
# Classes that went to workers as copies.  They come back as their numbers, since loading the copy
# of a copy would overwrite the methods of the original.
_numbers: weakref.WeakKeyDictionary[type, int] = weakref.WeakKeyDictionary()
_originals: weakref.WeakValueDictionary[int, type] = weakref.WeakValueDictionary()
_copies: weakref.WeakKeyDictionary[type, int] = weakref.WeakKeyDictionary()
_filled: weakref.WeakSet[type] = weakref.WeakSet()


def builtin_base(cls: type) -> Any:
    return next(base for base in cls.__mro__
                if base.__module__ == "builtins" and issubclass(base, BaseException))


def make_exception(cls: type, args: Iterable[object]) -> Any:
    """Leaves out the __init__ of a subclass, whose parameters need not be the exception's args."""
    base = builtin_base(cls)
    error = base.__new__(cls, *args)
    base.__init__(error, *args)
    return error


def _main_globals() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def _generator(module: str) -> object:
    return getattr(import_module(module), GENERATORS[module]).__self__


def _proxy_class() -> Any:
    return getattr(sys.modules.get("multiprocessing.managers"), "BaseProxy", ())


def _copy_class(number: int, name: str, make: Callable[..., type], args: Iterable[object]) -> type:
    cls = make(*args)
    cls.__qualname__ = name
    _copies[cls] = number
    return cls


def _fill_class(cls: type, recipe: tuple[Callable[..., object], object]) -> None:
    """Only once, so that what the initializer has put in a class stays there."""
    if cls not in _filled:
        recipe[0](cls, recipe[1])
        _filled.add(cls)


def _cached(function: Callable[..., object], parameters: dict[str, Any]) -> object:
    return lru_cache(**parameters)(function)


def _original_class(number: int) -> type:
    return _originals[number]


class _MainGlobals:
    def __reduce__(self) -> tuple[Any, ...]:
        return _main_globals, ()


class _Pieces(list[Any]):
    """A file to which pickle hands large objects without copying them."""

    write = list.append


class _Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    """Knows the parts of a script that cloudpickle, or Debian's version of it, gets wrong."""

    def reducer_override(self, value: Any) -> Any:
        cls = type(value)
        if cls.__name__ == "_FIELD_BASE" and cls.__module__ == "dataclasses":
            return value.name
        if cls is _CACHED and not _is_imported(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if cls is cached_property:
            return cls, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


class _RequestPickler(_Pickler):
    def reducer_override(self, value: Any) -> Any:
        recipe = super().reducer_override(value)
        cls = type(value)
        if isinstance(recipe, tuple):
            make, args, *rest = recipe
            # All functions of __main__ share the worker's, or an initializer would be of no use.
            if cls is FunctionType and value.__globals__ is _main_globals():
                return make, (args[0], _MainGlobals(), *args[2:]), *rest
            if isinstance(value, type) and rest:
                number = _numbers.setdefault(value, next(_serials))
                _originals[number] = value
                state, _, _, fill = rest
                return (_copy_class, (number, value.__qualname__, make, args), (fill, state),
                        None, None, _fill_class)
        elif cls.__name__ in ("Random", "RandomState"):
            # With a copy of the caller's generator, every task would draw the same numbers.
            for module in GENERATORS:
                if module in sys.modules and value is _generator(module):
                    return _generator, (module,)
        elif isinstance(value, _proxy_class()):
            # A proxy counts on the worker having inherited its key.
            make, (*args, options) = value.__reduce__()
            return make, (*args, {**options, "authkey": bytes(value._authkey)})
        return recipe


class _ResultPickler(_Pickler):
    def reducer_override(self, value: Any) -> Any:
        cls = type(value)
        if isinstance(value, type) and value in _copies:
            return _original_class, (_copies[value],)
        if isinstance(value, BaseException) and isinstance(cls.__init__, FunctionType):
            base = builtin_base(cls)
            if cls.__reduce__ is base.__reduce__ and cls.__reduce_ex__ is base.__reduce_ex__:
                _, args, *state = base.__reduce__(value)
                return make_exception, (cls, args), *state
        return super().reducer_override(value)


def _dump(pickler: Any, value: object, on_buffer: object = None) -> list[Any]:
    pieces = _Pieces()
    pickler(pieces, 5, on_buffer).dump(value)
    return [piece if isinstance(piece, (bytes, bytearray)) else piece.raw() for piece in pieces]


def dump_request(value: object) -> list[Any]:
    return _dump(_RequestPickler, value)


def dump_arguments(value: object) -> list[Any]:
    return [b"\1", pickle.dumps(value)] if is_simple(value) else [b"\0", *dump_request(value)]


def dump_result(value: object) -> tuple[list[Any], list[Any]]:
    """The pieces of the pickle, and the large buffers that it has left out."""
    buffers = []

    def on_buffer(buffer: Any) -> bool:
        is_small = buffer.raw().nbytes < 1 << 16
        if not is_small:
            buffers.append(buffer.raw())
        return bool(is_small)

    return _dump(_ResultPickler, value, on_buffer), buffers


@lru_cache(1024)
def _names_in(code: CodeType) -> tuple[str, ...]:
    inner = (_names_in(item) for item in code.co_consts if isinstance(item, CodeType))
    return tuple({*code.co_names}.union(*inner))


def _is_imported(value: Any) -> bool:
    module = sys.modules.get(value.__module__)
    return value.__module__ != "__main__" and getattr(module, value.__qualname__, None) is value


def _list_constants(value: Any, found: list[object]) -> bool:
    """Lists all that goes into the pickle of a value, unless some of it could change in place."""
    cls = type(value)
    is_known = cls is FunctionType and any(value is item for item in found)
    found.append(value)
    if cls in _CONSTANT or is_known:
        return True
    if cls in (FunctionType, BuiltinFunctionType, type) and _is_imported(value):
        return True
    if cls is not FunctionType or value.__closure__ or value.__kwdefaults__ or vars(value):
        return False
    found.append(value.__code__)
    used = map(value.__globals__.get, _names_in(value.__code__))
    return all(_list_constants(item, found) for item in (*(value.__defaults__ or ()), *used))


def _dump_function(function: object) -> list[bytes]:
    """The first part of a request."""
    pieces = [*map(bytes, dump_request(function))]
    return [HEADER.pack(next(_serials), sum(map(len, pieces))), *pieces]


class Functions:
    """Pickles functions as they are now, at little cost in time or memory if they are as before."""

    def __init__(self) -> None:
        self._last: dict[int, tuple[list[object], list[bytes]]] = {}

    def dump(self, function: Callable[..., object]) -> list[bytes]:
        key = id(getattr(function, "__code__", None))
        known, old = self._last.get(key, ([], []))
        constants: list[object] = []
        if cloudpickle.list_registry_pickle_by_value() or not _list_constants(function, constants):
            constants = []
        elif len(constants) == len(known) and all(map(operator.is_, constants, known)):
            return old
        new = _dump_function(function)
        # Many waiting closures over one large object then hold one copy of it.
        new[:len(old)] = [before if before == now else now for before, now in zip(old, new)]
        if new[1:] == old[1:]:
            new = old
        if len(self._last) > 100:
            self._last.clear()
        self._last[key] = constants, new
        return new
