"""Rotation, rekeying, backups, leaving with one's keys, and writes that are cut short."""

import itertools
import re
import shutil
import ssl
from pathlib import Path

import pytest

from harness.agent import KEY, assert_no_trace, bearer, fetch
from harness.desktop import Desktop, Terminal

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


@pytest.fixture
def phrase(stile):
    (stile.root / "phrase").write_text("open sesame\n")
    return stile.root / "phrase"


def reveal(stile, name):
    terminal = Terminal(stile, "secret", "reveal", name).answer("type yes", "yes\n")
    assert terminal.finish() == 0
    return terminal.screen.split()[-1]


def test_rotation_keeps_an_open_connection_and_still_redacts_the_old_value(proxy, origin, standin):
    origin.handler = lambda peer, request: peer.respond(f"{KEY}\n")
    peer = proxy.connect_tls(origin.target)
    peer.request(origin.target, "/", fields=bearer(standin))
    proxy.reload("vault", lambda: proxy.set_secret("API_KEY", "the-next-made-up-value"))
    assert peer.request(origin.target, "/", fields=bearer(standin)).body == f"{standin}\n".encode()
    assert [each["Authorization"] for each in origin.requests] == [
        f"Bearer {KEY}",
        "Bearer the-next-made-up-value",
    ]


def test_the_list_shows_the_last_use(proxy, origin, standin):
    assert proxy.json("secret", "list")[0]["last_used"] is None
    assert "never" in proxy.run("secret", "list").stdout
    fetch(proxy, "tls", origin.target, fields=bearer(standin))
    proxy.logged(method="GET")
    proxy.stop()
    assert proxy.json("secret", "list")[0]["last_used"] and " ago" in proxy.run("secret", "list").stdout


def test_the_key_moves_between_all_three_sources(stile, phrase, request):
    desktop = Desktop(stile)
    request.addfinalizer(desktop.close)
    desktop.start_keyring()
    stile.set_secret("KEY", KEY, "--host", "a.test")
    authority = stile.run("ca").stdout

    def in_keyring():
        return bool(stile.execute("secret-tool search application stile".split()).stdout)

    stile.run("secret", "rekey", "keyring")
    assert in_keyring() and not (stile.home / "vault.key").exists()
    stile.run("secret", "rekey", "passphrase", "--passphrase-file", phrase)
    assert not in_keyring() and "passphrase" in stile.run("secret", "list", status=2).stderr
    stile.run("secret", "rekey", "file", env={"STILE_PASSPHRASE_FILE": str(phrase)})
    assert (reveal(stile, "KEY"), stile.run("ca").stdout) == (KEY, authority)
    stile.run("log", "verify")


def test_a_backup_brings_back_everything_or_only_what_is_missing(stile, phrase):
    backup, unlock = stile.root / "backup", ("--passphrase-file", phrase)
    for name in ("ONE", "TWO"):
        stile.set_secret(name, name + KEY, "--host", "a.test")
    before = stile.json("secret", "list"), stile.run("ca").stdout
    stile.run("secret", "backup", backup, *unlock)
    assert_no_trace(backup.read_text("latin-1"))
    stile.run("secret", "rm", "ONE")
    stile.set_secret("TWO", "a-newer-made-up-value")
    assert "kept TWO" in stile.run("secret", "restore", backup, *unlock).stderr
    assert (reveal(stile, "ONE"), reveal(stile, "TWO")) == ("ONE" + KEY, "a-newer-made-up-value")
    for name in ("vault", "vault.key"):
        (stile.home / name).unlink()
    wrong = stile.run("secret", "restore", backup, "--passphrase-file", backup, status=None)
    assert wrong.returncode and not (stile.home / "vault").exists()
    stile.run("secret", "restore", backup, *unlock)
    assert (stile.json("secret", "list"), stile.run("ca").stdout) == before


def test_a_backup_of_format_1_is_restored(stile):
    sample = FIXTURES / "vault-1/passphrase"
    stile.run("secret", "restore", sample / "vault", "--passphrase-file", sample / "passphrase")
    assert [each["name"] for each in stile.json("secret", "list")] == ["SAMPLE_KEY"]


def test_a_value_is_revealed_only_to_a_terminal_that_confirms_and_is_logged(stile):
    stile.set_secret("KEY", KEY, "--host", "a.test")
    piped = stile.run("secret", "reveal", "KEY", input="yes\n", status=2)
    declined = Terminal(stile, "secret", "reveal", "KEY").answer("type yes", "\n")
    assert declined.finish() == 1 and "secret_revealed" not in stile.log_text()
    assert_no_trace(piped.stdout + piped.stderr + declined.screen)
    assert reveal(stile, "KEY") == KEY
    assert "secret_revealed" in stile.run("log", "--events", "--json").stdout
    assert_no_trace(stile.log_text())


def test_a_new_ca_signs_the_next_connection(proxy, origin, standin):
    old = proxy.tls_context()
    assert fetch(proxy, "tls", origin.target).status == 200
    proxy.reload("vault", lambda: proxy.run("ca", "rotate"))
    with pytest.raises(ssl.SSLCertVerificationError):
        proxy.connect(origin.target).start_tls(old, origin.name)
    new = ssl.create_default_context(cadata=proxy.run("ca").stdout)
    peer = proxy.connect(origin.target).start_tls(new, origin.name)
    assert peer.request(origin.target, "/", fields=bearer(standin)).status == 200


@pytest.mark.release
@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
def test_a_write_that_is_cut_short_at_any_step_leaves_the_old_vault_or_the_new(stile, fault):
    stile.set_secret("OLD", KEY, "--host", "a.test")
    shutil.copytree(stile.home, stile.root / "saved")
    trace, outcomes = stile.root / "trace", set()
    for call in ("openat", "write", "fchmod", "fsync", "/^rename"):
        for step in itertools.count(1):
            shutil.rmtree(stile.home)
            shutil.copytree(stile.root / "saved", stile.home)
            strace = [
                "strace",
                "-o",
                trace,
                "-e",
                f"trace={call}",
                "-e",
                f"inject={call}:{fault}:when={step}",
            ]
            result = stile.execute(
                [*strace, stile.binary, "secret", "set", "NEW", "--host", "a.test"], input=KEY[::-1]
            )
            if not re.search("INJECTED|killed by", trace.read_text()):
                break
            names = " ".join(each["name"] for each in stile.json("secret", "list"))
            assert names == "OLD NEW" or (names == "OLD" and result.returncode), (call, step, result.stderr)
            outcomes.add(names)
    assert outcomes == {"OLD", "OLD NEW"}
