"""The vault, its key sources and the commands that change it."""

import base64
import hashlib
import re
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.desktop import Desktop, Terminal

VALUE = "ghp_MadeUp0123456789abcdefghijklmnopqrst"
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
SET = ("secret", "set", "KEY", "--host", "a.test")


@pytest.fixture
def desktop(stile):
    del stile.environment["STILE_KEY_SOURCE"]
    session = Desktop(stile)
    yield session
    session.close()


def names(stile, *flags, **options):
    return sorted(each["name"] for each in stile.json("secret", "list", *flags, **options))


def files(stile):
    return {
        str(path.relative_to(stile.home)): path.read_bytes()
        for path in stile.home.rglob("*")
        if path.is_file()
    }


def refusal(stile, *command, status=1, input=VALUE, **options):
    """The message of a command that must fail and change nothing."""
    before = files(stile)
    result = stile.run(*(command or SET), status=status, input=input, **options)
    assert {**files(stile), "vault.lock": b""} == {**before, "vault.lock": b""}
    assert VALUE not in result.stderr and not result.stdout
    return result.stderr


def with_checksum(data):
    return data[:-32] + hashlib.sha256(data[:-32]).digest()


def test_a_secret_is_stored_sealed_listed_and_removed(stile):
    assert names(stile) == [] and files(stile) == {}
    flags = "--host A.test --methods get --path /v1/** --in header:X-Key --shared".split()
    shown = stile.set_secret("KEY", VALUE, *flags).stderr + stile.run("secret", "list").stdout
    [listed] = stile.json("secret", "list")
    assert listed["pins"] == [{"host": "a.test", "methods": "GET", "path": "/v1/**"}]
    assert (listed["places"], listed["shared"], listed["project"]) == (["header:x-key"], True, None)
    assert re.fullmatch("ghp_[0-9A-Za-z]{36}", listed["standin"])
    assert VALUE not in shown + str(listed)
    for name, data in files(stile).items():
        assert VALUE.encode() not in data and base64.b64encode(VALUE.encode()) not in data
        assert (stile.home / name).stat().st_mode & 0o077 == 0
    stile.run("secret", "rm", "KEY")
    assert names(stile) == []
    assert "no secret of that name" in refusal(stile, "secret", "rm", VALUE)


def test_rotation_keeps_the_standin_and_the_pins(stile):
    [first] = stile.json(*SET, "--methods", "GET", "--shared", input=VALUE)
    [second] = stile.json("secret", "set", "KEY", input="another-made-up-value\r\n")
    assert {**second, "changed": None} == {**first, "changed": None}
    [third] = stile.json("secret", "set", "KEY", "--host", "b.test", input=VALUE)
    assert (third["standin"], third["pins"], third["shared"]) == (
        first["standin"],
        [{"host": "b.test"}],
        False,
    )
    assert "stand-in of KEY" in refusal(stile, status=2, input=first["standin"])


def test_a_project_has_secrets_of_its_own(stile):
    stile.set_secret("KEY", VALUE, "--host", "a.test", "--project")
    assert names(stile, "--project") == ["KEY"]
    assert names(stile, "--project", cwd=stile.root) == []
    assert "add --project" in refusal(stile, "secret", "rm", "KEY")
    stile.set_secret("KEY", VALUE, "--host", "b.test")
    stile.run("secret", "rm", "KEY", "--project")
    assert [each["project"] for each in stile.json("secret", "list")] == [None]


@pytest.mark.parametrize(
    "value, cause",
    [("", "empty"), ("a\nb", "line break"), ("a\rb", "line break"), ("a\0b", "NUL")]
    + [pytest.param("x" * size, "large", id=str(size)) for size in (16385, 50000)],
)
def test_a_bad_value_is_refused(stile, value, cause):
    assert cause in refusal(stile, status=2, input=value + "\n")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (f"KEY={VALUE} --host a.test", "never taken from an argument"),
        (f"KEY {VALUE} --host a.test", "too many"),
        (VALUE, "--host"),
        ("9KEY --host a.test", "named like a variable"),
        ("KEY --host *.github.io", "public suffix"),
        ("KEY --host a.test:80", "only over TLS"),
        ("KEY --host a.test --in header:Host", "steers"),
        ("KEY --host a.test --in X-Key", "header:"),
    ]
    + [
        (f"{name} --host a.test", "another name")
        for name in ("PATH", "LD_PRELOAD", "https_proxy", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")
    ],
)
def test_bad_arguments_are_refused(stile, arguments, cause):
    assert cause in refusal(stile, "secret", "set", *arguments.split(), status=2)


