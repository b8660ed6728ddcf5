"""Clients that stream. Each side waits for the other, so a proxy that held anything back would hang them."""

import asyncio
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.agent import KEY
from harness.matrix import CLIENTS, NAME, needing_the_key
from harness.waiting import PATIENCE
from harness.wire import LAST_CHUNK, chunk

# The servers' libraries are imported where they are used: only `scripts/test --all` installs them.
pytestmark = pytest.mark.slow

WORDS = ["over", "the", "fence"]
SHOUTED = [word.upper() for word in WORDS]


def openai_event(word):
    return "data: %s\n\n" % json.dumps({"choices": [{"index": 0, "delta": {"content": word}}]})


def anthropic_event(word):
    data = {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}}
    return f"event: content_block_delta\ndata: {json.dumps(data)}\n\n"


@pytest.mark.parametrize(
    "sdk, event",
    [("openai", openai_event), ("@anthropic-ai/sdk", anthropic_event)],
    ids=["openai", "anthropic"],
)
def test_an_sdk_gets_each_event_before_the_next_is_sent(route, site, sdk, event):
    acknowledged = threading.Semaphore(0)

    def answer(peer, request):
        if request.path == "/acknowledge":
            acknowledged.release()
            return peer.respond("{}", {"Content-Type": "application/json"})
        peer.begin_chunks({"Content-Type": "text/event-stream"})
        for word in [*WORDS, KEY]:
            peer.send(chunk(event(word)))
            assert acknowledged.acquire(timeout=PATIENCE)
        peer.send(LAST_CHUNK)

    site.handler = needing_the_key(answer)
    assert route.run("node", CLIENTS / "sdk.mjs", sdk, route.url("")).split() == [*WORDS, route.credential]


@pytest.fixture
def grpc_port(authority):
    import grpc

    def shout(words, context):
        if dict(context.invocation_metadata()).get("authorization") != f"Bearer {KEY}":
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong key")
        count = 0
        for count, word in enumerate(words, 1):
            yield word.upper()
        context.set_trailing_metadata([("words", str(count))])

    service = grpc.method_handlers_generic_handler(
        "matrix.Chat", {"Shout": grpc.stream_stream_rpc_method_handler(shout)}
    )
    identity = authority.server_file(NAME).read_bytes()
    with ThreadPoolExecutor(1) as threads:
        server = grpc.server(threads, [service])
        port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([(identity, identity)]))
        server.start()
        yield port
        server.stop(None).wait()


def test_grpc_streams_both_ways_and_gets_trailers(route, grpc_port):
    route.open(grpc_port)
    output = route.run(sys.executable, CLIENTS / "grpc_chat.py", route.target, *WORDS)
    assert output.split() == [*SHOUTED, str(len(WORDS))]


def test_a_websocket_carries_messages_both_ways(route, authority):
    import websockets

    async def shout(socket):
        if socket.request_headers["Authorization"] == f"Bearer {KEY}":
            async for word in socket:
                await socket.send(KEY if word == "key" else word.upper())

    async def converse():
        async with websockets.serve(shout, "127.0.0.1", 0, ssl=authority.server_context(NAME)) as server:
            route.open(server.sockets[0].getsockname()[1])
            command = ["node", CLIENTS / "websocket.mjs", f"wss://{route.target}/", *WORDS, "key"]
            return await asyncio.to_thread(route.run, *command)

    assert asyncio.run(converse()).split() == [*SHOUTED, route.credential, "1000"]
