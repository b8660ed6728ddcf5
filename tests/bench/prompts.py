"""A large prompt with a streamed answer, under `use strict` and through HAProxy."""

import http.client
import json
import multiprocessing
import os
import secrets
import socket
import ssl
import sysconfig
import time
from pathlib import Path

from measure import cpu_seconds, family, medians
from peers import Proxy, Setup, haproxy, stile
from stage import NAME, Stage

PROMPT_SIZE = 400_000
EVENT_COUNTS = (50, 1)
PAUSE = 0.0005  # so that each event is relayed by itself
REQUESTS = 100
EVENT = b'event: content_block_delta\ndata: {"type":"content_block_delta","index":0,"delta":%s}\n\n' % (
    b'{"type":"text_delta","text":"a few more words"}'
)


def make_prompt() -> bytes:
    """Tools, and then turns in which the model has read Python's own source, 3 KB at a time."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    source = "".join(path.read_text(errors="replace") for path in files)
    parts = (source[at : at + 3000] for at in range(0, len(source), 3000))
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in ("path", "url", "text")}}
    tools = [{"name": f"t{n}", "description": next(parts), "input_schema": schema} for n in range(15)]
    messages: list[object] = []
    while len(prompt := json.dumps({"messages": messages, "tools": tools, "stream": True})) < PROMPT_SIZE:
        name = f"toolu_{secrets.token_urlsafe(18)}"
        use = {"type": "tool_use", "id": name, "name": "t1", "input": {"path": "lib/a.py"}}
        messages.append({"role": "assistant", "content": [{"type": "text", "text": "I will read on."}, use]})
        result = {"type": "tool_result", "tool_use_id": name, "content": next(parts)}
        messages.append({"role": "user", "content": [result]})
    return prompt.encode()


def answer_prompts(stage: Stage, peer: ssl.SSLSocket, prompt: bytes) -> None:
    incoming = peer.makefile("rb")
    while incoming.readline():
        fields = http.client.parse_headers(incoming)
        if incoming.read(len(prompt)) != prompt or fields["Authorization"] != f"Bearer {stage.key}":
            return
        peer.sendall(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
        )
        for _ in range(int(fields["X-Events"])):
            time.sleep(PAUSE)
            peer.sendall(b"%x\r\n%s\r\n" % (len(EVENT), EVENT))
        peer.sendall(b"0\r\n\r\n")


def serve(stage: Stage, listener: socket.socket, prompt: bytes) -> None:
    os.sched_setaffinity(0, {stage.load_core})
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(stage.folder / "origin.pem")
    while True:
        with context.wrap_socket(listener.accept()[0], server_side=True) as peer:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answer_prompts(stage, peer, prompt)


def cpu_per_prompt(stage: Stage, proxy: Proxy, prompt: bytes, events: int) -> float:
    """In milliseconds."""
    client = http.client.HTTPConnection("127.0.0.1", proxy.port)
    if proxy.needs_connect:
        client.set_tunnel(stage.target)
    client.connect()
    client.sock = ssl.create_default_context(cafile=proxy.roots).wrap_socket(
        client.sock, server_hostname=NAME
    )
    fields = {"Host": stage.target, "Authorization": f"Bearer {proxy.token}", "X-Events": str(events)}
    pids, before = family(proxy.pid), 0.0
    for sent in range(-5, REQUESTS):  # the first five warm up
        before = before if sent else cpu_seconds(pids)
        client.request("POST", "/v1/messages", prompt, {**fields, "Content-Type": "application/json"})
        if (answer := client.getresponse().read()) != EVENT * events:
            raise SystemExit(f"The prompt got the wrong answer: {answer[:300]!r}")
    time.sleep(0.2)  # Writing the last of the log is part of the work.
    return (cpu_seconds(pids) - before) * 1e3 / REQUESTS


def take_turn(stage: Stage, prompt: bytes, is_stile: bool) -> list[float]:
    strict = Setup(rules=f"use strict\nallow {stage.target} model mask\n")
    with stile(stage, True, strict) if is_stile else haproxy(stage, True) as proxy:
        return [cpu_per_prompt(stage, proxy, prompt, events) for events in EVENT_COUNTS]


def prompt_costs(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    prompt, cores = make_prompt(), os.sched_getaffinity(0)
    guarded = stage.write(".env", "".join(f"TOKEN_{n}={secrets.token_urlsafe(24)}\n" for n in range(10)))
    (stage.folder / ".ssh").mkdir(exist_ok=True)
    stage.write(".ssh/id_rsa", (stage.folder / "rsa-ca.key").read_text())
    turns: dict[bool, list[list[float]]] = {True: [], False: []}
    with socket.create_server(("127.0.0.1", stage.port)) as listener:
        origin = multiprocessing.get_context("fork").Process(target=serve, args=(stage, listener, prompt))
        origin.start()
        os.sched_setaffinity(0, {stage.load_core})
        try:
            for index in range(rounds):
                for is_stile in (True, False) if index % 2 else (False, True):
                    turns[is_stile].append(take_turn(stage, prompt, is_stile))
        finally:
            os.sched_setaffinity(0, cores)
            origin.terminate()
            origin.join()
            guarded.unlink()
    return [
        line
        for events, own, peer in zip(EVENT_COUNTS, medians(turns[True]), medians(turns[False]))
        for line in (
            (f"CPU of a 400 KB prompt and {events} of its answer's events, under `strict`", own, "ms"),
            ("The same, over HAProxy's", own / peer, "times"),
        )
    ]
