"""A worker has one budget for all that it buffers. If some use it up, nobody else's request fails."""

import contextlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import brotli
import pytest
import zstandard

from harness import processes
from harness.agent import KEY, allow, assert_refused, fetch
from harness.http2 import Http2, serve_http2
from harness.waiting import PATIENCE, wait_for
from harness.websocket import FINAL, TEXT, open_socket, read_frame
from harness.websocket import frame as websocket_frame
from harness.wire import chunk, head

MEBIBYTE = 1 << 20
BUDGET = 64 * MEBIBYTE
JSON = {"Content-Type": "application/json"}
LINES = b"x" * 16383 + b"\n"
# Each with the largest window that stile takes.
PACKERS = {
    "br": lambda data: brotli.compress(data, quality=2, lgwin=24),
    "zstd": zstandard.ZstdCompressor(
        compression_params=zstandard.ZstdCompressionParameters(window_log=23)
    ).compress,
}


@pytest.fixture
def standin(proxy, origin):
    """A JSON body to `origin` must be held whole, to be edited."""
    proxy.set_secret("KEY", KEY, "--host", origin.target, "--in", "json:/key")
    proxy.serve(allow(origin), "timeout connect 5m")  # the origin is slow to shake hands with a crowd
    return proxy.variables["KEY"]


def resident(proxy, field="RssAnon"):
    return processes.kibibytes(proxy.server.worker, field) * 1024


