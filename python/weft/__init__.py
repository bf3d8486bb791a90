"""An Executor that runs each task in a process of its own.  weft-python(7) is the manual."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core import WEFT_VERSION as __version__

if TYPE_CHECKING:
    from ._errors import BadResult, Crashed, Timeout
    from ._executor import Executor
    from ._sandbox import Sandbox
else:
    # Workers import this package too.  What only the caller needs would make each fork dearer.
    _HOMES = {"BadResult": "._errors", "Crashed": "._errors", "Timeout": "._errors",
              "Executor": "._executor", "Sandbox": "._sandbox"}

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'weft' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)

    def __dir__() -> list[str]:
        return __all__

__all__ = ["BadResult", "Crashed", "Executor", "Sandbox", "Timeout", "__version__"]
