"""Builds the extension around a copy of libweft, from the source tree that this file is in.

WEFT_LIBS names the linker's flags for a library that is already built, to use that one instead.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path(__file__).resolve().parent.parent
HEADER = SOURCE / "include" / "weft.h"


class BuildWithLibrary(build_ext):
    def build_extension(self, extension: Extension) -> None:
        flags = os.environ.get("WEFT_LIBS")
        extension.extra_link_args += self.build_library() if flags is None else shlex.split(flags)
        super().build_extension(extension)

    def build_library(self) -> list[str]:
        top = Path(self.build_temp).resolve()
        top.mkdir(parents=True, exist_ok=True)
        # make cannot take blanks in a path, but can go through a directory that has them.
        relative = os.path.relpath(top, SOURCE)
        archive = f"{relative}/build/libweft.a"
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}", f"TOP={relative}",
                        "CONFIGURE_FLAGS=--disable-command", archive], cwd=SOURCE, check=True)
        settings = (top / "build" / "config.mk").read_text()
        needed = re.findall(r"^(?:SECCOMP|BSD)_LIBS = (.*)", settings, re.MULTILINE)
        return [str(SOURCE / archive), *shlex.split(" ".join(needed)), "-ldl", "-pthread",
                "-Wl,--exclude-libs,ALL", "-Wl,-z,now"]


setup(
    version=re.findall(r'#define WEFT_VERSION "(.*)"', HEADER.read_text())[0],
    ext_modules=[Extension("weft._core", ["weft/_core.c", "weft/_measure.c", "weft/_serve.c"],
                           include_dirs=[str(HEADER.parent)], py_limited_api=True,
                           extra_compile_args=["-fvisibility=hidden"])],
    cmdclass={"build_ext": BuildWithLibrary},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
