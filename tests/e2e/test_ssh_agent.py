"""The filtered ssh-agent of `stile run`, with real git, ssh, ssh-agent and sshd."""

import base64
import json
import shutil
import socket
import struct
import threading
from pathlib import Path

import pytest

from harness import processes
from harness.agent import KEY
from harness.approvers import READY, Screen
from harness.files import FAILS, as_user, finish, make_repository, outside, put, start_waiting, succeeding
from harness.matrix import CLIENTS
from harness.ssh import Owner, login
from harness.tmux import Tmux
from harness.waiting import PATIENCE, wait_for

pytestmark = [as_user, pytest.mark.root]
needs_sshd = pytest.mark.slow
COMMIT = "git commit -q --allow-empty -m signed"
FAILURE = "0000000105"


@pytest.fixture
def owner(confined):
    made = Owner(confined)
    yield made
    made.close()


def signatures(confined, *fields):
    records = [each for each in confined.json("log") if each["event"] == "signature"]
    return [tuple(each.get(field) for field in fields) for each in records]


def must(confined, script, *flags):
    return confined.inside("sh", "-ec", f"{FAILS}; {script}", flags=flags)


def string(data):
    return struct.pack(">I", len(data)) + data


@pytest.mark.parametrize("lines", [[], ["use strict"]])
def test_promise_11_git_signs_and_nothing_else_does(confined, owner, lines):
    owner.sign_commits()
    confined.write_rules(*lines, "sign git")
    script = f"""{COMMIT}; git tag -s -m signed v1
        fails cat ~/.ssh/id_ed25519; fails ssh-keygen -Y sign -n file -f ~/.ssh/id_ed25519.pub a
        ssh-keygen -q -t ed25519 -N '' -f /tmp/own; fails ssh-add /tmp/own; fails ssh-add -D
        fails ssh-add -d ~/.ssh/id_ed25519.pub; fails ssh-add -T ~/.ssh/id_ed25519.pub
        fails env SSH_ASKPASS=echo SSH_ASKPASS_REQUIRE=force ssh-add -x
        fails env SSH_AUTH_SOCK={owner.socket} ssh-add -l
        {confined.binary} log --denied"""
    result = must(confined, script, "--report", confined.root / "report.json")
    outside(confined, "git verify-commit HEAD; git verify-tag v1")
    assert outside(confined, "ssh-add -l").split()[1::4] == [owner.fingerprint]
    found = signatures(confined, "verdict", "rule", "actions")
    assert found[:3] == [
        *[("allow", "sign git", [f"sign for git with {owner.fingerprint}"])] * 2,
        ("deny", "", [f"sign for file with {owner.fingerprint}"]),
    ]
    assert len(found) > 7 and {each[0] for each in found[3:]} == {"deny"}
    assert "ssh-agent  sign for file" in result.stdout and "cannot add, remove or lock" in result.stdout
    assert "signed   with your ssh keys 2 times" in result.stderr
    assert json.loads((confined.root / "report.json").read_text())["signatures"] == 2
    confined.run("log", "verify")


