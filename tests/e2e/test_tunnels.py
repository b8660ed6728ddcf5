"""Connections whose bytes are relayed unread."""

import random
import socket
import ssl
import struct

import pytest

from harness.agent import allow
from harness.wire import client_hello

RECORD_HEADER_SIZE = 5


def split_length_prefixed(data, size):
    end = size + int.from_bytes(data[:size], "big")
    return data[:end], data[end:]


def with_sni_last(record):
    """The handshake message of `record`, with its extensions reordered."""
    message = record[RECORD_HEADER_SIZE:]
    rest = message[38:]  # after the type, length, version and random
    for size in (1, 2, 1):  # session, cipher suites, compression methods
        _, rest = split_length_prefixed(rest, size)
    rest, extensions = rest[2:], []
    start = len(message) - len(rest)
    while rest:
        kind, (body, rest) = rest[:2], split_length_prefixed(rest[2:], 2)
        extensions.append(kind + body)
    return message[:start] + b"".join(sorted(extensions, key=lambda each: each[:2] == b"\0\0"))


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def echo(peer):
    for data in iter(peer.read_some, b""):
        peer.send(data)


@pytest.mark.parametrize("record_size, packet_size", [(16384, 16384), (16384, 1), (300, 77), (3, 500)])
def test_a_large_split_client_hello_arrives_unchanged(proxy, origin, record_size, packet_size):
    origin.raw_handler = echo
    proxy.serve(allow(origin))
    message = with_sni_last(client_hello("a.test", padding=9))
    assert len(message) > 2000 and message.endswith(b"a.test")
    flight = b"".join(
        b"\x16\3\1" + struct.pack("!H", len(part)) + part for part in pieces(message, record_size)
    )
    client = proxy.connect(origin.target)
    for packet in pieces(flight, packet_size):
        client.send(packet)
    assert client.read(len(flight)) == flight


def test_a_client_hello_may_follow_connect_at_once(proxy, origin):
    origin.raw_handler = echo
    proxy.serve(allow(origin))
    client, hello = proxy.dial(), client_hello("a.test")
    client.send(f"CONNECT {origin.target} HTTP/1.1\r\nHost: {origin.target}\r\n\r\n", hello)
    assert client.read_response("CONNECT").status == 200
    assert client.read(len(hello)) == hello


def test_the_client_sees_the_origins_own_certificate(proxy, origin, authority):
    proxy.serve(allow(origin))
    context = ssl.create_default_context(cafile=authority.file)
    assert proxy.connect(origin.target).start_tls(context, "a.test").request(origin.target).text == "hello"


@pytest.mark.parametrize("option", ["tunnel", "raw"])
def test_the_origin_may_answer_after_the_client_has_finished(proxy, origin, option):
    hello, answer = client_hello("a.test"), random.randbytes(1 << 20)
    origin.raw_handler = lambda peer: peer.send(peer.read_to_end(), answer)
    proxy.serve(allow(origin, option))
    client = proxy.connect(origin.target)
    client.send(hello)
    client.socket.shutdown(socket.SHUT_WR)
    assert client.read_to_end() == hello + answer
    proxy.logged(host="a.test", bytes_up=len(hello), bytes_down=len(hello) + len(answer))


def test_a_server_may_speak_first_under_a_raw_rule(proxy, origin):
    def greet(peer):
        peer.send("SSH-2.0-origin\r\n")
        echo(peer)

    origin.raw_handler = greet
    proxy.serve(allow(origin, "raw"))
    client = proxy.connect(origin.target)
    assert client.read_line() == "SSH-2.0-origin"
    client.send("SSH-2.0-client\r\n")
    assert client.read_line() == "SSH-2.0-client"


def test_an_idle_tunnel_is_closed_when_the_rules_say(proxy, origin):
    proxy.serve(allow(origin), "timeout idle 1s")
    client = proxy.connect_tls(origin.target)
    assert client.read_to_end() == b""
    origin.wait_until_idle()
