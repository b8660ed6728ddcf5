"""`stile run`: the private proxy, and the network that the command is left with."""

import json
import os
import signal
import socket

import pytest

from harness import processes
from harness.agent import KEY, allow, assert_no_trace
from harness.control import Control
from harness.servers import free_port
from harness.waiting import PATIENCE, wait_for
from harness.wire import Peer

CURL = f"curl -sS --max-time {PATIENCE}"
DIRECT = CURL + " --noproxy '*'"


@pytest.mark.parametrize("curl", [CURL, DIRECT], ids=["by the proxy", "ignoring it"])
def test_a_key_is_swapped_and_nothing_else_is_reached(confined, origin, stranger, dns, curl):
    confined.set_secret("API_KEY", KEY, "--host", origin.target)
    confined.write_rules(allow(origin))
    script = f'{curl} -H "X-Api-Key: $API_KEY" {origin.url()}; {curl} https://b.test/ || echo " refused"'
    assert confined.shell(script).stdout == "hello refused\n"
    assert origin.requests[0]["X-Api-Key"] == KEY
    assert confined.logged(host="b.test")["verdict"] == "deny"
    assert "b.test" not in str(dns.queries)


def test_a_client_that_ignores_the_proxy_is_held_to_one_name(confined, origin):
    confined.write_rules(allow(origin), "allow *.wild.test")
    result = confined.shell(f"{DIRECT} http://b.test/; {DIRECT} -H 'Host: b.test' http://{origin.target}/")
    assert "no rule allows it" in result.stdout and "names b.test instead" in result.stdout
    assert origin.requests == []


def test_promise_1_there_is_no_other_route(confined, origin, dns):
    confined.write_rules()
    host, port = dns.address.split(":")
    script = f"""
import socket
print(socket.gethostbyname("leak.example").split(".")[0], [name for _, name in socket.if_nameindex()])
socket.socket(type=socket.SOCK_DGRAM).sendto(bytes(12) + b"\\4leak\\0\\0\\1\\0\\1", ("{host}", {port}))
routes = open("/proc/net/route").readlines()
print(socket.socket().connect_ex(("127.0.0.1", {origin.port})) != 0, len(routes) < 2)
"""
    assert confined.run("run", "--", "python3", "-c", script).stdout == "127 ['lo']\nTrue True\n"
    assert (origin.connections, dns.queries) == (0, [])


def test_the_commands_own_loopback_works_even_on_a_port_that_a_rule_names(confined, origin):
    confined.write_rules(allow(origin))
    script = f"""
import socket
server = socket.create_server(("127.0.0.1", {origin.port}))
socket.create_connection(("localhost", {origin.port})).sendall(b"own")
print(server.accept()[0].recv(3))
"""
    assert confined.run("run", "--", "python3", "-c", script).stdout == "b'own'\n"


def test_a_rule_brings_in_one_service_of_the_hosts(confined, origin, stranger):
    script = "; ".join(
        f"{CURL} http://{name}:{port}/ || echo ' no'"
        for name, port in [
            ("localhost", origin.port),
            ("127.0.0.1", origin.port),
            ("localhost", stranger.port),
            ("localhost", 80),
        ]
    )
    assert confined.shell(script, "--allow", f"localhost:{origin.port}").stdout == "hellohello no\n no\n"
    assert stranger.connections == 0


SERVE_ONCE = """
import socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print("ready", flush=True)
peer = server.accept()[0]
peer.sendall(peer.makefile("rb").read().upper())
"""


@pytest.mark.parametrize("when", ["at the start", "while it runs"])
def test_a_published_port_leads_inside(confined, when):
    port = free_port()
    flags = ("--publish", port) if when == "at the start" else ()
    with confined.start("run", *flags, "--", "python3", "-c", SERVE_ONCE, port) as running:
        assert running.stdout.readline() == "ready\n"
        if not flags:
            assert "stile's own" in confined.run("publish", 8877, status=2).stderr
            confined.run("publish", port)
        peer = Peer.dial(("127.0.0.1", port))
        peer.send("hello")
        peer.socket.shutdown(socket.SHUT_WR)
        assert peer.read_to_end() == b"HELLO"
        assert running.wait(PATIENCE) == 0
    assert socket.socket().connect_ex(("127.0.0.1", port)) != 0


def test_two_runs_serve_one_port_under_two_ports_outside(confined):
    first, second = free_port(), free_port()
    serve = "--", "python3", "-c", SERVE_ONCE, 3000
    with confined.start("run", "--publish", f"{first}:3000", *serve) as one:
        assert one.stdout.readline() == "ready\n"
        (session,) = (path.stem for path in (confined.home / "run").glob("*.sock"))
        taken = confined.shell("true", "--publish", f"{first}:3000", status=2).stderr
        assert f"use another outside, as in {first + 1}:3000" in taken
        with confined.start("run", *serve) as other:
            assert other.stdout.readline() == "ready\n"
            (later,) = {path.stem for path in (confined.home / "run").glob("*.sock")} - {session}
            said = confined.run("publish", f"{second}:3000", "--session", later).stderr
            assert f"127.0.0.1:{second} now leads to port 3000 inside" in said
            for port, running in (second, other), (first, one):
                peer = Peer.dial(("127.0.0.1", port))
                peer.send("hello")
                peer.socket.shutdown(socket.SHUT_WR)
                assert peer.read_to_end() == b"HELLO"
                assert running.wait(PATIENCE) == 0