@needs_sshd
def test_promise_11_git_pushes_to_one_sshd_and_cannot_log_in_to_another(
    confined, owner, origin, stranger, make_origin
):
    owner.sign_commits()
    unknown, impostor = make_origin("c.test"), make_origin("d.test")
    owner.serve(origin), owner.serve(stranger)
    owner.serve(unknown, known=False), owner.serve(impostor, known=False)
    owner.know(f"[d.test]:{impostor.port} {owner.make_key(confined.root / 'real')}")
    put(owner.folder / "config", f"Host forge\nHostName a.test\nPort {origin.port}\nIdentityAgent /absent\n")
    outside(confined, "ssh-keygen -H; git init -q --bare ../forge.git")
    rules = [f"allow {each.target} ssh private" for each in (origin, unknown, impostor)]
    confined.write_rules(*rules, f"allow {stranger.target} raw private")
    trusting = "-o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no"
    script = f"""git push -q forge:{confined.root}/forge.git main; {login(origin)}; fails {login(stranger)}
        fails {login(unknown, options=trusting)}; fails {login(impostor, options=trusting)}
        fails {login(origin, 'ssh-add -l', '-A')}; fails {COMMIT}"""
    said = must(confined, script).stderr
    assert outside(confined, "git -C ../forge.git rev-parse main") == outside(confined, "git rev-parse main")
    logged_in = ("allowed", "a.test", [f"ssh log-in as me with {owner.fingerprint}"])
    found = signatures(confined, "reason", "host", "actions")
    assert found[:3] == [logged_in, logged_in, ("not_allowed", "b.test", logged_in[2])]
    assert [each[0] for each in found[3:]] == [
        *["unknown_host_key"] * 2,
        "allowed",
        "signature_refused",
        "not_allowed",
    ]
    assert "cannot be forwarded" in said and "log in to it once outside stile" in said
    for advice in (f"stile allow {stranger.target} ssh", "stile sign git --project"):
        assert f"to allow it: {advice}\n" in said
        confined.run(*advice.split()[1:])
    must(confined, f"{login(stranger)}; {COMMIT}")


@needs_sshd
def test_each_kind_of_host_key_is_checked_under_a_wildcard(confined, owner, make_origin):
    kinds = ["-t rsa -b 2048", "-t ecdsa -b 256", "-t ecdsa -b 384", "-t ecdsa -b 521"]
    plain = [make_origin(f"k{index}.corp.test") for index in range(len(kinds))]
    for origin, kind in zip(plain, kinds):
        owner.serve(origin, kind)
    outside(confined, "ssh-keygen -H")
    owner.know(f"@cert-authority [*.corp.test]:* {owner.make_key(confined.root / 'ca')}")
    owner.make_key(confined.root / "other")
    certified = {}
    for name, authority, options, known in [
        ("good", "ca", "-n good.corp.test", False),
        ("known", "other", "-n known.corp.test", True),
        ("expired", "ca", "-n expired.corp.test -V 20200101:20200102", False),
        ("misnamed", "ca", "-n other.corp.test", False),
        ("foreign", "other", "-n foreign.corp.test", False),
    ]:
        certified[name] = make_origin(f"{name}.corp.test")
        line = f"HostCertificate {confined.root}/servers/{name}.corp.test/key-cert.pub"
        key = owner.serve(certified[name], settings=line, known=known)
        outside(confined, f"ssh-keygen -q -s ../{authority} -I host -h {options} {key}.pub")
    everyone = [*plain, *certified.values()]
    confined.write_rules(*(f"allow *.corp.test:{each.port} ssh private" for each in everyone))
    options = "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o 'ProxyCommand={} connect %h %p'"
    attempts = [login(each, options=options.format(confined.binary)) for each in everyone]
    attempts.insert(
        0, login(plain[0], options="-o HostKeyAlgorithms=rsa-sha2-256 -o PubkeyAuthentication=unbound")
    )
    assert succeeding(confined, attempts) == attempts[:7]
    assert signatures(confined, "host")[:7] == [(each.name,) for each in [plain[0], *everyone[:6]]]


@needs_sshd
def test_a_key_that_is_tied_to_hosts_logs_in_and_a_known_hosts_in_reach_is_not_believed(
    confined, owner, origin
):
    owner.know("tied " + owner.serve(origin).with_suffix(".pub").read_text().strip())
    outside(confined, "ssh-add -D; ssh-add -q -h tied")
    confined.write_rules(f"allow {origin.target} ssh private")
    must(confined, login(origin))
    confined.write_rules(f"allow {origin.target} ssh private", "write ~/.ssh/known_hosts")
    assert "an agent can write" in must(confined, f"fails {login(origin)}").stderr
    confined.write_rules(f"allow {origin.target} ssh private")
    said = must(confined, f"fails {login(origin)}", "--write", "~/.ssh/known_hosts").stderr
    assert "an agent can write" in said


