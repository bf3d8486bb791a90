"""The program that has an executor: its output, its signals and its end."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import PATIENCE, output_of, wait_for_end


def test_print_arrives_once(script, sandbox):
    program = script(f"""
        print("before")
        with weft.Executor(2, sandbox={sandbox}) as pool:
            list(pool.map(print, range(20)))
            pool.submit(lambda: print("no newline", end="", file=sys.stderr)).result()
            pool.submit(lambda: print("last words") or os.abort()).exception()
    """)
    out, err = output_of(program)
    assert sorted(out.splitlines()) == sorted(["before", "last words", *map(str, range(20))])
    assert err == "no newline"


def test_logging_arrives_once_at_the_handlers_of_the_caller(script, sandbox):
    program = script(f"""
        import logging
        logging.basicConfig(stream=sys.stdout, level="INFO", format="%(name)s %(message)s")

        def task():
            logging.getLogger("task").debug("hidden")
            logging.getLogger("task").info("%s", "long" * 50000)
            try:
                1 / 0
            except Exception:
                logging.exception("failed")

        weft.Executor(sandbox={sandbox}).submit(task).result()
    """)
    out, err = output_of(program)
    assert out.startswith(f"task {'long' * 50000}\nroot failed\nTraceback") and err == ""
    assert out.count("ZeroDivisionError") == 1


def test_a_log_file_that_a_prepared_module_opened_gets_each_record(script, sandbox, tmp_path):
    (tmp_path / "app.py").write_text(
        "import logging\nlog = logging.getLogger('app')\n"
        "log.addHandler(logging.FileHandler('app.log'))\ndef task(): log.warning('once')\n")
    program = script(f"""
        import app
        with weft.Executor(prepare=lambda: app, sandbox={sandbox}) as pool:
            pool.submit(app.task).result()
    """)
    assert output_of(program) == ("", "")
    assert (tmp_path / "app.log").read_text() == "once\n"


def test_a_lock_that_another_thread_holds_does_not_hang_a_task(script):
    program = script("""
        import logging, threading
        logging.basicConfig()
        holder = threading.Thread(target=logging._lock.acquire)
        pool = weft.Executor()
        holder.start()
        holder.join()
        print(pool.submit(lambda: logging.getLogger("new").name).result(), flush=True)
        os._exit(0)
    """)
    assert output_of(program) == ("new\n", "")


def processes_in(directory):
    """Those that work there, since a spawner is not the child of its maker."""
    for link in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (link / "cwd").readlink() == directory:
                yield int(link.name)


WAYS_TO_WAIT = {
    "prepare": "weft.Executor(prepare=hang)",
    "result": "weft.Executor().submit(hang).result()",
    "block": "with weft.Executor() as pool: pool.submit(hang).result()",
    "end of block": "with weft.Executor() as pool: pool.submit(hang)",
    "exit": "weft.Executor().submit(hang)",
    "child": "weft.Executor().submit(lambda: os.fork() and time.sleep(1000) or hang()).result()",
}


@pytest.mark.parametrize("way", WAYS_TO_WAIT)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "SIGKILL"])
def test_nothing_survives_the_program(script, way, number, tmp_path):
    program = script(f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def hang():
            print("hanging", flush=True)
            time.sleep(1000)

        {WAYS_TO_WAIT[way]}
    """, start_new_session=True)
    assert program.stdout.readline() == "hanging\n"
    others = list(processes_in(tmp_path))
    (os.killpg if number == signal.SIGINT else os.kill)(program.pid, number)
    err = program.communicate(timeout=PATIENCE)[1]
    assert len(others) > 2
    for pid in others:
        wait_for_end(pid)
    assert ("KeyboardInterrupt" in err) == (number == signal.SIGINT) and "in hang" not in err


def test_an_executor_goes_on_after_a_ctrl_c_that_was_caught(script):
    program = script("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pool = weft.Executor(2)
        try:
            future = pool.submit(lambda: print("hanging") or time.sleep(1000))
            future.result()
        except KeyboardInterrupt:
            print(pool.submit(abs, -1).result(), future.cancel())
    """, start_new_session=True)
    assert program.stdout.readline() == "hanging\n"
    os.killpg(program.pid, signal.SIGINT)
    assert output_of(program) == ("1 True\n", "")


def test_tasks_finish_before_the_program_does(script):
    program = script("""
        import atexit

        @atexit.register
        def too_late():
            try:
                pool.submit(abs, 1)
            except RuntimeError as error:
                print(error)

        pool = weft.Executor(1)
        pool.submit(time.sleep, 0.2)
        pool.submit(print, "finished")
    """)
    assert output_of(program) == ("finished\ncannot schedule new futures after shutdown\n", "")


def test_a_forked_child_leaves_the_executor_alone(script):
    program = script("""
        with weft.Executor(1) as pool:
            if os.fork() == 0:
                try:
                    pool.submit(abs, 1)
                except RuntimeError:
                    sys.exit(7)
            print(os.waitstatus_to_exitcode(os.wait()[1]), pool.submit(abs, -1).result())
    """)
    assert output_of(program)[0] == "7 1\n"


def test_tasks_finish_before_a_process_of_multiprocessing_does(script):
    program = script("""
        import multiprocessing

        def main():
            weft.Executor().submit(lambda: time.sleep(0.2) or print("finished"))

        multiprocessing.get_context("fork").Process(target=main).start()
    """)
    assert output_of(program) == ("finished\n", "")
