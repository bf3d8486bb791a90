"""Functions and arguments on the way in, and results on the way out."""

import dataclasses
import threading
import tracemalloc

import pytest
from conftest import output_of

import weft


def test_a_closure_is_sent_as_it_was_when_submitted(pool):
    futures = []
    for number in range(20):
        futures.append(pool.submit(lambda: number))
    assert [future.result() for future in futures] == list(range(20))


def test_a_local_class_comes_back_as_itself(pool):
    @dataclasses.dataclass
    class Point:
        x: int

    class Odd(Exception):
        def __init__(self, one, other):
            super().__init__(f"{one} and {other}")
            self.one = one

    def fail():
        raise Odd(1, 2)

    assert pool.submit(lambda point: Point(point.x + 1), Point(1)).result() == Point(2)
    error = pool.submit(fail).exception()
    assert (type(error), str(error), error.one) == (Odd, "1 and 2", 1)


def test_what_cannot_be_pickled_fails_its_own_task(pool):
    for future in pool.submit(id, threading.Lock()), pool.submit(threading.Lock):
        with pytest.raises(TypeError, match="pickle"):
            future.result()
    assert pool.submit(abs, -1).result() == 1


def test_a_large_array_is_not_copied(sandbox):
    numpy = pytest.importorskip("numpy")
    with weft.Executor(1, sandbox=sandbox) as pool:
        tracemalloc.start()
        array = pool.submit(numpy.arange, 4 << 20, dtype="f8").result()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < array.nbytes / 8 and array.flags.aligned
    array += 1
    assert (array == numpy.arange(1, (4 << 20) + 1)).all()


def test_functions_of_main_share_its_globals(script):
    program = script("""
        scale, table, mine = 1, None, None

        def prepare():
            global table
            table = [10, 20]

        def initialize(value):
            global mine
            mine = value

        def task(index):
            return table[index] * scale + mine

        for reuse in 1, None:
            with weft.Executor(1, None, initialize, [5], prepare=prepare,
                               max_tasks_per_child=reuse) as pool:
                for scale in 1, 2:
                    print(*pool.map(task, [0, 1]))
    """)
    assert output_of(program) == ("15 25\n25 45\n" * 2, "")


def test_a_module_beside_the_program_is_found(script, tmp_path):
    (tmp_path / "beside.py").write_text("def answer(): return 42")
    program = script("""
        import beside
        print(weft.Executor().submit(beside.answer).result())
    """)
    assert output_of(program) == ("42\n", "")
