"""A key that an origin sends back never reaches the agent."""

import base64
import gzip
import urllib.parse
import zlib

import brotli
import pytest
import zstandard

from harness import processes
from harness.agent import KEY, allow, assert_no_trace, assert_refused, bearer, every_entrance, fetch
from harness.waiting import wait_for
from harness.wire import LAST_CHUNK, CutShort, chunk, head

CODINGS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}
ECHOES = [
    KEY,
    urllib.parse.quote(KEY, safe=""),
    KEY.replace("/", "\\/"),
    *(
        encode(prefix + KEY.encode() + b"!").decode()
        for encode in (base64.b64encode, base64.urlsafe_b64encode)
        for prefix in (b"", b"a", b"ab")
    ),
]


def send_in_chunks(peer, parts, fields=None):
    peer.begin_chunks(fields)
    for part in parts:
        peer.send(chunk(part))
    peer.send(LAST_CHUNK)


@every_entrance
def test_a_key_in_a_body_becomes_the_stand_in(proxy, origin, stranger, standin, entrance):
    for server in (origin, stranger):
        server.handler = lambda peer, _: peer.respond(f"{KEY} and {KEY}{KEY}")
        assert fetch(proxy, entrance, server.target).text == f"{standin} and {standin}{standin}"


def test_heads_and_trailers_are_redacted(proxy, origin, standin):
    origin.handler = lambda peer, _: peer.send(
        head("HTTP/1.1 103 Early Hints", {"Link": KEY}),
        head(f"HTTP/1.1 401 Bad key {KEY}", {"X-Echo": KEY, "Transfer-Encoding": "chunked"}),
        chunk("no"),
        head("0", {"X-Late": KEY}),
    )
    client = proxy.connect_tls(origin.target)
    hints, final = client.request(origin.target, fields={"TE": "trailers"}), client.read_response()
    assert hints["Link"] == final["X-Echo"] == final.trailers[0][1] == standin
    assert_no_trace(f"{hints}{final}")


@pytest.mark.parametrize("echo", ECHOES)
def test_each_spelling_is_redacted_across_every_split(proxy, origin, standin, echo):
    text, client = f"<{echo}>", proxy.connect_tls(origin.target)
    for parts in [text, *([text[:at], text[at:]] for at in range(1, len(text)))]:
        origin.handler = lambda peer, _: send_in_chunks(peer, parts, {"X-Echo": echo})
        response = client.request(origin.target)
        assert len(response.text) == len(text)
        assert_no_trace(response.text + response["X-Echo"])


def test_a_broken_escape_before_a_value_hides_it_nowhere(proxy, origin):
    value = "ab7Xw2Lp9/Rt4Vz8Kc3+Nf6Hy1Jd5Bg0Se"
    proxy.set_secret("API_KEY", value, "--host", "elsewhere.test")
    proxy.set_secret("OTHER", KEY, "--host", origin.target, "--in=path", "--in=query:key", "--shared")
    proxy.serve(allow(origin))
    for stray in ("%", "%4", "\\", "\\u00"):
        text = stray + urllib.parse.quote(value, safe="")
        origin.handler = lambda peer, _: peer.respond(text, {"X-Echo": text})
        request = {"method": "POST", "fields": {"X-Note": text}, "body": text}
        response = fetch(proxy, "tls", origin.target, f"/{text}?key={text}&other={text}", **request)
        assert response.text == (stray + proxy.variables["API_KEY"]).ljust(len(text), "*")
        assert_no_trace(f"{response}{origin.requests[-1]}", value)
    wait_for(lambda: proxy.log_text().count('"POST"') == 4, "the records")
    assert_no_trace(proxy.log_text(), value)


@pytest.mark.parametrize("coding", CODINGS)
def test_a_compressed_body_is_redacted(proxy, origin, standin, coding):
    text = "padding " * 50_000 + " ".join(ECHOES)
    packed, fields = CODINGS[coding](text.encode()), {"Content-Encoding": coding}
    bytewise = [packed[at : at + 1] for at in range(len(packed))]
    for handler in [
        lambda peer, _: peer.respond(packed, fields),
        lambda peer, _: send_in_chunks(peer, bytewise, fields),
    ]:
        origin.handler = handler
        response = fetch(proxy, "tls", origin.target, fields={"Accept-Encoding": coding})
        assert response["Content-Encoding"] is None
        assert len(response.text) == len(text) and standin in response.text
        assert_no_trace(response.text)