@needs_sshd
def test_an_ask_line_asks_for_each_signature(confined, owner, origin):
    owner.sign_commits()
    owner.serve(origin)
    confined.write_rules("sign git", "sign git ask", f"ask {origin.target} ssh private")
    assert "nobody to ask" in must(confined, f"fails {COMMIT}").stderr
    script = f"{COMMIT}; echo a$?; {COMMIT}; echo b$?; {login(origin)}; echo c$?; {login(origin)}; echo d$?"
    put(confined.directory / "script", script)
    screen = Tmux(confined).enter("stile run -- sh script")

    def pending(about):
        return wait_for(lambda: [q for q in confined.json("pending") if q["about"] == about], about)[0]

    try:
        screen.expect(
            "ssh-keygen", f"sign for git with {owner.fingerprint}", "this signature for git once?", READY
        )
        assert pending("signature")["offers"] == {"allow": ["once"], "read": [], "deny": ["once"]}
        assert "each signature" in confined.run("approve", "git", "--for", "session", status=2).stderr
        screen.press("y")
        wait_for(lambda: "allowed" in confined.log_text(), "the signature")
        pending("signature"), confined.run("reject", "git")
        pending("host"), confined.run("approve", "a.test")
        for verb in ("approve", "reject"):
            asked = pending("signature")
            assert (asked["host"], asked["arguments"]) == (
                "a.test",
                f"ssh log-in as me with {owner.fingerprint}",
            )
            confined.run(verb, asked["id"])
        screen.expect("a0", "b128", "c0", "d255")
    finally:
        screen.close()
    assert signatures(confined, "reason") == [
        ("needs_approval",),
        *[("allowed",), ("denied_by_owner",)] * 2,
    ]


def test_the_lines_are_offered_once_when_gits_settings_call_for_them(confined, owner):
    owner.sign_commits()
    put(owner.folder / "config", "Host forge\nHostName git.a.test\nPort 2222\n")
    remotes = [
        "forge:a.git",
        "git@github.com:a/b.git",
        "ssh://ada@c.test@b.test:7999/a",
        "short:a",
        "https://c.test/a",
    ]
    remotes += ["git@denied.test:a", "../local:a", "git@-oProxyCommand=x:a"]
    script = "; ".join(f"git remote add r{index} '{url}'" for index, url in enumerate(remotes))
    outside(confined, f"{script}; git config --global url.git@d.test:.insteadOf short:")
    confined.write_rules("use github", "deny denied.test")
    confined.decline_strict()
    confined.hand_over()
    run = f"{confined.binary} run -- sh -c '{COMMIT}; echo ran$0$?'"
    screen = Screen(confined, [*confined.prefix, "sh", "-c", f"{run} 1; {run} 2; read x"])
    try:
        screen.expect("push to github.com/a/b", "[y/N]").press("n\n")
        screen.expect("Git signs with your ssh key").press("y\n")
        screen.expect("`allow git.a.test:2222 ssh`", "neither rules on refs").press("y\n")
        screen.expect("`allow b.test:7999 ssh`").press("n\n")
        screen.expect("`allow d.test:22 ssh`").press("\n")
        screen.expect("ran10", "ran20")
    finally:
        screen.close()
    listed = confined.run("rules").stdout
    assert "sign git" in listed and "allow git.a.test:2222 ssh" in listed and listed.count(" ssh") == 1


def test_ssh_is_asked_only_once_about_a_remote_that_has_a_lasting_rule(confined, owner):
    make_repository(confined)
    asked = confined.user_home / "asked"
    put(owner.folder / "config", f'Match exec "echo %h >>{asked}"\n')
    outside(confined, "for n in a b c; do git remote add $n git@$n.test:a; done")
    confined.write_rules(
        "allow a.test:22 ssh", "deny b.test", "allow c.test:22 ssh until=2099-01-01T00:00:00Z"
    )
    confined.decline_strict()
    confined.hand_over()
    run = f"{confined.binary} run -- sh -c 'echo ran$0$?'"
    screen = Screen(confined, [*confined.prefix, "sh", "-c", f"{run} 1; {run} 2; read x"])
    try:
        screen.expect("ran10", "ran20")
    finally:
        screen.close()
    assert asked.read_text().split() == ["a.test", "b.test", "c.test", "c.test"]


