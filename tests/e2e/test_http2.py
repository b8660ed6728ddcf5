"""HTTP/2 on either side of an inspected connection."""

import contextlib
import gzip
import os

import hpack
import pytest
from h2.errors import ErrorCodes

from harness.agent import KEY, allow, assert_no_trace, fetch
from harness.http2 import Http2, frame, nghttp2_version, serve_http2, spares_the_connection
from harness.waiting import wait_for
from harness.wire import LAST_CHUNK, chunk, head

HEADERS, RST_STREAM, SETTINGS, PING, CONTINUATION = 1, 3, 4, 6, 9


def hello(connection, number):
    connection.respond(number)


@pytest.mark.parametrize("client", ["--http1.1", "--http2"])
@pytest.mark.parametrize("server", ["http/1.1", "h2"])
def test_each_pairing_swaps_redacts_and_keeps_bodies_whole(proxy, origin, standin, client, server):
    def echo2(connection, number):
        request = connection.finish(number)
        key = request["authorization"]
        connection.respond(number, request.body + key.encode(), {"x-echo": key, "alt-svc": 'h3=":443"'})

    def echo1(peer, request):
        key = request["authorization"]
        peer.respond(request.body + key.encode(), {"x-echo": key, "Alt-Svc": 'h3=":443"'})

    origin.handler = echo1
    if server == "h2":
        serve_http2(origin, echo2)
    upload, download = proxy.root / "up", proxy.root / "down"
    upload.write_bytes(os.urandom(3 << 20))
    result = proxy.curl(
        *(client, "-H", f"Authorization: Bearer {standin}", "-H", "Expect:", "--data-binary", f"@{upload}"),
        *("-o", download, "-D", "-", "-w", "version %{http_version}", origin.url()),
    )
    assert result.stdout.endswith("version " + client.removeprefix("--http")), result
    assert origin.requests[0]["authorization"] == f"Bearer {KEY}"
    assert download.read_bytes() == upload.read_bytes() + f"Bearer {standin}".encode()
    assert f"x-echo: Bearer {standin}" in result.stdout
    assert "alt-svc" not in result.stdout.lower()


def test_a_stream_flows_both_ways_with_trailers(proxy, origin, standin):
    def converse(connection, number):
        request = connection.streams[number]
        connection.send_head(number, {":status": "200"})
        for turn in range(1, 4):
            connection.until(lambda: request.body.count(b"\n") == turn)
            connection.send_data(number, f"{turn} {KEY}\n")
        connection.finish(number)
        connection.send_head(number, {"grpc-status": "0", "x-echo": KEY}, end=True)

    serve_http2(origin, converse)
    client = Http2.through(proxy, origin.target)
    number = client.begin("/", {"x-api-key": standin, "te": "trailers"}, "POST", end=False)
    for turn in range(1, 4):
        client.send_data(number, "ping\n")
        client.until(lambda: client.streams[number].body.endswith(f"{turn} {standin}\n".encode()))
    client.send_head(number, {"x-sum": "3"}, end=True)
    assert client.finish(number).heads[-1] == [("grpc-status", "0"), ("x-echo", standin)]
    (request,) = origin.requests
    assert (request["te"], request["x-sum"]) == ("trailers", "3")
    (secret,) = (each for each in request.heads[0] if each[1] == KEY)
    assert isinstance(secret, hpack.NeverIndexedHeaderTuple)


def grpc_message(text):
    return b"\0" + len(text).to_bytes(4, "big") + text.encode()


def test_a_whole_grpc_message_is_not_held_back_and_a_part_is(proxy, origin, standin):
    def converse(connection, number):
        connection.send_head(number, {":status": "200", "content-type": "application/grpc+proto"})
        message = grpc_message(KEY)
        for turn, part in enumerate([message[:-4], message[-4:], grpc_message("word"), b"not a message"]):
            connection.until(lambda: len(connection.streams[number].body) == turn)
            connection.send_data(number, part)

    serve_http2(origin, converse)
    client = Http2.through(proxy, origin.target)
    number = client.begin(method="POST", end=False)
    first = grpc_message(standin)
    for expected in (first[:4], first, first + grpc_message("word")):
        client.until(lambda: client.streams[number].body.startswith(expected))
        client.send_data(number, "\n")
    assert client.finish(number).reset is not None
    assert client.streams[number].body == expected


