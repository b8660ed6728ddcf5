"""Secrets whose values are fetched when they are needed, from a command or from the keyring."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.agent import allow, assert_no_trace, assert_refused, bearer, fetch
from harness.desktop import Desktop
from harness.waiting import wait_for

# Prints a new token each time, and counts the times in a file.
ISSUER = """#!/bin/sh
cd "$(dirname "$0")"
[ -e broken ] && { echo printed-on-failing; echo printed-on-failing >&2; exit 1; }
while [ -e paused ]; do touch waiting; sleep 0.02; done
echo >> issued
echo "made-up-token-number-$(wc -l < issued)"
"""


@pytest.fixture
def issuer(stile):
    program = stile.root / "issuer"
    program.write_text(ISSUER)
    program.chmod(0o700)
    return program


def start(proxy, origin, *source, rules=()):
    proxy.run("secret", "set", "TOKEN", "--host", origin.target, *source)
    proxy.serve(allow(origin), *rules)
    return lambda: fetch(proxy, "tls", origin.target, fields=bearer(proxy.variables["TOKEN"]))


def sent(origin):
    return [
        request["Authorization"].removeprefix("Bearer made-up-token-number-") for request in origin.requests
    ]


def test_twenty_requests_share_one_refresh_and_other_traffic_flows(proxy, origin, stranger, issuer):
    origin.handler = lambda peer, request: peer.respond(request["Authorization"] + "\n")
    ask = start(proxy, origin, "--from-command", issuer, rules=[allow(stranger)])
    (proxy.root / "paused").touch()
    standin = proxy.variables["TOKEN"]
    with ThreadPoolExecutor(20) as pool:
        responses = [pool.submit(ask) for _ in range(20)]
        wait_for((proxy.root / "waiting").exists, "the command to start")
        assert fetch(proxy, "tls", stranger.target).status == 200
        (proxy.root / "paused").unlink()
        assert {each.result().body for each in responses} == {f"Bearer {standin}\n".encode()}
    assert sent(origin) == ["2"] * 20
    assert_no_trace(proxy.log_text() + proxy.server.output, "made-up-token-number-2")


def test_a_value_is_fetched_again_once_it_is_old(proxy, origin, issuer):
    ask = start(proxy, origin, "--from-command", issuer, "--ttl", "1s")
    wait_for(lambda: ask().status == 200 and sent(origin)[-1] == "3", "a second refresh")
    assert sorted(set(sent(origin))) == ["2", "3"]


def test_a_source_that_fails_gives_a_502_with_the_name_alone(proxy, origin, issuer):
    ask = start(proxy, origin, "--from-command", issuer)
    (proxy.root / "broken").touch()
    response = ask()
    assert_refused(response, 502)
    assert b"TOKEN" in response.body and origin.connections == 0
    assert fetch(proxy, "tls", origin.target).status == 200
    wait_for(lambda: "source_failed" in proxy.run("log", "--events").stdout, "the record")
    assert "printed-on-failing" not in str(response.body) + proxy.log_text() + proxy.server.output
    (proxy.root / "broken").unlink()
    wait_for(lambda: ask().status == 200, "the source to be tried again")


def test_a_program_that_has_changed_is_not_run(proxy, origin, issuer):
    ask = start(proxy, origin, "--from-command", issuer)
    issuer.write_text(ISSUER + "touch ran\n")
    assert_refused(ask(), 502)
    proxy.server.wait_for_output("has changed")
    assert not (proxy.root / "ran").exists()


def test_nothing_that_an_agent_can_write_is_run(stile, issuer):
    granted, cached = stile.root / "granted", stile.home / "cache/project"
    for folder in (granted, cached):
        folder.mkdir(parents=True)
    for folder in (granted, cached, stile.directory):
        (folder / "planted").write_text(f"#!/bin/sh\ntouch {stile.root}/ran; echo planted-value-0123")
        (folder / "planted").chmod(0o700)
    (stile.directory / "link").symlink_to(issuer)
    stile.write_rules(f"write {granted}")
    work = stile.directory
    for line, cause in [
        (f"{work}/planted", "confined agent can write"),
        (f"{granted}/planted", "confined agent can write"),
        (f"{cached}/planted", "confined agent can write"),
        (f"{work}/link", "confined agent can write"),
        (f"sh {work}/planted", "confined agent can write"),
        ("./planted", "absolute path"),
        ("planted", "no program"),
        ("sh -c planted", "failed"),
        ("sh planted", "failed"),
        ("echo a | cat", "no shell"),
        ("true", "gave nothing"),
    ]:
        command = ("secret", "set", "TOKEN", "--host", "a.test", "--from-command", line)
        assert cause in stile.run(*command, status=2, env={"PATH": f"{work}:.:/usr/bin"}).stderr, line
    assert not (stile.root / "ran").exists() and stile.json("secret", "list") == []


def test_a_value_comes_from_the_keyring(proxy, origin, request):
    desktop = Desktop(proxy)
    request.addfinalizer(desktop.close)
    desktop.start_keyring()
    store = "secret-tool store --label=x service example user me".split()
    assert proxy.execute(store, input="made-up-token-number-1").returncode == 0
    absent = proxy.run(
        "secret", "set", "TOKEN", "--host", "a.test", "--from-keyring", "service=none", status=2
    )
    assert "no item" in absent.stderr
    ask = start(proxy, origin, "--from-keyring", "service=example", "--from-keyring", "user=me")
    assert proxy.execute(store, input="made-up-token-number-2").returncode == 0
    assert ask().status == 200 and sent(origin) == ["2"]
