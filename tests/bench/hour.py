"""An agent's hour, without its pauses: prompts, a package install and a push, under `use strict`."""

import contextlib
import gzip
import http.client
import multiprocessing
import os
import secrets
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from hour_traffic import Exchange, conversation, installation, push
from measure import cpu_seconds, family, medians
from peers import Proxy, Setup, haproxy, stile
from stage import NAME, Stage

PAUSE = 0.0005  # between events, so that each is relayed by itself
REGISTRY, FORGE = f"registry.{NAME}", f"git.{NAME}"


@dataclass(frozen=True)
class Part:
    title: str
    host: str
    options: str  # of its rule, as the presets have them
    connections: int
    exchanges: list[Exchange]
    is_in_hour: bool = True


def answer(stage: Stage, peer: ssl.SSLSocket, expected: dict[str, Exchange]) -> None:
    """Hangs up on a request that is not what the agent sent, with the real key in it."""
    incoming = peer.makefile("rb")
    while line := incoming.readline():
        exchange, fields = expected[line.split()[1].decode()], http.client.parse_headers(incoming)
        if incoming.read(int(fields.get("Content-Length", 0))) != (exchange.body or b""):
            return
        if fields["Host"] == stage.target and fields["Authorization"] != f"Bearer {stage.key}":
            return
        head = "HTTP/1.1 200 OK\r\n" + "".join(f"{n}: {v}\r\n" for n, v in exchange.answer_fields.items())
        if exchange.answer_fields["Content-Type"] != "text/event-stream":
            [body] = exchange.answer
            peer.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            continue
        peer.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n".encode())
        for event in [*exchange.answer, b""]:
            time.sleep(PAUSE)
            peer.sendall(b"%x\r\n%s\r\n" % (len(event), event))


def serve(stage: Stage, listener: socket.socket, expected: dict[str, Exchange]) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(stage.folder / "origin.pem")

    def attend(plain: socket.socket) -> None:
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), context.wrap_socket(plain, server_side=True) as peer:
            answer(stage, peer, expected)

    while True:
        threading.Thread(target=attend, args=(listener.accept()[0],), daemon=True).start()


@contextlib.contextmanager
def origin(stage: Stage, parts: list[Part]) -> Iterator[None]:
    """It and the agent share the load's core."""
    cores = os.sched_getaffinity(0)
    expected = {exchange.path: exchange for part in parts for exchange in part.exchanges}
    with socket.create_server(("127.0.0.1", stage.port)) as listener:
        os.sched_setaffinity(0, {stage.load_core})
        server = multiprocessing.get_context("fork").Process(target=serve, args=(stage, listener, expected))
        server.start()
        try:
            yield
        finally:
            os.sched_setaffinity(0, cores)
            server.terminate()
            server.join()


def decoded(body: bytes, coding: str | None) -> bytes:
    return gzip.decompress(body) if coding else body


def converse(stage: Stage, proxy: Proxy, host: str, exchanges: list[Exchange]) -> None:
    target = f"{host}:{stage.port}"
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", proxy.port)) as client:
        if proxy.needs_connect:
            client.set_tunnel(target)
        client.connect()
        context = ssl.create_default_context(cafile=proxy.roots)
        client.sock = context.wrap_socket(client.sock, server_hostname=host)
        fields = {"Host": target} | ({"Authorization": f"Bearer {proxy.token}"} if host == NAME else {})
        for each in exchanges:
            client.request("POST" if each.body else "GET", each.path, each.body, fields | each.fields)
            response = client.getresponse()
            got = decoded(response.read(), response.getheader("Content-Encoding"))
            if got != decoded(b"".join(each.answer), each.answer_fields.get("Content-Encoding")):
                raise SystemExit(f"{each.path} got the wrong answer: {got[:300]!r}")


def cpu_of(stage: Stage, proxy: Proxy, part: Part) -> float:
    """In milliseconds."""
    pids = family(proxy.pid)
    before = cpu_seconds(pids)
    with ThreadPoolExecutor(part.connections) as pool:
        shares = [part.exchanges[first :: part.connections] for first in range(part.connections)]
        for talk in [pool.submit(converse, stage, proxy, part.host, share) for share in shares]:
            talk.result()
    time.sleep(0.2)  # Writing the last of the log is part of the work.
    return (cpu_seconds(pids) - before) * 1e3


def take_turn(stage: Stage, parts: list[Part], is_stile: bool) -> list[float]:
    """The whole hour's cost, and then each part's."""
    rules = "use strict\n" + "".join(f"allow {part.host}:{stage.port} {part.options}\n" for part in parts)
    rules += f"resolve {REGISTRY} 127.0.0.1\nresolve {FORGE} 127.0.0.1\n"
    with stile(stage, True, Setup(rules=rules)) if is_stile else haproxy(stage, True) as proxy:
        costs = [cpu_of(stage, proxy, part) for part in parts]
    return [sum(cost for cost, part in zip(costs, parts) if part.is_in_hour), *costs]


def hour_costs(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    parts = [
        Part("its prompts", NAME, "model mask", 1, list(conversation(100))),
        Part("its install", REGISTRY, "methods=GET,HEAD no-body", 15, list(installation(REGISTRY))),
        Part("its push", FORGE, "path=/acme/site.git/** git=fetch,push", 1, list(push())),
        Part(
            "the same prompts with answers of one event", NAME, "model mask", 1, list(conversation(1)), False
        ),
    ]
    (stage.folder / ".ssh").mkdir(exist_ok=True)
    guarded = [
        stage.write(".env", "".join(f"TOKEN_{n}={secrets.token_urlsafe(24)}\n" for n in range(10))),
        stage.write(".ssh/id_rsa", (stage.folder / "rsa-ca.key").read_text()),
    ]
    turns: dict[bool, list[list[float]]] = {True: [], False: []}
    with origin(stage, parts):
        for index in range(rounds):
            for is_stile in (True, False) if index % 2 else (False, True):
                turns[is_stile].append(take_turn(stage, parts, is_stile))
    for file in guarded:
        file.unlink()
    titles = ["an agent's hour under `strict`", *(part.title for part in parts)]
    return [
        line
        for title, own, peer in zip(titles, medians(turns[True]), medians(turns[False]))
        for line in ((f"CPU of {title}", own, "ms"), ("The same, over HAProxy's", own / peer, "times"))
    ]
