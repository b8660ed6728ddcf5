"""Streams that pause: each whole message arrives, in both directions, and no part of a secret does."""

import base64
import queue
import struct
import zlib

import brotli
import pytest
import zstandard

from harness.agent import KEY, allow, assert_refused, fetch
from harness.http2 import Http2, serve_http2
from harness.waiting import PATIENCE
from harness.websocket import CONTINUATION, FINAL, TEXT, frame, open_socket, read_frame
from harness.wire import LAST_CHUNK, chunk, head

PASSWORD = b"q7Lm2Xw9Rt4Kp8Vb3Nc6Hd1Gf5Js0YeZ"


def envelope(payload, flags=0):
    return struct.pack(">BI", flags, len(payload)) + payload


def aws_event(payload):
    """With letters in place of its last checksum, as some have by chance."""
    prelude = struct.pack(">II", 16 + len(payload), 0)
    return prelude + struct.pack(">I", zlib.crc32(prelude)) + payload + b"crcs"


HELLO = envelope(b"\n\x05hello")
MESSAGES = {
    "application/grpc": [HELLO, envelope(b""), HELLO],
    "application/connect+proto": [HELLO, envelope(b"packed", 1), envelope(b"end", 2)],
    "Application/Connect+JSON ; charset=utf-8": [envelope(b"12"), envelope(b"true")],
    "application/grpc-web+proto": [HELLO, envelope(b"grpc-status:0", 0x80)],
    "application/grpc-web-text": [base64.b64encode(envelope(b"hello"[:size])) for size in (3, 4, 5)],
    "application/vnd.amazon.eventstream": [aws_event(b'{"n":1}'), aws_event(b"x" * 300)],
    "application/x-ndjson": [b'{"n":1}\n', b"[2]\r\n", b"3" * 30 + b"\n"],
    "application/json-seq": [b'\x1e{"n":1}\n', b'\x1e"two"\n'],
    "text/event-stream": [b"data: one\n\n", b"data: " + b"t" * 30 + b"\n"],
    "text/plain": [b"one\n", b"c0ffee" * 7 + b"\n"],
    "application/json": [b'{"n":1}\n', b'{"n":2}'],
    "audio/l16": [bytes(range(256)) * 4, b"\x01\x02" * 160],
}


@pytest.fixture
def serve(proxy, origin):
    def start(*rules, options=""):
        (proxy.directory / ".env").write_bytes(b"DB_PASSWORD=" + PASSWORD + b"\n")
        proxy.set_secret("API_KEY", "k3Vb9Qx2Lm7Rt4Zp8Nc6Hd1Gf5Js0YeW", "--host", origin.target)
        proxy.serve(allow(origin, options), *rules)

    return start


class Body:
    """Reads a chunked body as it arrives."""

    def __init__(self, peer, message, decode=bytes):
        self.pieces, self.decode, self.pending = peer.stream_body(message), decode, b""

    def read(self, count):
        while len(self.pending) < count:
            self.pending += self.decode(next(self.pieces))
        data, self.pending = self.pending[:count], self.pending[count:]
        return data


def begin_upload(proxy, origin, fields):
    client = proxy.connect_tls(origin.target)
    client.send(head("POST / HTTP/1.1", {"Host": origin.target, "Transfer-Encoding": "chunked", **fields}))
    return client


both_ways = pytest.mark.parametrize("rule", ["", "guard .env preset=keys"], ids=["unguarded", "guarded"])


@both_ways
def test_each_message_is_answered_before_the_next_is_sent_in_http1(proxy, origin, serve, rule):
    def echo(peer, request):
        body = Body(peer, request)
        peer.begin_chunks({"Content-Type": request["Content-Type"]})
        for message in MESSAGES[request["Content-Type"]]:
            peer.send(chunk(body.read(len(message))))
        assert not list(body.pieces)
        peer.send(LAST_CHUNK)

    origin.head_handler = echo
    serve(rule)
    for kind, messages in MESSAGES.items():
        client = begin_upload(proxy, origin, {"Content-Type": kind})
        answers = Body(client, client.read_head())
        for message in messages:
            client.send(chunk(message))
            assert answers.read(len(message)) == message, kind
        client.send(LAST_CHUNK)
        assert not list(answers.pieces)


