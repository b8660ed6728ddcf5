"""SOCKS5, on the proxy's own port."""

import socket
import struct

import pytest

from harness.agent import KEY, allow
from harness.wire import client_hello

SUCCEEDED, FAILED, NOT_ALLOWED, NOT_SUPPORTED = 0, 1, 2, 7


def ask(proxy, name, port, command=1, kind=3):
    peer = proxy.dial()
    address = bytes([len(name)]) + name if kind == 3 else name
    for byte in b"\5\2\2\0" + bytes([5, command, 0, kind]) + address + struct.pack(">H", port):
        peer.send(bytes([byte]))
    assert peer.read(2) == b"\5\0"
    return peer, peer.read(10)[1]


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_curl_reaches_an_allowed_host(proxy, origin, scheme):
    proxy.serve(allow(origin))
    assert proxy.curl("-x", "socks5h://%s:%d" % proxy.address, origin.url(scheme=scheme)).stdout == "hello"
    assert proxy.logged(host="a.test")["event"] == ("tunnel" if scheme == "https" else "request")


def test_a_stand_in_is_swapped(proxy, origin, standin):
    proxy.curl("-x", "socks5h://%s:%d" % proxy.address, "-H", f"X-Api-Key: {standin}", origin.url())
    assert origin.requests[0]["X-Api-Key"] == KEY


def test_promise_1_nothing_leaves_for_what_is_not_allowed(proxy, origin, stranger, dns):
    proxy.serve(allow(origin))
    assert ask(proxy, b"b.test", stranger.port)[1] == NOT_ALLOWED
    assert ask(proxy, socket.inet_aton("127.0.0.1"), origin.port, kind=1)[1] == NOT_ALLOWED
    mapped = socket.inet_pton(socket.AF_INET6, "::ffff:127.0.0.1")
    assert ask(proxy, mapped, origin.port, kind=4)[1] == NOT_ALLOWED
    for command in (2, 3):
        assert ask(proxy, b"a.test", origin.port, command)[1] == NOT_SUPPORTED
    for name in (
        b"a.test\0.b.test",
        b"a.test\r",
        b"a%00.test",
        b"x@a.test",
        "a。test".encode(),
        b"\x1b[2J",
        b"",
    ):
        assert ask(proxy, name, origin.port)[1] == FAILED
    assert (dns.queries, origin.connections, stranger.connections) == ([], 0, 0)
    assert proxy.logged(reason="malformed_request")["host"] == ""


def test_promise_2_the_sni_is_the_target(proxy, origin):
    proxy.serve(allow(origin))
    peer, reply = ask(proxy, b"A.test.", origin.port)
    assert reply == SUCCEEDED
    peer.send(client_hello("b.test"))
    peer.read_to_end()
    origin.wait_until_idle()
    assert not origin.spoken_to


def test_a_raw_server_may_speak_first(proxy, origin):
    origin.raw_handler = lambda peer: peer.send("SSH-2.0-x\r\n")
    proxy.serve(allow(origin, "raw"))
    assert ask(proxy, b"a.test", origin.port)[0].read_line() == "SSH-2.0-x"


def test_a_client_that_must_log_in_is_told_no(proxy):
    proxy.serve()
    peer = proxy.dial()
    peer.send(b"\5\1\2")
    assert peer.read_to_end() == b"\5\xff"