def test_a_rule_added_while_it_runs_gets_its_listener_and_answers_end_with_it(confined, origin, stranger):
    confined.write_rules("resolve b.test 127.0.0.1")
    script = f"{CURL} {stranger.url()}; echo asked; read go; {DIRECT} {origin.url()}; {CURL} {stranger.url()}"
    with confined.start("run", "--", "sh", "-c", script) as running:
        assert running.stdout.readline() == "asked\n"
        assert Control(confined).question(host="b.test")
        confined.run("approve", "b.test")
        confined.run("allow", origin.target, "private")
        assert running.communicate("\n", PATIENCE)[0] == "hellohello"
    assert confined.shell(f"! {CURL} -w '%{{http_connect}}' {stranger.url()}").stdout == "403"


def test_values_in_the_environment_become_stand_ins(confined):
    confined.set_secret("API_KEY", KEY, "--host", "a.test")
    confined.set_secret("OTHER_KEY", "another-made-up-value", "--host", "a.test")
    given = {
        "API_KEY": KEY,
        "URL": f"x://{KEY}@y",
        "OTHER_KEY": "another-made-up-value",
        "MY_TOKEN": "not in the vault",
    }
    script = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; true"
    result = confined.shell(script, "--secret", "API_KEY", env=given)
    standin = confined.json("secret", "list")[0]["standin"]
    assert f"URL=x://{standin}@y\n" in result.stdout
    assert_no_trace(result.stdout + result.stderr)
    assert "another-made-up-value" not in result.stdout
    assert "keys in MY_TOKEN;" in result.stderr and "not in the vault" not in result.stderr


def test_variables_that_look_like_keys_are_named(confined):
    keys = dict.fromkeys(["PGPASSWORD", "npm_config__authToken", "DB_PASS"], "made-up-value")
    keys["DATABASE_URL"] = "postgres://me:made-up-value@db.test/a"
    others = dict.fromkeys(["MONKEY", "BYPASS", "MAX_TOKENS"], "made-up-value")
    others["SITE"] = "https://me@a.test:8443/made:up-value@b"
    warning = confined.shell("true", env=keys | others).stderr
    assert [name for name in keys | others if name in warning] == list(keys)


def test_only_the_named_secrets_are_swapped(confined, origin):
    for name in ("ONE_KEY", "TWO_KEY"):
        confined.set_secret(name, name + KEY, "--host", origin.target)
    confined.write_rules(allow(origin))
    script = f"echo ${{TWO_KEY-unset}}; {CURL} -H 'X-Api-Key: {{{{secret:TWO_KEY}}}}' {origin.url()}"
    assert confined.shell(script, "--secret", "ONE_KEY").stdout.startswith("unset\nstile refused")
    assert "no secret named THREE" in confined.shell("true", "--secret", "THREE", status=2).stderr
    assert origin.requests == []


def test_a_key_from_the_environment_is_used_and_stored_nowhere(confined, origin):
    confined.write_rules(allow(origin))
    script = f'echo $CI_KEY; {CURL} -H "X-Api-Key: $CI_KEY" {origin.url()}'
    result = confined.shell(script, "--secret-from-env", f"CI_KEY@{origin.target}", env={"CI_KEY": KEY})
    assert origin.requests[0]["X-Api-Key"] == KEY
    assert confined.json("secret", "list") == []
    assert_no_trace(result.stdout + result.stderr + confined.log_text())
    assert (
        "needs the host"
        in confined.shell("true", "--secret-from-env", "CI_KEY", env={"CI_KEY": KEY}, status=2).stderr
    )


def test_learning_allows_only_public_hosts_that_no_rule_denies(confined, origin, stranger, make_origin):
    unlisted = make_origin("c.test")
    confined.write_rules(
        "default deny", "deny b.test", "resolve a.test 127.0.0.1", "resolve b.test 127.0.0.1"
    )
    result = confined.shell(
        "; ".join(f"{CURL} {each.url()}" for each in (unlisted, stranger, origin)), "--learn"
    )
    assert result.stdout == "hello" and "EVERY public host" in result.stderr
    assert (stranger.connections, unlisted.connections) == (0, 0)