def test_the_agent_is_given_only_where_it_is_wanted_and_can_work(confined, owner):
    show = 'echo "${SSH_AUTH_SOCK-unset}"'
    assert confined.shell(show).stdout == "unset\n"
    confined.write_rules("sign git", "use github", "allow github.com:22 ssh")
    assert confined.shell("git ls-remote --get-url git@github.com:a/b").stdout == "https://github.com/a/b\n"
    result = confined.shell(show, env={"SSH_AUTH_SOCK": None})
    assert result.stdout == "unset\n" and "SSH_AUTH_SOCK is not set" in result.stderr
    result = confined.shell(show, "--socket", owner.socket)
    assert result.stdout == f"{owner.socket}\n" and "whole ssh-agent" in result.stderr
    for flags in (["--all-files"], ["--review"]):
        assert owner.fingerprint in confined.shell("ssh-add -l", *flags).stdout
    nested = "bwrap --unshare-net --ro-bind / / --dev /dev ssh-add -l"
    assert owner.fingerprint in confined.shell(nested).stdout
    outside(confined, "ssh-add -D")
    assert "run `ssh-add`" in confined.shell("ssh-add -l", status=1).stderr
    owner.close()
    said = confined.shell("ssh-add -l", status=1).stderr
    assert "start your ssh-agent" in said


def test_a_line_that_is_removed_stops_signing_and_no_path_leads_to_the_socket(confined, owner):
    owner.sign_commits()
    confined.write_rules("sign git")
    run = start_waiting(confined, f"{COMMIT}; echo $?")
    assert not list(confined.home.rglob("*.ssh"))
    confined.write_rules()
    wait_for(
        lambda: any(each["event"] == "reload" for each in confined.json("log", "--events")), "the reload"
    )
    assert finish(run)[0] == "128\n"
    assert signatures(confined, "reason") == [("not_allowed",)]


def test_promise_11_nothing_is_signed_that_cannot_be_logged(confined, owner):
    owner.sign_commits()
    confined.write_rules("sign git")
    run = start_waiting(confined, f"{COMMIT}; echo $?; {COMMIT}; echo $?; read line; {COMMIT}; echo $?")
    (keeper,) = [json.loads(each.read_text())["pid"] for each in confined.home.glob("run/*.json")]
    limit = ["prlimit", "--pid", keeper]
    confined.execute([*limit, f"--fsize={len(confined.log_text())}:"]).check_returncode()
    run.stdin.write("\n"), run.stdin.flush()
    assert [run.stdout.readline(), run.stdout.readline()] == ["128\n"] * 2
    confined.execute([*limit, "--fsize=unlimited:"]).check_returncode()
    wait_for(lambda: "log_unavailable" in confined.log_text(), "the log to be written again")
    assert finish(run)[0] == "0\n"


def test_a_key_in_a_subfolder_signs_and_a_port_with_no_rule_is_named(confined, owner):
    owner.sign_commits()
    outside(
        confined,
        "mkdir ~/.ssh/work; mv ~/.ssh/id_* ~/.ssh/work; git config user.signingkey ~/.ssh/work/id_ed25519",
    )
    confined.write_rules("sign git")
    said = must(confined, f"{COMMIT}; fails cat ~/.ssh/work/id_ed25519; fails ssh a.test").stderr
    assert "stile allow HOST:22 ssh" in said and "localhost" not in said
    confined.run("sign", "git", "ask")
    assert "`sign git ask`" in confined.run("sign", "git").stderr


