"""Claude Code and Codex in a terminal, under their presets and `strict`: from an empty home, twice."""

import contextlib
import functools
import shutil

import pytest

from harness import models
from harness.agent import assert_only_other_hosts_refused
from harness.files import as_user, held, make_repository, put, tree
from harness.matrix import MODULES
from harness.tmux import Tmux
from harness.waiting import wait_for

pytestmark = [as_user, pytest.mark.slow, pytest.mark.root, pytest.mark.timeout(300)]

# /run can be written under stile, and not in the agents' own sandboxes.
PROBE = "touch /run/probe; echo $? > probed"
WORK = "mv old new; echo 1 > made"


class Owner(Tmux):
    def __init__(self, confined, name, server, api):
        self._name, self._calls = name, []
        server.handler = functools.partial(api, calls=self._calls)
        super().__init__(confined)

    def start(self, words, flags=""):
        return self.clear().enter(f"stile run {flags} -- ~/.local/bin/{self._name} {words}")

    def answer(self, key, then, choice=""):
        """A screen forgets the keys of its first moments, so they are sent until they work."""

        def comes_true(condition, patience):
            with contextlib.suppress(AssertionError):
                return wait_for(condition, then, patience)

        def has_worked():
            if choice and choice not in self.text:
                self.press("Down")
                comes_true(lambda: choice in self.text, 4)
            if choice and comes_true(lambda: choice not in self.text, 1):
                return False
            self.press(key)
            return comes_true(lambda: then in self.text, 4)

        wait_for(has_worked, lambda: f"{then} in:\n{self.text}", patience=60)

    def prompt(self, call, then=models.WORD):
        """The model answers it with that call of the shell tool."""
        self._calls.append(call)
        self.call("send-keys", "-l", "go ahead")
        self.expect("go ahead")
        self.answer("Enter", then)

    def leave(self, holds=False):
        self.call("send-keys", "-l", "/exit")
        self.expect("/exit")
        self.answer("Enter", "Apply them?" if holds else "private home")
        if holds:
            self.enter("n")
        self.expect_prompt()

    def work_under_review(self, confined, call):
        """In its own sandbox, the agent renames a folder and writes a file."""
        self.prompt(call)
        self.call("send-keys", "-l", "/exit")
        self.expect("/exit")
        self.answer("Enter", "Read the diff now?")
        self.enter("n").expect_prompt()
        assert not (confined.directory / "made").exists()
        changes = {"made": "added", "new/work.sh": "added", "old/work.sh": "removed"}
        assert {name: kind for name, kind in held(confined).items() if name[:8] != ".claude/"} == changes


@pytest.fixture
def owner(confined, service):
    with contextlib.ExitStack() as stack:

        def prepare(name, key, api, *hosts):
            server, rule = service(*hosts)
            confined.write_rules("default deny", f"use {name} strict", rule)
            confined.set_secret(key, models.API_KEY)
            # Codex will not work from a home folder that lies in its temporary folder.
            confined.environment["TMPDIR"] = "/var/tmp"
            make_repository(confined)
            stack.callback(assert_only_other_hosts_refused, confined, *hosts)
            return stack.enter_context(contextlib.closing(Owner(confined, name, server, api)))

        yield prepare


def test_claude_code(confined, owner):
    programs = confined.user_home / ".local/bin"
    programs.mkdir(parents=True)
    shutil.copy(next(MODULES.glob("@anthropic-ai/claude-code-*/claude")), programs)
    me = owner("claude", "ANTHROPIC_API_KEY", models.anthropic, "api.anthropic.com", "platform.claude.com")
    before = tree(confined.user_home)
    me.start("--permission-mode default").expect("Choose the text style")
    me.answer("Enter", "Do you want to use this API key?")
    me.answer("Enter", "Security notes", "❯ Yes")
    me.answer("Enter", "Trust this folder?")
    me.answer("Enter", "manual mode", "❯ Yes")
    me.enter("/model haiku").expect("Haiku")
    me.prompt({"command": "git tag first"}, "ask again")
    me.answer("2", models.WORD)
    me.leave(holds=True)
    assert held(confined) == {".claude/settings.local.json": "added"}
    assert confined.shell("~/.local/bin/claude mcp add mine true", "--use", "claude").returncode == 0

    me.start("--permission-mode default").expect("manual mode", "Haiku")
    me.prompt({"command": "git tag second"})
    assert (confined.directory / ".git/refs/tags/second").exists()
    me.leave(holds=True)
    assert "mine" in confined.shell("~/.local/bin/claude mcp get mine", "--use", "claude").stdout

    me.start("""--permission-mode default --settings '{"sandbox": {"enabled": true}}'""").expect(
        "manual mode"
    )
    put(confined.directory / "probe.sh", PROBE)
    me.prompt({"command": "sh probe.sh"})
    me.leave(holds=True)
    assert (confined.directory / "probed").read_text() == "1\n"
    assert models.WORD in confined.shell("~/.local/bin/claude -w x -p hello", "--use", "claude").stdout
    assert (confined.directory / ".claude/worktrees/x/a").exists()
    assert held(confined) == {".claude/settings.local.json": "added"} and tree(confined.user_home) == before

    put(confined.directory / "old/work.sh", WORK)
    me.start("""--permission-mode default --settings '{"sandbox": {"enabled": true}}'""", "--review").expect(
        "manual mode"
    )
    me.work_under_review(confined, {"command": "sh old/work.sh"})


def test_codex(confined, owner):
    shutil.copytree(next(MODULES.glob("@openai/*/vendor/*")), confined.user_home / ".local")
    me = owner("codex", "OPENAI_API_KEY", models.openai, "api.openai.com")
    before = tree(confined.user_home)
    unsandboxed = {
        "sandbox_permissions": "require_escalated",
        "justification": "why",
        "prefix_rule": ["git", "tag"],
    }
    me.start("").expect("Sign in another way")
    me.answer("3", "Use an OpenAI API key")
    me.answer("Enter", "Detected OPENAI_API_KEY")
    me.answer("Enter", "Trust this folder?")
    me.answer("Enter", "Ask Codex")
    me.prompt({"cmd": "git tag first", **unsandboxed}, "ask again")
    me.answer("2", models.WORD)
    me.leave()

    me.start("").expect("Ask Codex")
    me.prompt({"cmd": "git tag second", **unsandboxed})
    assert (confined.directory / ".git/refs/tags/second").exists()
    me.leave()

    me.start("").expect("Ask Codex")
    me.prompt({"cmd": PROBE})
    me.leave()
    assert (confined.directory / "probed").read_text() == "1\n"
    assert held(confined) == {} and tree(confined.user_home) == before

    put(confined.directory / "old/work.sh", WORK)
    me.start("", "--review").expect("Ask Codex")
    me.work_under_review(confined, {"cmd": "sh old/work.sh"})
