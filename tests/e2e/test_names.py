"""Which names, ports and paths get through, on every entrance."""

import ssl

import pytest

from harness.agent import allow, assert_refused, both_relays, every_entrance, fetch
from harness.wire import client_hello, head

TLS_ALERT = b"\x15"


@every_entrance
def test_an_allowed_host_is_reached(proxy, origin, entrance):
    proxy.serve(allow(origin))
    assert fetch(proxy, entrance, origin.target, "/a?b=c").text == "hello"
    assert [request.line for request in origin.requests] == ["GET /a?b=c HTTP/1.1"]


@every_entrance
@pytest.mark.parametrize("rule", ["default deny", "default ask", "ask {}", "deny {}"])
def test_promise_1_nothing_leaves_for_a_name_that_is_not_allowed(
    proxy, origin, stranger, dns, entrance, rule
):
    proxy.serve(allow(origin), rule.format(stranger.target))
    assert_refused(fetch(proxy, entrance, stranger.target))
    # Anything sent for the first name would have arrived before this answer.
    assert fetch(proxy, entrance, origin.target).status == 200
    assert dns.names() == {"a.test"}
    assert stranger.connections == 0


@every_entrance
def test_no_spelling_gets_round_a_deny(proxy, make_origin, dns, entrance):
    denied = make_origin("x.a.test")
    proxy.serve(f"allow *.a.test:{denied.port} private", "deny x.a.test")
    for name, status in [("x.a.test", 403), ("X.A.test", 403), ("x.a.test.", 403), ("[x.a.test]", 400)]:
        assert_refused(fetch(proxy, entrance, f"{name}:{denied.port}"), status)
    assert (denied.connections, dns.queries) == (0, [])


@every_entrance
def test_a_wildcard_means_subdomains_only(proxy, make_origin, dns, entrance):
    deep = make_origin("x.y.a.test")
    proxy.serve(f"allow *.a.test:{deep.port} private")
    for name in ["xa.test", "a.test.b.test", "a.test"]:
        assert_refused(fetch(proxy, entrance, f"{name}:{deep.port}"))
    assert fetch(proxy, entrance, deep.target).status == 200
    assert dns.names() == {deep.name}


@every_entrance
def test_a_pattern_is_anchored_at_both_ends(proxy, make_origin, entrance):
    cdn = make_origin("cdn1.a.test")
    proxy.serve(rf"allow re:cdn[0-9]+\.a\.test:{cdn.port} private")
    assert fetch(proxy, entrance, cdn.target).status == 200
    for name in ["xcdn1.a.test", "cdn1.a.test.b.test"]:
        assert_refused(fetch(proxy, entrance, f"{name}:{cdn.port}"))


@every_entrance
def test_a_hostile_name_is_malformed(proxy, origin, dns, entrance):
    proxy.serve(allow(origin), f"allow *.a.test:{origin.port} private")
    for mark in ["\0", "\r", "%00", "@", "\u3002", "\x1b[2J", "\\"]:
        assert_refused(fetch(proxy, entrance, f"b.test{mark}.a.test:{origin.port}"), 400)
    assert proxy.logged(reason="malformed_request")["verdict"] == "deny"
    assert (origin.connections, dns.queries) == (0, [])
    assert not set(proxy.server.output + proxy.log_text() + proxy.run("log").stdout) & set("\0\r\x1b")


def test_a_hostile_host_field_is_malformed(proxy, origin):
    proxy.serve(allow(origin, "inspect"))
    for mark in ["\0", "\r", "%00", "@", "\u3002", "\x1b[2J"]:
        assert_refused(proxy.connect_tls(origin.target).request(f"b.test{mark}{origin.target}"), 400)
    assert origin.requests == []


@every_entrance
def test_an_unlisted_listener_is_reached_by_no_spelling(proxy, origin, stranger, dns, entrance):
    dns.set("mapped.test", "::ffff:127.0.0.1")
    proxy.serve(allow(origin), f"allow {stranger.target} mapped.test:{stranger.port}")
    addresses = ["127.0.0.1", "127.1", "2130706433", "0x7f000001", "0177.0.0.1", "[::ffff:127.0.0.1]"]
    for name in [*addresses, "localhost", "b.test", "mapped.test"]:
        response = fetch(proxy, entrance, f"{name}:{stranger.port}")
        assert response.status in (400, 403), response
    assert stranger.connections == 0
    proxy.logged(host="b.test", reason="address_refused")


@every_entrance
@pytest.mark.parametrize("target", ["127.0.0.1", "127.0.0.0/8", "localhost"])
def test_a_rule_may_name_an_address(proxy, origin, authority, entrance, target):
    name = target.replace("0/8", "1")
    origin.context = authority.server_context(name)
    proxy.serve(f"allow {target}:{origin.port}")
    assert fetch(proxy, entrance, f"{name}:{origin.port}").text == "hello"


@pytest.mark.parametrize("text", [None, "", "# allow a.test\n\n"])
def test_no_rules_means_no_hosts(stile, origin, text):
    if text is not None:
        stile.rules_file.write_text(text)
    stile.serve()
    for entrance in ["tls", "plain"]:
        assert_refused(fetch(stile, entrance, f"127.0.0.1:{origin.port}"))
    assert origin.connections == 0


