"""Clients with tokens, other listeners, the proxy's own pages, and replicas."""

import json
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.agent import KEY, allow, assert_refused, basic, bearer, both_relays, fetch
from harness.control import Control
from harness.servers import free_port, running
from harness.steps import Steps
from harness.stile import Stile
from harness.waiting import PATIENCE, wait_for

ALONE = ["unshare", "--net", "--map-root-user"]


def add_client(proxy, name, *flags):
    return proxy.run("client", "add", name, *flags).stdout.strip()


def ask(proxy, token, target):
    peer = proxy.dial()
    return peer, peer.request(target, target, {"Proxy-Authorization": basic(f"any:{token}")}, "CONNECT")


@pytest.mark.release
@pytest.mark.parametrize("confined", ["user"], indirect=True)
def test_an_edit_just_after_a_clients_rules_were_read_is_not_missed(confined, origin):
    token, rules = add_client(confined, "one"), confined.home / "clients/one.conf"
    confined.write_rules(allow(origin))
    included = confined.root / "more.conf"
    included.touch()
    rules.parent.mkdir(exist_ok=True)
    rules.write_text(f"include {included}\n")
    steps = Steps(confined)
    server = steps.start(1, "serve", "--listen", "127.0.0.1:0", only="open", at=included)
    try:
        rules.write_text(f"include {included}\ndeny a.test\n")
        steps.resume()
        confined.address = ("127.0.0.1", int(server.stderr.readline().rpartition(":")[2]))
        wait_for(lambda: ask(confined, token, origin.target)[1].status == 403, "the edit to take effect")
    finally:
        server.terminate()
        server.communicate(timeout=PATIENCE)


def test_a_client_has_its_own_rules_secrets_and_name(proxy, origin, stranger):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    one, two = add_client(proxy, "one", "--secret", "API_KEY"), add_client(proxy, "two")
    proxy.serve("default deny", allow(origin))
    proxy.run("allow", stranger.target, "private", "--client", "two")
    (standin,) = proxy.json("client", "list")[0]["standins"].values()
    for token, scheme in [(one, "http"), (one, "socks5h"), (two, "http")]:
        url = f"{scheme}://x:{token}@127.0.0.1:{proxy.address[1]}"
        assert proxy.curl("-x", url, "-H", f"X-Api-Key: {standin}", origin.url()).stdout == "hello"
    assert [request["X-Api-Key"] for request in origin.requests] == [KEY, KEY, standin]
    assert "--client one" in ask(proxy, one, stranger.target)[1].text
    assert ask(proxy, two, stranger.target)[1].status == 200
    assert_refused(fetch(proxy, "tls", stranger.target))
    assert proxy.logged(client="one", verdict="allow")["secrets"] == ["API_KEY"]
    assert not any(one.encode() in path.read_bytes() for path in proxy.home.rglob("*") if path.is_file())


def test_a_stored_client_of_format_1_is_still_known(proxy, origin):
    fixture = Path(__file__).parents[1] / "fixtures/vault-1-clients"
    for name in ("vault", "vault.key"):
        Path(shutil.copy(fixture / name, proxy.home)).chmod(0o600)
    proxy.serve(allow(origin))
    assert ask(proxy, (fixture / "token").read_text().strip(), origin.target)[1].status == 200
    assert list(proxy.json("client", "list")[0]["standins"]) == ["API_KEY"]


def test_revoking_a_token_closes_its_connections_whatever_others_rules_hold(proxy, origin):
    token, other = add_client(proxy, "one"), add_client(proxy, "two")
    proxy.serve(allow(origin))
    peer, _ = ask(proxy, token, origin.target)
    assert peer.start_tls(proxy.tls_context(), "a.test").request(origin.target).status == 200
    (proxy.home / "clients").mkdir()
    (proxy.home / "clients/two.conf").write_text("resolve a.test 127.0.0.2\n")
    proxy.run("client", "rm", "one")
    assert peer.read_to_end() == b""
    assert proxy.logged(reason="revoked")["client"] == "one"
    assert [ask(proxy, each, origin.target)[1].status for each in (token, other)] == [407, 407]
    proxy.server.wait_for_output("two.conf:1: `resolve` belongs in the user's rules")


