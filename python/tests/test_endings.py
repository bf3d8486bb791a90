"""How a task ends is that task's alone."""

import ctypes
import os
import pickle
import signal
import threading
import time

import pytest

import weft


@pytest.fixture(params=[1, None], ids=["fresh", "reused"])
def pool(request, sandbox):
    with weft.Executor(2, max_tasks_per_child=request.param, sandbox=sandbox) as executor:
        yield executor
        assert executor.submit(abs, -1).result() == 1


def test_an_exception_has_its_traceback(pool):
    def look_up():
        return {}["missing"]

    error = pool.submit(look_up).exception()
    assert type(error) is KeyError and error.args == ("missing",)
    assert "in look_up" in str(error.__cause__)


def test_a_crash_has_its_signal_and_both_stacks(pool):
    def read_null():
        ctypes.string_at(0)

    error = pool.submit(read_null).exception()
    assert type(error) is weft.Crashed and error.signal == signal.SIGSEGV and error.limit is None
    assert "in read_null" in error.python_stack and "ffi" in error.c_stack
    assert "Segmentation fault" in str(error) and "read_null" in str(error)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_crashes_spare_the_other_tasks(pool):
    futures = [pool.submit(lambda n: n if n % 3 else os.abort(), n) for n in range(30)]
    endings = [future.exception().signal if future.exception() else future.result()
               for future in futures]
    assert endings == [n if n % 3 else signal.SIGABRT for n in range(30)]


@pytest.mark.parametrize("status", [0, 3])
def test_leaving_without_a_result_is_a_crash(pool, status):
    error = pool.submit(os._exit, status).exception()
    assert type(error) is weft.Crashed and (error.signal, error.exit_status) == (None, status)


def test_a_timeout_says_where_the_task_was(pool):
    def dawdle():
        time.sleep(1000)

    # On a busy machine, the time can run out before the task has got there.
    for seconds in 0.2, 2, 20:
        error = pool.limited(timeout=seconds).submit(dawdle).exception()
        assert isinstance(error, TimeoutError) and type(error) is weft.Timeout
        if "in dawdle" in str(error):
            return
    pytest.fail(str(error))


def test_each_limit_is_named(pool):
    def spin():
        while True:
            pass

    def grow():
        held = b"x" * (300 << 20)
        time.sleep(1000)
        return held

    def branch():
        for _ in range(20):
            threading.Thread(target=time.sleep, args=[1000]).start()
        time.sleep(1000)

    for name, value, task in ("cpu_time", 0.2, spin), ("memory", 100 << 20, grow), \
            ("processes", 5, branch):
        error = pool.limited(**{name: value}).submit(task).exception()
        assert type(error) is weft.Crashed and error.limit == name


def test_a_limit_of_one_task_replaces_that_of_the_executor():
    with weft.Executor(2, timeout=0.1) as pool:
        with pool.limited(timeout=1000) as patient:
            future = patient.submit(time.sleep, 0.3)
        assert future.result(0) is None
        assert type(pool.submit(time.sleep, 1000).exception()) is weft.Timeout


def test_what_prepare_loaded_is_not_held_against_a_task():
    def prepare():
        os.model = b"x" * (200 << 20)

    with weft.Executor(1, prepare=prepare, memory=100 << 20) as pool:
        assert pool.submit(lambda: time.sleep(0.3) or os.model.count(b"x")).result() == 200 << 20