def test_promise_8_no_other_stile_can_be_reached(confined, origin, request):
    door = confined.directory / "sockets/door.sock"
    door.parent.mkdir()
    confined.write_rules(allow(origin))
    other = confined.start("serve", "--listen", "127.0.0.1:0", "--listen", f"unix:{door}")
    request.addfinalizer(lambda: (other.terminate(), other.communicate()))
    port = int(other.stderr.readline().rpartition(":")[2])
    confined.make_way_for(door)
    script = f"""
import socket
for family, address in (socket.AF_INET, ("127.0.0.1", {port})), (socket.AF_UNIX, "{door}"):
    peer = socket.socket(family)
    peer.connect(address)
    peer.sendall(b"CONNECT {origin.target} HTTP/1.1\\r\\n\\r\\n")
    try:
        print(peer.recv(12))
    except ConnectionResetError:
        print(b"")
"""
    result = confined.run(
        "run", "--allow", f"localhost:{port}", "--socket", door, "--", "python3", "-c", script
    )
    # A refusal is in HTTP only if the request came before stile had tried the port for a server's greeting.
    assert result.stdout in ("b''\nb'HTTP/1.1 403'\n", "b'HTTP/1.1 403'\n" * 2)
    assert (
        confined.logged(reason="proxy_loop")
        and "network namespace" in confined.logged(reason="wrong_user")["detail"]
    )
    assert origin.connections == 0


def test_promise_8_the_command_has_no_power_over_stiles_processes(confined):
    script = "grep -E '^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs)' /proc/self/status; cat /proc/[0-9]*/comm"
    lines = confined.shell(script).stdout.splitlines()
    assert [int(line.split()[1], 16) for line in lines[:5]] == [0, 0, 0, 0, 1]
    assert "stile-worker" not in lines and len(lines) < 12


@pytest.mark.parametrize("victim", ["first", "keeper"])
def test_if_stile_dies_the_command_is_ended_and_nothing_is_left(confined, victim):
    with confined.start("run", "--", "sh", "-c", "echo ready; exec sleep 60") as running:
        assert running.stdout.readline() == "ready\n"
        family = processes.descendants(running.pid)
        (entry,) = (confined.home / "run").glob("*.json")
        os.kill(running.pid if victim == "first" else json.loads(entry.read_text())["pid"], signal.SIGKILL)
        assert running.wait(PATIENCE) != 0
    wait_for(lambda: not any(map(processes.is_alive, family)), "every process to end")
    assert confined.json("pending") == [] and list((confined.home / "run").iterdir()) == []
    assert list(confined.directory.iterdir()) == []


def test_a_dry_run_prints_the_boundary_and_runs_nothing(confined):
    confined.set_secret("API_KEY", KEY, "--host", "a.test")
    confined.write_rules("allow a.test")
    shown = confined.shell("touch ran", "--dry-run", "--allow", "c.test").stdout
    for text in (str(confined.directory), "allow a.test", "allow c.test", "API_KEY, for a.test"):
        assert text in shown
    assert list(confined.directory.iterdir()) == []


def test_unconfined_still_has_a_proxy_and_says_what_it_lacks(confined, origin):
    confined.write_rules(allow(origin))
    result = confined.shell(f"{CURL} {origin.url()}; exit 7", "--unconfined", status=7)
    assert result.stdout == "hello" and "can ignore the proxy" in result.stderr


@pytest.mark.parametrize(
    "flags, cause",
    [
        (("--allow", "*.com"), "broad"),
        (("--publish", "0"), "not a port"),
        (("--publish", "3001:"), "OUTSIDE:INSIDE"),
        (("--publish", "0.0.0.0:3001:3000"), "OUTSIDE:INSIDE"),
        (("--publish", "8877"), "stile's own"),
        (("--publish", "3001:8877"), "stile's own"),
    ],
)
def test_a_bad_flag_runs_nothing(confined, flags, cause):
    assert cause in confined.shell("touch ran", *flags, status=2).stderr
    assert list(confined.directory.iterdir()) == []


@pytest.mark.release  # the sanitizers open files of their own
@pytest.mark.parametrize("confined", ["user"], indirect=True)
def test_too_few_open_files_is_named_as_the_cause(confined):
    for number in range(40):
        (confined.directory / f"{number}.pem").touch()
    confined.write_rules("hide *.pem")
    outcomes = set()
    for limit in (6, 10, *range(20, 40), 48, 60, 128):
        result = confined.execute(["prlimit", f"--nofile={limit}", confined.binary, "run", "--", "true"])
        outcomes.add(result.returncode == 0)
        assert result.returncode == 0 or "`ulimit -n`" in result.stderr, (limit, result.stderr)
        assert "--unconfined" not in result.stderr
    assert outcomes == {True, False}


@pytest.mark.release
@pytest.mark.parametrize("confined", ["user"], indirect=True)
def test_more_stand_ins_than_an_environment_holds_are_named_as_the_cause(confined):
    # The kernel allows a quarter of the stack's limit, so these do what 200 do under the usual 8 MiB.
    for number in range(20):
        confined.set_secret(f"KEY_{number}", os.urandom(8000).hex(), "--host", "a.test")
    small_stack = ["prlimit", f"--stack={1 << 20}", confined.binary, "run"]
    said = confined.execute([*small_stack, "--", "true"]).stderr
    assert "larger than the system allows" in said and "--secret NAME" in said and "--unconfined" not in said
    assert confined.execute([*small_stack, "--secret", "KEY_1", "--", "true"]).returncode == 0
