"""What must hold for generated requests. The fuzzers in tests/fuzz check the same of each parser alone."""

import json
import random
import socket

import h11
import pytest

from harness.agent import KEY, allow, assert_no_trace, basic, fetch
from harness.matrix import CLIENTS, NODE_FOLDER

SMUGGLED = b"GET /smuggled HTTP/1.1\r\nHost: a.test\r\n\r\n"
SOUND_FRAMINGS = [
    b"Content-Length: %d",
    b"content-length:\t%d ",
    b"Transfer-Encoding: chunked",
    b"transfer-encoding: Chunked",
]
FRAMINGS = [
    *SOUND_FRAMINGS * 4,
    b"Content-Length: 0",
    b"Content-Length: +%d",
    b"Content-Length: 0%d",
    b"Content-Length : %d",
    b"Content_Length: %d",
    b"Content-Length: %d, 3",
    b"X: y\r\n Content-Length: %d",
    b"X: y\nContent-Length: %d",
    b"X: y\rContent-Length: %d",
    b"Transfer-Encoding: identity",
    b"Transfer-Encoding: gzip, chunked",
    b"Transfer-Encoding: chunked, chunked",
    b"Transfer-Encoding:\x0bchunked",
    b"Connection: content-length",
    b"Connection: transfer-encoding",
    b"X: \xff",
]
CHUNKINGS = [
    *[b"%x\r\n%s\r\n0\r\n\r\n", b"00%X;a=b\r\n%s\r\n0\r\nT: u\r\n\r\n"] * 4,
    b"%x\n%s\n0\n\n",
    b"%x \r\n%s\r\n0\r\n\r\n",
    b"0x%x\r\n%s\r\n0\r\n\r\n",
    b'%x;a="\n"\r\n%s\r\n0\r\n\r\n',
    b"%x\r\n%sXX0\r\n\r\n",
    b"%x\r\n%s\r\n0\r\nContent-Length: 9\r\n\r\n",
]


def generate(dice, target, path):
    data = (
        dice.choice([b"hello", SMUGGLED, dice.randbytes(dice.randint(1, 300))]) + b";"
    )  # which no method has
    fields = dice.choices(FRAMINGS, k=dice.choice([0, 1, 1, 1, 1, 2]))
    is_chunked = any(b"hunked" in field for field in fields)
    body = dice.choice(CHUNKINGS) % (len(data), data) if is_chunked else data * bool(fields)
    lines = [field % len(body) if b"%d" in field else field for field in fields]
    start = f"{dice.choice(['GET', 'POST', 'PUT'])} http://{target}{path} HTTP/1.{dice.choice('1111110')}"
    return b"\r\n".join([start.encode(), b"Host: " + target.encode(), *lines, b"", body]), data


def read_with_h11(stream):
    read = []
    while stream:
        server = h11.Connection(h11.SERVER)
        server.receive_data(stream)
        while not isinstance(event := server.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                return read
            if isinstance(event, h11.Request):
                read.append([event.method.decode(), event.target.decode(), "", False])
            else:
                read[-1][2] += event.data.hex()
        read[-1][3], stream = True, server.trailing_data[0]
    return read


@pytest.mark.slow
def test_h11_and_node_read_what_stile_forwards_as_stile_did(proxy, origin):
    streams = []

    def record(peer):
        streams.append(stream := bytearray())
        answered = 0
        while data := peer.read_some():
            stream += data
            for _ in range(answered, answered := sum(whole for *_, whole in read_with_h11(bytes(stream)))):
                peer.respond()

    origin.raw_handler = record
    proxy.serve(allow(origin))
    dice, meant = random.Random(0), {}
    for number in range(600):
        peer = proxy.dial()
        for path in (f"/{number}/a", f"/{number}/b"):
            request, meant[path] = generate(dice, origin.target, path)
            peer.send(request)
        peer.socket.shutdown(socket.SHUT_WR)
        peer.read_to_end()
        peer.close()
    proxy.stop()
    origin.wait_until_idle()

    assert not any(b"Content_Length" in stream.partition(b"\r\n\r\n")[0] for stream in streams)
    by_h11 = [read_with_h11(bytes(stream)) for stream in streams]
    lines = "".join(stream.hex() + "\n" for stream in streams)
    by_node = proxy.execute([NODE_FOLDER / "node", CLIENTS / "read_requests.mjs"], input=lines).stdout
    assert [json.loads(line) for line in by_node.splitlines()] == by_h11
    whole = [
        (method, path, bytes.fromhex(body)) for read in by_h11 for method, path, body, ended in read if ended
    ]
    logged = [
        (each["method"], each["path"], each["bytes_up"])
        for each in proxy.json("log")
        if each.get("status") == 200
    ]
    assert sorted((method, path, len(body)) for method, path, body in whole) == sorted(logged)
    assert len(whole) > 300 and all(
        body in (b"", meant[path]) for _, path, body in whole if b"\r\n0" not in body
    )


def test_a_refusal_causes_no_look_up_and_a_secret_goes_only_to_its_pin(proxy, make_origin, dns):
    dice = random.Random(0)
    origins = [make_origin(f"{number}.test") for number in range(120)]
    for each in origins:
        each.handler = lambda peer, request: peer.respond(str(request), {"X-Echo": request["Authorization"]})
    pinned = origins[::2]
    proxy.set_secret("API_KEY", KEY, *(word for each in pinned for word in ("--host", each.target)))
    options = ["inspect", "inspect", "inspect", "methods=GET", "path=/a/**", "until=2001-01-01"]
    proxy.serve("default deny", *(allow(each, dice.choice(options)) for each in origins))
    statuses = set()
    for each in origins:
        key = dice.choice(
            [proxy.variables["API_KEY"], "{{secret:API_KEY}}", KEY, "someone-elses-key-0123456789"]
        )
        fields = dice.choice(
            [{"Authorization": f"Bearer {key}"}, {"Authorization": basic(f"u:{key}")}, {"X-Note": key}]
        )
        path = dice.choice(["/a/x", "/a/x", "/b", "/a/../b", f"/a/?q={key}"])
        entrance = dice.choice(["tls", "tls", "plain"])
        response = fetch(
            proxy, entrance, each.target, path, fields=fields, method=dice.choice(["GET", "PUT"])
        )
        statuses.add(response.status)
        assert_no_trace(str(response))
        assert (response.status == 200) == bool(each.connections) == (each.name in dns.names())
        if each not in pinned or entrance != "tls":
            assert_no_trace(str(each.requests))
    assert statuses == {200, 403} and any(KEY in str(each.requests) for each in pinned)
    assert_no_trace(proxy.log_text() + proxy.server.output)