def test_trailers_and_cookies_cross_between_versions(proxy, origin, standin):
    def answer(peer, request):
        peer.send(head("HTTP/1.1 103 Early Hints", {"Link": "</a>"}))
        peer.begin_chunks()
        peer.send(chunk("hello"), f"0\r\nX-Echo: {KEY}\r\n\r\n")

    origin.handler = answer
    client = Http2.through(proxy, origin.target)
    pseudo = [(":method", "POST"), (":scheme", "https"), (":authority", origin.target), (":path", "/")]
    client.send_head(1, [*pseudo, ("cookie", "a=1"), ("cookie", "b=2")])
    client.send_head(1, {"x-sum": "0"}, end=True)
    response = client.finish(1)
    assert [each[0] for each in response.heads] == [
        (":status", "103"),
        (":status", "200"),
        ("x-echo", standin),
    ]
    assert (origin.requests[0]["Cookie"], origin.requests[0].trailers) == ("a=1; b=2", [("x-sum", "0")])


def test_a_hundred_streams_share_one_origin_connection(proxy, origin, standin):
    serve_http2(origin, lambda server, number: server.respond(number, server.streams[number][":path"]))
    client = Http2.through(proxy, origin.target)
    numbers = [client.begin(f"/{index}") for index in range(100)]
    assert [client.finish(number).body for number in numbers] == [b"/%d" % index for index in range(100)]
    assert origin.connections == 1


def test_a_stalled_stream_holds_up_only_itself(proxy, origin, standin):
    sent = []

    def answer(connection, number):
        if connection.streams[number][":path"] == "/endless":
            connection.send_head(number, {":status": "200"})
        else:
            connection.respond(number, "x" * 300_000)
        while room := min(connection.h2.local_flow_control_window(1), 16384):
            connection.send_data(1, b"\n" * room)
            sent.append(room)

    serve_http2(origin, answer)
    client = Http2.through(proxy, origin.target)
    client.streams[client.begin("/endless")].stalled = True
    for _ in range(20):
        assert len(client.get().body) == 300_000
    assert 0 < sum(sent) < 3 << 20


def test_a_reset_crosses_in_each_direction(proxy, origin, standin):
    def answer(connection, number):
        path = connection.streams[number][":path"]
        connection.send_head(number, {":status": "200"})
        connection.send_data(number, "part\n", end=path == "/")
        if path == "/break":
            connection.h2.reset_stream(number, ErrorCodes.INTERNAL_ERROR)
            connection.flush()

    serve_http2(origin, answer)
    client = Http2.through(proxy, origin.target)
    broken = client.get("/break")
    assert (broken.ended, broken.reset) == (False, ErrorCodes.INTERNAL_ERROR)
    number = client.begin("/wait")
    client.until(lambda: client.streams[number].body)
    client.h2.reset_stream(number, ErrorCodes.CANCEL)
    assert client.get().ended
    wait_for(lambda: origin.requests[1].reset == ErrorCodes.CANCEL, "the origin to see the reset")
    assert proxy.curl("--http1.1", origin.url("/break")).returncode != 0
    assert origin.connections == 1


@pytest.mark.parametrize("last_processed, attempts, status", [(0, 2, "200"), (1, 1, "502")])
def test_after_goaway_only_what_was_not_processed_goes_again(
    proxy, origin, standin, last_processed, attempts, status
):
    def answer(connection, number):
        connection.finish(number)
        if len(origin.requests) > 1:
            return connection.respond(number)
        connection.h2.close_connection(last_stream_id=last_processed)
        connection.flush()
        raise ConnectionError

    serve_http2(origin, answer)
    client = Http2.through(proxy, origin.target)
    number = client.begin(method="POST", end=False)
    client.send_data(number, "once", end=True)
    assert client.finish(number)[":status"] == status
    assert [request.body for request in origin.requests] == [b"once"] * attempts


def test_an_early_response_ends_the_upload(proxy, origin, standin):
    def answer(connection, number):
        connection.send_head(number, {":status": "413"}, end=True)
        connection.h2.reset_stream(number, ErrorCodes.NO_ERROR)
        connection.flush()

    serve_http2(origin, answer)
    client = Http2.through(proxy, origin.target)
    stream = client.streams[client.begin(method="PUT", end=False)]
    client.until(lambda: stream.reset is not None)
    assert (stream[":status"], stream.ended, stream.reset) == ("413", True, ErrorCodes.NO_ERROR)


def test_a_coded_body_is_redacted_and_head_keeps_its_length(proxy, origin, standin):
    def answer(connection, number):
        if connection.streams[number][":method"] == "HEAD":
            return connection.send_head(number, {":status": "200", "content-length": "77"}, end=True)
        connection.respond(number, gzip.compress(KEY.encode()), {"content-encoding": "gzip"})

    serve_http2(origin, answer)
    client = Http2.through(proxy, origin.target)
    assert client.get(fields={"accept-encoding": "gzip"}).body == standin.encode()
    assert client.get(method="HEAD")["content-length"] == "77"
    assert fetch(proxy, "tls", origin.target, method="HEAD")["Content-Length"] == "77"


