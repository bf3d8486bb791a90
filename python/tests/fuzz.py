"""Mutates what a confined task can send, for the given number of seconds.

Reading it may raise an Exception, but nothing else, and must not crash, stall or import a module.
"""

import array
import collections
import faulthandler
import json
import logging
import random
import re
import sys
import time

import numpy

from weft import _output, _plain, _value

LISTED = {_plain.name_of(cls): cls for cls in (collections.OrderedDict, collections.deque)}
SAMPLES = [
    [None, True, -1 << 99, 1.5, 2j, "text", {"a": {1: 2}}, {(1, 2)}, frozenset("ab")],
    [b"bytes", bytearray(3), array.array("d", [1])],
    [numpy.ones((2, 3)), numpy.int8(1), numpy.zeros(2, [("x", "U2"), ("y", "M8[s]", 2)])],
    [OSError(2, "absent", "name"), UnicodeDecodeError("utf-8", b"x", 0, 1, "bad"),
     ExceptionGroup("group", [KeyError(1)]), SyntaxError("bad", ("file", 1, 2, "line"))],
    [collections.OrderedDict(a=1), collections.deque([1], 5)],
]
TOKEN = re.compile(rb'"[^"]*"|[-\w.]+|.', re.DOTALL)
EXTRA = [b'"O"', b'"V0"', b'"T"', b"-1", b"9" * 18, b"[]", b"{}", b'"__class__"', b'"os:system"',
         b'"builtins:SystemExit"', b'"antigravity:x"', b'"__cause__"', b'"__traceback__"']


def encode(sample):
    encoder = _plain.Encoder(LISTED)
    return TOKEN.findall(encoder.text(sample)), encoder.buffers


def mutate(tokens, words):
    tokens = list(tokens)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(tokens))
        tokens[at:at + random.choice([0, 1, 1, 1, 3])] = [random.choice(words)]
    return b"".join(tokens)


def read(text, buffers):
    value = bytearray(b"".join(_value.join("", [text], buffers)))
    if random.random() < 0.1:
        value[random.randrange(len(value))] = random.randrange(256)
    parts = _value.split(memoryview(value))
    try:
        next(parts)
        _plain.decode(parts, LISTED, 1 << 20)
    except Exception:
        return False
    return True


def main(seconds):
    seeds = [encode(sample) for sample in SAMPLES]
    record = TOKEN.findall(json.dumps([True, vars(logging.makeLogRecord(
        {"name": "a.b", "levelno": 30}))]).encode())
    words = [word for tokens, _ in seeds for word in tokens] + EXTRA * 5
    logging.root.addHandler(logging.NullHandler())
    modules, loggers = set(sys.modules), set(logging.root.manager.loggerDict)
    end, counts = time.monotonic() + seconds, collections.Counter()
    faulthandler.enable()
    while time.monotonic() < end:
        faulthandler.dump_traceback_later(60, exit=True)
        for tokens, buffers in seeds * 100:
            counts[read(mutate(tokens, words), buffers)] += 1
            _output.Relay().feed(0, 0, _output.MARK + mutate(record, words) + b"\n")
    assert all(name.startswith("numpy.") for name in set(sys.modules) - modules)
    assert loggers == set(logging.root.manager.loggerDict)
    print(f"{counts[True]} results were read, and {counts[False]} refused")


if __name__ == "__main__":
    main(float(sys.argv[1]))
