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
    lock = threading.Lock()
    for future in pool.submit(id, lock), pool.submit(lambda: lock), pool.submit(threading.Lock):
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


def test_what_the_initializer_only_reads_still_follows_the_caller(script):
    program = script("""
        from functools import partial
        scale = 1

        class Settings:
            rate = 0

        def initialize():
            Settings.rate = 10 * scale

        def task(number):
            return Settings.rate + number * scale

        with weft.Executor(1, None, initialize) as pool:
            futures = []
            for scale in 1, 2, 3:
                futures.append(pool.submit(partial(task, 1)))
        print(*(future.result() for future in futures))
    """)
    assert output_of(program) == ("11 12 13\n", "")


def test_the_standard_decorators_work_in_a_script(script):
    program = script("""
        import dataclasses, functools

        @functools.cache
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

        @dataclasses.dataclass
        class Square:
            side: int

            @functools.cached_property
            def area(self):
                return self.side ** 2

        with weft.Executor() as pool:
            print(pool.submit(fibonacci, 80).result())
            print(*pool.submit(lambda: (dataclasses.asdict(Square(3)), Square(3).area)).result())
    """)
    assert output_of(program) == ("23416728348467685\n{'side': 3} 9\n", "")


@pytest.mark.parametrize("maker", ["random.Random", "numpy.random.default_rng",
                                   "numpy.random.RandomState"])
def test_a_global_generator_gives_each_task_a_repeatable_sequence_of_its_own(script, maker):
    pytest.importorskip("numpy")
    program = script(f"""
        import numpy, random
        generator = {maker}(1)
        draws = [list(weft.Executor(2).map(lambda _: generator.random(), range(4))) for _ in "ab"]
        given = weft.Executor().submit(lambda one: one.random(), generator).result()
        print(len(set(draws[0])), draws[0] == draws[1], given == generator.random())
    """)
    assert output_of(program) == ("4 True True\n", "")


def test_the_objects_of_a_manager_can_be_shared(script):
    program = script("""
        import multiprocessing
        with multiprocessing.get_context("fork").Manager() as manager, weft.Executor() as pool:
            queue = manager.Queue()
            pool.submit(queue.put, 7).result()
            print(queue.get())
    """)
    assert output_of(program) == ("7\n", "")
