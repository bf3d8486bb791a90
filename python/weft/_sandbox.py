"""What a confined task may do."""

import os
import site
import sys
from collections.abc import Iterable

from . import _core

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# What it takes to import a module and to start it.  sys.path would not do, since an editable
# install puts a whole project there, with its secrets.
_INSTALLED = [os.path.dirname(os.__file__), *site.getsitepackages(), site.getusersitepackages(),
              f"{sys.base_prefix}/lib", f"{sys.base_prefix}/share/zoneinfo",
              "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib",
              "/etc/ld.so.cache", "/etc/mime.types", "/dev/urandom", "/sys/devices/system/cpu"]
# The variables without which the interpreter might not start, or would treat text differently.
_VARIABLES = (b"LANG=", b"LANGUAGE=", b"LC_", b"TZ=", b"LD_LIBRARY_PATH=", b"PYTHONHOME=",
              b"PYTHONUSERBASE=", b"PYTHONHASHSEED=", b"PYTHONUTF8=", b"PYTHONIOENCODING=")


def _paths(given: Path | Iterable[Path]) -> list[bytes]:
    paths = [given] if isinstance(given, (str, bytes, os.PathLike)) else given
    # An empty name is more likely a mistake than a wish to open the working directory.
    return [path and os.path.abspath(path) for path in map(os.fsencode, paths)]


class Sandbox:
    """Confines tasks to importing what is installed, and to what is named here.

    read, write: files, or directories with all that is in them.  Writing includes reading.
    network: allow TCP and UDP.
    programs: allow new processes, and the system's programs.
    classes: those whose instances may come back, beside plain data, arrays and standard
        exceptions.  The task chooses the arguments and attributes that they are made with.
    result_size: the most bytes that a result may take.
    """

    __module__ = "weft"

    def __init__(self, *, read: Path | Iterable[Path] = (), write: Path | Iterable[Path] = (),
                 network: bool = False, programs: bool = False, classes: Iterable[type] = (),
                 result_size: int = 256 << 20) -> None:
        self.read, self.write = _paths(read), _paths(write)
        self.network, self.programs = network, programs
        self.classes = tuple(classes)
        self.result_size = result_size
        if not all(isinstance(cls, type) for cls in self.classes):
            raise TypeError("classes must be a list of classes")
        if result_size <= 0:
            raise ValueError("result_size must be greater than 0")


def rules_of(sandbox: Sandbox) -> "_core.Rules":
    runtime = _paths(filter(os.path.exists, _INSTALLED))
    reading = _core.WEFT_READ | (_core.WEFT_EXECUTE if sandbox.programs else 0)
    if sandbox.programs:
        runtime += _paths(filter(os.path.exists, [sys.executable, f"{sys.prefix}/pyvenv.cfg"]))
    paths = [(path, reading) for path in runtime + sandbox.read]
    paths += [(path, reading | _core.WEFT_WRITE) for path in [b"/dev/null", *sandbox.write]]
    return paths, sandbox.network, sandbox.programs


def environment_of(sandbox: Sandbox | None) -> list[bytes]:
    """The spawner's environment.  Whatever is in it stays in the memory of every worker."""
    variables = [b"=".join(pair) for pair in os.environb.items()]
    if sandbox is None:
        return variables
    return [variable for variable in variables if variable.startswith(_VARIABLES)]
