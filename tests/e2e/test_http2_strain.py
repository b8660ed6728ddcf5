"""HTTP/2 when an origin turns requests away, answers early, or a peer asks for more than it should."""

import contextlib
import socket

import pytest
from h2.errors import ErrorCodes

from harness.agent import fetch
from harness.http2 import Http2, frame, serve_http2
from harness.waiting import wait_for

DATA, HEADERS, CONTINUATION, END_STREAM, END_HEADERS = 0, 1, 9, 1, 4
GET = b"\x82\x87\x84\x01\x01x"


def refuse(connection, number):
    connection.h2.reset_stream(number, ErrorCodes.REFUSED_STREAM)
    connection.flush()


def test_a_request_outlasts_many_refusals(proxy, origin, standin):
    serve_http2(origin, lambda *stream: (refuse if len(origin.requests) < 12 else Http2.respond)(*stream))
    assert fetch(proxy, "tls", origin.target).text == "hello"


@pytest.mark.parametrize("size", [0, 600_000])
def test_a_client_is_told_that_it_may_repeat_what_stile_cannot(proxy, origin, standin, size):
    def answer(connection, number):
        connection.finish(number)
        refuse(connection, number)

    serve_http2(origin, answer)
    client = Http2.through(proxy, origin.target)
    number = client.begin(method="POST", end=False)
    client.send_data(number, bytes(size), end=True)
    assert client.finish(number).reset == ErrorCodes.REFUSED_STREAM
    assert proxy.logged(reason="origin_closed")


def test_an_upload_arrives_whole_after_an_early_response(proxy, origin, standin):
    def answer(connection, number):
        request = connection.streams[number]
        if number == 1:
            request.stalled = True
            return connection.send_head(number, {":status": "202"}, end=True)
        connection.respond(number)
        with contextlib.suppress(KeyError):
            connection.streams[1].stalled = False
            connection.h2.increment_flow_control_window(1 << 20, 1)
            connection.flush()

    serve_http2(origin, answer)
    client = Http2.through(proxy, origin.target)
    number = client.begin(method="PUT", end=False)
    assert client.finish(number)[":status"] == "202"
    client.send_data(number, bytes(250_000), end=True)
    assert client.get().ended
    upload = origin.requests[0]
    wait_for(lambda: upload.ended or upload.reset is not None, "the upload to end")
    assert (len(upload.body), upload.ended) == (250_000, True)


def test_an_http2_client_is_not_given_a_connection_that_was_held_to_http1(proxy, origin, standin):
    def serve(peer):
        peer.socket = origin.context.wrap_socket(peer.socket, server_side=True)
        if peer.socket.selected_alpn_protocol() == "h2":
            connection = Http2(peer)
            connection.until(lambda: connection.streams)
            connection.respond(1, "two")
        else:
            while peer.read_some():
                peer.respond("one")
        peer.read_to_end()

    origin.context.set_alpn_protocols(["h2", "http/1.1"])
    origin.raw_handler = serve
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    assert fetch(proxy, "tls", origin.target, fields=upgrade).text == "one"
    assert Http2.through(proxy, origin.target).get().body == b"two"


def clogged_client(proxy, origin):
    """One whose download has filled every buffer, since it does not read."""

    def pour(peer, request):
        peer.begin_chunks()
        peer.socket.settimeout(0.5)
        with contextlib.suppress(socket.timeout):
            for _ in range(1000):
                peer.send(b"10000\r\n" + b"\n" * 0x10000 + b"\r\n")
        clogged.append(peer)
        peer.socket.settimeout(None)
        peer.read_to_end()

    clogged, origin.handler = [], pour
    client = Http2.through(proxy, origin.target)
    client.h2.increment_flow_control_window(1 << 30, client.begin())
    client.flush()
    wait_for(lambda: clogged, "every buffer to fill")
    return client


def test_a_100_is_not_lost_behind_a_download(proxy, origin, standin):
    client = clogged_client(proxy, origin)
    origin.handler = lambda peer, request: (peer.send(b"HTTP/1.1 100 Continue\r\n\r\n"), peer.respond(""))
    number = client.begin("/second")
    proxy.logged(path="/second")
    assert [dict(head)[":status"] for head in client.finish(number).heads] == ["100", "200"]


def test_resets_after_real_work_are_no_flood(proxy, origin, standin):
    serve_http2(origin, lambda connection, number: connection.send_head(number, {":status": "200"}))
    client = Http2.through(proxy, origin.target)
    for _ in range(1500):
        number = client.begin()
        client.until(lambda: client.streams[number].heads)
        client.h2.reset_stream(number, ErrorCodes.CANCEL)
    assert client.goaway is None


