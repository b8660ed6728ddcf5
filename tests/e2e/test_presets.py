"""Presets, and the lines that they are made of."""

import subprocess
from pathlib import Path

import pytest

from harness.actions import NEW, OLD, ZERO, commands
from harness.agent import KEY
from harness.matrix import http_backend
from harness.origin import Origin
from harness.files import put

FOLDER = Path(__file__).resolve().parents[2] / "conf/presets"
DOWNLOADS = "pypi crates go maven rubygems containers huggingface docs".split()


def verdict(stile, *words, **options):
    return stile.json("explain", *words, status=None, **options)[0]["verdict"]


def test_each_preset_is_listed_shown_and_loads(stile):
    names = sorted(path.stem for path in FOLDER.iterdir())
    assert [each["name"] for each in stile.json("presets")] == names
    assert stile.run("presets", "claude").stdout == (FOLDER / "claude.conf").read_text()
    stile.run("use", *(name for name in names if name not in ("npm", "apt", "conda")), "claude")
    assert stile.rules_file.read_text().count("use claude") == 1
    assert stile.json("explain", "api.anthropic.com")[0]["source"] == "preset claude"
    assert verdict(stile, "ab.chatgpt.com") == "deny"
    assert "did you mean claude?" in stile.run("use", "cluade", status=2).stderr


def test_registries_permit_downloads_and_not_publishing(stile):
    stile.write_rules("default deny", f"use {' '.join(DOWNLOADS)}")
    rules = [each for each in stile.json("rules") if each.get("action") == "allow"]
    others = [each for each in rules if each["methods"] != "GET,HEAD" and " git=fetch " not in each["rule"]]
    lookups = {"/api/*/*/*/paths-info/*/**", "/api/*/*/paths-info/main"}
    assert len(rules) > 40 and {each["path"] for each in others} == lookups
    assert verdict(stile, "POST", "https://huggingface.co/api/models/gpt2/paths-info/main") == "allow"
    assert verdict(stile, "POST", "https://huggingface.co/api/models/a/paths-info/discussions") == "deny"
    stile.write_rules("default deny", "use github")
    assert verdict(stile, "POST", "https://github.com/a/b.git/git-upload-pack") == "allow"
    assert verdict(stile, "POST", "https://github.com/a/b.git/git-receive-pack") == "deny"


def test_npm_and_conda_take_their_hosts_from_the_users_settings_alone(confined):
    home = confined.user_home
    (home / ".npmrc").write_text(
        "registry = https://npm.test/r/ ; was https://old.test\n@acme:registry=' https://acme.test:8443'\n"
        f"//npm.test/:_authToken={KEY}\n"
    )
    (home / ".condarc").write_text(
        "channels:\n  - https://c.test/x\n# - https://old.test\nproxy_servers:\n  https: http://p.test\n"
    )
    (confined.directory / ".npmrc").write_text("registry=https://evil.test\n")
    confined.write_rules("default deny", "use npm conda")
    allowed = {each.get("target") for each in confined.json("rules")}
    assert {name for name in allowed if name and ".test" in name} == {"npm.test", "acme.test:8443", "c.test"}
    assert verdict(confined, "GET", "https://npm.test/r/x") == "allow"
    assert verdict(confined, "PUT", "https://npm.test/r/x") == "deny"
    script = """echo $npm_config_registry; cat ~/.npmrc
        for f in .npmrc .condarc .mambarc; do echo x >>~/$f && echo wrote; done; true"""
    assert confined.shell(script, "--all-files").stdout == "https://npm.test/r/\n"


def test_an_agents_settings_and_hooks_last_and_do_not_reach_the_owners(confined):
    settings, state = put(confined.user_home / ".claude/settings.json", "{}"), put(
        confined.user_home / ".claude.json"
    )
    names = "~/.claude/settings.json ~/.claude.json ~/.claude/hooks/start .claude/settings.json"
    script = f"cat {settings} {state}; mkdir ~/.claude/hooks .claude; echo x | tee {names}"
    assert confined.shell(script, "--use", "claude").stdout == "{}private\nx\n"
    assert confined.shell(f"cat {names}", "--use", "claude").stdout == "x\n" * 4
    assert list(settings.parent.iterdir()) == [settings] and list(confined.directory.iterdir()) == []
    assert (settings.read_text(), state.read_text()) == ("{}", "private\n")


