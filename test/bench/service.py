"""service.py service serve requests

Times examples/service, one request at a time, beside libxml2 called in this process and the plain
servers of peers/serve.c.  They take turns, a burst of requests each.  It also shows what the
service's processes hold after the first burst and after the last.
"""

import contextlib
import ctypes
import ctypes.util
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

BURST = 50
SCHEMA = """<schema xmlns="http://www.w3.org/2001/XMLSchema">
<element name="order"><complexType><sequence>
<element name="item" maxOccurs="unbounded"><complexType><sequence>
<element name="name" type="string"/><element name="count" type="integer"/>
</sequence></complexType></element>
</sequence></complexType></element>
</schema>"""
ITEMS = (f"<item><name>article {i}</name><count>{i}</count></item>\n" for i in range(200))
DOCUMENT = f"<order>\n{''.join(ITEMS)}</order>\n"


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


def over_loopback(port: int, name: str) -> Callable[[], None]:
    def ask() -> None:
        with socket.socket() as connection:
            connection.connect(("127.0.0.1", port))
            connection.sendall(f"{name}\n".encode())
            if not (answer := connection.recv(512)).startswith(b"valid"):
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


@contextlib.contextmanager
def serving(*command: str | Path) -> Iterator[tuple[int, int]]:
    """Gives the server's process id, and the port with which its log begins."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr is not None
            yield server.pid, int(server.stderr.readline().split()[-1])
        finally:
            server.terminate()


def measure(contenders: dict[str, Callable[[], None]], service: int, requests: int) -> None:
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for done in range(BURST, requests + 1, BURST):
        for name, contender in contenders.items():
            for _ in range(BURST):
                start = time.perf_counter()
                contender()
                times[name].append((time.perf_counter() - start) * 1e6)
        if done == BURST or done + BURST > requests:
            time.sleep(1)  # for the last worker to end
            print(f"after {done}: {holdings(copies_of(service))}")
    base = statistics.median(next(iter(times.values())))
    for name, series in times.items():
        cuts = statistics.quantiles(series, n=100)
        print(
            f"{name}: median {cuts[49]:.0f} us, ratio {cuts[49] / base:.2f}, "
            f"99th percentile {cuts[98]:.0f} us"
        )


def main(service: str, floors: str, requests: int) -> None:
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (schema := directory / "order.xsd").write_text(SCHEMA)
        (document := directory / "order.xml").write_text(DOCUMENT)
        contenders = {"in this process": in_process(schema, document)}
        for way in ("inline", "kept", "fork"):
            _, port = stack.enter_context(serving(floors, way, schema, directory))
            contenders[f"plain server, {way}"] = over_loopback(port, document.name)
        pid, port = stack.enter_context(serving(service, "-p0", "-t60000", schema, directory))
        contenders["service"] = over_loopback(port, document.name)
        measure(contenders, pid, requests)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2], max(int(sys.argv[3]), BURST))