def test_the_owner_is_told_what_is_still_amiss(stile):
    stile.write_rules("allow a.test", "deny c.test")
    assert stile.run(*SET, input=VALUE).stderr == "stile: stored KEY, pinned to a.test\n"
    advice = stile.run(*SET, "--host", "*.b.test", "--host", "c.test", input="tiny").stderr
    assert "short" in advice and "stile allow '*.b.test'" in advice and "stile.conf:2" in advice


def test_twenty_first_uses_make_one_vault_and_lose_nothing(stile):
    wanted = [f"KEY_{number:02}" for number in range(20)]
    with ThreadPoolExecutor(len(wanted)) as pool:
        list(pool.map(lambda name: stile.set_secret(name, VALUE, "--host", "a.test"), wanted))
    assert names(stile) == wanted


def test_damage_anywhere_is_reported_and_left_alone(stile):
    stile.run(*SET, input=VALUE)
    vault = stile.home / "vault"
    sound = vault.read_bytes()
    magic, version, source, parameters, nonce, ciphertext, tag, checksum = 0, 13, 18, 25, 30, 99, -40, -1
    for offset in (magic, version, source, parameters, nonce, ciphertext, tag, checksum):
        damaged = bytearray(sound)
        damaged[offset] ^= 1
        vault.write_bytes(damaged)
        assert "damaged" in refusal(stile)
        if offset in (parameters, nonce, ciphertext, tag):
            vault.write_bytes(with_checksum(damaged))
            assert "altered" in refusal(stile)
    for damaged in (b"", sound[:20], sound[:-1], sound + b"\n"):
        vault.write_bytes(damaged)
        assert "damaged" in refusal(stile)
    vault.write_bytes(sound[:13] + b"\2" + sound[14:])
    assert "upgrade stile" in refusal(stile)


def test_a_wrong_or_missing_key_file_is_never_replaced(stile):
    stile.run(*SET, input=VALUE)
    key = stile.home / "vault.key"
    key.write_text("stile-key-1:" + "00" * 32)
    assert "wrong key" in refusal(stile)
    key.write_text("nonsense")
    assert "does not hold a key" in refusal(stile)
    key.unlink()
    assert "missing" in refusal(stile) and "missing" in refusal(stile, "secret", "list")


def test_the_vault_works_with_little_locked_memory(stile):
    assert stile.execute(["prlimit", "--memlock=65536", stile.binary, *SET], input=VALUE).returncode == 0
    assert names(stile) == ["KEY"]


def test_the_ca_is_made_once_and_passes_strict_checks(stile):
    certificate = stile.run("ca").stdout
    assert certificate == stile.run("ca").stdout and "PRIVATE" not in certificate
    (stile.directory / "ca.pem").write_text(certificate)
    assert (
        stile.execute("openssl verify -x509_strict -check_ss_sig -CAfile ca.pem ca.pem".split()).returncode
        == 0
    )
    assert "CA:TRUE, pathlen:0" in stile.execute("openssl x509 -in ca.pem -text".split()).stdout


@pytest.mark.parametrize("source", ["file", "passphrase"])
def test_a_vault_of_format_1_opens(stile, source):
    shutil.copytree(FIXTURES / "vault-1" / source, stile.home, dirs_exist_ok=True)
    [listed] = stile.json("secret", "list", env={"STILE_PASSPHRASE_FILE": str(stile.home / "passphrase")})
    assert listed["name"] == "SAMPLE_KEY" and listed["places"] == ["header:x-key"]
    assert listed["pins"] == [{"host": "a.test", "methods": "GET", "path": "/v1/**"}]


def test_a_header_cannot_demand_unbounded_work(stile):
    data = bytearray((FIXTURES / "vault-1/passphrase/vault").read_bytes())
    data[data.index(b"passphrase") + len("passphrase") + 4] = 40
    (stile.home / "vault").write_bytes(with_checksum(data))
    assert "out of bounds" in refusal(stile)


