"""Changes while the proxy runs: new rules, new secrets, a dead worker."""

import datetime
import os
import signal

import pytest

from harness import processes
from harness.agent import KEY, allow, assert_refused, bearer, both_relays, fetch
from harness.control import Control
from harness.waiting import wait_for

SECCOMP_FILTER = "2"


def test_a_new_rule_applies_without_a_restart(proxy, origin):
    proxy.serve("default deny")
    assert_refused(fetch(proxy, "tls", origin.target))
    proxy.reload("rules", lambda: proxy.run("allow", origin.target, "private"))
    assert fetch(proxy, "tls", origin.target).text == "hello"


@both_relays
def test_only_connections_that_are_no_longer_allowed_are_closed(proxy, origin, stranger, relay):
    proxy.serve(allow(origin, relay), allow(stranger, relay))
    kept, revoked = proxy.connect_tls(origin.target), proxy.connect_tls(stranger.target)
    assert revoked.request(stranger.target).status == 200
    proxy.change_rules(allow(origin, relay))
    assert revoked.read_to_end() == b""
    assert kept.request(origin.target).text == "hello"
    assert_refused(fetch(proxy, "tls", stranger.target))


def test_a_pooled_connection_does_not_outlive_its_rule(proxy, origin):
    proxy.serve(allow(origin, "inspect"))
    assert fetch(proxy, "tls", origin.target).status == 200
    proxy.change_rules(f"allow {origin.target} inspect")
    assert_refused(fetch(proxy, "tls", origin.target))


def test_a_rule_that_expires_closes_its_connections(proxy, origin):
    proxy.serve(allow(origin))
    client = proxy.connect_tls(origin.target)
    soon = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=3)
    proxy.change_rules(allow(origin, f"until={soon:%Y-%m-%dT%H:%M:%SZ}"))
    assert client.read_to_end() == b""
    assert_refused(fetch(proxy, "tls", origin.target))


def test_promise_6_a_tunnel_is_closed_once_its_host_must_be_inspected(proxy, origin):
    proxy.serve(allow(origin))
    tunnel = proxy.connect_tls(origin.target)
    proxy.reload("vault", lambda: proxy.set_secret("API_KEY", KEY, "--host", origin.target))
    assert tunnel.read_to_end() == b""
    fetch(proxy, "tls", origin.target, fields=bearer(proxy.variables["API_KEY"]))
    assert origin.requests[0]["Authorization"] == f"Bearer {KEY}"


def test_a_removed_secret_is_no_longer_sent(proxy, origin, standin):
    proxy.reload("vault", lambda: proxy.run("secret", "rm", "API_KEY"))
    fetch(proxy, "tls", origin.target, fields=bearer(standin))
    assert origin.requests[0]["Authorization"] == f"Bearer {standin}"


def test_a_broken_file_leaves_the_old_rules_in_force(proxy, origin, stranger):
    proxy.serve(allow(origin))
    proxy.write_rules(allow(stranger), "alow c.test")
    proxy.server.wait_for_output("the old rules stay in force")
    assert f"{proxy.rules_file}:2: " in proxy.server.output
    assert fetch(proxy, "tls", origin.target).status == 200
    assert_refused(fetch(proxy, "tls", stranger.target))
    proxy.change_rules(allow(stranger))
    assert fetch(proxy, "tls", stranger.target).status == 200


def test_one_change_of_the_rules_is_read_once(proxy, origin):
    proxy.serve(allow(origin))
    for line in ("alow c.test", "allow c.test"):
        proxy.write_rules(line)
        for _ in range(3):
            assert Control(proxy).call("POST", "/v1/reload")[0] == 200
    proxy.stop()
    events = [each["event"] for each in proxy.json("log", "--events") if each.get("of") == "rules"]
    assert events == ["reload_failed", "reload"]


def test_a_broken_file_stops_start_up(proxy):
    proxy.write_rules("alow a.test")
    result = proxy.run("serve", "--listen", "127.0.0.1:0", status=2)
    assert f"{proxy.rules_file}:1: " in result.stderr
    assert "listening" not in result.stderr


def test_a_dead_worker_is_replaced_on_the_same_port(proxy, origin, standin):
    client = proxy.connect_tls(origin.target)
    proxy.server.kill_worker()
    assert client.read_to_end() == b""
    assert fetch(proxy, "tls", origin.target, fields=bearer(standin)).status == 200
    assert origin.requests[0]["Authorization"] == f"Bearer {KEY}"


def test_the_worker_ends_with_its_keeper(proxy):
    server = proxy.serve("default deny")
    worker, server.worker = server.worker, None
    os.kill(server.pid, signal.SIGKILL)
    wait_for(lambda: not processes.is_alive(worker), "the worker to end")


@pytest.mark.sandboxed
@pytest.mark.parametrize("binary_kind", ["checked", pytest.param("release", marks=pytest.mark.release)])
def test_the_worker_serves_under_a_seccomp_filter(proxy, origin, standin, binary_kind):
    assert fetch(proxy, "tls", origin.target, fields=bearer(standin)).status == 200
    status = processes.status(proxy.server.worker)
    assert (status["Seccomp"], status["NoNewPrivs"]) == (SECCOMP_FILTER, "1")
    assert int(status["CapPrm"], 16) == 0
    # A container may have put a filter of its own on both processes.
    assert int(status["Seccomp_filters"]) > int(processes.status(proxy.server.pid)["Seccomp_filters"])
