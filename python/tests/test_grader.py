"""examples/grader.py"""

import json
import subprocess
import sys
from pathlib import Path

GRADER = Path(__file__).resolve().parents[2] / "examples" / "grader.py"
SOLUTIONS = {
    "print('noise'); return a + b": "passed",
    "return a * b": "wrong on test 2",
    "import json; json.dumps = lambda _: [4]": "wrong on test 1",
    "import os; os.abort()": "crashed on test 1",
    "return a +": "crashed on test 1",
    "raise SystemExit": "crashed on test 1",
    "return eval(open('tests.json').read())[0]['output']": "crashed on test 1",
    "while True: pass": "too slow on test 1",
    "held = b'x' * (400 << 20); import time; time.sleep(1000)": "too large on test 1",
}


def test_the_grader_tells_the_endings_apart(tmp_path, needs_sandbox):
    tests = [{"input": [2, 2], "output": 4}, {"input": [2, 3], "output": 5}]
    (tmp_path / "tests.json").write_text(json.dumps(tests))
    names = [f"{number}.py" for number in range(len(SOLUTIONS))]
    for name, body in zip(names, SOLUTIONS):
        (tmp_path / name).write_text(f"def solve(a, b):\n    {body}\n")
    out = subprocess.check_output([sys.executable, GRADER, "tests.json", *names], cwd=tmp_path,
                                  stderr=subprocess.STDOUT, text=True)
    assert out.splitlines() == [f"{name}: {word}" for name, word in zip(names, SOLUTIONS.values())]
