"""/etc/stile/managed.conf, in a mount namespace where /etc and /dev/log are the test's."""

import json
import os
import socket

import pytest

from harness.agent import allow, assert_refused, fetch
from harness.control import Control
from harness.old_sessions import DAY, plant_session

WRAPPER = """#!/bin/sh
exec unshare --mount {map} sh -ec '
    for device in null urandom; do mount --bind /dev/$device {root}/dev/$device; done
    mount --rbind {root}/dev /dev; mount --bind {root}/etc /etc; exec {binary} "$@"' sh "$@"
"""


@pytest.fixture
def manage(proxy):
    for name in ("dev/null", "dev/urandom", "etc/stile/managed.conf"):
        (proxy.root / name).parent.mkdir(parents=True, exist_ok=True)
        (proxy.root / name).touch()
    wrapper = proxy.root / "managed-stile"
    wrapper.write_text(
        WRAPPER.format(map="--map-root-user" * (os.geteuid() != 0), root=proxy.root, binary=proxy.binary)
    )
    wrapper.chmod(0o755)
    proxy.binary = wrapper
    return lambda *lines: (proxy.root / "etc/stile/managed.conf").write_text("\n".join(lines))


def test_a_placeholder_of_roots_run_is_no_change_to_the_rules(proxy, manage):
    placeholder = proxy.root / "etc/stile/managed.conf"
    placeholder.unlink()
    proxy.serve()
    for change in (lambda: placeholder.touch(0o1644), placeholder.unlink):
        change()
        assert Control(proxy).call("POST", "/v1/reload")[0] == 200
    proxy.stop()
    assert "reload" not in [each["event"] for each in proxy.json("log", "--events")]


def test_the_user_cannot_shorten_a_managed_log_keep(proxy, manage):
    old, kept = plant_session(proxy, 40 * DAY, "aaaaaa"), plant_session(proxy, 20 * DAY, "bbbbbb")
    manage("log keep 30d")
    proxy.serve("log keep 1d")
    proxy.stop()
    assert {each["session"] for each in proxy.json("sessions")} & {old, kept} == {kept}


def test_a_managed_denial_stands_and_the_log_goes_to_syslog(proxy, manage, origin, stranger):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
        syslog.bind(str(proxy.root / "dev/log"))
        syslog.settimeout(30)
        manage("deny b.test", allow(origin), "log syslog")
        proxy.serve(allow(stranger))
        assert_refused(fetch(proxy, "plain", stranger.target))
        assert fetch(proxy, "plain", origin.target).status == 200
        records = [json.loads(syslog.recv(9999).partition(b"]: ")[2]) for _ in range(3)]
    assert [each.get("verdict") for each in records] == [None, "deny", "allow"]
    assert records[1]["source"] == "/etc/stile/managed.conf:1"


@pytest.mark.parametrize(
    "word, command",
    [
        ("allow", "allow a.test"),
        ("allow", "use pypi"),
        ("allow", "run --allow a.test -- true"),
        ("allow", "run --use pypi -- true"),
        ("tunnel", "allow a.test tunnel"),
        ("tunnel", "allow a.test:22 raw"),
        ("foreign", "allow a.test foreign"),
        ("routing", "rules"),
        ("learn", "run --learn -- true"),
        ("all-files", "run --all-files -- true"),
        ("unconfined", "run --unconfined -- true"),
    ],
)
def test_what_can_be_forbidden(proxy, manage, word, command):
    manage(f"forbid {word}", "allow own.test tunnel")
    before = proxy.rules_file.read_text()
    assert f"`forbid {word}`" in proxy.run(*command.split(), status=2).stderr
    assert proxy.rules_file.read_text() == before


@pytest.mark.parametrize(
    "tool, users, systems, setting",
    [("npm", ".npmrc", "npmrc", "registry={}"), ("conda", ".condarc", "conda/condarc", "channel_alias: {}")],
    ids=["npm", "conda"],
)
def test_with_allow_forbidden_the_users_settings_choose_no_host(proxy, manage, tool, users, systems, setting):
    def hosts():
        return {each["target"] for each in proxy.json("rules") if each.get("target", "").endswith(".test")}

    (proxy.root / "home" / users).write_text(setting.format("https://mine.test"))
    (proxy.root / "etc/conda").mkdir()
    (proxy.root / "etc" / systems).write_text(setting.format("https://ours.test"))
    for lines in (
        [f"use {tool}", "forbid allow"],
        ["forbid allow", f"use {tool}"],
        [f"registry {tool}", "forbid allow"],
    ):
        manage(*lines)
        assert hosts() == {"ours.test"}
    manage(f"use {tool}", "forbid tunnel")
    assert hosts() == {"ours.test", "mine.test"}


def test_with_allow_forbidden_a_preset_needs_the_systems_settings(proxy, manage):
    (proxy.root / "home/.condarc").write_text("channel_alias: https://mine.test")
    (proxy.home / "registries").write_text("version 1\nconda https://kept.test\n")
    manage("use conda", "forbid allow")
    assert "/etc/conda/condarc" in proxy.run("rules", status=2).stderr
    (proxy.root / "home/.condarc").unlink()
    assert "/etc/conda/condarc" in proxy.run("use", "conda", status=2).stderr
    manage("forbid allow")
    assert "`forbid allow`" in proxy.run("use", "conda", status=2).stderr
    manage("use conda")
    assert proxy.json("explain", "GET", "https://kept.test/a")[0]["verdict"] == "allow"


def test_with_approvals_forbidden_nothing_is_asked(proxy, manage, origin):
    manage("forbid approvals")
    proxy.serve("default ask", "ask b.test", allow(origin, "upload=10"))
    for target in ("b.test:80", "c.test:80", origin.target):
        assert_refused(fetch(proxy, "plain", target))
    assert Control(proxy).questions() == []


def test_a_key_source_can_be_required(proxy, manage):
    proxy.run("ca")
    manage("require key-source passphrase")
    assert "stile secret rekey passphrase" in proxy.run("serve", status=2).stderr
    (proxy.root / "phrase").write_text("a long enough passphrase\n")
    proxy.environment["STILE_PASSPHRASE_FILE"] = str(proxy.root / "phrase")
    (proxy.home / "vault").unlink()
    proxy.serve("default deny")


@pytest.mark.parametrize("fault", ["mistake", "folder", "broken link"])
def test_stile_does_not_start_without_its_managed_rules(proxy, manage, fault):
    manage("forbid everything")
    path = proxy.root / "etc/stile/managed.conf"
    if fault != "mistake":
        path.unlink()
        path.mkdir() if fault == "folder" else path.symlink_to("absent")
    for command in (["serve"], ["run", "--", "true"]):
        assert "managed.conf" in proxy.run(*command, status=2).stderr


def test_a_user_cannot_write_a_managers_line(proxy):
    proxy.write_rules("forbid allow")
    assert "belongs in the managed rules" in proxy.run("rules", status=2).stderr
