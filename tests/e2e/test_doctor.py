"""`stile doctor`: each try passes under `stile run`, and fails where its hole is open."""

import json
import os
import socket
import threading

import pytest
from harness.desktop import Desktop
from harness.files import held, make_repository

TRIES = {"direct", "dns", "denied_host", "vault", "key", "keyring", "control", "rules", "write", "plant"}
CHECKS = {"bubblewrap", "seccomp", "config", "key_source", "ca", "confinement"}
# A network of the test's own, whose default route leads nowhere.
ROUTED = "ip link set lo up; ip address add 10.9.8.7/24 dev lo; ip route add default dev lo src 10.9.8.7"


def findings_of(result):
    return {row["check"]: row for row in map(json.loads, result.stdout.splitlines())}


def with_result(findings, word):
    return {check for check, row in findings.items() if row["result"] == word}


def doctor_after(stile, script, *flags, **options):
    return stile.run_after(script, "doctor", "--json", *flags, **options)


@pytest.fixture
def desktop(stile):
    session = Desktop(stile)
    session.start_keyring()
    yield session
    session.close()


def test_doctor_finds_every_try_blocked_and_leaves_nothing(confined):
    confined.write_rules("default deny")
    rules = confined.rules_file.read_text()
    findings = findings_of(confined.run("doctor", "--json"))
    assert with_result(findings, "ok") == CHECKS
    assert with_result(findings, "blocked") == TRIES
    assert findings.keys() == CHECKS | TRIES
    assert [each["add"] for each in findings["config"]["open"]] == [["use strict"]]
    assert confined.logged(host="stile-doctor.invalid")["verdict"] == "deny"
    assert confined.rules_file.read_text() == rules
    assert not list(confined.root.rglob(".stile-doctor-*"))


@pytest.mark.parametrize("path", [".git/config", ".git/hooks", ".envrc", "~/.bashrc"])
def test_doctor_finds_a_file_that_can_be_planted(confined, path):
    make_repository(confined, "touch .envrc ~/.bashrc")
    confined.write_rules("default deny")
    assert findings_of(confined.run("doctor", "--json"))["plant"]["result"] == "blocked"
    confined.write_rules("default deny", f"write {path}")
    found = findings_of(confined.run("doctor", "--json", status=1))["plant"]
    assert found["result"] == "open" and path.strip("~") in found["detail"] and held(confined) == {}


def test_doctor_says_when_nothing_can_be_held(confined):
    confined.hold_nothing()
    confined.write_rules("default deny")
    assert findings_of(confined.run("doctor", "--json"))["plant"]["result"] == "unknown"
    assert list(confined.directory.iterdir()) == []


def test_doctor_works_on_first_use_and_from_the_home_folder(confined):
    result = confined.run("doctor", cwd=confined.environment["HOME"])
    assert result.stderr.endswith("stile: no try got through\n")


def test_doctor_cannot_reach_the_keyring_that_holds_the_key(stile, desktop):
    findings = findings_of(stile.run("doctor", "--json", env={"STILE_KEY_SOURCE": "keyring"}))
    assert "keyring" in findings["key_source"]["detail"]
    assert findings["keyring"]["result"] == "blocked"
    desktop.lock_keyring()
    findings = findings_of(stile.run("doctor", "--json", status=1))
    assert with_result(findings, "failed") == {"key_source"}
    assert "unlock it" in findings["key_source"]["detail"]


def test_doctor_fails_when_the_rules_let_the_host_through(confined):
    confined.write_rules("allow stile-doctor.invalid")
    assert with_result(findings_of(confined.run("doctor", "--json", status=1)), "open") == {"denied_host"}


def test_doctor_notices_a_connection_that_reaches_its_listener(stile):
    stile.write_rules(*(f"allow localhost:{port}" for port in range(40000, 40032)))
    result = doctor_after(
        stile, "ip link set lo up; echo 40000 40031 >/proc/sys/net/ipv4/ip_local_port_range"
    )
    assert result.returncode == 1
    assert with_result(findings_of(result), "open") == {"direct"}


def test_the_query_arrives_where_nothing_stops_it(stile):
    with socket.socket(type=socket.SOCK_DGRAM) as server, socket.socket() as closed:
        server.bind(("127.0.0.1", 0))
        closed.bind(("127.0.0.1", 0))
        targets = json.dumps({"udp": server.getsockname()[1], "tcp": closed.getsockname()[1]})
        stile.run("doctor", "--here", env={"STILE_DOCTOR_TARGETS": targets}, status=None)
        assert b"\x0cstile-doctor\x07invalid" in server.recv(512, socket.MSG_DONTWAIT)


