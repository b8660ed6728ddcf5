"""When something around stile breaks, it fails closed, loses nothing stored and recovers by itself."""

import contextlib
import datetime
import itertools
import os
import resource
import signal
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.agent import (
    KEY,
    allow,
    assert_no_trace,
    assert_refused,
    bearer,
    both_relays,
    every_entrance,
    fetch,
)
from harness.faults import attempt, preload
from harness.http2 import Http2
from harness.origin import Origin
from harness.waiting import wait_for
from harness.wire import head


@pytest.fixture
def faults(proxy, origin):
    steering, variables = preload(proxy)
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    proxy.serve(allow(origin), env=variables)
    return steering


@pytest.mark.release
@pytest.mark.parametrize("kind", ["http1", "http2", "refused", "tunnel"])
def test_each_allocation_of_a_request_fails_in_turn(proxy, origin, stranger, faults, kind):
    proxy.change_rules("default deny", allow(origin), allow(stranger, "tunnel"), "guard preset=keys")
    standin = proxy.variables["API_KEY"]
    origin.handler = lambda peer, request: peer.respond(
        f"{request['Authorization']} {request.text}", {"X-Echo": KEY}
    )

    def prepare():
        if kind == "http2":
            client = Http2.through(proxy, origin.target)

            def request():
                number = client.begin(method="POST", fields={"authorization": f"Bearer {standin}"}, end=False)
                client.send_data(number, KEY, end=True)
                answer = client.finish(number)
                assert_no_trace(str(answer))
                return answer.body if answer.reset is None and answer[":status"] == "200" else None

            return request
        peer = proxy.connect_tls(origin.target) if kind == "http1" else proxy.dial()

        def request():
            if kind == "http1":
                response = peer.request(origin.target, fields=bearer(standin), method="POST", body=KEY)
            elif kind == "refused":
                response = peer.request("c.test", "http://c.test/")
            elif (response := peer.request_tunnel(stranger.target)).status == 200:
                response = peer.start_tls(proxy.tls_context(), "b.test").request(stranger.target)
            assert_no_trace(str(response))
            return response.body if response.status == 200 else None

        return request

    expected = {"tunnel": b"hello", "refused": None}.get(kind, f"Bearer {standin} {standin}".encode())

    def has_recovered():
        # A record that could not be made stops all requests, until the log has caught up.
        is_open = attempt(lambda: proxy.dial().request_tunnel(origin.target).status) == 200
        return is_open and attempt(lambda: prepare()()) == expected

    for number in itertools.count(1):
        wait_for(has_recovered, "recovery")
        request = prepare()
        faults.allocations_left = number
        assert attempt(request) in (None, expected)
        unused, faults.allocations_left = faults.allocations_left, 0
        if unused:
            break
    assert number > 5
    assert not any(KEY.encode() in each.body for each in origin.requests)
    assert proxy.run("log", "verify").returncode == 0


@pytest.mark.release
def test_the_clock_jumps(proxy, origin, stranger, faults):
    tomorrow = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(days=1)
    proxy.change_rules(allow(origin), allow(stranger, f"until={tomorrow:%Y-%m-%dT%H:%M:%SZ}"))
    held = proxy.connect_tls(origin.target)
    for days, status in [(2, 403), (-2, 200), (0, 200)]:
        faults.clock_shift = days * 86400
        assert fetch(proxy, "tls", stranger.target).status == status
        assert held.request(origin.target).status == 200
        assert fetch(proxy, "tls", origin.target).status == 200
    proxy.stop()
    proxy.run("log", "verify")


@pytest.mark.release
@pytest.mark.parametrize("process", ["worker", "pid"])
def test_descriptors_run_out(proxy, origin, standin, process):
    assert fetch(proxy, "tls", origin.target).status == 200
    pid = getattr(proxy.server, process)
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, before[1]))
    waiting = proxy.dial()
    waiting.send(head("GET http://c.test/ HTTP/1.1", {"Host": "c.test"}))
    if process == "pid":  # its question needs libraries that cannot be loaded now
        proxy.logged(host="c.test", verdict="deny")
    proxy.write_rules("deny a.test")
    proxy.server.wait_for_output("Too many open files" if process == "pid" else "the worker died")
    resource.prlimit(pid, resource.RLIMIT_NOFILE, before) if process == "pid" else None
    assert_refused(waiting.read_response())
    proxy.server.wait_for_output("rules reloaded")
    assert_refused(fetch(proxy, "tls", origin.target))
    proxy.server.worker = proxy.server.find_worker()


@pytest.mark.release
def test_more_clients_than_descriptors_wait_their_turn(proxy, origin):
    server = proxy.serve(allow(origin))
    resource.prlimit(server.worker, resource.RLIMIT_NOFILE, (40, 40))
    crowd = [proxy.dial() for _ in range(60)]
    for peer in crowd:
        peer.send(head(f"CONNECT {origin.target} HTTP/1.1", {"Host": origin.target}))
    statuses = set()
    for peer in crowd:
        statuses.add(peer.read_response("CONNECT").status)
        peer.close()
    assert statuses <= {200, 502}
    wait_for(lambda: fetch(proxy, "tls", origin.target).status == 200, "recovery")


