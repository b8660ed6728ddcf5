"""Reloads of so many rules that the worker reads them while it serves."""

import contextlib
import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import processes
from harness.agent import allow, assert_refused, basic, fetch
from harness.control import Control
from harness.waiting import wait_for


@pytest.fixture
def many(proxy, origin):
    """Rules that allow the origin but for many paths, and have every name under it inspected."""
    included = proxy.root / "many.conf"
    included.write_text("".join(f"deny {origin.target} path=/closed/{n}/**\n" for n in range(10_000)))
    return [allow(origin), "allow *.a.test inspect", f"include {included}"]


@contextlib.contextmanager
def meanwhile(action):
    """Repeats it until the block ends. It must never fail."""
    done = threading.Event()

    def repeat():
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            action(number)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        running.result()


@pytest.mark.parametrize("workers", [1, 2])
def test_the_next_request_is_judged_by_the_new_rules(proxy, origin, many, workers):
    proxy.serve(*many, f"workers {workers}")
    busy = proxy.connect_tls(origin.target)

    def use(number):
        assert busy.request(origin.target).text == "hello"
        proxy.connect_tls(f"n{number}.a.test:443").close()

    with meanwhile(use):
        for path in ("/one", "/two", "/three"):
            kept = proxy.connect_tls(origin.target)
            assert kept.request(origin.target, path).status == 200
            proxy.run("deny", origin.target, f"path={path}")
            assert_refused(kept.request(origin.target, path))
    assert_refused(fetch(proxy, "tls", origin.target, "/closed/77/a"))


def test_an_answer_that_becomes_a_rule_lets_its_request_go_on(proxy, origin, stranger, many):
    proxy.serve(*many, "resolve b.test 127.0.0.1")
    control = Control(proxy)
    watching = control.subscribe()
    with ThreadPoolExecutor(1) as pool:
        held = pool.submit(fetch, proxy, "tls", stranger.target)
        assert control.answer(control.question(), "allow", "always")[0] == 200
        assert held.result().text == "hello"
    assert watching and control.questions() == []


def test_a_clients_rules_are_read_in_the_same_way(proxy, origin, many):
    token = proxy.run("client", "add", "one").stdout.strip()
    proxy.serve(*many)

    def status(path):
        fields = {"Proxy-Authorization": basic(f"any:{token}")}
        return fetch(proxy, "plain", origin.target, path, fields=fields).status

    assert [status("/one"), status("/closed/77")] == [200, 403]
    proxy.run("deny", origin.target, "path=/one", "--client", "one")
    assert [status("/one"), status("/two"), status("/closed/77")] == [403, 200, 403]
    assert fetch(proxy, "plain", origin.target, "/one").status == 200


def test_a_worker_that_reads_too_slowly_still_gets_the_rules_first(proxy, origin, many):
    server = proxy.serve(*many)
    kept = proxy.connect_tls(origin.target)
    assert kept.request(origin.target, "/one").status == 200
    os.kill(server.worker, signal.SIGSTOP)
    try:
        wait_for(lambda: processes.is_stopped(server.worker), "the worker to stop")
        proxy.run("deny", origin.target, "path=/one")
    finally:
        os.kill(server.worker, signal.SIGCONT)
    assert_refused(kept.request(origin.target, "/one"))


def test_a_mistake_after_many_rules_leaves_the_old_ones(proxy, origin, many):
    server = proxy.serve(*many)
    proxy.write_rules(*many, f"deny {origin.target}", "nonsense")
    server.wait_for_output("the old rules stay in force")
    assert fetch(proxy, "tls", origin.target).text == "hello"
    assert_refused(fetch(proxy, "tls", origin.target, "/closed/77"))