def test_promise_7_a_cut_body_resets_its_stream(proxy, origin, standin):
    def answer(peer, request):
        peer.begin_chunks()
        peer.send(chunk("part\n"), LAST_CHUNK if request.path == "/whole" else b"")
        peer.close()

    origin.handler = answer
    client = Http2.through(proxy, origin.target)
    cut = client.get()
    assert (cut.body, cut.ended, cut.reset) == (b"part\n", False, ErrorCodes.INTERNAL_ERROR)
    assert client.get("/whole").ended


def test_plain_http2_within_a_connect_is_inspected(proxy, origin):
    serve_http2(origin, hello, secure=False)
    proxy.serve(allow(origin))
    client = Http2(proxy.connect(origin.target), origin.target, "http")
    assert client.get().body == b"hello"
    assert client.get(fields={":authority": "b.test"})[":status"] == "403"
    assert (len(origin.requests), origin.connections) == (1, 1)


@pytest.mark.parametrize(
    "fields, status, reason",
    [
        ({":authority": "b.test"}, "403", "name_mismatch"),
        ({"host": "b.test"}, "403", "name_mismatch"),
        ({":scheme": "http"}, "403", "name_mismatch"),
        ({"x-a": "1\r\nx-b: 2"}, None, "malformed_request"),
        ({":path": "/ HTTP/1.1"}, None, "malformed_request"),
        ({"transfer-encoding": "chunked"}, None, "malformed_request"),
        ({"content-length": "5"}, None, "malformed_request"),
        ({f"x-{index}": "1" for index in range(300)}, "431", "head_too_large"),
        ({f"x-{index}": "a" * 30000 for index in range(5)}, "431", "head_too_large"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else value,
)
def test_a_bad_request_loses_only_its_own_stream(proxy, origin, standin, fields, status, reason):
    client = Http2.through(proxy, origin.target)
    if ":path" in fields and nghttp2_version(proxy) < (1, 45):
        status = "400"  # it leaves the path for stile to check
    if status or "x-a" in fields or spares_the_connection(proxy):  # stile itself finds the first two kinds
        refused = client.get(fields=fields)
        assert (refused[":status"], refused.reset) == (status, None if status else ErrorCodes.PROTOCOL_ERROR)
    else:
        client.begin(fields=fields)
        client.until(lambda: client.goaway is not None)
        assert client.goaway == ErrorCodes.PROTOCOL_ERROR
        client = Http2.through(proxy, origin.target)
    assert client.get().body == b"hello"
    assert len(origin.requests) == 1
    assert proxy.logged(reason=reason)["verdict"] == "deny"


@pytest.mark.parametrize("fields", [{"x-a": f"{KEY}\r\n"}, {"connection": "close"}, {"content-length": "99"}])
def test_a_bad_response_loses_only_its_own_stream(proxy, origin, standin, fields):
    def answer(connection, number):
        connection.send_head(
            number, {":status": "200", **(fields if len(origin.requests) == 1 else {})}, end=True
        )

    serve_http2(origin, answer)
    client = Http2.through(proxy, origin.target)
    refused = client.get()
    assert refused[":status"] == "502" or not refused.ended
    assert client.get()[":status"] == "200"
    assert origin.connections == (1 if "x-a" in fields or spares_the_connection(proxy) else 2)
    assert_no_trace(str(refused) + str(proxy.logged(reason="malformed_response")))


FLOODS = {
    "pings": frame(PING, payload=bytes(8)) * 3000,
    "settings": frame(SETTINGS) * 3000,
    "continuations": frame(HEADERS, 0, 1, b"\x82") + frame(CONTINUATION, 0, 1) * 3000,
    "resets": b"".join(
        frame(HEADERS, 5, number, b"\x82\x87\x84\x01\x01x") + frame(RST_STREAM, 0, number, b"\0\0\0\x08")
        for number in range(1, 6000, 2)
    ),
}


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_loses_only_its_own_connection(proxy, origin, standin, flood):
    bystander, flooder = Http2.through(proxy, origin.target), Http2.through(proxy, origin.target)
    with contextlib.suppress(OSError):
        flooder.peer.send(FLOODS[flood])
    flooder.peer.read_to_end()
    assert "HTTP/2 failed" in proxy.logged(event="connection", reason="malformed_request")["detail"]
    assert bystander.get().body == b"hello"


def test_an_origin_that_floods_loses_its_connection(proxy, origin, standin):
    serve_http2(origin, lambda connection, number: connection.peer.send(FLOODS["pings"]))
    assert fetch(proxy, "tls", origin.target).status == 502
    assert "lood" in proxy.logged(reason="malformed_response")["detail"]