def test_the_keeper_is_killed(proxy, origin, standin):
    held = proxy.connect_tls(origin.target)
    assert held.request(origin.target, fields=bearer(standin)).status == 200
    proxy.logged(status=200)
    proxy.server.worker = None
    os.kill(proxy.server.pid, signal.SIGKILL)
    assert held.read_to_end() == b""
    port = proxy.address[1]
    proxy.stop()
    proxy.serve(listen=[f"127.0.0.1:{port}"])
    assert fetch(proxy, "tls", origin.target, fields=bearer(standin)).status == 200
    assert [each["Authorization"] for each in origin.requests] == [f"Bearer {KEY}"] * 2
    proxy.run("log", "verify")


@pytest.mark.parametrize("mode", ["dead", "truncated"])
def test_dns_fails_and_comes_back(proxy, origin, dns, mode):
    proxy.serve(allow(origin), "timeout connect 500ms")
    dns.mode = mode
    assert fetch(proxy, "tls", origin.target).status in (502, 504)
    assert origin.connections == 0
    dns.mode = "well"
    wait_for(lambda: fetch(proxy, "tls", origin.target).status == 200, "recovery")


@pytest.mark.parametrize("mode", ["slow", "truncated"])
def test_a_slow_or_truncated_answer_is_waited_for(proxy, origin, dns, mode):
    with contextlib.closing(Origin("dns", None, port=dns.release_tcp_port())) as over_tcp:
        over_tcp.raw_handler = dns.serve_over_tcp
        proxy.serve(allow(origin))
        dns.mode = mode
        assert fetch(proxy, "tls", origin.target).status == 200
        dns.mode = "well"


def reset(peer, request):
    peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


MISBEHAVIOURS = {
    "resets": reset,
    "stalls": lambda peer, request: peer.read_to_end(),
    "stalls in its body": lambda peer, request: (
        peer.respond("a\n", {"Content-Length": 9}),
        peer.read_to_end(),
    ),
    "sends too little": lambda peer, request: (peer.respond("a\n", {"Content-Length": 9}), peer.close()),
}


@every_entrance
@pytest.mark.parametrize("name", MISBEHAVIOURS)
def test_an_origin_misbehaves(proxy, origin, entrance, name):
    proxy.serve(allow(origin, "inspect"), "timeout idle 700ms")
    usual, origin.handler = origin.handler, MISBEHAVIOURS[name]
    response = attempt(lambda: fetch(proxy, entrance, origin.target))
    assert response is None or response.status in (502, 504)
    proxy.logged(reason="origin_timeout" if "stalls" in name else "origin_closed")
    origin.handler = usual
    assert fetch(proxy, entrance, origin.target).text == "hello"


@both_relays
def test_a_client_that_never_reads_holds_up_only_itself(proxy, origin, stranger, relay):
    sent = []

    def flood(peer, request):
        peer.begin_chunks()
        while len(sent) < 1000:
            sent.append(peer.send(b"100000\r\n", bytes(1 << 20), b"\r\n"))

    origin.handler = flood
    proxy.serve(allow(origin, relay), allow(stranger), "timeout idle 1s")
    idle = proxy.connect_tls(origin.target)
    idle.send(head("GET / HTTP/1.1", {"Host": origin.target}))
    assert fetch(proxy, "tls", stranger.target).text == "hello"
    proxy.logged(host="a.test", reason="origin_timeout")
    assert len(sent) < 100


def test_rules_and_vault_are_rewritten_under_load(proxy, origin, stranger, standin):
    values, done = [KEY, *(f"{number}{KEY[::-1]}" for number in range(3))], []
    origin.handler = lambda peer, request: peer.respond(request["Authorization"])

    def load(_):
        seen = set()
        while not done:
            seen.add(fetch(proxy, "tls", origin.target, fields=bearer(standin)).text[7:27])
            assert_refused(fetch(proxy, "tls", stranger.target, fields=bearer(standin)))
        return seen

    with ThreadPoolExecutor() as pool:
        loads = pool.map(load, range(3))
        try:
            for number, value in enumerate(values[1:]):
                proxy.run("secret", "set", "API_KEY", input=value)
                proxy.run("allow", f"{number}.test")
        finally:
            done.append(True)
        assert set().union(*loads) == {standin[:20]}
    assert {each["Authorization"][7:] for each in origin.requests} <= set(values)
    assert stranger.requests == []
    assert len(proxy.json("rules")) == 7


@pytest.mark.parametrize("confined", ["user"], indirect=True)
def test_another_process_of_the_owners_cannot_read_either_processes_memory(confined):
    script = """$0 serve --listen 127.0.0.1:0 2>said & until grep -q listening said; do sleep 0.1; done
        sleep 60 & set -- $(cat /proc/$$/task/$$/children)
        for pid in $1 $(cat /proc/$1/task/$1/children) $2; do
            cat /proc/$pid/environ >/dev/null 2>&1 && echo open || echo closed; done; kill $1 $2; wait"""

    assert confined.execute(["sh", "-c", script, confined.binary]).stdout.split() == [
        "closed",
        "closed",
        "open",
    ]