def document(standin, size):
    return json.dumps({"key": standin, "pad": "x " * (size // 2)})


def settle(client):
    """Returns once stile has handled all that the client sent, and the client all the replies."""
    assert client.get(fields={":authority": "other.test"})[":status"] == "403"


def stall_downloads(proxy, origin, count, **request):
    client = Http2.through(proxy, origin.target)
    streams = [client.streams[client.begin("/endless", **request)] for _ in range(count)]
    for each in streams:
        each.stalled = True
    return client, streams


def pour_http2(origin):
    """Sends as much of each /endless as its window allows. Gives a list of the sizes that were sent."""
    sent, endless = [], {}

    def fill_windows(connection):
        for number in endless.setdefault(connection, []):
            while connection.streams[number].reset is None and (
                room := min(connection.h2.local_flow_control_window(number), len(LINES))
            ):
                connection.send_data(number, LINES[-room:])
                sent.append(room)

    def answer(connection, number):
        if connection.streams[number][":path"] == "/endless":
            connection.send_head(number, {":status": "200"})
            endless.setdefault(connection, []).append(number)
        else:
            connection.respond(number, LINES * 20)
        connection.until(lambda: fill_windows(connection) or max(connection.streams) > number)

    serve_http2(origin, answer)
    return sent


def test_stalled_downloads_draw_no_more_than_the_budget_from_an_origin(proxy, origin, standin):
    sent = pour_http2(origin)
    client, streams = stall_downloads(proxy, origin, 90)
    client.until(lambda: all(len(each.body) == 65535 for each in streams))
    assert Http2.through(proxy, origin.target).get().body == LINES * 20
    assert origin.connections == 1
    assert sum(sent) < BUDGET


def test_a_lone_download_has_its_whole_window_at_once_and_later_ones_earn_theirs(proxy, origin, standin):
    windows = []

    def answer(connection, number):
        windows.append(connection.h2.local_flow_control_window(number))
        connection.send_head(number, {":status": "200"})
        if connection.streams[number][":path"] == "/read":
            connection.send_data(number, LINES * 256)
            connection.until(lambda: connection.h2.local_flow_control_window(number) >= MEBIBYTE / 2)
            connection.send_data(number, "", end=True)

    serve_http2(origin, answer)
    client = Http2.through(proxy, origin.target)
    for _ in range(50):
        number = client.begin("/idle")
        client.until(lambda: client.streams[number].heads)
    assert client.get("/read").body == LINES * 256
    assert windows[0] > 1.9 * MEBIBYTE
    assert windows[49] <= 128 << 10


@pytest.mark.release
@pytest.mark.parametrize("version", [pytest.param("http/1.1", marks=pytest.mark.slow), "h2"])
def test_promise_7_stalled_downloads_stay_in_the_budget_and_their_memory_goes_back(
    proxy, origin, standin, version
):
    def pour(peer, request):
        peer.respond(LINES * 20) if request.path == "/" else peer.respond(
            LINES * 32, {"Content-Length": 1 << 30}
        )

    origin.handler = pour
    if version == "h2":
        pour_http2(origin)
    assert fetch(proxy, "tls", origin.target).status == 200
    rest = resident(proxy)
    crowd = [stall_downloads(proxy, origin, 128) for _ in range(4)]
    for client, streams in crowd:
        client.until(lambda: all(len(each.body) == 65535 for each in streams))
    assert fetch(proxy, "tls", origin.target).body == LINES * 20
    assert resident(proxy, "VmHWM") - rest < BUDGET + 512 * (40 << 10)  # and the state of each connection
    for client, _ in crowd:
        client.peer.close()
    wait_for(lambda: resident(proxy) - rest < 5 * MEBIBYTE, "the memory to go back")


def send_what_fits(client, numbers):
    """Uploads until stile opens no more of any window. Gives the total."""
    total = 0
    while True:
        before = total
        for number in numbers:
            room = client.h2.local_flow_control_window(number)
            client.send_data(number, (LINES * (room // len(LINES) + 1))[:room])
            total += room
        settle(client)
        if total == before:
            return total


def test_stalled_uploads_stay_in_the_budget(proxy, origin, standin):
    def answer(connection, number):
        connection.streams[number].stalled = True
        if connection.streams[number][":method"] == "GET":
            connection.respond(number)

    serve_http2(origin, answer)
    total, crowd = 0, [Http2.through(proxy, origin.target) for _ in range(3)]
    for client in crowd:
        total += send_what_fits(client, [client.begin(method="PUT", end=False) for _ in range(120)])
    assert total - sum(len(each.body) for each in origin.requests) < BUDGET
    assert fetch(proxy, "tls", origin.target).text == "hello"


def test_an_upload_that_nobody_reads_yet_has_the_least_window(proxy, origin, standin):
    origin.raw_handler = lambda peer: peer.read_to_end()  # so the request waits for its handshake
    client = Http2.through(proxy, origin.target)
    settle(client)
    assert send_what_fits(client, [client.begin(method="PUT", end=False)]) == 16 << 10


def test_an_upload_that_set_out_before_the_settings_came_goes_on(proxy, origin, standin):
    origin.handler = lambda peer, request: peer.respond(str(len(request.body)))
    client = Http2.through(proxy, origin.target)
    number = client.begin(method="PUT", end=False)
    client.send_data(number, LINES * 40, end=True)
    assert client.finish(number).body == b"%d" % (len(LINES) * 40)


@pytest.mark.release
@pytest.mark.parametrize("kind", ["request", pytest.param("websocket", marks=pytest.mark.slow)])
def test_promise_7_bodies_that_must_be_held_wait_their_turn(proxy, origin, standin, kind):
    text, count = document(standin, 12 * MEBIBYTE).encode(), 14
    together = threading.Barrier(count)

    def check(body):
        return b"edited" if body.startswith(json.dumps({"key": KEY})[:-1].encode()) else b"as it was"

    def talk(peer):
        first, _ = peer.read(2)
        size, mask = int.from_bytes(peer.read(8), "big"), peer.read(4)
        start = bytes(byte ^ mask[index % 4] for index, byte in enumerate(peer.read(size)[:100]))
        peer.send(websocket_frame(first, check(start)))

    def send(_):
        if kind == "websocket":
            peer, message = open_socket(proxy, origin, "", talk)[0], websocket_frame(FINAL | TEXT, text, True)
        else:
            fields = {"Host": origin.target, "Content-Length": len(text), **JSON}
            peer, message = proxy.connect_tls(origin.target), head("POST / HTTP/1.1", fields) + text
        together.wait()
        peer.send(message)
        return read_frame(peer)[1] if kind == "websocket" else peer.read_response().body

    origin.handler = lambda peer, request: (peer.respond(check(request.body)), setattr(request, "body", b""))
    with ThreadPoolExecutor(count) as pool:
        assert list(pool.map(send, range(count))) == [b"edited"] * count
    assert resident(proxy, "VmHWM") < BUDGET + 48 * MEBIBYTE  # an edit makes copies, for an instant


@pytest.fixture
def spent(proxy, origin, standin):
    """Three clients have each sent all but a byte of a body that must be held, and stalled."""
    clients = [proxy.connect_tls(origin.target) for _ in range(3)]
    for peer in clients:
        fields = {"Host": origin.target, "Content-Length": 16 * MEBIBYTE, **JSON}
        peer.send(head("POST / HTTP/1.1", fields), (LINES * 1024)[1:])
    assert fetch(proxy, "tls", origin.target).status == 200  # by now stile has read all that
    return clients


def test_with_the_budget_spent_others_are_served_in_small_pieces(proxy, origin, standin, spent):
    origin.handler = lambda peer, request: peer.respond(request.body, {"X-Asked": request["Accept-Encoding"]})
    response = fetch(
        proxy, "tls", origin.target, method="PUT", body=LINES * 100, fields={"Accept-Encoding": "br, gzip"}
    )
    assert (response.body, response["X-Asked"]) == (LINES * 100, "gzip")
    assert (
        fetch(proxy, "tls", origin.target, method="POST", fields=JSON, body=document(standin, 9)).status
        == 200
    )
    assert origin.requests[-1].text == document(KEY, 9)
    client = Http2.through(proxy, origin.target)
    number = client.begin(method="PUT", end=False)
    client.send_data(number, LINES * 100, end=True)
    assert client.finish(number).body == LINES * 100


@pytest.mark.slow
def test_one_that_holds_much_and_has_stalled_makes_way(proxy, origin, standin, spent):
    body = document(standin, 8 * MEBIBYTE)
    assert fetch(proxy, "tls", origin.target, method="POST", fields=JSON, body=body).text == "hello"
    assert "waited for memory" in proxy.logged(reason="overloaded")["detail"]
    assert_refused(spent[-1].read_response(), 503)


@pytest.mark.slow
def test_one_that_holds_much_and_trickles_makes_way(proxy, origin, standin):
    clients, done = [proxy.connect_tls(origin.target) for _ in range(3)], threading.Event()
    for peer in clients:
        fields = {"Host": origin.target, "Content-Length": 16 * MEBIBYTE, **JSON}
        peer.send(head("POST / HTTP/1.1", fields), (LINES * 1024)[1000:])

    def trickle(peer):
        with contextlib.suppress(OSError):
            while not done.wait(0.5):
                peer.send(b"x")

    with ThreadPoolExecutor(3) as pool:
        pool.map(trickle, clients)
        try:
            assert fetch(proxy, "tls", origin.target).status == 200
            body = document(standin, 8 * MEBIBYTE)
            assert fetch(proxy, "tls", origin.target, method="POST", fields=JSON, body=body).text == "hello"
        finally:
            done.set()
    proxy.logged(reason="overloaded")


def test_a_request_whose_client_gave_up_waiting_for_memory_is_not_sent(proxy, origin, standin, spent):
    post = ["--http1.1", "--header", "Content-Type: application/json", "--data-binary", "@-"]
    gave_up = proxy.curl(*post, "--max-time", 1, origin.url("/late"), input=document(standin, 200_000))
    assert gave_up.returncode == 28
    for each in spent:
        each.close()
    proxy.logged(path="/late", reason="client_closed")  # after a second it also has an early record
    assert "/late" not in [each.path for each in origin.requests]


def test_long_streams_in_brotli_neither_wait_for_each_other_nor_fail(proxy, origin, standin):
    count = 16
    together = threading.Barrier(count, timeout=PATIENCE)

    def stream(peer, request):
        packer = brotli.Compressor(quality=1, lgwin=24)
        is_packed = "br" in request["Accept-Encoding"]
        peer.begin_chunks(
            {"Content-Type": "text/event-stream", **({"Content-Encoding": "br"} if is_packed else {})}
        )
        together.wait()
        peer.send(chunk(packer.process(LINES * 300) + packer.flush() if is_packed else LINES * 300))
        peer.read_to_end()

    def listen(_):
        peer, size = proxy.connect_tls(origin.target), 0
        peer.send(head("GET / HTTP/1.1", {"Host": origin.target, "Accept-Encoding": "br"}))
        pieces = peer.stream_body(peer.read_head())
        while size < len(LINES) * 300:
            size += len(next(pieces))
        return peer

    origin.handler = stream
    with ThreadPoolExecutor(count) as pool:
        peers = list(pool.map(listen, range(count)))
    assert sorted(each["Accept-Encoding"] for each in origin.requests) == ["br"] * 2 + ["identity"] * 14
    for peer in peers:
        peer.close()


@pytest.mark.release
@pytest.mark.parametrize("coding", ["br", pytest.param("zstd", marks=pytest.mark.slow)])
def test_promise_7_the_windows_of_decoders_count(proxy, origin, standin, coding):
    packed = PACKERS[coding](LINES * 2048)
    origin.handler = lambda peer, request: peer.respond(packed, {"Content-Encoding": coding})
    sizes = []

    def download(_):
        peer = proxy.connect_tls(origin.target)
        peer.send(head("GET / HTTP/1.1", {"Host": origin.target, "Accept-Encoding": coding}))
        sizes.append(sum(map(len, peer.stream_body(peer.read_head()))))

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(download, range(20)))
    assert sizes == [len(LINES) * 2048] * 20
    assert resident(proxy, "VmHWM") < BUDGET + 32 * MEBIBYTE


def test_with_the_budget_spent_a_connection_cannot_pile_up_large_heads(proxy, origin, standin, spent):
    origin.handler = lambda peer, request: peer.read_to_end() if request.path == "/wait" else peer.respond("")
    client, large = Http2.through(proxy, origin.target), {f"x-{index}": "a" * 3000 for index in range(40)}
    numbers = [client.begin("/wait", large) for _ in range(12)]
    assert client.finish(numbers[-1])[":status"] == "431"
    assert client.get()[":status"] == "200"
    assert Http2.through(proxy, origin.target).get(fields=large)[":status"] == "200"