@both_ways
def test_each_message_is_answered_before_the_next_is_sent_in_http2(proxy, origin, serve, rule):
    def echo(connection, number):
        request, sent = connection.streams[number], b""
        connection.send_head(number, {":status": "200", "content-type": request["content-type"]})
        for message in MESSAGES[request["content-type"]]:
            sent += message
            connection.until(lambda: request.body == sent)
            connection.send_data(number, message)

    serve_http2(origin, echo)
    serve(rule)
    client = Http2.through(proxy, origin.target)
    for kind, messages in MESSAGES.items():
        number, sent = client.begin("/", {"content-type": kind}, "POST", end=False), b""
        for message in messages:
            sent += message
            client.send_data(number, message)
            client.until(lambda: client.streams[number].body == sent)


def flushing(coding):
    """A function that compresses one message and flushes, and one that decodes a piece."""
    if coding == "gzip":
        packer, unpacker = zlib.compressobj(wbits=31), zlib.decompressobj(31)
        return lambda data: packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH), unpacker.decompress
    if coding == "br":
        packer = brotli.Compressor()
        return lambda data: packer.process(data) + packer.flush(), brotli.Decompressor().process
    packer, unpacker = zstandard.ZstdCompressor().compressobj(), zstandard.ZstdDecompressor().decompressobj()
    return (
        lambda data: packer.compress(data) + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK),
        unpacker.decompress,
    )


@pytest.mark.parametrize("options", ["", "mask"])
def test_a_compressed_stream_arrives_message_by_message(proxy, origin, serve, options):
    def reader(peer, message):
        coding = message["Content-Encoding"]
        return Body(peer, message, flushing(coding)[1] if coding else bytes)

    def echo(peer, request):
        body, pack = reader(peer, request), flushing(request["X-Coding"])[0]
        peer.begin_chunks({"Content-Type": request["Content-Type"], "Content-Encoding": request["X-Coding"]})
        for message in MESSAGES[request["Content-Type"]]:
            peer.send(chunk(pack(body.read(len(message)))))

    origin.head_handler = echo
    serve("guard .env", options=options)
    for coding in ("gzip", "br", "zstd"):
        for kind in ("application/connect+proto", "application/x-ndjson"):
            # With `mask` and Accept-Encoding, each side is sent decoded. Without, each is sent as it came.
            fields = {"Content-Type": kind, "Content-Encoding": coding, "X-Coding": coding}
            client = begin_upload(proxy, origin, fields | ({"Accept-Encoding": coding} if options else {}))
            answers, pack = reader(client, client.read_head()), flushing(coding)[0]
            for message in MESSAGES[kind]:
                client.send(chunk(pack(message)))
                assert answers.read(len(message)) == message, (coding, kind)


def test_a_guarded_upload_of_a_stated_length_also_arrives_line_by_line(proxy, origin, serve):
    def echo(peer, request):
        peer.begin_chunks()
        for _ in range(3):
            peer.send(chunk(peer.read(5)))

    origin.head_handler = echo
    serve("guard .env")
    client = proxy.connect_tls(origin.target)
    client.send(head("POST / HTTP/1.1", {"Host": origin.target, "Content-Length": 15}))
    answers = Body(client, client.read_head())
    for _ in range(3):
        client.send("ping\n")
        assert answers.read(5) == b"ping\n"


def test_the_fragments_of_a_websocket_message_pass_the_guard(proxy, origin, serve):
    frames = queue.Queue()
    serve("guard .env")
    peer, _ = open_socket(
        proxy, origin, proxy.variables["API_KEY"], lambda peer: frames.put(read_frame(peer))
    )
    peer.send(frame(TEXT, b"one " + PASSWORD[:20], masked=True))
    assert frames.get(timeout=PATIENCE) == (TEXT, b"one ")
    peer.send(frame(FINAL | CONTINUATION, PASSWORD[20:], masked=True))
    assert proxy.logged(reason="guarded")["guarded"] == ["the file .env"]


def send_with_a_pause(proxy, origin, kind, first, awaited, second):
    """Sends `second` only once the origin has `awaited`. Gives the response, and all that the origin got."""
    received = queue.Queue()

    def record(peer, request):
        body, rest = Body(peer, request), b""
        received.put(body.read(len(awaited)))
        try:
            for data in body.pieces:
                rest += data
            peer.respond()
        finally:
            received.put(body.pending + rest)

    origin.head_handler = record
    client = begin_upload(proxy, origin, {"Content-Type": kind})
    client.send(chunk(first))
    assert received.get(timeout=PATIENCE) == awaited
    client.send(chunk(second), LAST_CHUNK)
    return client.read_response(), awaited + received.get(timeout=PATIENCE)


