"""Bodies far larger than the proxy's memory pass through whole."""

import gzip
import hashlib
import random

import pytest

from harness.agent import allow, bearer, both_relays
from harness.wire import LAST_CHUNK, chunk, head

MEBIBYTE = 1 << 20
GROWTH_LIMIT = 5 * 1024  # KiB
BLOCK = random.Random(0).randbytes(MEBIBYTE - 8)


def send_message(peer, first_line, fields, mebibytes, chunked):
    """Returns the body's hash."""
    framing = {"Transfer-Encoding": "chunked"} if chunked else {"Content-Length": mebibytes * MEBIBYTE}
    peer.send(head(first_line, {**fields, **framing}))
    digest = hashlib.sha256()
    for index in range(mebibytes):
        block = index.to_bytes(8, "big") + BLOCK
        digest.update(block)
        peer.send(chunk(block) if chunked else block)
    if chunked:
        peer.send(LAST_CHUNK)
    return digest.hexdigest()


def hash_body(peer, message):
    digest = hashlib.sha256()
    for data in peer.stream_body(message):
        digest.update(data)
    return digest.hexdigest()


def move_each_way(proxy, origin, standin, mebibytes, chunked):
    def answer(peer, request):
        send_message(peer, "HTTP/1.1 200 OK", {"X-Hash": hash_body(peer, request)}, mebibytes, chunked)

    origin.head_handler = answer
    client = proxy.connect_tls(origin.target)
    sent = send_message(
        client, "PUT / HTTP/1.1", {"Host": origin.target, **bearer(standin)}, mebibytes, chunked
    )
    response = client.read_head()
    assert response["X-Hash"] == hash_body(client, response) == sent


@both_relays
@pytest.mark.parametrize("chunked", [False, True], ids=["sized", "chunked"])
@pytest.mark.parametrize("mebibytes", [8, pytest.param(300, marks=pytest.mark.slow)])
def test_a_large_body_arrives_whole(proxy, origin, stranger, standin, relay, chunked, mebibytes):
    proxy.change_rules(allow(origin), allow(stranger))
    move_each_way(proxy, origin if relay == "inspect" else stranger, standin, mebibytes, chunked)


@both_relays
@pytest.mark.release
@pytest.mark.timeout(600)
@pytest.mark.parametrize("mebibytes", [32, pytest.param(1024, marks=pytest.mark.slow)])
def test_promise_7_memory_stays_flat(proxy, origin, stranger, standin, relay, mebibytes):
    proxy.change_rules(allow(origin), allow(stranger))
    server = origin if relay == "inspect" else stranger
    # The first request loads the roots, which is no cost of the body.
    move_each_way(proxy, server, standin, 0, chunked=False)
    before = proxy.server.memory("VmHWM")
    move_each_way(proxy, server, standin, mebibytes, chunked=True)
    assert proxy.server.memory("VmHWM") - before < GROWTH_LIMIT


@pytest.mark.release
def test_promise_7_a_compressed_body_is_not_expanded_in_memory(proxy, origin, standin):
    client = proxy.connect_tls(origin.target)
    client.request(origin.target)
    before = proxy.server.memory("VmHWM")
    packed = gzip.compress(bytes(64 * MEBIBYTE))
    origin.handler = lambda peer, _: peer.respond(packed, {"Content-Encoding": "gzip"})
    assert len(client.request(origin.target, fields={"Accept-Encoding": "gzip"}).body) == 64 * MEBIBYTE
    assert proxy.server.memory("VmHWM") - before < GROWTH_LIMIT
