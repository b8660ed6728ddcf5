"""Which requests go a second time when an origin drops them, and which never do."""

import pytest
from h2.errors import ErrorCodes

from harness.agent import KEY, assert_refused, bearer, fetch
from harness.http2 import Http2, serve_http2

both_versions = pytest.mark.parametrize("version", ["http/1.1", "h2"])


def drop_requests(origin, version, is_dropped):
    """The origin closes the connection, unanswered, at each request whose count `is_dropped` accepts."""

    def answer1(peer, request):
        peer.close() if is_dropped(len(origin.requests)) else peer.respond("")

    def answer2(connection, number):
        connection.finish(number)
        if is_dropped(len(origin.requests)):
            raise ConnectionError
        connection.send_head(number, {":status": "200"}, end=True)

    origin.handler = answer1
    if version == "h2":
        serve_http2(origin, answer2)


@both_versions
@pytest.mark.parametrize("method", ["GET", "HEAD", "OPTIONS"])
def test_a_safe_request_goes_again_if_a_reused_connection_closes(proxy, origin, standin, version, method):
    drop_requests(origin, version, lambda count: count == 2)
    for _ in range(2):
        assert fetch(proxy, "tls", origin.target, method=method, fields=bearer(standin)).status == 200
    assert [each["authorization"] for each in origin.requests] == [f"Bearer {KEY}"] * 3


@both_versions
def test_no_other_request_goes_again(proxy, origin, standin, version):
    drop_requests(origin, version, lambda count: count % 2 == 0)
    others = [
        {"method": "POST"},
        {"method": "DELETE"},
        {"body": "text"},
        {"fields": {"X-HTTP-Method-Override": "DELETE"}},
    ]
    for request in others:
        assert fetch(proxy, "tls", origin.target).status == 200
        assert_refused(fetch(proxy, "tls", origin.target, **request), 502)
    assert len(origin.requests) == 2 * len(others)


@both_versions
def test_it_goes_again_only_once_and_never_after_a_new_connection(proxy, origin, standin, version):
    drop_requests(origin, version, lambda count: count > 1)
    for status, seen in [(200, 1), (502, 3), (502, 4)]:
        assert (fetch(proxy, "tls", origin.target).status, len(origin.requests)) == (status, seen)


def test_it_does_not_go_again_after_a_byte_of_the_response(proxy, origin, standin):
    assert fetch(proxy, "tls", origin.target).status == 200
    origin.handler = lambda peer, request: (peer.send("H"), peer.close())
    assert_refused(fetch(proxy, "tls", origin.target), 502)
    assert len(origin.requests) == 2


@pytest.mark.parametrize("hint", ["timeout=1", "max=100, Timeout = 1", "timeout=0"])
def test_a_connection_is_given_up_as_its_keep_alive_field_asks(proxy, origin, standin, hint):
    origin.handler = lambda peer, request: peer.respond("hello", {"Keep-Alive": hint})
    assert fetch(proxy, "tls", origin.target)["Keep-Alive"] is None
    origin.wait_until_idle()  # which gives up before stile's own 30 s


@pytest.mark.parametrize("hint", ["timeout=600", "timeout=soon", "max=5"])
def test_another_keep_alive_field_leaves_it_in_the_pool(proxy, origin, standin, hint):
    origin.handler = lambda peer, request: peer.respond("hello", {"Keep-Alive": hint})
    assert [fetch(proxy, "tls", origin.target).status for _ in range(2)] == [200, 200]
    assert origin.connections == 1


def require_http1(origin, turn_away):
    """The origin offers both versions, and answers only in HTTP/1.1. Gives the requests that it refused."""
    refused = []

    def serve(peer):
        peer.socket = origin.context.wrap_socket(peer.socket, server_side=True)
        connection = Http2(peer) if peer.socket.selected_alpn_protocol() == "h2" else None
        while connection:
            connection.until(lambda: connection.streams)
            refused.append(connection.finish(number := min(connection.streams)))
            del connection.streams[number]
            turn_away(connection.h2, number)
            connection.flush()
            if turn_away is not TURN_AWAY["reset"]:
                return
        while True:
            origin.requests.append(peer.read_body(peer.read_head()))
            peer.respond("one")

    origin.context.set_alpn_protocols(["h2", "http/1.1"])
    origin.raw_handler = serve
    return refused


REQUIRED = ErrorCodes.HTTP_1_1_REQUIRED
TURN_AWAY = {
    "reset": lambda h2, number: h2.reset_stream(number, REQUIRED),
    "goaway": lambda h2, number: h2.close_connection(REQUIRED, last_stream_id=0),
    "goaway that may have taken it": lambda h2, number: h2.close_connection(REQUIRED),
}


def post(client, body, fields=None):
    number = client.begin(method="POST", fields=fields, end=False)
    client.send_data(number, body, end=True)
    return client.finish(number)


@pytest.mark.parametrize("how", TURN_AWAY)
def test_an_origin_that_requires_http1_is_asked_again_in_it(proxy, origin, standin, how):
    refused = require_http1(origin, TURN_AWAY[how])
    client = Http2.through(proxy, origin.target)
    assert [client.get(fields={"x-api-key": standin}).body for _ in range(2)] == [b"one"] * 2
    assert [each["X-Api-Key"] for each in origin.requests] == [KEY] * 2
    assert len(refused) == 1


@pytest.mark.parametrize(
    "how, size, goes_again",
    [
        ("reset", 4, True),
        ("goaway", 4, True),
        ("goaway that may have taken it", 4, False),
        ("reset", 600_000, False),
    ],
)
def test_so_is_a_post_that_it_did_not_take_and_that_stile_still_has(
    proxy, origin, standin, how, size, goes_again
):
    require_http1(origin, TURN_AWAY[how])
    client = Http2.through(proxy, origin.target)
    assert (post(client, bytes(size)).body == b"one") == goes_again
    assert post(client, bytes(size)).body == b"one"
    assert [each.body for each in origin.requests] == [bytes(size)] * (1 + goes_again)


def test_grpc_to_that_origin_still_sets_out_in_http2(proxy, origin, standin):
    refused = require_http1(origin, TURN_AWAY["reset"])
    client = Http2.through(proxy, origin.target)
    assert client.get().body == b"one"
    post(client, "call", {"te": "trailers"})
    assert [each.body for each in refused] == [b"", b"call"]
