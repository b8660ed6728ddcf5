"""`upload=`: how much may be sent under a rule before the owner is asked."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.agent import allow, assert_refused, both_relays, fetch
from harness.control import Control
from harness.wire import CutShort

BODY = b"x" * 40_000


def send(proxy, origin):
    try:
        return fetch(proxy, "tls", origin.target, method="POST", body=BODY).status
    except (CutShort, OSError):
        return 403


@both_relays
def test_the_limit_spans_connections_and_workers(proxy, origin, relay):
    proxy.serve(allow(origin, relay, "upload=100kB"), allow(origin, relay, "upload=1MB"))
    assert [send(proxy, origin), send(proxy, origin)] == [200, 200]
    proxy.server.kill_worker()
    assert send(proxy, origin) == 403
    origin.hang_up()
    assert [len(each.body) for each in origin.requests if each.body] == [len(BODY)] * 2
    assert proxy.logged(verdict="deny")["bytes_up"] <= 100 * 1024 - 2 * len(BODY)


@both_relays
@pytest.mark.parametrize("verdict, status", [("allow", 200), ("deny", 403)])
def test_past_it_the_owner_is_asked(proxy, origin, relay, verdict, status):
    proxy.serve(allow(origin, relay, "upload=10kB"))
    control = Control(proxy)
    approver = control.subscribe()
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(send, proxy, origin)
        question = control.question(about="upload", waiting=1)
        assert "upload=" in question["warnings"][0]["text"]
        assert control.answer(question, verdict)[0] == 200
        assert sent.result() == status
    assert send(proxy, origin) == status
    approver.close()


def test_a_url_counts_and_a_download_does_not(proxy, origin):
    origin.handler = lambda peer, request: peer.respond(BODY)
    proxy.serve(allow(origin, "inspect", "upload=1kB"))
    assert fetch(proxy, "tls", origin.target).body == BODY
    assert_refused(fetch(proxy, "tls", origin.target, "/?" + "x" * 1024))
    assert len(origin.requests) == 1
