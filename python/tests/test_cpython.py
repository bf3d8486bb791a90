"""CPython's own tests of ProcessPoolExecutor, from wherever the interpreter keeps them."""

import functools
import importlib
import pkgutil
import unittest
from concurrent.futures import process

import pytest

import weft
from weft._errors import RemoteTraceback

GROUPS = ["InitializerMixin", "ProcessPoolShutdownTest", "WaitTests", "AsCompletedTests",
          "ProcessPoolExecutorTest", "ExecutorDeadlockTest"]
LEFT_OUT = {
    "they use the standard executor's private attributes": """
        processes_terminate context_manager_shutdown del_shutdown shutdown_no_wait killed_child
        saturation idle_process_reuse_one idle_process_reuse_multiple max_tasks_per_child
        max_tasks_per_child_defaults_to_spawn_context shutdown_deadlock_pickle""",
    "they start a program that imports the standard executor": """
        interpreter_shutdown submit_after_interpreter_shutdown hang_gh83386""",
    "they expect the pool to break, where weft fails one task with the true error": """
        exit_at_task_unpickle error_at_task_unpickle
        error_during_result_unpickle_in_result_handler
        exit_during_result_unpickle_in_result_handler""",
    "they count on submit being slower than a task's start": "cancel_futures",
    "they are for other systems": "max_workers_too_large",
}

suite = pytest.importorskip("test.test_concurrent_futures", reason="CPython's tests are absent")
# Later versions have a package in place of the one module.
modules = [suite, *(importlib.import_module(f"{suite.__name__}.{module.name}")
                    for module in pkgutil.iter_modules(getattr(suite, "__path__", [])))]
known = {name: value for module in modules for name, value in vars(module).items()}


@pytest.fixture(autouse=True)
def same_traceback_class(monkeypatch):
    monkeypatch.setattr(process, "_RemoteTraceback", RemoteTraceback)
    monkeypatch.setattr(RemoteTraceback, "tb", property(str), raising=False)


def adapt(group, reuse):
    home = known[group].__module__
    names = {f"test_{name}": None for names in LEFT_OUT.values() for name in names.split()}
    make = functools.partial(weft.Executor, max_tasks_per_child=reuse,
                             prepare=lambda: __import__(home))
    bases = known[group], known["ProcessPoolForkMixin"], known["BaseTestCase"], unittest.TestCase
    return type(group, bases, {**names, "executor_type": staticmethod(make)})


for group in GROUPS:
    globals()[f"{group}Fresh"] = adapt(group, 1)
    globals()[f"{group}Reused"] = adapt(group, None)
