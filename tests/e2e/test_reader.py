"""What an agent or an origin wrote is parsed in a sandboxed process, and nowhere else."""

import base64
import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from harness.agent import KEY, allow
from harness.faults import build_library
from harness.oauth import make_jwt

pytestmark = [pytest.mark.release, pytest.mark.parametrize("confined", ["user"], indirect=True)]

TOKENS = {
    "access_token": "q7Lm2Xw9Rt4Kp8Vb3Nc6Hd1Gf5Js0YeZ",
    "refresh_token": "Hd1Gf5Js0YeZa4Bc7Qr2Tu9Vw3Xy6Mn8",
}


def importing_an_env_file(stile):
    (stile.directory / ".env").write_text(f"OPENAI_API_KEY={KEY}\n")
    return ["secret", "import", ".env"], ""


def guarding(stile, name, contents):
    (stile.directory / name).write_bytes(contents)
    stile.write_rules(f"guard {name}")
    return ["run", "--", "true"], ""


def guarding_a_file(stile):
    return guarding(stile, "settings.ini", f"password={KEY}\n".encode())


def guarding_a_private_key(stile):
    spelling = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    return guarding(stile, "deploy_key", ed25519.Ed25519PrivateKey.generate().private_bytes(*spelling))


def running_in_a_repository(stile):
    assert stile.execute(["git", "init", "--quiet"]).returncode == 0
    return ["run", "--", "true"], ""


def storing_a_jwt(stile):
    return ["secret", "set", "TOKEN", "--host", "a.test"], make_jwt(sub="someone")


def using_a_login(stile):
    (stile.user_home / ".codex").mkdir()
    (stile.user_home / ".codex/auth.json").write_text(json.dumps({"tokens": TOKENS}))
    return ["run", "--use", "codex", "--", "true"], ""


def importing_a_list_of_hosts(stile):
    (stile.directory / "hosts.txt").write_text("a.test\n")
    return ["import", "hosts.txt"], ""


def accepting_a_projects_rules(stile):
    (stile.directory / ".stile.conf").write_text("allow *.a.test re:b[0-9]\\.test\n")
    return ["accept", "--yes"], ""


@pytest.fixture
def watched(confined):
    """The variables that end every parser, and those that end only one with no sandbox."""
    library = str(build_library("parsers", confined.root))
    return {"LD_PRELOAD": library}, {"LD_PRELOAD": library, "LD_STILE_PARSERS": "open"}


@pytest.mark.parametrize(
    "prepare",
    [
        importing_an_env_file,
        guarding_a_file,
        guarding_a_private_key,
        running_in_a_repository,
        storing_a_jwt,
        using_a_login,
        importing_a_list_of_hosts,
        accepting_a_projects_rules,
    ],
)
def test_promise_10_only_the_sandboxed_reader_parses_a_file(confined, watched, prepare):
    words, typed = prepare(confined)
    without = confined.run(*words, input=typed, env=watched[0], status=None)
    assert "the reader died" in without.stderr
    # A run goes on without a login that it cannot read, which stays hidden.
    assert (without.returncode == 0) == (prepare is using_a_login)
    assert "the reader" not in confined.run(*words, input=typed, env=watched[1]).stderr


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_promise_10_a_pac_file_is_downloaded_in_a_sandbox(confined, watched, origin, make_origin, scheme):
    server = make_origin("localhost")
    server.handler = lambda peer, request: (
        peer.respond('function FindProxyForURL() { return "DIRECT"; }'),
        peer.close(),
    )
    confined.write_rules(f"upstream pac {scheme}://{server.target}/proxy.pac", allow(origin))
    answers = [confined.inside("curl", "-sS", origin.url("/", "http"), env=each).stdout for each in watched]
    assert "its process died" in answers[0]
    assert answers[1] == "hello"


def test_a_made_up_key_does_not_hold_the_reader_up(confined):
    """Each line is searched for in the key's public part, which this one makes as costly as it can."""
    fields = [b"none", b"none", b"", b"\x81" * 360_000]
    cipher, derivation, options, public = (len(each).to_bytes(4, "big") + each for each in fields)
    head = b"openssh-key-v1\0" + cipher + derivation + options + (1).to_bytes(4, "big") + public
    digits = base64.b64encode(head + (b"\x81" * 9 + b"\x82\x81\x81") * 30_000)
    body = b"\n".join(digits[at : at + 16] for at in range(0, len(digits), 16))
    words, _ = guarding(confined, "key", b"-----BEGIN OPENSSH PRIVATE KEY-----\n%s\n" % body)
    assert "guard" not in confined.run(*words).stderr
