"""What a confined task can reach, and what it can send back."""

import array
import collections
import ctypes
import dataclasses
import datetime
import decimal
import enum
import json
import os
import pickle
import socket
import subprocess
import sys
import sysconfig
import traceback
from pathlib import Path

import pytest
from conftest import output_of

import weft

pytestmark = pytest.mark.usefixtures("needs_sandbox")


def run(task, *args, **rules):
    with weft.Executor(1, sandbox=weft.Sandbox(**rules)) as pool:
        return pool.submit(task, *args).result()


def test_what_is_installed_can_be_imported():
    assert run(lambda: __import__("sqlite3").connect(":memory:").execute("select 7").fetchone()) \
        == (7,)


def test_files_are_closed_unless_named(tmp_path):
    file = tmp_path / "file"
    file.write_text("old")
    with pytest.raises(PermissionError):
        run(file.read_text)
    assert run(file.read_text, read=tmp_path) == "old"
    with pytest.raises(PermissionError):
        run(file.write_text, "new", read=tmp_path)
    run(file.write_text, "new", write=[tmp_path])
    assert file.read_text() == "new"
    with pytest.raises(FileNotFoundError, match="absent"):
        run(abs, 1, read=tmp_path / "absent")


def test_the_network_is_closed_unless_allowed():
    with socket.create_server(("127.0.0.1", 0)) as server:
        def greet(address):
            return socket.create_connection(address).send(b"hello")

        with pytest.raises(PermissionError):
            run(greet, server.getsockname())
        assert run(greet, server.getsockname(), network=True) == 5


def test_programs_are_closed_unless_allowed():
    with pytest.raises(PermissionError):
        run(subprocess.check_output, ["echo", "hello"])
    assert run(subprocess.check_output, ["echo", "hello"], programs=True) == b"hello\n"
    assert run(subprocess.check_output, [sys.executable, "-c", "print(1)"], programs=True) == b"1\n"


def test_nothing_of_the_caller_is_in_a_task(script, tmp_path):
    (tmp_path / "input").write_text("typed")
    program = script("""
        import ctypes
        secret = os.environ["TOKEN"]

        def prepare():
            os.maps = open("/proc/self/maps").read()

        def look():
            spans = [[int(address, 16) for address in line.split()[0].split("-")]
                     for line in os.maps.splitlines() if line.endswith(("[heap]", "[stack]"))]
            is_in_memory = any(b"s3cr3t" in ctypes.string_at(start, end - start).swapcase()
                               for start, end in spans)
            return is_in_memory, "TOKEN" in os.environ, sys.argv[1:], sys.stdin.read()

        for sandbox in True, False:
            print(*weft.Executor(prepare=prepare, sandbox=sandbox).submit(look).result())
    """, "S3CR3T", env={**os.environ, "TOKEN": "S3CR3T"}, stdin=open(tmp_path / "input"))
    assert output_of(program)[0].startswith("False False [] \nTrue True ['S3CR3T']")


def test_a_module_beside_the_program_needs_prepare(script, tmp_path):
    (tmp_path / "beside.py").write_text("def answer(): return 42")
    program = script("""
        import beside
        print(*weft.Executor(sandbox=True).submit(beside.answer).exception().__notes__)
        print(weft.Executor(sandbox=True, prepare=lambda: beside).submit(beside.answer).result())
    """)
    advice, answer = output_of(program)[0].splitlines()
    assert "prepare=" in advice and answer == "42"


def test_a_project_that_is_installed_for_editing_stays_closed(script, tmp_path):
    site = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": tmp_path / "base"}))
    site.mkdir(parents=True)
    (site / "installed.py").write_text("answer = 42")
    (site / "project.pth").write_text(str(tmp_path))
    program = script("""
        pool = weft.Executor(sandbox=True)
        print(pool.submit(lambda: __import__("installed").answer).result())
        print(pool.submit(lambda: open("program.py").read()).exception())
    """, env={**os.environ, "PYTHONUSERBASE": str(tmp_path / "base"), "PYTHONPATH": os.pathsep.join(
        [str(site), *sys.path])})
    assert output_of(program)[0] == "42\n[Errno 13] Permission denied: 'program.py'\n"


def test_plain_data_comes_back_exactly():
    value = [None, True, 0, -1 << 200, 1.0, float("inf"), 2j, "é\0\udc80", b"\0", bytearray(b"a"),
             (), (1, [2]), {1}, frozenset([(1, 2)]), {"": ["tuple"]}, {1: 2, "1": {"a": 3}},
             array.array("i", [1, 2])]
    assert repr(run(lambda: value)) == repr(value)


def test_arrays_come_back_exactly():
    numpy = pytest.importorskip("numpy")
    value = [numpy.arange(6.).reshape(2, 3).T, numpy.zeros((0, 2)), numpy.array(3), numpy.int8(4),
             numpy.array(["a", "bc"]), numpy.ones(2, [("x", ">i4"), ("y", "f4", 2)]),
             numpy.array(["2020-01-01"], "M8[D]"), numpy.bool_(True)]
    assert repr(run(lambda: value)) == repr(value)
    with pytest.raises(weft.BadResult, match="objects"):
        run(numpy.array, [None])
    with pytest.raises(weft.BadResult, match="type of element"):
        run(forge_json('{"":["numpy",[["x","(1,1)u1"]],{"":["tuple"]},true]}', b"x"))


