"""Keeps tasks from drawing the same random numbers."""

import os
import sys
from collections.abc import Iterable
from typing import Any


def seed_modules() -> None:
    """For a new worker.  The module random sees to its own generator."""
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(memoryview(os.urandom(16)).cast("I"))
    if "torch" in sys.modules:
        sys.modules["torch"].seed()


def branch(values: Iterable[Any], index: int) -> None:
    """Gives each generator among these a sequence that follows from its state and the index."""
    for value in values:
        match type(value).__module__, type(value).__name__:
            case "random", "Random":
                value.seed(f"{value.getrandbits(128)} {index}")
            case "numpy.random.mtrand", "RandomState":
                value.seed([*value.bytes(16), *index.to_bytes(8)])
            case "numpy.random._generator", "Generator":
                bits = value.bit_generator
                bits.state = type(bits)([*value.bytes(16), index]).state
