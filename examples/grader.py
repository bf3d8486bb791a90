"""Runs untrusted solutions against tests, and says what was wrong with each.

    python3 grader.py tests.json solution.py ...

tests.json is a list such as [{"input": [2, 3], "output": 5}], and each solution defines solve(),
which is called with the input as its arguments.  A solution runs in the sandbox, in a new process
for each test.  The comparison is made out here, so it never sees the right answer.
"""

import json
import os
import sys
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import weft

CPU_SECONDS = 2
# A solution that only sleeps uses no CPU.  This is generous, as a busy machine stretches it.
SECONDS = 10
MEMORY = 256 << 20
ANSWER_SIZE = 8 << 20


def run(source: bytes, arguments: list[Any]) -> str:
    for fd in 1, 2:
        os.dup2(os.open(os.devnull, os.O_WRONLY), fd)
    names: dict[str, Any] = {"__name__": "solution"}
    exec(compile(source, "solution", "exec"), names)
    return json.dumps(names["solve"](*arguments))


def is_right(answer: str, expected: object) -> bool:
    # A solution can change run() as it likes, so the answer may be any plain data.
    try:
        return bool(json.loads(answer) == expected)
    except (RecursionError, TypeError, ValueError):
        return False


def verdict(future: Future[str], expected: object) -> str:
    match future.exception():
        case None:
            return "passed" if is_right(future.result(), expected) else "wrong"
        case weft.Timeout() | weft.Crashed(limit="cpu_time"):
            return "too slow"
        case MemoryError() | weft.Crashed(limit="memory" | "result_size"):
            return "too large"
        case _:
            return "crashed"


def main(tests_path: str, *solutions: str) -> None:
    tests = json.loads(Path(tests_path).read_bytes())
    sources = [Path(solution).read_bytes() for solution in solutions]
    with weft.Executor(cpu_time=CPU_SECONDS, timeout=SECONDS, memory=MEMORY,
                       sandbox=weft.Sandbox(result_size=ANSWER_SIZE)) as pool:
        attempts = [[pool.submit(run, source, test["input"]) for test in tests]
                    for source in sources]
        for solution, futures in zip(solutions, attempts):
            summary = "passed"
            for number, (future, test) in enumerate(zip(futures, tests), 1):
                if (word := verdict(future, test["output"])) != "passed":
                    summary = f"{word} on test {number}"
                    break
            # After one failure, the other tests need not finish.
            for future in futures:
                future.cancel()
            print(f"{solution}: {summary}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("usage: grader.py tests.json solution.py ...")
    main(*sys.argv[1:])