def test_a_value_and_a_passphrase_are_typed_unseen(stile):
    stile.environment["STILE_KEY_SOURCE"] = "passphrase"
    slip = Terminal(stile, "ca").answer("Passphrase", "one\n").answer("again", "two\n")
    assert slip.finish() == 2 and "differ" in slip.screen and "vault" not in files(stile)
    first = Terminal(stile, *SET).answer("Value of KEY", VALUE + "\n")
    assert first.answer("Passphrase", "open sesame\n").answer("again", "open sesame\n").finish() == 0
    assert VALUE not in first.screen and "sesame" not in first.screen
    wrong = Terminal(stile, "secret", "list").answer("Passphrase", "open barley\n")
    assert wrong.finish() == 1 and "passphrase is wrong" in wrong.screen
    assert "STILE_PASSPHRASE_FILE" in refusal(stile, status=2)
    (stile.root / "phrase").write_text("open sesame\n")
    assert names(stile, env={"STILE_PASSPHRASE_FILE": str(stile.root / "phrase")}) == ["KEY"]


def test_ctrl_c_restores_the_terminal(stile):
    assert Terminal(stile, *SET).answer("Value", "half\x03").finish() == -signal.SIGINT
    assert files(stile) == {}


def test_a_line_that_the_terminal_cut_short_is_refused(stile):
    terminal = Terminal(stile, *SET).answer("Value", "x" * 5000 + "\n")
    assert terminal.finish() == 2 and "too long" in terminal.screen


def test_the_keyring_holds_the_key_by_default(stile, desktop):
    desktop.start_keyring()
    stile.run(*SET, input=VALUE)
    assert names(stile) == ["KEY"] and "vault.key" not in files(stile)
    assert "no D-Bus" in refusal(stile, env={"DBUS_SESSION_BUS_ADDRESS": "autolaunch:"})
    assert stile.execute("secret-tool clear application stile".split()).returncode == 0
    assert "does not hold its key" in refusal(stile)


def test_a_locked_keyring_is_reported_and_not_worked_around(stile, desktop):
    desktop.start_keyring()
    stile.run(*SET, input=VALUE)
    desktop.lock_keyring()
    assert "keyring is locked" in refusal(stile)
    (stile.home / "vault").unlink()
    assert "keyring is locked" in refusal(stile)


@pytest.mark.parametrize("cause", ["no D-Bus", "no keyring is running", "no default collection"])
def test_without_a_keyring_the_key_goes_in_a_file(stile, desktop, cause):
    if cause == "no D-Bus":
        del stile.environment["DBUS_SESSION_BUS_ADDRESS"], stile.environment["XDG_RUNTIME_DIR"]
    if cause == "no default collection":
        desktop.start_keyring(with_collection=False)
    assert cause in refusal(stile, env={"STILE_KEY_SOURCE": "keyring"})
    [notice] = stile.run("ca").stderr.splitlines()
    assert cause in notice and "vault.key" in notice
    assert stile.run("ca").stderr == ""


def test_a_silent_bus_does_not_hang_stile(stile):
    with socket.socket(socket.AF_UNIX) as bus:
        bus.bind(str(stile.root / "silent"))
        bus.listen()
        changes = {"STILE_KEY_SOURCE": None, "DBUS_SESSION_BUS_ADDRESS": f"unix:path={stile.root}/silent"}
        assert "did not answer" in refusal(stile, env=changes)


def test_adding_a_pin_or_place_again_changes_nothing(stile):
    flags = ("--host", "a.test", "--in", "header:X-Key")
    stile.set_secret("API_KEY", "a-long-enough-value", *flags)
    before = stile.json("secret", "list")[0]
    stile.set_secret("API_KEY", "a-long-enough-value", "--add", "--host", "A.test", *flags)
    after = stile.json("secret", "list")[0]
    assert (after["pins"], after["places"]) == (before["pins"], before["places"])
    stile.set_secret("API_KEY", "a-long-enough-value", "--add", "--host", "a.test", "--methods", "GET")
    assert len(stile.json("secret", "list")[0]["pins"]) == 2