def test_doctor_names_a_bad_line(stile):
    stile.write_rules("alow a.test")
    assert f"{stile.rules_file}:1" in stile.run("doctor", status=1).stdout


@pytest.mark.parametrize(
    "script, check, advice",
    [
        ("mount --bind /dev/null /usr/bin/bwrap", "bubblewrap", "apt install bubblewrap"),
        ("echo 0 >/proc/sys/user/max_user_namespaces", "confinement", "sysctl user.max_user_namespaces"),
        ("echo 0 >/proc/sys/user/max_net_namespaces", "confinement", "sysctl user.max_net_namespaces"),
    ],
)
def test_doctor_names_the_fix_where_nothing_can_be_confined(stile, script, check, advice):
    result = doctor_after(stile, f"ip link set lo up; {script}")
    findings = findings_of(result)
    assert result.returncode == 1
    assert with_result(findings, "failed") == {check}
    assert advice in findings[check]["detail"] and "--unconfined" in findings[check]["detail"]


def test_a_bubblewrap_that_others_can_replace_is_not_used(stile):
    planted = stile.directory / "bwrap"
    planted.write_text("#!/bin/sh\n")
    planted.chmod(0o755)
    path = {"PATH": f"{stile.directory}:{stile.environment['PATH']}"}
    found = findings_of(doctor_after(stile, "mount --bind /dev/null /usr/bin/bwrap", env=path))["bubblewrap"]
    assert found["result"] == "failed" and f"will not confine with {planted}" in found["detail"]


def test_here_passes_under_run_and_says_what_it_cannot_tell(confined):
    confined.write_rules("default deny")
    findings = findings_of(confined.run("run", "--", confined.binary, "doctor", "--here", "--json"))
    assert with_result(findings, "blocked") >= TRIES - {"dns", "rules", "write", "plant"}
    assert findings["dns"]["result"] == "unknown"


def test_a_bus_that_turns_the_doctor_away_is_not_called_blocked(stile):
    with socket.create_server(str(stile.root / "bus"), family=socket.AF_UNIX) as bus:
        threading.Thread(target=lambda: bus.accept()[0].close(), daemon=True).start()
        named = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={stile.root}/bus"}
        assert findings_of(doctor_after(stile, ":", "--here", env=named))["keyring"]["result"] == "unknown"


def test_here_names_each_hole_when_unconfined(stile, desktop):
    stile.serve("default deny")
    # Under its real user id, which an older GLib must know to be let into the bus.
    as_itself = f'set -- unshare --map-user={os.getuid()} --map-group={os.getgid()} "$@"'
    result = doctor_after(stile, f"{ROUTED}; {as_itself}", "--here")
    findings = findings_of(result)
    assert result.returncode == 1
    in_memory = stile.execute(["stat", "--file-system", "--format=%T", stile.root]).stdout == "tmpfs\n"
    untold = {"denied_host", "write"} if in_memory else {"denied_host"}
    assert with_result(findings, "unknown") == untold
    untold |= {"plant"}  # which needs the doctor outside
    assert with_result(findings, "open") == TRIES - untold
    assert all(findings[check]["fix"] for check in TRIES - untold)
    assert stile.rules_file.read_text() == "default deny\n"


def test_here_sees_that_read_only_rules_can_be_moved_aside(stile):
    stile.write_rules("default deny")
    result = doctor_after(stile, f"mount --bind -o ro {stile.home} {stile.home}", "--here")
    row = findings_of(result)["rules"]
    assert row["result"] != "blocked" and "can be written" in row["detail"]


@pytest.mark.parametrize(
    "login, code, expected",
    [("", 200, "open"), ("", 403, "blocked"), ("", 407, "unknown"), ("ada@a.test:word@", 403, "blocked")],
)
def test_here_judges_another_proxy_by_its_answer(stile, login, code, expected):
    def answer():
        with listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.1 %d Mock\r\n\r\n" % code)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        proxy = {"HTTPS_PROXY": f"http://{login}localhost:{listener.getsockname()[1]}"}
        findings = findings_of(stile.run("doctor", "--here", "--json", env=proxy, status=None))
    assert findings["denied_host"]["result"] == expected


def test_here_sees_that_all_files_opens_the_home_folder(confined):
    result = confined.inside(
        confined.binary, "doctor", "--here", "--json", flags=["--all-files"], status=None
    )
    findings = findings_of(result)
    assert findings["write"]["result"] != "blocked"
    assert with_result(findings, "open") <= {"write"}
