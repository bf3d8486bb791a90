"""What the tests share.  Their tasks are local functions, which travel without this directory."""

import errno
import faulthandler
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

import weft

PATIENCE = 120


@pytest.fixture(autouse=True)
def deadline():
    faulthandler.dump_traceback_later(5 * PATIENCE, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture
def pool():
    with weft.Executor(2) as executor:
        yield executor


@pytest.fixture(scope="session")
def needs_sandbox():
    try:
        weft.Executor(1, sandbox=True).shutdown()
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.EOPNOTSUPP):
            raise
        pytest.skip(str(error))


@pytest.fixture(params=[False, True], ids=["free", "confined"])
def sandbox(request):
    if request.param:
        request.getfixturevalue("needs_sandbox")
    return request.param


@pytest.fixture
def script(tmp_path):
    """Starts a program, which is killed if the test leaves it running."""
    started = []

    def start(source, *args, **options):
        path = tmp_path / "program.py"
        path.write_text("import os, sys, time, weft\n" + textwrap.dedent(source))
        started.append(subprocess.Popen(
            [sys.executable, path, *map(str, args)], cwd=tmp_path, text=True, **options,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def output_of(process):
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    return out, err


def wait_until(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


def wait_for_end(pid):
    def has_ended():
        try:
            return ") Z " in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return True

    wait_until(has_ended)


class Gate:
    """Holds a task until the test lets it go."""

    def __init__(self, directory):
        self.mark, self.key = mark, key = directory / "entered", directory / "open"

        def task():
            mark.with_suffix(".new").write_text(str(os.getpid()))
            mark.with_suffix(".new").rename(mark)
            while not key.exists():
                time.sleep(0.01)
            return "passed"

        self.task = task

    def entered(self):
        """Waits for the task, and returns its process id."""
        wait_until(self.mark.exists)
        return int(self.mark.read_text())

    def open(self):
        self.key.touch()


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path)
    yield gate
    gate.open()
