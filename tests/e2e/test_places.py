"""Places other than headers: the query, the path, a form field and a JSON member."""

import json
import urllib.parse

import pytest

from harness.agent import KEY, allow, assert_no_trace, assert_refused, fetch
from harness.websocket import CONTINUATION, FINAL, PING, TEXT, frame, open_socket, read_frame
from harness.wire import chunk, head

AWKWARD = KEY + ' "é"\\&#'
FORM, JSON = {"Content-Type": "application/x-www-form-urlencoded"}, {"Content-Type": "application/json"}
PLACES = ["query:key", "form:token", "json:/auth/a~1b/0"]


@pytest.fixture
def standin(proxy, origin, stranger):
    proxy.set_secret("KEY", AWKWARD, "--host", origin.target, *(f"--in={each}" for each in PLACES))
    proxy.serve(allow(origin), allow(stranger, "inspect"))
    return proxy.variables["KEY"]


def post(proxy, origin, fields, body):
    return fetch(proxy, "tls", origin.target, method="POST", fields=fields, body=body)


def at_pointer(text, **others):
    return json.dumps({"auth": {"a/b": [text]}, **others})


def test_each_place_gets_its_own_escaping_and_nothing_else_changes(proxy, origin, standin):
    for token in (standin, "{{secret:KEY}}"):
        escaped = urllib.parse.quote(token)
        assert fetch(proxy, "tls", origin.target, f"/a?x=%7e+&key={escaped}&y").status == 200
        assert post(proxy, origin, FORM, f"note={standin}&token={escaped}").status == 200
        text = '{ "n": 1.50, "prompt":"%s", "auth": {"a\\/b": ["%s"]} }'
        assert post(proxy, origin, JSON, text % (standin, token)).status == 200
        query, form, document = origin.requests[-3:]
        value = urllib.parse.quote(AWKWARD, safe="")
        assert query.path == f"/a?x=%7e+&key={value}&y"
        assert form.text == f"note={standin}&token={value}"
        assert document.text == text % (standin, json.dumps(AWKWARD, ensure_ascii=False)[1:-1])
    assert proxy.logged(method="POST")["secrets"] == ["KEY"]
    assert_no_trace(proxy.log_text())


def test_a_path_takes_a_key_and_refuses_another(proxy, origin):
    token = "123456789:made/up-Bot_Token0123456789abcdefgh"
    proxy.set_secret("BOT", token, "--host", origin.target, "--in", "path")
    proxy.serve(allow(origin))
    assert fetch(proxy, "tls", origin.target, f"/bot{proxy.variables['BOT']}/send?a=b").status == 200
    assert_refused(fetch(proxy, "tls", origin.target, f"/bot{'9:X' * 15}/send"))
    assert [each.path for each in origin.requests] == [f"/bot{token.replace('/', '%2F')}/send?a=b"]


def test_a_place_is_no_way_to_another_host_or_for_another_key(proxy, origin, stranger, standin):
    assert_refused(fetch(proxy, "tls", stranger.target, f"/?key={standin}"))
    assert_refused(fetch(proxy, "tls", origin.target, f"/?other={standin}"))
    assert_refused(fetch(proxy, "plain", origin.target, f"/?key={standin}"))
    assert_refused(fetch(proxy, "plain", origin.target, method="POST", fields=FORM, body=f"token={standin}"))
    assert_refused(fetch(proxy, "tls", origin.target, f"/?key={standin}&k%65y=theirs"))
    assert_refused(post(proxy, origin, FORM, "token=theirs"))
    assert_refused(post(proxy, origin, JSON, at_pointer("theirs")))
    assert_refused(post(proxy, origin, JSON, at_pointer(standin)[:-1]), 400)
    assert not origin.requests and not stranger.requests
    assert post(proxy, stranger, JSON, at_pointer(standin)).status == 200
    assert stranger.requests[0].text == at_pointer(standin)


def test_a_chunked_body_that_waits_for_100_is_edited(proxy, origin, standin):
    peer = proxy.connect_tls(origin.target)
    fields = {"Host": origin.target, "Transfer-Encoding": "chunked", "Expect": "100-continue", **FORM}
    peer.send(head("POST / HTTP/1.1", fields))
    assert peer.read_head().status == 100
    peer.send(chunk("token=" + standin[:5]), chunk(standin[5:]), "0\r\n\r\n")
    assert peer.read_response().status == 200
    assert urllib.parse.parse_qs(origin.requests[0].text) == {"token": [AWKWARD]}


def test_a_body_past_the_cap_gets_413_unless_it_needs_no_edit(proxy, origin, standin):
    large = at_pointer(standin, pad="x " * (8 << 20))
    assert_refused(post(proxy, origin, JSON, large), 413)
    assert origin.connections == 0
    assert post(proxy, origin, {"Content-Type": "text/plain"}, large).status == 200


def test_a_websocket_message_is_edited_across_fragments(proxy, origin, standin):
    seen = []

    def echo(peer):
        while True:
            seen.append(read_frame(peer))
            peer.send(frame(*seen[-1]))

    peer, _ = open_socket(proxy, origin, standin, echo)
    text = at_pointer(standin).encode()
    for first, payload in [(TEXT, text[:30]), (FINAL | PING, b"x"), (FINAL | CONTINUATION, text[30:])]:
        peer.send(frame(first, payload, masked=True))
    assert read_frame(peer) == (FINAL | PING, b"x")
    assert_no_trace(read_frame(peer)[1].decode())
    assert json.loads(seen[1][1]) == json.loads(at_pointer(AWKWARD))