def test_standard_exceptions_come_back():
    with pytest.raises(json.JSONDecodeError) as caught:
        run(json.loads, "[1,")
    assert caught.value.pos == 3
    with pytest.raises(PermissionError) as caught:
        run(os.listdir, "/")
    assert (caught.value.errno, caught.value.filename) == (13, "/")


@pytest.mark.parametrize("error", [SystemExit, KeyboardInterrupt, StopIteration])
def test_an_exception_that_would_steer_the_caller_does_not(error):
    def task():
        raise error

    with pytest.raises(weft.BadResult, match=error.__name__):
        run(task)


def test_other_classes_come_back_only_if_listed():
    @dataclasses.dataclass(frozen=True)
    class Point:
        x: int

    class Odd(Exception):
        pass

    for value in (Point(1), Odd("odd"), enum.Enum("Colour", "RED").RED, decimal.Decimal("1.5"),
                  datetime.date(2020, 1, 2), collections.OrderedDict(a=1), collections.deque([1]),
                  collections.namedtuple("Pair", "a b")(1, 2), collections.Counter("aab")):
        with pytest.raises(weft.BadResult, match=type(value).__name__):
            run(lambda: [value])
        back = run(lambda: value, classes=[type(value)])
        assert type(back) is type(value) and repr(back) == repr(value)


def forge(pieces):
    """A task that chooses the very bytes of its result."""
    def task():
        sys.modules["weft._worker"].Worker.pack = lambda *_: pieces

    return task


def forge_json(text, *buffers):
    from weft._value import join
    return forge(join("", [text.encode()], buffers))


def test_a_forged_result_runs_nothing(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    path = json.dumps(str(tmp_path / "sprung"))
    for task in (forge([pickle.dumps(Trap())]), forge([]), forge([b"\xff" * 40]),
                 forge_json('{"":["exception","posix:mkdir",[%s],{}]}' % path),
                 forge_json('{"":["object","posix:mkdir",false,{"":["tuple",%s]},null,[],[]]}'
                            % path),
                 forge_json("[" * 100000)):
        with pytest.raises(weft.BadResult):
            run(task)
    assert not (tmp_path / "sprung").exists()
    assert run(forge_json("[1]")) == [1]


def test_a_result_cannot_exhaust_the_caller():
    def endless():
        value = []
        value.append(value)
        return value

    with pytest.raises(weft.Crashed) as caught:
        run(bytes, 2 << 20, result_size=1 << 20)
    assert caught.value.limit == "result_size"
    with pytest.raises(weft.BadResult, match="values"):
        run(lambda: [[]] * 100000, result_size=1 << 20)
    with pytest.raises(weft.BadResult, match="same hash"):
        run(lambda: {n * sys.hash_info.modulus for n in range(1000)})
    with pytest.raises(weft.BadResult, match="within a frozenset"):
        run(lambda: frozenset([(frozenset(),)]))
    with pytest.raises(weft.BadResult, match="contains itself"):
        run(endless)


def test_a_task_cannot_command_the_terminal_through_its_traceback():
    with pytest.raises(OSError) as caught:
        run(lambda: ctypes.CDLL("\x1b[2J"))
    text = "".join(traceback.format_exception(caught.value))
    assert text.count("\\x1b[2J") >= 2 and "\x1b" not in text


def test_a_task_cannot_command_the_terminal_by_printing_or_logging(script):
    program = script("""
        import logging, pty
        logging.basicConfig(format="%(message)s")
        screen, terminal = pty.openpty()
        out = os.dup(1)
        os.dup2(terminal, 1)
        pool = weft.Executor(sandbox=True)
        pool.submit(lambda: print("\\33c") or logging.error("\\33c")).result()
        os.write(out, os.read(screen, 5))
    """)
    assert output_of(program) == ("\\x1bc", "\\x1bc\n")


def test_a_line_without_end_is_not_held_for_ever(script):
    program = script("""
        def task():
            os.write(1, b"x" * (17 << 20))
            time.sleep(1000)

        weft.Executor(sandbox=True).submit(task).result()
    """)
    assert program.stdout.read(1) == "x"


def test_the_fields_of_an_exception_cannot_mislead_python():
    def forged(name, args, attributes):
        text = json.dumps({"": ["exception", f"builtins:{name}", args, attributes]})
        return run(forge_json(text))

    with pytest.raises(weft.BadResult, match="negative"):
        forged("UnicodeEncodeError", ["ascii", "a", -1 << 45, 1 - (1 << 45), "why"], {})
    error = forged("UnicodeEncodeError", ["ascii", "a", 0, 1, "why"],
                   {"object": 1, "start": -9, "add_note": 1})
    assert (error.object, error.start, callable(error.add_note)) == ("a", 0, True)
    assert forged("SyntaxError", ["why", ["file", 1, 1, "a", 1, 1 << 30]], {}).end_offset is None
