"""Looking names up, dialling, and who may use the listener."""

import socket

import pytest

from harness.agent import allow, assert_refused, both_relays, every_entrance, fetch
from harness.servers import free_port
from harness.waiting import wait_for
from harness.wire import Peer

NOBODY = 65534


@every_entrance
def test_promise_3_the_address_checked_is_the_address_dialled(proxy, origin, make_origin, dns, entrance):
    rebound = make_origin("a.test", "127.0.0.2", origin.port)
    dns.set("a.test", "127.0.0.1", ttl=0)
    dns.after_answer = lambda name: dns.set(name, "127.0.0.2", ttl=0)
    proxy.serve(f"allow {origin.target} 127.0.0.1:{origin.port}")
    assert fetch(proxy, entrance, origin.target).text == "hello"
    assert dns.count("a.test") == 1
    origin.hang_up()
    wait_for(lambda: fetch(proxy, entrance, origin.target).status == 403, "the new address to be refused")
    assert rebound.connections == 0


def test_an_answer_is_cached(proxy, origin, dns):
    proxy.serve(allow(origin))
    for _ in range(5):
        assert fetch(proxy, "tls", origin.target).status == 200
    assert (origin.connections, dns.count("a.test")) == (5, 1)


def test_an_answer_expires(proxy, origin, make_origin, dns):
    moved = make_origin("a.test", "127.0.0.2", origin.port)
    dns.set("a.test", "127.0.0.1", ttl=1)
    proxy.serve(allow(origin))
    assert fetch(proxy, "tls", origin.target).status == 200
    dns.set("a.test", "127.0.0.2")
    wait_for(lambda: fetch(proxy, "tls", origin.target) and moved.requests, "the new address to be used")


def test_a_fixed_answer_needs_no_query(proxy, origin, dns):
    proxy.serve(f"allow {origin.target}", "resolve a.test 127.0.0.1")
    assert fetch(proxy, "tls", origin.target).status == 200
    assert dns.queries == []


@every_entrance
def test_an_unknown_name_is_a_failed_origin_and_gets_no_search_domain(proxy, origin, dns, entrance):
    proxy.serve(f"allow missing.test:{origin.port} private", env={"LOCALDOMAIN": "search.test"})
    assert_refused(fetch(proxy, entrance, f"missing.test:{origin.port}"), 502)
    proxy.logged(reason="dns_failed")
    assert dns.names() == {"missing.test"}


@every_entrance
def test_a_closed_port_is_a_failed_origin(proxy, origin, entrance):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        target = f"a.test:{closed.getsockname()[1]}"
        proxy.serve(f"allow {target} private")
        assert_refused(fetch(proxy, entrance, target), 502)
    proxy.logged(reason="connect_failed")


def silence(listener):
    """Fills a listener's queue, so that the kernel ignores further attempts. Close the result afterwards."""
    listener.listen(0)
    return socket.create_connection(listener.getsockname()[:2])


@pytest.mark.parametrize("silent", [False, True], ids=["refusing", "silent"])
@pytest.mark.parametrize("live, dead", [("127.0.0.1", "::1"), ("::1", "127.0.0.1")])
def test_a_dead_address_gives_way_to_another(proxy, make_origin, dns, live, dead, silent):
    origin = make_origin("a.test", live, free_port())
    dns.set("a.test", dead, live)
    # Longer than the client waits, so that only an overlapping attempt can succeed.
    proxy.serve(allow(origin), "timeout connect 5m")
    with socket.socket(socket.AF_INET6 if ":" in dead else socket.AF_INET) as listener:
        listener.bind((dead, origin.port))
        with silence(listener) if silent else listener:
            assert fetch(proxy, "tls", origin.target).text == "hello"


def test_a_silent_origin_times_out(proxy, origin):
    with socket.create_server(("127.0.0.1", 0)) as listener, silence(listener):
        target = f"a.test:{listener.getsockname()[1]}"
        proxy.serve(f"allow {target} private", "timeout connect 1s")
        assert_refused(fetch(proxy, "tls", target), 504)


@both_relays
@every_entrance
def test_ipv6_on_both_sides(proxy, make_origin, entrance, relay):
    origin = make_origin("a.test", "::1")
    proxy.serve(allow(origin, relay), f"allow [::1]:{origin.port} {relay}", listen=["[::1]:0"])
    assert fetch(proxy, entrance, origin.target).text == "hello"
    assert fetch(proxy, entrance, f"[::1]:{origin.port}").text == "hello"


def test_every_listener_serves(proxy, origin):
    proxy.serve(allow(origin), listen=["127.0.0.1:0", "[::1]:0"])
    assert [
        Peer.dial(address).request_tunnel(origin.target).status for address in proxy.server.addresses
    ] == [200, 200]


@pytest.mark.parametrize("wildcard, loopback", [("0.0.0.0", "127.0.0.1"), ("[::]", "::1")])
def test_listening_beyond_loopback_is_refused(proxy, make_origin, wildcard, loopback):
    # The port is taken, so a stile that tried to bind would fail in other words and expose nothing.
    taken = make_origin("a.test", loopback).port
    result = proxy.run("serve", "--listen", f"{wildcard}:{taken}", status=2)
    assert "loopback" in result.stderr
    assert "in use" not in result.stderr


def test_a_taken_port_is_named(proxy, origin):
    result = proxy.run("serve", "--listen", f"127.0.0.1:{origin.port}", status=None)
    assert result.returncode != 0
    assert f"127.0.0.1:{origin.port}" in result.stderr


@pytest.mark.root
@pytest.mark.parametrize("listener", ["127.0.0.1", "[::1]"])
def test_another_user_is_refused(proxy, origin, listener):
    proxy.serve(allow(origin), listen=[f"{listener}:0"])
    curl = ["curl", "-s", "--proxy", f"http://{listener}:{proxy.address[1]}", origin.url(scheme="http")]
    as_nobody = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    assert "stile refused" in proxy.execute([*as_nobody, *curl], cwd="/").stdout
    proxy.logged(reason="wrong_user")
    assert origin.connections == 0
    assert proxy.execute(curl).stdout == "hello"