def assert_fails(proxy, origin, **request):
    """Whether the failure shows as a 502 or as a cut body depends on whether the head had gone."""
    try:
        assert_refused(fetch(proxy, "tls", origin.target, **request), 502)
    except CutShort:
        pass
    proxy.logged(reason="unreadable_response")


@pytest.mark.parametrize("coding", CODINGS)
def test_a_coding_that_was_not_asked_for_is_passed_unless_it_holds_a_key(proxy, origin, standin, coding):
    packed = CODINGS[coding](b"an archive")
    origin.handler = lambda peer, _: peer.respond(packed, {"Content-Encoding": coding})
    response = fetch(proxy, "tls", origin.target)
    assert (response["Content-Encoding"], response.body) == (coding, packed)
    packed = CODINGS[coding](f"an archive with {KEY} in it".encode())
    assert_fails(proxy, origin)


@pytest.mark.parametrize(
    "coding, body",
    [
        ("compress", b"unknown"),
        ("gzip", b"not gzip at all"),
        ("gzip", gzip.compress(b"cut short", mtime=0)[:-6]),
    ],
    ids=["unknown", "damaged", "cut"],
)
def test_a_coding_that_cannot_be_read_is_an_error(proxy, origin, standin, coding, body):
    origin.handler = lambda peer, _: peer.respond(body, {"Content-Encoding": coding})
    assert_fails(proxy, origin, fields={"Accept-Encoding": "gzip, compress"})
    assert "compress" not in origin.requests[0]["Accept-Encoding"]


def test_right_and_wrong_guesses_are_released_alike(proxy, origin, standin):
    def released(guess):
        origin.handler = lambda peer, _: peer.send(
            head("HTTP/1.1 200 OK", {"Content-Length": 999}), f"guess: {guess}"
        )
        client = proxy.connect_tls(origin.target)
        client.send(head("GET / HTTP/1.1", {"Host": origin.target}))
        client.read_head()
        start = client.read(len("guess"))
        origin.hang_up()
        return len(start + client.read_to_end())

    for length in (1, 8, len(KEY) - 1):
        right = KEY[:length]
        assert released(right) == released(right[:-1] + "A") == released("A" * length)


def test_promise_5_the_key_is_in_no_output_or_file(proxy, origin, stranger, standin):
    def garble(peer, request):
        peer.send(f"HTTP/1.1 {request['Authorization']}\r\n\r\n")

    seen = []
    for handler in [
        lambda peer, request: peer.respond(str(request), {"X-Echo": request["Authorization"]}),
        lambda peer, _: peer.respond("x", {"Content-Encoding": KEY}),
        lambda peer, _: peer.respond("x", {"Transfer-Encoding": KEY}),
        lambda peer, _: peer.close(),
        garble,
    ]:
        origin.handler = handler
        seen.append(proxy.curl("--verbose", "--header", f"Authorization: Bearer {standin}", origin.url()))
    for path in [f"/{KEY.replace('?', '%3F')}", f"/?key={KEY}", f"/ {KEY}"]:
        seen.append(fetch(proxy, "tls", stranger.target, path, fields=bearer(KEY)))
    for pid in (proxy.server.pid, proxy.server.worker):
        seen.append(processes.command_line(pid))
    for command in (["env"], ["rules"], ["secret", "list"], ["explain", origin.url()]):
        seen.append(proxy.run(*command))
    server = proxy.server
    proxy.stop()
    seen += [server.output, proxy.run("log"), proxy.run("log", "--json")]
    seen += [path.read_bytes() for path in proxy.root.rglob("*") if path.is_file()]
    assert origin.requests[0]["Authorization"] == f"Bearer {KEY}"
    for item in seen:
        assert_no_trace(str(item))