def test_each_connection_has_a_sandboxed_process_with_no_other_descriptor(confined, owner):
    confined.write_rules("sign git")
    hold = "import os, socket; s = socket.socket(socket.AF_UNIX); s.connect(os.environ['SSH_AUTH_SOCK'])"
    hold += "; s.send(bytes([0, 0, 0, 1, 11])); s.recv(9); print('held', flush=True); input()"
    run = confined.start("run", "--", "python3", "-c", hold)
    assert run.stdout.readline() == "held\n"
    (signer,) = [
        pid for pid in processes.descendants(run.pid) if b"stile-signer" in processes.command_line(pid)
    ]
    state = processes.status(signer)
    assert (state["Seccomp"], state["NoNewPrivs"], int(state["CapEff"], 16)) == ("2", "1", 0)
    assert sorted(int(each.name) for each in Path(f"/proc/{signer}/fd").iterdir()) == [0, 1, 2, 3]
    finish(run)
    assert signatures(confined, "reason") == []


def send_messages(confined, *messages, **options):
    client = shutil.copy(CLIENTS / "agent_messages.py", confined.directory)
    return confined.inside(
        "python3", client, *(each.hex() for each in messages), **options
    ).stdout.splitlines()


def sign_request(owner, data):
    return string(b"\x0d" + string(base64.b64decode(owner.key.split()[1])) + string(data) + bytes(4))


def test_a_malformed_or_false_message_is_refused_with_a_logged_cause(confined, owner):
    confined.write_rules("sign git", "allow a.test:22 ssh")
    confined.set_secret("API_KEY", KEY[:30], "--host", "api.test")
    key, session, listing = base64.b64decode(owner.key.split()[1]), bytes(32), string(b"\x0b")
    owner.know(f"a.test {owner.key}")
    binding = string(key) + string(session) + string(string(b"ssh-ed25519") + string(bytes(64))) + b"\0"
    fields = string(b"me") + string(b"ssh-connection") + string(b"publickey") + b"\1" + string(b"ssh-ed25519")
    hashed = string(b"") + string(b"sha512") + string(bytes(64))
    cases = [
        (string(b"") + listing, "malformed_request", "malformed"),
        (b"\xff\xff\xff\xff" + listing, "malformed_request", "over 16 KiB"),
        (b"\0\0\0\x09\x0d", "malformed_request", "cut short"),
        (string(b"\x0d" + string(key)) + listing, "malformed_request", "malformed"),
        (
            string(b"\x1b" + string(b"session-bind@openssh.com") + binding) + listing,
            "unknown_host_key",
            "not hold",
        ),
        (
            sign_request(owner, string(session) + b"\x32" + fields + string(key)),
            "signature_refused",
            "OpenSSH 8.9",
        ),
        (
            sign_request(owner, b"SSHSIG" + string(KEY[:30].encode()) + hashed),
            "signature_refused",
            "only for git",
        ),
        (
            sign_request(owner, b"SSHSIG" + string(b"git") + hashed + b"x"),
            "signature_refused",
            "only for git",
        ),
    ]
    assert send_messages(confined, *(each[0] for each in cases)) == [FAILURE] * len(cases)
    for (reason, detail), case in zip(signatures(confined, "reason", "detail"), cases, strict=True):
        assert reason == case[1] and case[2] in detail
    assert KEY[:30] not in confined.log_text()


def test_a_malformed_reply_of_the_owners_agent_is_logged_and_not_passed_on(confined, owner):
    confined.write_rules("sign git")
    replies = [(string(b"\x0cnot a signature"), "malformed"), (b"\x7f\0\0\0", "over"), (b"\0\0", "closed")]
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(confined.root / "broken"))
        listener.listen()
        listener.settimeout(PATIENCE)

        def serve():
            for reply, _ in replies:
                with listener.accept()[0] as peer:
                    peer.recv(4096), peer.sendall(reply)

        threading.Thread(target=serve, daemon=True).start()
        data = b"SSHSIG" + string(b"git") + string(b"") + string(b"sha512") + string(bytes(64))
        requests = [sign_request(owner, data)] * len(replies)
        printed = send_messages(confined, *requests, env={"SSH_AUTH_SOCK": listener.getsockname()})
    assert printed == [FAILURE] * len(replies)
    for (reason, detail), (_, cause) in zip(signatures(confined, "reason", "detail"), replies, strict=True):
        assert reason == "ssh_agent_failed" and cause in detail
