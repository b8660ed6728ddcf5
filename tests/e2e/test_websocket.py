"""WebSocket through an inspected connection, frame by frame."""

import os


import pytest

from harness.agent import KEY, assert_refused
from harness.websocket import BINARY, CLOSE, COMPRESSED, CONTINUATION, FINAL, PING, TEXT, UPGRADE
from harness.websocket import frame, open_socket, read_frame
from harness.wire import head


def test_the_upgrade_is_swapped_and_frames_flow_unchanged(proxy, origin, standin):
    def echo(peer):
        while True:
            peer.send(frame(*read_frame(peer)))

    peer, response = open_socket(proxy, origin, standin, echo)
    assert (response.status, response["Upgrade"]) == (101, "websocket")
    assert origin.requests[0]["Authorization"] == f"Bearer {KEY}"
    assert origin.requests[0]["Sec-WebSocket-Extensions"] is None
    for first, payload in [(TEXT, b"word"), (TEXT, b""), (PING, b"x"), (BINARY, os.urandom(3 << 20))]:
        peer.send(frame(FINAL | first, payload, masked=True))
        assert read_frame(peer) == (FINAL | first, payload)
    peer.close()
    assert proxy.logged(status=101, reason="allowed")["secrets"] == ["API_KEY"]


def test_a_value_is_redacted_across_fragments_and_in_control_frames(proxy, origin, standin):
    text = f"key {KEY}".encode()

    def talk(peer):
        for split in range(len(text) + 1):
            peer.send(frame(TEXT, text[:split]), frame(FINAL | PING, text))
            peer.send(frame(CONTINUATION, b""), frame(FINAL, text[split:]))
        peer.send(frame(FINAL | CLOSE, b"\x03\xe8" + text))

    peer, _ = open_socket(proxy, origin, standin, talk)
    expected = f"key {standin}".encode()
    for _ in range(len(text) + 1):
        fragments = []
        while not (fragments and fragments[-1][0] & FINAL):
            first, payload = read_frame(peer)
            if first == FINAL | PING:
                assert payload == expected
            else:
                fragments.append((first, payload))
        assert [first & 15 for first, _ in fragments] == [TEXT] + [CONTINUATION] * (len(fragments) - 1)
        assert b"".join(payload for _, payload in fragments) == expected
    assert read_frame(peer) == (FINAL | CLOSE, b"\x03\xe8" + expected)


@pytest.mark.parametrize(
    "bad",
    [frame(FINAL | COMPRESSED | TEXT, b"x"), frame(FINAL | TEXT, b"x", masked=True), frame(FINAL, b"x")],
    ids=["compressed", "masked", "out of order"],
)
def test_a_frame_that_cannot_be_read_ends_the_connection(proxy, origin, standin, bad):
    peer, _ = open_socket(proxy, origin, standin, lambda peer: peer.send(read_frame(peer)[1]))
    peer.send(frame(FINAL | BINARY, bad, masked=True))
    assert peer.read_to_end() == b""
    assert "WebSocket" in proxy.logged(reason="unreadable_response")["detail"]


def test_a_client_must_send_frames(proxy, origin, standin):
    received = []
    peer, _ = open_socket(proxy, origin, standin, lambda peer: received.append(peer.read_to_end()))
    peer.send(head("GET / HTTP/1.1", {"Host": "b.test"}))
    assert peer.read_to_end() == b""
    origin.wait_until_idle()
    assert received == [b""]
    assert "WebSocket" in proxy.logged(reason="malformed_request")["detail"]


@pytest.mark.parametrize("extra", [{"Upgrade": "h2c"}, {"Sec-WebSocket-Extensions": "permessage-deflate"}])
def test_an_origin_may_accept_only_what_was_offered(proxy, origin, standin, extra):
    assert_refused(open_socket(proxy, origin, standin, lambda peer: None, {**UPGRADE, **extra})[1], 502)


def test_another_upgrade_is_not_offered_and_a_declined_one_is_a_plain_response(proxy, origin, standin):
    peer = proxy.connect_tls(origin.target)
    for protocol in ("h2c", "websocket"):
        assert peer.request(origin.target, fields={**UPGRADE, "Upgrade": protocol}).text == "hello"
    assert [request["Upgrade"] for request in origin.requests] == [None, "websocket"]
