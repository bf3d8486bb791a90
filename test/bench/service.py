"""service.py program schema.xsd document.xml requests

Times examples/service, one request at a time, beside libxml2 called in this process, and shows
what the service's processes hold after the first hundredth of the requests and after the last.
"""

import ctypes
import ctypes.util
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path


def in_process(schema_path: Path, document_path: Path) -> Callable[[], None]:
    xml = ctypes.CDLL(ctypes.util.find_library("xml2"))

    def make(name: str, *arguments: object) -> ctypes.c_void_p:
        xml_function = getattr(xml, name)
        xml_function.restype = ctypes.c_void_p
        return ctypes.c_void_p(xml_function(*arguments))

    schema = make("xmlSchemaParse", make("xmlSchemaNewParserCtxt", bytes(schema_path)))

    def validate() -> None:
        document = make("xmlReadFile", bytes(document_path), None, 0)
        context = make("xmlSchemaNewValidCtxt", schema)
        if xml.xmlSchemaValidateDoc(context, document) != 0:
            sys.exit(f"{document_path} is not valid")
        xml.xmlSchemaFreeValidCtxt(context)
        xml.xmlFreeDoc(document)

    return validate


def over_loopback(port: int, name: str, expected: bytes) -> Callable[[], None]:
    def ask() -> None:
        with socket.socket() as connection:
            connection.connect(("127.0.0.1", port))
            connection.sendall(f"{name}\n".encode())
            if not (answer := connection.recv(512)).startswith(expected):
                sys.exit(f"{name}: {answer!r}")

    return ask


def holdings(pids: list[int]) -> str:
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    descriptors = sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in pids)
    return f"{len(pids)} processes, {pages} resident pages, {descriptors} descriptors"


def copies_of(service: int) -> list[int]:
    """A prepared spawner is not the service's child, so all are found by their arguments."""
    program = Path(f"/proc/{service}/cmdline").read_bytes()
    found = []
    for directory in Path("/proc").glob("[0-9]*"):
        try:
            if (directory / "cmdline").read_bytes() == program:
                found.append(int(directory.name))
        except OSError:
            continue
    return found


def main(program: str, schema: Path, document: Path, requests: int) -> None:
    command = [program, "-p", "0", "-t", "60000", str(schema), str(document.parent)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            assert service.stderr is not None
            port = int(service.stderr.readline().split()[-1])
            contenders = {
                "in this process": in_process(schema, document),
                "service, refused without a task": over_loopback(port, "..", b"error"),
                "service": over_loopback(port, document.name, b"valid"),
            }
            times: dict[str, list[float]] = {name: [] for name in contenders}
            for done in range(1, requests + 1):
                for name, contender in contenders.items():
                    start = time.perf_counter()
                    contender()
                    times[name].append((time.perf_counter() - start) * 1e6)
                if done in (requests // 100, requests):
                    time.sleep(1)  # for the worker that was forked in advance to end
                    print(f"after {done}: {holdings(copies_of(service.pid))}")
        finally:
            service.terminate()
    for name, series in times.items():
        cuts = statistics.quantiles(series, n=100)
        print(f"{name}: median {cuts[49]:.0f} us, 99th percentile {cuts[98]:.0f} us")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
