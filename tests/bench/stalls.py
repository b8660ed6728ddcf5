"""What clients that stop reading cost, and what small windows cost a download over a long path."""

import asyncio
import base64
import contextlib
import json
import random
import socket
import ssl
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from measure import family, load_command, medians, status_field
from peers import Proxy, haproxy, stile
from stage import BODY_SIZES, NAME, Stage, free_port

CONNECTIONS, STREAMS = 20, 100  # HAProxy takes no more streams on a connection
DEFAULT_WINDOW = 65535
DATA, HEADERS, SETTINGS, WINDOW_UPDATE = 0, 1, 4, 8
ACK, END_STREAM, END_HEADERS = 1, 1, 4
DELAY = 0.0125  # seconds, each way
Line = tuple[str, float, str]


def frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def literal_fields(fields: dict[str, str]) -> bytes:
    """RFC 7541, 6.2.2, for names and values of under 127 bytes."""
    return b"".join(
        b"\0%c%s%c%s" % (len(name), name.encode(), len(value), value.encode())
        for name, value in fields.items()
    )


def stall(stage: Stage, proxy: Proxy) -> ssl.SSLSocket:
    """A connection whose downloads have each used their first window, and are given no more."""
    # Base64 has no break in it, so the search for secrets must copy it. That is the dearest kind of body.
    if not (body := stage.folder / "unbroken").exists():
        body.write_bytes(base64.b64encode(random.Random(0).randbytes(12 << 20)))
    plain = socket.create_connection(("127.0.0.1", proxy.port), 20)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if proxy.needs_connect:
        plain.sendall(f"CONNECT {stage.target} HTTP/1.1\r\n\r\n".encode())
        plain.recv(4096)
    context = ssl.create_default_context(cafile=proxy.roots)
    context.set_alpn_protocols(["h2"])
    client = context.wrap_socket(plain, server_hostname=NAME)
    start = {":method": "GET", ":scheme": "https", ":authority": stage.target, ":path": "/unbroken"}
    head = literal_fields(start | {"authorization": f"Bearer {proxy.token}"})
    client.sendall(
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
        + frame(SETTINGS, 0, 0)
        + frame(SETTINGS, ACK, 0)
        + frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", 1 << 30))
    )
    with client.makefile("rb") as frames:
        for number in range(1, 2 * STREAMS, 2):
            client.sendall(frame(HEADERS, END_STREAM | END_HEADERS, number, head))
            awaited = DEFAULT_WINDOW
            while awaited:
                header = frames.read(9)
                payload = frames.read(int.from_bytes(header[:3], "big"))
                awaited -= len(payload) if header[3] == DATA else 0
    return client


def memory_of_stalls(stage: Stage, proxy: Proxy) -> tuple[float, float]:
    """In MiB of anonymous memory: the whole of it while they last, and what is over rest afterwards."""

    def settled() -> float:
        time.sleep(2.5)
        return sum(status_field(pid, "RssAnon") for pid in family(proxy.pid)) / 1024

    stage.run(load_command(stage, proxy, "keep", 1, "small", 0))
    rest = settled()
    with contextlib.ExitStack() as clients:
        for _ in range(CONNECTIONS):
            clients.enter_context(stall(stage, proxy))
        held = settled()
        stage.run(load_command(stage, proxy, "keep", 1, "large", 0))  # fails unless another client is served
    return held, settled() - rest


def stalled_downloads(stage: Stage, rounds: int) -> list[Line]:
    def measure(
        peer: Callable[[Stage, bool], AbstractContextManager[Proxy]], http2: bool
    ) -> tuple[float, float]:
        # nginx would otherwise fill its sockets with all the memory that the kernel has for TCP.
        with stage.origin(http2, options="sndbuf=64k"), peer(stage, True) as proxy:
            return memory_of_stalls(stage, proxy)

    # With an HTTP/2 origin, HAProxy's stalled streams hold up the rest, which never begin.
    baseline, _ = medians(measure(haproxy, False) for _ in range(rounds))
    lines = []
    for version, http2 in [("HTTP/2", True), ("HTTP/1.1", False)]:
        held, kept = medians(measure(stile, http2) for _ in range(rounds))
        lines += [
            (
                f"Memory with {CONNECTIONS * STREAMS:,} stalled downloads from an {version} origin",
                held,
                "MiB",
            ),
            ("The same, over HAProxy's from an HTTP/1.1 origin", held / baseline, "times"),
            ("Memory over rest, once they have closed", kept, "MiB"),
        ]
    return lines


async def carry_late(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    """What is in flight has no limit here: the proxy's HTTP/2 window is one."""
    loop = asyncio.get_running_loop()
    with contextlib.suppress(ConnectionError):
        while data := await source.read(1 << 20):
            loop.call_later(DELAY, sink.write, data)
    loop.call_later(DELAY, sink.close)


async def relay_late(port: int, onward: int) -> None:
    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", onward)
        await asyncio.gather(carry_late(reader, far_writer), carry_late(far_reader, writer))

    await (await asyncio.start_server(join, "127.0.0.1", port)).serve_forever()


@contextlib.contextmanager
def distant_origin(stage: Stage) -> Iterator[None]:
    near = free_port()
    relay = [sys.executable, __file__, str(stage.port), str(near)]
    with stage.origin(http2=True, port=near), stage.server(relay, stage.load_core, stage.port, ""):
        yield


def download_time(stage: Stage, proxy: Proxy) -> float:
    """In ms."""
    return float(json.loads(stage.run(load_command(stage, proxy, "keep", 1, "medium", 2)))["p50_us"]) / 1e3


def lone_download(stage: Stage, rounds: int) -> list[Line]:
    with distant_origin(stage), stile(stage, True) as ours, haproxy(stage, True, http2=True) as theirs:
        alone, baseline = medians(
            [download_time(stage, each) for each in (ours, theirs)] for _ in range(rounds)
        )
        with stall(stage, ours):
            (beside,) = medians([download_time(stage, ours)] for _ in range(rounds))
    size, trip = BODY_SIZES["medium"] / (1 << 20), 2000 * DELAY
    return [
        (f"Time of a lone {size:.1f} MiB download from an HTTP/2 origin {trip:.0f} ms away", alone, "ms"),
        ("The same, over HAProxy's", alone / baseline, "times"),
        (f"The same download beside {STREAMS} stalled ones", beside, "ms"),
    ]


if __name__ == "__main__":
    asyncio.run(relay_late(*map(int, sys.argv[1:])))