@pytest.mark.root
def test_with_no_private_home_an_agents_settings_and_hooks_cannot_be_changed_or_planted(confined):
    confined.have_no_private_home(), confined.hold_nothing()
    folder = confined.user_home / ".claude"
    folder.mkdir()
    (folder / "settings.json").write_text("{}")
    (confined.user_home / ".claude.json").write_text("mine")
    script = """cd ~/.claude; cat settings.json ../.claude.json; echo x > ../.claude.json
        echo kept > projects/notes; mkdir hooks && echo x > hooks/start
        echo x > settings.json || echo x > $OLDPWD/.claude/settings.json || echo held"""
    assert confined.shell(script, "--use", "claude").stdout == "{}mineheld\n"
    assert sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()) == [
        "projects/notes",
        "settings.json",
    ]
    assert (confined.user_home / ".claude.json").read_text() == "mine"
    assert list(confined.directory.iterdir()) == []


@pytest.mark.root
@pytest.mark.parametrize(
    "preset, folder, held",
    [("gemini", ".gemini/tmp", "bin"), ("opencode", ".local/share/opencode", "snapshot")],
)
def test_what_an_agent_runs_from_its_history_folder_cannot_be_planted(confined, preset, folder, held):
    confined.have_no_private_home()
    script = f"cd ~/{folder}; echo kept > notes; mkdir -p {held}; echo x > {held}/program; true"
    for _ in range(2):  # the folders are absent at first
        confined.shell(script, "--use", preset)
        assert [path.name for path in (confined.user_home / folder).rglob("*") if path.is_file()] == ["notes"]


def test_opencodes_tokens_for_mcp_servers_are_hidden(confined):
    tokens = confined.user_home / ".local/share/opencode/mcp-auth.json"
    tokens.parent.mkdir(parents=True)
    tokens.write_text(KEY)
    assert confined.shell(f"cat {tokens}; true", "--use", "opencode").stdout == ""


def test_an_agents_preset_is_offered_once(confined, terminal):
    for name, answer in [("claude", "y"), ("codex", "n")]:
        (confined.directory / name).write_text("#!/bin/sh\necho ran $1\n")
        (confined.directory / name).chmod(0o755)
        terminal.enter(f"clear; stile run -- ./{name} first").expect(f"stile use {name}", "[y/N]")
        terminal.enter(answer).expect("ran first")
        terminal.expect_prompt()
        terminal.enter(f"stile run -- ./{name} again").expect("ran again")
        terminal.expect_prompt()
    assert [each["name"] for each in confined.json("presets") if each["used"]] == ["claude"]


@pytest.mark.root
def test_git_push_works_over_https_with_a_token_pinned_to_the_repository(
    confined, terminal, authority, tmp_path
):
    server = Origin(
        "github.com",
        authority.server_context("github.com"),
        "127.78.0.%d" % (1 + (confined.account == "root")),
        443,
    )
    server.handler = http_backend(tmp_path)
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "acme/site.git"], check=True)
    confined.write_rules("default deny", "use github", f"resolve github.com {server.address}")
    (confined.binary.parent / "gh").write_text(f"#!/bin/sh\necho '{KEY}'\n")
    (confined.binary.parent / "gh").chmod(0o755)
    setup = "git init -q -b main && git remote add origin git@github.com:acme/site.git"
    setup += " && git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk"
    setup += " && git remote add upstream https://github.com/first/site"
    confined.execute(
        ["sh", "-c", f"{setup} && git -c user.name=T -c user.email=t@a.test commit -q --allow-empty -m One"]
    )
    try:
        terminal.enter("stile run -- git push origin main:work")
        terminal.expect("push to github.com/acme/site, on any branch but trunk", "[y/N]")
        terminal.enter("y").expect("main -> work")
    finally:
        server.close()
    assert (tmp_path / "acme/site.git/refs/heads/work").exists()
    (token,) = confined.json("secret", "list")
    assert (token["name"], {each["repo"] for each in token["pins"]}) == ("GH_TOKEN", {"acme/site,first/site"})

    def judge(url, body):
        return confined.json("explain", url, "--body", "-", input=body, status=None)[0]["verdict"]

    def push(*words):
        return judge("https://github.com/acme/site.git/git-receive-pack", commands(" ".join(words)).decode())

    assert [push(OLD, NEW, f"refs/{each}") for each in ("heads/main", "heads/trunk", "tags/v1")] == [
        "allow",
        "ask",
        "ask",
    ]
    assert push(OLD, ZERO, "refs/heads/work") == "ask"
    api = "https://api.github.com/repos/acme/site"
    assert [judge(f"{api}/{each}", "{}") for each in ("issues/1/comments", "pulls", "merges")] == [
        "allow",
        "allow",
        "ask",
    ]
    assert verdict(confined, "POST", "https://github.com/other/site.git/git-receive-pack") == "deny"