def test_data_that_crosses_a_cancellation_is_no_flood(proxy, origin, standin):
    def answer(connection, number):
        if number > 1:
            return connection.respond(number)
        connection.send_head(number, {":status": "200"})
        connection.finish(number)
        connection.peer.send(frame(DATA, 0, number, b"data: a token\n\n") * 20_000)

    serve_http2(origin, answer)
    client = Http2.through(proxy, origin.target)
    number = client.begin()
    client.until(lambda: client.streams[number].heads)
    client.h2.reset_stream(number, ErrorCodes.CANCEL)
    assert client.get().body == b"hello"
    assert origin.connections == 1


@pytest.mark.parametrize("kind", ["DATA", "HEADERS"])
def test_frames_on_a_closed_stream_are_a_flood(proxy, origin, standin, kind):
    client = Http2.through(proxy, origin.target)
    number = client.begin(method="POST", end=False)
    client.h2.reset_stream(number, ErrorCodes.CANCEL)
    client.flush()
    flood = {
        "DATA": frame(DATA, 0, number, b"x") * 300_000,
        "HEADERS": frame(HEADERS, END_HEADERS, number, GET) * 3000,
    }
    with contextlib.suppress(OSError):
        client.peer.send(flood[kind])
    assert "closed streams" in proxy.logged(event="connection", reason="malformed_request")["detail"]


def test_replies_do_not_pile_up_for_a_client_that_never_reads(proxy, origin, standin):
    client = clogged_client(proxy, origin)
    # Each stream beyond the limit is owed a reset.
    with contextlib.suppress(OSError):
        client.peer.send(*(frame(HEADERS, END_STREAM | END_HEADERS, n, GET) for n in range(3, 20_000, 2)))
    assert "a flood" in proxy.logged(event="connection", reason="malformed_request")["detail"]


def test_a_head_that_unpacks_to_hundreds_of_megabytes_is_not_read_to_its_end(proxy, origin, standin):
    client = Http2.through(proxy, origin.target)
    client.h2.send_headers(1, [(":method", "GET")], end_stream=True)
    client.h2.data_to_send()  # the frames below take its place
    indexed_field, repeat = b"\x40\x01a\x7f\x81\x1e" + b"v" * 3968, b"\xbe" * 16384
    client.peer.send(
        frame(HEADERS, END_STREAM, 1, GET + indexed_field), frame(CONTINUATION, 0, 1, repeat) * 6
    )
    client.peer.send(frame(CONTINUATION, END_HEADERS, 1))
    refused = client.finish(1)
    assert (refused.heads, refused.reset) == ([], ErrorCodes.INTERNAL_ERROR)
    assert proxy.logged(reason="head_too_large")
    assert client.get().body == b"hello"


def test_a_long_upload_that_was_refused_at_its_start_goes_again(proxy, origin, standin):
    def answer(connection, number):
        request = connection.streams[number]
        if number > 1:
            return connection.respond(number, str(len(connection.finish(number).body)))
        connection.until(lambda: len(request.body) > 200_000)
        refuse(connection, number)

    serve_http2(origin, answer)
    assert fetch(proxy, "tls", origin.target, method="POST", body=bytes(300_000)).text == "300000"


def test_an_http1_client_keeps_its_connection_after_an_early_response(proxy, origin, standin):
    def answer(connection, number):
        connection.send_head(number, {":status": "401"}, end=True)
        if number == 1:
            connection.h2.reset_stream(number, ErrorCodes.NO_ERROR)
            connection.flush()

    serve_http2(origin, answer)
    peer = proxy.connect_tls(origin.target)
    assert peer.request(origin.target, method="POST", body=bytes(3 << 20)).status == 401
    assert peer.request(origin.target).status == 401


def test_an_http1_client_gets_a_reason_phrase(proxy, origin, standin):
    serve_http2(origin, Http2.respond)
    assert proxy.curl("--http1.1", "-i", origin.url()).stdout.count("HTTP/1.1 200 OK\n") == 1


@pytest.mark.slow
def test_a_half_sent_head_is_not_waited_for_as_long_as_an_idle_connection(proxy, origin, standin):
    idle, stalled = (Http2.through(proxy, origin.target) for _ in range(2))
    assert idle.get().ended
    stalled.peer.send(frame(HEADERS, END_STREAM, 1, GET))
    stalled.peer.socket.settimeout(60)
    stalled.peer.read_to_end()
    assert "to send a head" in proxy.logged(reason="client_timeout")["detail"]
    assert idle.get().body == b"hello"
