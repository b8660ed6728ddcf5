"""`limit environment` and `limit secrets`, and how the strict preset comes into use."""

import contextlib
import json
import re

import pytest

from harness.agent import KEY, allow, assert_no_trace
from harness.files import as_user, put
from harness.tmux import Tmux

pytestmark = as_user

# All made up.
GITHUB_TOKEN = "ghp_" + "Zq7Xw2Lm9Rt4" * 3
OPENAI_KEY = "sk-proj-" + "Kp8Vb3Nc6Hd1" * 4
LEFT_OUT = {
    "ACME_API_KEY": "8f14e45fceea167a",
    "PGPASSWORD": "hunter2",
    "MYSQL_PWD": "hunter2",
    "DATABASE_URL": "postgres://app:pw@db.test/app",
    "MIRRORS": "https://a.test/ https://me:pw@b.test/",
    "ORIGIN": "https://ada@a.test:pw@b.test/x.git",
    "UPSTREAM": "https://me:@pw@b.test/x.git",
    "INNOCENT": "Bearer ghp_" + "Gf5Js0Ye3Uc8" * 3,
    "SESSION": "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln",
    "SIGNING_SECRET": "/Zq7Xw2Lm9Rt4/Kp8Vb3Nc6Hd1",
    "DIRENV_DIFF": "eJyqVipQslKqVsrLBwAT6QOg",
    "API_KEYS": "8f14e45f,ceea167a",
    "BW_SESSION": "8f14e45fceea167d",
    "CUSTOM_HEADERS": "Authorization: Bearer 8f14e45f",
    "CONNECTION": "Server=db;Password=hunter2",
    "NPM_TOKEN": "well-known, with no host to pin",
}
ORDINARY = {
    "TOKENIZERS_PARALLELISM": "false",
    "MAX_THINKING_TOKENS": "100000000",
    "TLS_KEY_FILE": "certs/server.key",
    "SSH_KEY": "/etc/keys/one",
    "OAUTH_TOKEN_URL": "https://a.test/token",
    "USE_TOKEN": "1",
    "KEYTIMEOUT": "1",
    "AIDER_THINKING_TOKENS": "8k",
    "DESKTOP_SESSION": "gnome-classic",
    "REPOSITORY": "ssh://git@a.test:22/a",
    "CONTACTS": "https://git@a.test:8443 ada@a.test",
    "BY_FLAG_TOKEN": "8f14e45fceea167b",
    "BY_LINE_TOKEN": "8f14e45fceea167c",
    "HF_TOKEN": "hf_well_known_and_passed_on",
}


def variables(output):
    return dict(line.partition("=")[::2] for line in output.splitlines())


def test_variables_that_look_like_keys_are_left_out_and_named(confined):
    confined.write_rules("limit environment", "env BY_LINE_TOKEN HF_TOKEN")
    result = confined.inside("env", flags=["--env", "BY_FLAG_TOKEN"], env=LEFT_OUT | ORDINARY)
    seen = variables(result.stdout)
    assert not LEFT_OUT.keys() & seen.keys() and ORDINARY.items() <= seen.items()
    lines = [each for each in result.stderr.splitlines() if "left out" in each]
    named = [name for line in lines for name in line.split(": ")[2].partition(";")[0].split(", ")]
    assert sorted(named) == sorted(LEFT_OUT) and all("--env NAME" in line for line in lines)
    assert "name alone" in confined.shell("true", "--env", "A=1", status=2).stderr