def test_a_clients_tunnel_is_closed_when_its_own_rule_expires(proxy, origin):
    token = add_client(proxy, "one")
    proxy.serve("default deny")
    proxy.run("allow", origin.target, "private", "--client", "one", "--for", "3s")
    peer, response = ask(proxy, token, origin.target)
    assert response.status == 200
    assert peer.start_tls(proxy.tls_context(), "a.test").request(origin.target).status == 200
    assert peer.read_to_end() == b""
    assert proxy.logged(reason="revoked")["client"] == "one"


def test_an_answer_is_for_the_client_that_asked(proxy):
    one, two = add_client(proxy, "one"), add_client(proxy, "two")
    proxy.serve("default ask")
    control = Control(proxy)
    for lasting, name in [("session", "x.test:443"), ("always", "y.test:443")]:
        ask(proxy, one, name)
        assert control.answer(control.question(client="one"), "allow", lasting)[0] == 200
        wait_for(lambda: ask(proxy, one, name)[1].status == 502, "the answer to apply")
        assert ask(proxy, two, name)[1].status == 403
    assert (proxy.home / "clients/one.conf").read_text() == "allow y.test:443\n"


def test_wrong_tokens_get_407_and_then_are_slowed_but_a_right_one_is_not(proxy, origin):
    token = add_client(proxy, "one")
    proxy.serve(allow(origin))
    with ThreadPoolExecutor(30) as pool:
        responses = list(pool.map(lambda n: ask(proxy, f"stile_{n}", origin.target)[1], range(30)))
    assert {each.status for each in responses} == {407, 429}
    assert all(each["Proxy-Authenticate"] for each in responses if each.status == 407)
    assert origin.connections == 0
    assert ask(proxy, token, origin.target)[1].status == 200


def test_off_loopback_even_the_owner_needs_a_token(proxy):
    script = f"""
        ip link set lo up; {proxy.binary} serve --listen 0.0.0.0:8000 &
        for login in "" "x:$1@"; do
            curl -s --retry 9 --retry-connrefused -o /dev/null -w '%{{http_code}} ' \
                -x "http://${{login}}127.0.0.1:8000" http://b.test
        done; kill $!"""
    refused = proxy.execute([*ALONE, proxy.binary, "serve", "--listen", "0.0.0.0:8000"])
    assert refused.returncode == 2 and "stile client add" in refused.stderr
    assert "407 403" in proxy.execute([*ALONE, "sh", "-c", script, "sh", add_client(proxy, "one")]).stdout


def test_a_bridge_serves_a_container_with_no_network(proxy, origin):
    token, path = add_client(proxy, "box"), proxy.root / "proxy.sock"
    proxy.serve(allow(origin), listen=["127.0.0.1:0", f"unix:{path}"])
    script = f"""
        ip link set lo up; {proxy.binary} bridge {path} >/dev/null 2>&1 &
        for login in "" "x:$1@"; do
            curl -s --retry 9 --retry-connrefused -w '%{{http_connect}} ' \
                -x "http://${{login}}127.0.0.1:8877" {origin.url()}
        done; kill $!"""
    assert proxy.agent(*ALONE, "sh", "-c", script, "sh", token).stdout == "407 hello200 "
    assert proxy.logged(verdict="allow")["client"] == "box"
    assert "needs no bridge" in proxy.run("bridge", path, "--listen", "127.0.0.1:0", status=2).stderr


@pytest.mark.parametrize("answer", [None, b"", b"hello\n", b"HTTP/1.1 503 Busy\r\n\r\n"])
def test_a_bridge_does_not_start_unless_the_proxy_turns_its_probe_away(stile, answer):
    def answer_once():
        with listener.accept()[0] as connection:
            connection.recv(1000)
            connection.sendall(answer)

    path = stile.root / "proxy.sock"
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as threads:
        listener.settimeout(PATIENCE)
        listener.bind(str(path))
        if answer is not None:
            listener.listen()
            threads.submit(answer_once)
        said = stile.run("bridge", path, "--listen", "127.0.0.1:0", status=2).stderr
    assert "stile serve --listen" in said and "listening on" not in said


