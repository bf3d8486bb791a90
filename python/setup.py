"""Builds the extension around a copy of libweft, from the source tree that this file is in.

WEFT_LIBS names the linker's flags for a library that is already built, to use that one instead.
"""

import os
import re
import shlex
import shutil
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
        # make cannot take a blank in a path, so it builds in a copy, where all paths are short.
        top = Path(self.build_temp, "library")
        for name in "include", "lib", "packaging":
            shutil.copytree(SOURCE / name, top / name, dirs_exist_ok=True)
        for file in SOURCE / "Makefile", *SOURCE.glob("configure*"):
            shutil.copy2(file, top)
        archive = "build/libweft.a"
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "CONFIGURE_FLAGS=--disable-command",
                        archive], cwd=top, check=True)
        settings = (top / "build" / "config.mk").read_text()
        needed = re.findall(r"^(?:SECCOMP|BSD)_LIBS = (.*)", settings, re.MULTILINE)
        return [str(top / archive), *shlex.split(" ".join(needed)), "-ldl", "-pthread",
                "-Wl,--exclude-libs,ALL", "-Wl,-z,now"]


setup(
    version=re.findall(r'#define WEFT_VERSION "(.*)"', HEADER.read_text())[0],
    ext_modules=[Extension("weft._core", ["weft/_core.c", "weft/_measure.c", "weft/_serve.c"],
                           include_dirs=[str(HEADER.parent)], py_limited_api=True,
                           extra_compile_args=["-fvisibility=hidden"])],
    cmdclass={"build_ext": BuildWithLibrary},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
