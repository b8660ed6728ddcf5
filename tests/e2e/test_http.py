"""HTTP/1.1 on inspected connections: framing, persistence and streaming."""

import queue
import select
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.agent import KEY, allow, assert_refused, bearer, every_entrance, fetch
from harness.waiting import PATIENCE
from harness.wire import LAST_CHUNK, CutShort, chunk, head

AMBIGUOUS = {
    "length and chunks": "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
    "two lengths": "Content-Length: 5\r\nContent-Length: 6\r\n",
    "signed length": "Content-Length: +5\r\n",
    "comma after chunked": "Transfer-Encoding: chunked,\r\n",
    "bare LF": "X-One: 1\nContent-Length: 5\r\n",
    "folded line": "X-One: 1\r\n Content-Length: 5\r\n",
    "space before colon": "Content-Length : 5\r\n",
}


def enter(proxy, origin, entrance):
    """A connection that is ready for a request, and the request target for the origin's root."""
    if entrance == "plain":
        return proxy.dial(), origin.url(scheme="http")
    return (proxy.connect_tls if entrance == "tls" else proxy.connect)(origin.target), "/"


@every_entrance
def test_ambiguous_framing_gets_400_and_a_close(proxy, origin, standin, entrance):
    for name, fields in {**AMBIGUOUS, "two hosts": "Host: b.test\r\n"}.items():
        client, root = enter(proxy, origin, entrance)
        client.send(f"POST {root} HTTP/1.1\r\nHost: {origin.target}\r\n{fields}\r\n", LAST_CHUNK)
        assert client.read_response().status == 400, name
        assert client.read_to_end() == b"", name
    assert origin.requests == []


def test_an_ambiguous_response_is_a_failed_origin(proxy, origin, standin):
    for name in ["length and chunks", "two lengths", "signed length"]:
        origin.handler = lambda peer, _: peer.send(f"HTTP/1.1 200 OK\r\n{AMBIGUOUS[name]}\r\n", LAST_CHUNK)
        assert_refused(fetch(proxy, "tls", origin.target), 502)


@every_entrance
def test_both_connections_are_kept_alive(proxy, origin, standin, entrance):
    client, root = enter(proxy, origin, entrance)
    for _ in range(5):
        assert client.request(origin.target, root, method="POST", body="x").text == "hello"
    assert origin.connections == 1


def test_clients_share_a_pool_of_origin_connections(proxy, origin, standin):
    for _ in range(5):
        assert fetch(proxy, "tls", origin.target).text == "hello"
    assert origin.connections == 1


def test_a_pooled_plain_connection_never_carries_a_secret(proxy, origin, standin):
    origin.handler = lambda peer, _: peer.respond(type(peer.socket).__name__)
    assert fetch(proxy, "plain", origin.target).text == "socket"
    assert fetch(proxy, "tls", origin.target, fields=bearer(standin)).text == "SSLSocket"


def test_a_pooled_connection_that_the_origin_closed_is_replaced(proxy, origin, standin):
    client = proxy.connect_tls(origin.target)
    for _ in range(3):
        assert client.request(origin.target).text == "hello"
        origin.hang_up()
        origin.wait_until_idle()


def test_bytes_after_a_response_never_answer_the_next_request(proxy, origin, standin):
    whole = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n"
    origin.handler = lambda peer, _: peer.send(whole, "real", whole, "fake")
    assert [fetch(proxy, "tls", origin.target).text for _ in range(2)] == ["real", "real"]


@every_entrance
def test_pipelined_requests_are_answered_in_order(proxy, origin, standin, entrance):
    origin.handler = lambda peer, request: peer.respond(request.path)
    client, root = enter(proxy, origin, entrance)
    client.send(*(head(f"GET {root}{index} HTTP/1.1", {"Host": origin.target}) for index in range(20)))
    assert [client.read_response().text for _ in range(20)] == [f"/{index}" for index in range(20)]


def test_parallel_clients_get_their_own_answers(proxy, origin, standin):
    origin.handler = lambda peer, request: peer.respond(request.path)
    paths = [f"/{index}" for index in range(50)]
    with ThreadPoolExecutor(len(paths)) as pool:
        assert list(pool.map(lambda path: fetch(proxy, "tls", origin.target, path).text, paths)) == paths


@pytest.mark.parametrize("method, status", [("HEAD", "200 OK"), ("GET", "304 Not Modified")])
def test_a_response_without_a_body_keeps_the_connection_in_step(proxy, origin, standin, method, status):
    origin.handler = lambda peer, _: peer.send(head(f"HTTP/1.1 {status}", {"Content-Length": 99}))
    client = proxy.connect_tls(origin.target)
    for _ in range(2):
        assert client.request(origin.target, method=method).line == f"HTTP/1.1 {status}"


def test_a_body_may_end_with_the_connection(proxy, origin):
    def answer(peer, _):
        peer.send("HTTP/1.0 200 OK\r\n\r\nto the end")
        peer.socket.shutdown(socket.SHUT_WR)

    origin.handler = answer
    proxy.serve(allow(origin))
    assert fetch(proxy, "plain", origin.target).text == "to the end"