@both_relays
def test_a_listener_can_use_tls(proxy, origin, authority, relay):
    body = "0123456789" * 400_000
    (proxy.directory / "body").write_text(body)
    origin.handler = lambda peer, request: peer.respond(request.body)
    assert "certificate FILE" in proxy.run("serve", "--listen", "tls:127.0.0.1:0", status=2).stderr
    certificate = f"certificate {authority.server_file('127.0.0.1')}"
    proxy.serve(certificate, allow(origin, relay), listen=["127.0.0.1:0", "tls:127.0.0.1:0"])
    flags = [
        "-x",
        f"https://127.0.0.1:{proxy.server.addresses[1][1]}",
        "--proxy-cacert",
        authority.file,
        "-H",
        "Expect:",
    ]
    for scheme in ("https", "http"):
        assert proxy.curl(*flags, "--data-binary", "@body", origin.url(scheme=scheme)).stdout == body


def test_health_metrics_and_the_log_on_standard_output(proxy, origin):
    proxy.serve("log stdout", "default deny", allow(origin, "inspect"))
    fetch(proxy, "tls", origin.target)
    fetch(proxy, "tls", "b.test:443")
    assert proxy.dial().request("any", "/healthz").text == "ok\n"
    assert_refused(proxy.dial().request("rebound.test", "/metrics"))
    metrics = dict(
        line.rsplit(" ", 1) for line in proxy.dial().request("localhost", "/metrics").text.splitlines()
    )
    assert metrics['stile_requests_total{verdict="allow",reason="allowed"}'] == "1"
    assert metrics['stile_requests_total{verdict="deny",reason="not_allowed"}'] == "1"
    assert metrics['stile_bytes_total{direction="down"}'] == "5"
    proxy.server.wait_for_output('"not_allowed"')
    printed = [line for line in proxy.server.output.splitlines() if line.startswith("{")]
    assert json.loads(printed[0])["event"] == "start"
    wait_for(lambda: all(line in proxy.log_text() for line in printed), "the same records in the file")


def test_sigterm_lets_a_request_finish(proxy, origin):
    def answer(peer, request):
        proxy.server.process.terminate()
        wait_for(lambda: proxy.dial().request("any", "/healthz").status == 503, "the drain")
        peer.respond("finished")

    origin.handler = answer
    server = proxy.serve(allow(origin, "inspect"))
    assert fetch(proxy, "tls", origin.target).text == "finished"
    assert server.process.wait(60) == 0
    server.worker = None


def test_a_drain_ends_at_its_time_out(proxy, origin):
    server = proxy.serve(allow(origin), "timeout drain 200ms")
    peer = proxy.connect_tls(origin.target)
    server.process.terminate()
    assert (server.process.wait(60), peer.read_to_end()) == (0, b"")
    server.worker = None


HAPROXY = """
defaults
    mode tcp
    timeout connect 60s
    timeout check 60s  # or else `inter` is also how long a replica has to answer
    timeout client 60s
    timeout server 60s
    retries 3
    option redispatch 1
listen stiles
    bind 127.0.0.1:{}
    option httpchk GET /healthz
    server one 127.0.0.1:{} check inter 200ms fall 1
    server two 127.0.0.1:{} check inter 200ms fall 1
"""


@pytest.mark.slow
def test_one_of_two_replicas_behind_haproxy_stops_under_load(proxy, origin, standin):
    (proxy.root / "other").mkdir()
    other = Stile(proxy.binary, proxy.root / "other")
    for name in ("vault", "vault.key", "stile.conf"):
        shutil.copy(proxy.home / name, other.home)
        (other.home / name).chmod(0o400)
    replica, port = other.serve(), free_port()
    (proxy.root / "haproxy.cfg").write_text(HAPROXY.format(port, proxy.address[1], other.address[1]))
    proxy.address, finished = ("127.0.0.1", port), []

    def load(_):
        deadline, statuses = time.monotonic() + 60, set()
        while not finished and time.monotonic() < deadline:
            statuses.add(fetch(proxy, "tls", origin.target, fields=bearer(standin)).status)
        return statuses

    with running(
        ["/usr/sbin/haproxy", "-db", "-f", proxy.root / "haproxy.cfg"], port
    ), ThreadPoolExecutor() as pool:
        loads = pool.map(load, range(4))
        try:
            wait_for(lambda: other.log_text().count('"allowed"') > 20, "load on the replica")
            replica.process.terminate()
            assert replica.process.wait(60) == 0
            served = len(origin.requests)
            wait_for(lambda: len(origin.requests) > served + 20, "load on the one that is left")
        finally:
            finished.append(True)
            replica.process.kill()
        assert set().union(*loads) == {200}
    assert {request["Authorization"] for request in origin.requests} == {f"Bearer {KEY}"}