@every_entrance
def test_another_port_is_refused(proxy, origin, make_origin, entrance):
    other = make_origin("a.test")
    proxy.serve("allow a.test private", allow(origin))
    assert_refused(fetch(proxy, entrance, other.target))
    assert other.connections == 0


@both_relays
@pytest.mark.parametrize("sni", ["b.test", None, "a.test\x1b[2J", "a.test@b.test"])
def test_promise_2_the_sni_is_the_connect_target(proxy, origin, stranger, relay, sni):
    proxy.serve(allow(origin, relay), allow(stranger))
    client = proxy.connect(origin.target)
    client.send(client_hello(sni))
    assert client.read_to_end()[:1] == TLS_ALERT
    proxy.logged(host="a.test", verdict="deny")
    origin.wait_until_idle()
    assert not origin.spoken_to
    assert stranger.connections == 0
    assert "\x1b" not in proxy.server.output + proxy.log_text()


@pytest.mark.parametrize("secure", [True, False])
def test_promise_2_the_host_field_cannot_change(proxy, origin, stranger, secure):
    proxy.serve(allow(origin, "inspect" if secure else "tunnel"), allow(stranger))
    for host, path in [
        (stranger.target, "/"),
        (f"a.test:{stranger.port}", "/"),
        (origin.target, stranger.url(scheme="https" if secure else "http")),
    ]:
        client = (proxy.connect_tls if secure else proxy.connect)(origin.target)
        assert client.request(origin.target).status == 200
        assert client.request(host, path).status in (400, 403)
    assert (len(origin.requests), stranger.connections) == (3, 0)
    proxy.logged(reason="name_mismatch")


def test_each_plain_request_is_judged_by_its_own_url(proxy, origin, stranger):
    proxy.serve(allow(origin))
    client = proxy.dial()
    assert client.request(origin.target, origin.url(scheme="http")).status == 200
    assert_refused(client.request(stranger.target, stranger.url(scheme="http")))
    proxy.dial().request(stranger.target, origin.url(scheme="http"))
    assert {request["Host"] for request in origin.requests} == {origin.target}
    assert stranger.connections == 0


@every_entrance
def test_methods_and_paths(proxy, origin, entrance):
    proxy.serve(allow(origin, "methods=GET", "path=/repos/o/r/**"))
    assert fetch(proxy, entrance, origin.target, "/repos/o/r/x/y").status == 200
    assert_refused(fetch(proxy, entrance, origin.target, "/repos/o/r/x", method="DELETE"))
    for path in [
        "/repos/o/r2",
        "/repos/o/r/../x",
        "/repos/o/r/%2e%2e/x",
        "/repos/o/r/..%2fx",
        "/?/repos/o/r/x",
    ]:
        assert fetch(proxy, entrance, origin.target, path).status in (400, 403), path
    assert len(origin.requests) == 1


@pytest.mark.parametrize("option", ["tunnel", "raw"])
def test_promise_6_an_inspected_host_is_never_tunnelled(proxy, origin, authority, option):
    proxy.serve(allow(origin, option), f"deny {origin.target} path=/admin/**")
    trusts_only_the_origin = ssl.create_default_context(cafile=authority.file)
    for _ in range(3):
        with pytest.raises(ssl.SSLCertVerificationError):
            proxy.connect(origin.target).start_tls(trusts_only_the_origin, origin.name)
    client = proxy.connect(origin.target)
    client.send(b"\0\1\2 not HTTP or TLS\r\n\r\n")
    client.read_to_end()
    assert not origin.spoken_to
    assert_refused(fetch(proxy, "tls", origin.target, "/admin/x"))


def test_a_tunnel_carries_no_other_protocol(proxy, origin):
    proxy.serve(allow(origin))
    client = proxy.connect(origin.target)
    client.send("SSH-2.0-test\r\n\r\n")
    client.read_to_end()
    origin.wait_until_idle()
    assert not origin.spoken_to
    proxy.logged(host="a.test", verdict="deny")


@every_entrance
def test_the_proxy_cannot_reach_itself(proxy, entrance):
    proxy.serve("default deny")
    target = "%s:%d" % proxy.address
    proxy.change_rules(f"allow {target}")
    assert_refused(fetch(proxy, entrance, target))
    proxy.logged(reason="proxy_loop")


@pytest.mark.parametrize("entrance", ["tls", "plain"])
def test_a_refusal_says_what_why_and_how_to_change_it(proxy, stranger, entrance):
    proxy.serve("default deny")
    response = fetch(proxy, entrance, stranger.target)
    assert_refused(response)
    assert response["Proxy-Status"].startswith("stile; error=http_request_denied")
    assert response["Content-Type"].startswith("text/plain")
    assert stranger.target in response.line
    assert "policy" in response.text
    assert f"stile allow {stranger.target}" in response.text


def test_an_oversized_head_is_refused(proxy, origin):
    proxy.serve(allow(origin))
    client = proxy.dial()
    client.send(
        head(f"GET {origin.url(scheme='http')} HTTP/1.1", {"Host": origin.target, "X": "a" * 200_000})
    )
    assert_refused(client.read_response(), 431)
    assert origin.connections == 0