@pytest.mark.root
def test_a_well_known_key_becomes_a_stand_in_with_no_vault(confined, service):
    server, _ = service("api.github.com", "api.openai.com")
    server.handler = lambda peer, request: peer.respond(request["Authorization"])
    confined.write_rules("default deny", "limit environment", "allow api.github.com private")
    keys = {"GITHUB_TOKEN": GITHUB_TOKEN, "GH_TOKEN": GITHUB_TOKEN, "OPENAI_API_KEY": OPENAI_KEY}
    put(confined.directory / ".env", f"COPY={GITHUB_TOKEN}\n")
    script = """env; cat .env /proc/*/environ | tr '\\0' '\\n'
        echo ECHOED=$(curl -sS -H "Authorization: $GH_TOKEN" https://api.github.com/)
        ! curl -sS -H "Authorization: $OPENAI_API_KEY" https://api.openai.com/"""
    result = confined.shell(script, env=keys | {"OPENAI_BASE_URL": "https://b.test"})
    seen = variables(result.stdout)
    assert seen["GITHUB_TOKEN"] == seen["GH_TOKEN"] == seen["ECHOED"] == seen["COPY"]
    assert seen["OPENAI_API_KEY"].startswith("sk-proj-")
    assert [each["Authorization"] for each in server.requests] == [GITHUB_TOKEN]
    assert "--secret-from-env OPENAI_API_KEY@HOST" in result.stderr and confined.json("secret", "list") == []
    for key in (GITHUB_TOKEN, OPENAI_KEY):
        assert_no_trace(result.stdout + result.stderr + confined.log_text(), key[8:])


def test_a_run_gets_only_the_secrets_whose_hosts_it_may_reach(confined, origin, stranger):
    confined.write_rules(
        "limit environment secrets", allow(origin), "allow s3.wide.test", "ask asked.test", "deny denied.test"
    )
    pins = {"NEAR": origin.target, "WIDE": "*.wide.test", "ASKED": "asked.test", "DENIED": "denied.test"}
    for name, host in pins.items():
        confined.set_secret(name, f"{name}-0123456789abcdef", "--host", host)
    confined.set_secret("FAR", KEY, "--host", stranger.target)
    put(confined.directory / "found", f"{KEY} {OPENAI_KEY}"), put(confined.directory / ".env", f"A={KEY}\n")
    script = f"""env; curl -sS --data-binary @found {origin.url()}; echo
        . ./.env; curl -sS -H "X-Api-Key: $A" {origin.url()}"""
    result = confined.shell(script, "--report", "report", env={"OPENAI_API_KEY": OPENAI_KEY, "COPY": KEY})
    names = {*pins, "FAR", "OPENAI_API_KEY", "COPY"}
    assert names & variables(result.stdout).keys() == {"NEAR", "WIDE", "ASKED"}
    assert re.search(
        r"not get them: DENIED \(denied.test\), FAR .*, OPENAI_API_KEY \(api.openai", result.stderr
    )
    assert "the secret FAR is withheld from this run" in result.stdout
    (request,) = origin.requests
    assert KEY.encode() not in request.body and OPENAI_KEY.encode() not in request.body
    report = json.loads((confined.directory / "report").read_text())
    assert {each["name"] for each in report["secrets"] if each["found"]} == {"FAR", "OPENAI_API_KEY"}
    assert confined.shell("true", "--dry-run").stdout.endswith("withheld:\n  DENIED\n  FAR\n")
    for flags in (["--secret", "FAR"], ["--allow", stranger.target]):
        confined.shell('test -n "$FAR"', *flags)


@pytest.mark.parametrize("answer", ["", "n"])
def test_the_first_run_on_a_terminal_offers_strict_once(confined, answer):
    with contextlib.closing(Tmux(confined)) as terminal:
        (confined.home / "offered/strict").unlink()
        assert "strict" not in confined.shell("true").stderr
        terminal.enter("stile run -- echo ran $((1+1))").expect("stile use strict", "[Y/n]")
        terminal.enter(answer).expect("ran 2")
        terminal.expect_prompt()
        terminal.enter("stile run -- echo ran $((1+2))").expect("ran 3")
        terminal.expect_prompt()
    assert ("use strict" in confined.rules_file.read_text()) == (answer == "")


@pytest.mark.root
def test_managed_rules_can_require_strict(confined):
    put(confined.root / "etc/stile/managed.conf", "require strict\nforbid allow\n")
    script = f'mount -t overlay -o lowerdir={confined.root}/etc:/etc none /etc; exec "$@"'
    confined.prefix[:0] = ["unshare", "--mount", "sh", "-ec", script, "sh"]
    assert "left out: PGPASSWORD" in confined.shell("true", env={"PGPASSWORD": "hunter2"}).stderr
    for flag in ("--all-files", "--unconfined"):
        assert "managed rules require strict" in confined.shell("true", flag, status=2).stderr
