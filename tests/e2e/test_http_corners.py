"""The less common parts of HTTP/1, and the paths that rules and pins are about."""

import gzip
import os
import signal

import pytest

from harness.agent import KEY, allow, bearer, fetch
from harness.processes import is_stopped
from harness.waiting import wait_for
from harness.wire import LAST_CHUNK, CutShort, chunk, head


def test_an_http_1_0_client_gets_no_chunks_and_no_1xx(proxy, origin, standin):
    def answer(peer, request):
        peer.send(head("HTTP/1.1 103 Early Hints"))
        peer.begin_chunks()
        peer.send(chunk(KEY), LAST_CHUNK)

    origin.handler = answer
    peer = proxy.connect_tls(origin.target)
    peer.send(head("GET / HTTP/1.0"))
    response = peer.read_response()
    assert (response.status, response["Transfer-Encoding"], response.text) == (200, None, standin)
    assert origin.requests[0]["Host"] == origin.target


def test_an_http_1_0_client_may_keep_alive(proxy, origin, standin):
    peer = proxy.connect_tls(origin.target)
    for _ in range(2):
        peer.send(head("GET / HTTP/1.0", {"Connection": "keep-alive"}))
        assert peer.read_response()["Connection"] == "keep-alive"


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
def test_downloads_and_ranges_arrive_unchanged_with_their_lengths(proxy, origin, standin, version):
    content = gzip.compress(os.urandom(1 << 20))

    def answer(peer, request):
        if request["Range"]:
            return peer.respond(
                content[5:], {"Content-Range": f"bytes 5-{len(content) - 1}/*"}, "206 Partial"
            )
        peer.respond(content, {"Content-Encoding": "gzip"} if request.path == "/coded" else {})

    origin.handler = answer
    saved = proxy.root / "saved"
    for path, flags, expected in [
        ("/", (), content),
        ("/coded", (), content),
        ("/", ("-r", "5-"), content[5:]),
    ]:
        result = proxy.curl(version, *flags, "-o", saved, "-D", "-", origin.url(path))
        assert saved.read_bytes() == expected
        assert f"content-length: {len(expected)}\n" in result.stdout.lower()


def test_a_request_that_crosses_the_origins_close_goes_once_on_a_new_connection(proxy, origin, standin):
    peer = proxy.connect_tls(origin.target)
    assert peer.request(origin.target).status == 200
    # Stopped, the worker meets the request and the close together.
    os.kill(proxy.server.worker, signal.SIGSTOP)
    try:
        wait_for(lambda: is_stopped(proxy.server.worker), "the worker to stop")
        peer.send(head("POST /once HTTP/1.1", {"Host": origin.target, "Content-Length": 4}), "body")
        origin.hang_up()
        origin.wait_until_idle()
    finally:
        os.kill(proxy.server.worker, signal.SIGCONT)
    assert peer.read_response().status == 200
    assert [(request.path, request.body) for request in origin.requests[1:]] == [("/once", b"body")]


def test_a_request_that_the_origin_took_is_never_sent_again(proxy, origin, standin):
    peer = proxy.connect_tls(origin.target)
    assert peer.request(origin.target).status == 200
    origin.handler = lambda peer, request: peer.close()
    with pytest.raises(CutShort):  # as a direct client would see it
        peer.request(origin.target, "/once", method="POST", body="body")
    assert [request.path for request in origin.requests] == ["/", "/once"]


INSIDE = ["/repos/o/r/x", "/repos/o/r/a%2Fb?q=../..", "/repos/o/r/@scope%2fname", "/repos/o/r/a..b/.c"]
OUTSIDE = [
    "/repos/o/r2",
    "/repos/o/r/../x",
    "/repos/o/r/%2e%2E/x",
    "/repos/o/r/..%2fx",
    "/repos/o/r/..;/x",
    "/repos/o/r/%252e%252e/x",
    "/repos/o/r/..\\x",
    "/x?/repos/o/r/",
]


def test_a_pin_holds_for_its_methods_and_paths_alone(proxy, origin):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target, "--methods", "GET", "--path", "/repos/o/r/**")
    proxy.serve(allow(origin))
    fields = bearer(proxy.variables["API_KEY"])
    for path in INSIDE + OUTSIDE:
        assert fetch(proxy, "tls", origin.target, path, fields=fields).status == (
            200 if path in INSIDE else 403
        )
    assert fetch(proxy, "tls", origin.target, INSIDE[0], fields=fields, method="POST").status == 403
    assert [(each.path, each["Authorization"]) for each in origin.requests] == [
        (path, f"Bearer {KEY}") for path in INSIDE
    ]


def test_no_spelling_gets_round_a_denied_path(proxy, origin):
    proxy.serve(allow(origin), f"deny {origin.target} path=/admin/**")
    for path in [
        "/admin",
        "/admin/x",
        "//admin/x",
        "/%61dmin/x",
        "/./admin/x",
        "/a/../admin",
        "/ADMIN/",
        "/admin;x/y",
    ]:
        assert fetch(proxy, "tls", origin.target, path).status == 403, path
    assert fetch(proxy, "tls", origin.target, "/administrators").status == 200


@pytest.mark.parametrize(
    "name", ["X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override", "X_HTTP_METHOD_OVERRIDE"]
)
def test_a_header_cannot_change_the_method_that_was_judged(proxy, origin, name):
    proxy.serve(allow(origin), f"deny {origin.target} methods=DELETE")
    assert fetch(proxy, "tls", origin.target, fields={name: "delete"}, method="POST").status == 403
    assert fetch(proxy, "tls", origin.target, fields={name: "PATCH"}, method="POST").status == 200
    assert len(origin.requests) == 1
