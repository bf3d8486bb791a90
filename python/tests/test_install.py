"""pip installs the package away from the source tree, with no libweft and no network."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-build-isolation", "--no-index", "--no-deps", "--no-cache-dir"]
TRIAL = """
import os, weft
with weft.Executor() as pool:
    print(weft.__file__, pool.submit(lambda: 7).result(), pool.submit(os.abort).exception().signal)
print("libweft" in open("/proc/self/maps").read())
"""


def run(*command, cwd, **variables):
    inherited = {name: value for name, value in os.environ.items()
                 if name not in ("PYTHONPATH", "MAKEFLAGS", "MAKELEVEL", "MFLAGS")}
    return subprocess.check_output(command, cwd=cwd, env={**inherited, **variables}, text=True)


@pytest.fixture
def source(tmp_path):
    """A copy of what the package is built from."""
    if not importlib.util.find_spec("setuptools"):
        pytest.skip("setuptools is absent")
    copy = tmp_path / "the source"
    shutil.copytree(SOURCE, copy, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    return copy


def check_installed(what, tmp_path, source):
    site = tmp_path / "site"
    run(*PIP, "install", *OFFLINE, "--target", site, what, cwd=tmp_path)
    shutil.rmtree(source)
    assert (site / "weft" / "py.typed").exists()
    assert run(sys.executable, "-c", TRIAL, cwd=tmp_path, PYTHONPATH=str(site)) \
        == f"{site}/weft/__init__.py 7 6\nFalse\n"


def test_from_a_wheel(tmp_path, source):
    run(*PIP, "wheel", *OFFLINE, source / "python", cwd=tmp_path)
    check_installed(next(tmp_path.glob("weft-*-cp311-abi3-*.whl")), tmp_path, source)


def test_from_a_git_url(tmp_path, source):
    run("git", "init", "--quiet", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "--quiet",
        "--message=test", cwd=source)
    check_installed(f"git+{source.as_uri()}#subdirectory=python", tmp_path, source)