def test_a_pause_lets_no_part_of_a_guarded_value_out(proxy, origin, serve):
    serve("guard .env")
    wrapped = base64.encodebytes(b"x" * 40 + PASSWORD)
    whole = envelope(b"say " + PASSWORD)
    for kind, text, pause, awaited in [
        ("text/plain", b"one\nsay " + PASSWORD, -1, b"one\nsay "),
        ("audio/l16", b"\0\1" + PASSWORD, -1, b"\0\1"),
        ("application/connect+proto", whole, -1, whole[:9]),
        ("application/octet-stream", b"one\n" + wrapped, 4 + 77, b"one\n"),
    ]:
        response, arrived = send_with_a_pause(proxy, origin, kind, text[:pause], awaited, text[pause:])
        assert_refused(response)
        assert arrived == awaited, kind


def test_a_value_cut_by_the_end_of_a_frame_or_a_line_is_refused_before_its_rest_leaves(proxy, origin, serve):
    serve("guard .env")
    wrapped = base64.encodebytes(b"x" * 40 + PASSWORD)
    for kind, first, second in [
        ("application/connect+proto", envelope(PASSWORD[:16]), PASSWORD[16:]),
        ("text/plain", wrapped[:77], wrapped[77:]),
    ]:
        response, arrived = send_with_a_pause(proxy, origin, kind, first, first, second)
        assert_refused(response)
        assert arrived == first, kind


def test_a_body_that_is_not_what_its_type_says_is_unframed(proxy, origin, standin):
    def answer(peer, request):
        peer.begin_chunks({"Content-Type": "application/connect+proto"})
        peer.send(chunk(f"error {KEY}"), LAST_CHUNK)

    origin.handler = answer
    assert proxy.connect_tls(origin.target).request(origin.target).text == f"error {standin}"


def test_a_stored_file_cannot_pose_as_frames(proxy, origin, standin):
    """An agent can often choose the type and the first bytes of a download, but it has a length."""
    body = struct.pack(">BI", 0, 30) + b"\n" + KEY.encode()

    def answer(peer, request):
        fields = {"Content-Type": "application/connect+proto", "Content-Length": len(body)}
        peer.send(head("HTTP/1.1 200 OK", fields), body[:35])
        go_on.get(timeout=PATIENCE)
        peer.send(body[35:])

    origin.handler, go_on = answer, queue.Queue()
    client = proxy.connect_tls(origin.target)
    client.send(head("GET / HTTP/1.1", {"Host": origin.target}))
    client.read_head()
    assert client.read(6) == body[:6]
    go_on.put(True)
    assert client.read(len(KEY)) == standin.encode()


@pytest.mark.parametrize("direction", ["to", "from"])
def test_the_owner_is_told_when_held_bytes_stall_an_unframed_stream(proxy, origin, serve, direction):
    def answer(peer, request):
        peer.begin_chunks()
        if direction == "from":
            peer.send(chunk("say pong"))
        peer.read_to_end()

    origin.head_handler = answer
    serve("guard .env", "timeout idle 1s")
    client = begin_upload(proxy, origin, {})
    client.send(chunk("say ping" if direction == "to" else "say\n"))
    proxy.server.wait_for_output(f"holding back the last 4 bytes of a stream {direction} a.test")
    assert "4 bytes were held back" in proxy.logged(reason="origin_timeout")["detail"]


def test_promise_5_the_end_of_a_window_inside_a_value_is_no_pause(proxy, origin, serve):
    value = b"k3Vb9Qx2Lm7Rt4Zp8Nc6Hd1Gf5Js0YeW"

    def send_stored_file(connection, number):
        """Its frame ends a character short of the value's end, and just where the origin has to wait."""
        size = connection.h2.local_flow_control_window(number)
        connection.send_head(number, {":status": "200", "content-type": "application/connect+proto"})
        connection.send_data(number, envelope(value[:-1].rjust(size - 5)))
        connection.until(lambda: connection.h2.local_flow_control_window(number) > 0)
        connection.send_data(number, value[-1:] + b"\n", end=True)

    serve_http2(origin, send_stored_file)
    serve()
    for _ in range(5):
        output = proxy.curl("--no-buffer", origin.url()).stdout
        assert len(output) > 16 << 10 and value[:8].decode() not in output


def test_base64_frames_may_have_line_ends(proxy, origin, serve):
    text = base64.b64encode(envelope(b"abcd")) + b"\r\n"

    def answer(peer, request):
        peer.begin_chunks({"Content-Type": "application/grpc-web-text"})
        peer.send(chunk(text), chunk(text), LAST_CHUNK)

    origin.handler = answer
    serve()
    assert fetch(proxy, "tls", origin.target, method="POST").body == text * 2