def test_fields_for_the_proxy_stop_there(proxy, origin, standin):
    private = {"Proxy-Connection": "keep-alive", "Keep-Alive": "timeout=5", "X-Hop": "1"}
    fetch(proxy, "plain", origin.target, fields={**private, "Connection": "X-Hop", "X-End": "2"})
    (request,) = origin.requests
    assert [request[name] for name in (*private, "X-End")] == [None, None, None, "2"]


def test_the_origin_may_answer_after_the_client_has_finished(proxy, origin, standin):
    origin.handler = lambda peer, _: peer.respond(b"x" * (1 << 20))
    client = proxy.dial()
    client.send(head(f"GET {origin.url(scheme='http')} HTTP/1.1", {"Host": origin.target}))
    client.socket.shutdown(socket.SHUT_WR)
    assert len(client.read_response().body) == 1 << 20


@every_entrance
def test_100_continue_is_relayed(proxy, origin, standin, entrance):
    def answer(peer, request):
        peer.send("HTTP/1.1 100 Continue\r\n\r\n")
        peer.respond(peer.read_body(request).body)

    origin.head_handler = answer
    client, root = enter(proxy, origin, entrance)
    client.send(
        head(f"PUT {root} HTTP/1.1", {"Host": origin.target, "Expect": "100-continue", "Content-Length": 4})
    )
    assert client.read_response().status == 100
    client.send("data")
    assert client.read_response().text == "data"


def test_an_answer_may_come_before_the_upload_ends(proxy, origin, standin):
    def answer(peer, _):
        peer.respond("too big", status="413 Content Too Large")
        peer.read_to_end()

    origin.head_handler = answer
    client = proxy.connect_tls(origin.target)
    client.send(head("PUT / HTTP/1.1", {"Host": origin.target, "Content-Length": 1 << 30}), "start")
    assert client.read_response().status == 413


def begin_stream(proxy, origin, entrance, response_head):
    """Gets as far as the head of a response, and hands the origin's end to the test."""
    ends = queue.Queue()

    # Two threads must not use one TLS socket, so the origin's leaves it alone until the connection ends.
    def answer(peer, _):
        hang_up = select.poll()
        hang_up.register(peer.socket, select.POLLRDHUP)
        ends.put(peer)
        hang_up.poll()

    origin.handler = answer
    client, root = enter(proxy, origin, entrance)
    client.send(head(f"GET {root} HTTP/1.1", {"Host": origin.target}))
    server = ends.get(timeout=PATIENCE)
    server.send(head("HTTP/1.1 200 OK", response_head))
    return client.stream_body(client.read_head()), server, client


@every_entrance
def test_each_event_arrives_before_the_next_is_sent(proxy, origin, standin, entrance):
    fields = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
    body, server, _ = begin_stream(proxy, origin, entrance, fields)
    for event in ["data: one\n\n", f"data: {KEY}\n\n", f"data: {KEY[:9]}\n\n"]:
        server.send(chunk(event))
        received = b""
        while len(received) < len(event):
            received += next(body)
        assert received.decode() == event.replace(KEY, standin)


@every_entrance
@pytest.mark.parametrize(
    "fields, start",
    [({"Content-Length": 99}, b"part\n"), ({"Transfer-Encoding": "chunked"}, chunk("part\n"))],
)
def test_promise_7_a_cut_response_never_looks_complete(proxy, origin, standin, entrance, fields, start):
    body, server, _ = begin_stream(proxy, origin, entrance, fields)
    server.send(start)
    origin.hang_up()
    with pytest.raises(CutShort):
        list(body)


@every_entrance
def test_promise_7_a_cut_request_never_looks_complete(proxy, origin, standin, entrance):
    def answer(peer, request):
        peer.send("HTTP/1.1 100 Continue\r\n\r\n")
        complete.append(peer.read_body(request))

    complete, origin.head_handler = [], answer
    client, root = enter(proxy, origin, entrance)
    fields = {"Host": origin.target, "Transfer-Encoding": "chunked", "Expect": "100-continue"}
    client.send(head(f"PUT {root} HTTP/1.1", fields), chunk("part"))
    assert client.read_response().status == 100
    client.close()
    origin.wait_until_idle()
    assert complete == []


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_a_model_may_be_silent_for_minutes(proxy, origin, standin):
    body, between_events, first = begin_stream(proxy, origin, "tls", {"Transfer-Encoding": "chunked"})
    thinking = []
    origin.handler = lambda peer, _: thinking.append(peer)
    second = proxy.connect_tls(origin.target)
    second.send(head("GET / HTTP/1.1", {"Host": origin.target}))
    # Outlasts the usual limits of 30, 60 and 120 seconds, and ends early if either connection does.
    hang_ups = select.poll()
    for client in (first, second):
        hang_ups.register(client.socket, select.POLLRDHUP)
    assert hang_ups.poll(125_000) == []
    thinking[0].respond("done")
    between_events.send(chunk("more\n"), LAST_CHUNK)
    assert (second.read_response().text, b"".join(body)) == ("done", b"more\n")


def test_a_few_blank_lines_may_come_before_a_head_but_not_a_stream_of_them(proxy, origin, standin):
    for count, status in [(2, 200), (1000, 400)]:
        client, root = enter(proxy, origin, "plain")
        client.send("\r\n" * count + f"GET {root} HTTP/1.1\r\nHost: {origin.target}\r\n\r\n")
        assert client.read_response().status == status
