"""What an Executor offers beyond the standard one, and what it has to keep of it."""

import asyncio
import concurrent.futures
import gc
import itertools
import os
import random
import signal
import threading
import time

import pytest
from conftest import PATIENCE, wait_for_end, wait_until

import weft


@pytest.mark.parametrize("reuse, processes", [(1, 12), (4, 3), (None, 1)])
def test_a_worker_runs_as_many_tasks_as_it_may(reuse, processes):
    with weft.Executor(1, max_tasks_per_child=reuse) as pool:
        assert len({pool.submit(os.getpid).result() for _ in range(12)}) == processes


def test_workers_are_fresh_by_default(pool):
    assert len(set(pool.map(lambda _: os.getpid(), range(10)))) == 10


def test_prepare_runs_once_and_the_initializer_in_each_worker(tmp_path):
    def note(word):
        with open(tmp_path / "notes", "a") as notes:
            notes.write(word)

    with weft.Executor(2, None, note, ["i"], prepare=lambda: note("p")) as pool:
        list(pool.map(abs, range(3)))
    assert (tmp_path / "notes").read_text() == "piii"


def test_what_prepare_raises_comes_from_the_constructor():
    with pytest.raises(ZeroDivisionError):
        weft.Executor(prepare=lambda: 1 / 0)
    with pytest.raises(weft.Crashed):
        weft.Executor(prepare=os.abort)


def test_a_failed_initializer_fails_the_task():
    with weft.Executor(1, initializer=int, initargs=["x"]) as pool:
        error = pool.submit(abs, 1).exception()
    assert isinstance(error, ValueError) and "initializer" in error.__notes__[0]


def test_a_file_that_prepare_left_open_is_not_another_file(tmp_path):
    def prepare():
        os.left_open = os.open(tmp_path / "file", os.O_WRONLY | os.O_CREAT)

    def task():
        for _ in range(50):
            os.open(os.devnull, os.O_WRONLY)
        os.write(os.left_open, b"x")

    with weft.Executor(1, prepare=prepare) as pool, pytest.raises(OSError, match="Bad file"):
        pool.submit(task).result()


@pytest.mark.parametrize("name, value, error", [
    ("max_workers", 0, ValueError), ("max_workers", 1.5, TypeError), ("timeout", 0, ValueError),
    ("timeout", float("nan"), ValueError), ("memory", "1G", TypeError), ("prepare", 1, TypeError),
    ("max_tasks_per_child", -1, ValueError), ("sandbox", "yes", TypeError)])
def test_a_bad_argument_is_named(name, value, error):
    with pytest.raises(error, match=name):
        weft.Executor(**{name: value})


def test_map_submits_at_once(pool, gate):
    task = gate.task
    results = pool.map(lambda _: task(), [0])
    gate.entered()
    gate.open()
    assert list(results) == ["passed"]


def test_map_with_a_buffer_is_lazy(pool):
    numbers = itertools.count()
    results = pool.map(str, numbers, buffersize=3)
    assert [next(results), next(results)] == ["0", "1"]
    assert next(numbers) == 5


def test_map_keeps_the_order_of_many_tasks():
    with weft.Executor(2, max_tasks_per_child=None) as pool:
        assert list(pool.map(abs, range(0, -5000, -1))) == list(range(5000))


def test_asyncio_can_wait_for_a_task_and_cancel_one(pool, gate):
    async def main():
        loop = asyncio.get_running_loop()
        held = loop.run_in_executor(pool, gate.task)
        assert await loop.run_in_executor(pool, pow, 2, 5) == 32
        worker = gate.entered()
        held.cancel()
        await asyncio.sleep(0)
        wait_for_end(worker)

    asyncio.run(main())


def test_cancel_ends_a_running_task(pool, gate):
    future = pool.submit(gate.task)
    worker = gate.entered()
    wait_until(future.running)
    assert future.cancel() and future.cancelled()
    assert concurrent.futures.wait([future], PATIENCE).done == {future}
    wait_for_end(worker)
    assert pool.submit(abs, -1).result() == 1


@pytest.mark.parametrize("reuse", [1, None])
def test_cancel_futures_lets_a_running_task_finish(gate, reuse):
    pool = weft.Executor(1, max_tasks_per_child=reuse)
    running, *queued = [pool.submit(gate.task) for _ in range(2000)]
    gate.entered()
    pool.shutdown(wait=False, cancel_futures=True)
    wait_until(queued[-1].cancelled)
    wait_until(queued[0].cancelled)
    gate.open()
    pool.shutdown()
    assert running.result() == "passed" and all(future.cancelled() for future in queued)


def test_kill_workers_cancels_everything(gate):
    pool = weft.Executor(1)
    futures = [pool.submit(gate.task) for _ in range(3)]
    gate.entered()
    pool.kill_workers()
    assert all(future.cancelled() for future in futures)


def test_short_tasks_do_not_wait_behind_a_long_one(gate):
    with weft.Executor(2, max_tasks_per_child=None) as pool:
        list(pool.map(abs, range(2000)))
        held = pool.submit(gate.task)
        try:
            assert sum(pool.map(abs, range(2000), timeout=PATIENCE)) == 1999000
        finally:
            gate.open()
    assert held.result() == "passed"


def test_the_executor_outlives_the_process_that_supervises_its_tasks(gate):
    with weft.Executor(1) as pool:
        held, queued = pool.submit(gate.task), pool.submit(abs, -1)
        with open(f"/proc/{gate.entered()}/stat") as status:
            os.kill(int(status.read().rpartition(")")[2].split()[1]), signal.SIGKILL)
        assert isinstance(held.exception(), weft.Crashed)
        assert queued.result() == pool.submit(abs, -1).result() == 1


def test_threads_share_an_executor_whose_maker_has_gone():
    made = []
    maker = threading.Thread(target=lambda: made.append(weft.Executor(2)))
    maker.start()
    maker.join()
    with made[0] as pool, concurrent.futures.ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda n: pool.submit(pow, n, 2).result(), range(100))
        assert list(results) == [n * n for n in range(100)]


def test_a_task_can_have_an_executor_of_its_own(pool):
    def task():
        with weft.Executor(2) as inner:
            return list(inner.map(lambda n: n + 1, range(3)))

    assert pool.submit(task).result() == [1, 2, 3]


def test_tasks_draw_different_random_numbers(sandbox):
    numpy = pytest.importorskip("numpy")
    with weft.Executor(2, prepare=lambda: numpy.random.rand(), sandbox=sandbox) as pool:
        for draw in random.random, numpy.random.rand, lambda: numpy.random.rand():
            assert len({pool.submit(draw).result() for _ in range(6)}) == 6


def test_an_executor_that_is_dropped_leaves_nothing():
    def holdings():
        gc.collect()
        return len(os.listdir("/proc/self/fd")), threading.active_count()

    weft.Executor(1).shutdown()
    before = holdings()
    assert weft.Executor(1).submit(time.sleep, 0.1).result() is None
    wait_until(lambda: holdings() <= before)
