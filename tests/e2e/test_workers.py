"""`workers N`: several workers behind one keeper."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import processes
from harness.agent import KEY, allow, bearer, fetch
from harness.control import Control
from harness.waiting import wait_for


@pytest.fixture
def on_each(proxy, origin):
    """Starts three workers, and gives a connection that each has accepted."""
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    proxy.settings.append("workers 3")
    server = proxy.serve(allow(origin, "upload=100K"))
    workers, peers = processes.children(server.pid), []
    assert len(workers) == 3
    for chosen in workers:
        others = [pid for pid in workers if pid != chosen]
        try:
            for pid in others:
                os.kill(pid, signal.SIGSTOP)
                wait_for(lambda: processes.status(pid)["State"].startswith("T"), "the worker to stop")
            peers.append([proxy.connect_tls(origin.target), proxy.dial()])
            assert peers[-1][1].request(origin.target, origin.url(scheme="http")).status == 200
        finally:
            for pid in others:
                os.kill(pid, signal.SIGCONT)
    return peers


def test_they_share_one_log_one_budget_and_every_change(proxy, origin, on_each):
    fields = bearer(proxy.variables["API_KEY"])
    statuses = [
        secure.request(origin.target, fields=fields, method="PUT", body=b"x" * 35_000).status
        for secure, _ in on_each
    ]
    assert statuses == [200, 200, 403]
    assert 'reason="allowed"} 5' in proxy.dial().request("localhost", "/metrics").text
    proxy.change_rules("deny a.test")
    assert [plain.request(origin.target, origin.url(scheme="http")).status for _, plain in on_each] == [
        403
    ] * 3
    proxy.stop()
    ids = [each["id"] for each in proxy.json("log") if "id" in each]
    assert len(ids) == len(set(ids)) and len({each >> 32 for each in ids}) == 3
    proxy.run("log", "verify")


def test_one_question_holds_them_all_and_outlives_one(proxy, stranger, on_each):
    proxy.change_rules("default ask", "resolve b.test 127.0.0.1")
    control = Control(proxy)
    approver = control.subscribe()
    with ThreadPoolExecutor() as pool:
        waits = [
            pool.submit(plain.request, stranger.target, stranger.url(scheme="http")) for _, plain in on_each
        ]
        control.question(waiting=3)
        proxy.server.kill_worker()
        control.answer(control.question(waiting=2), "allow")
        assert sorted(0 if each.exception() else each.result().status for each in waits) == [0, 200, 200]
    approver.close()
    assert fetch(proxy, "plain", stranger.target).status == 200
