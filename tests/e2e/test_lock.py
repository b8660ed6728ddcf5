"""`lock`: a run has only the project, toolchains, the agent's own files, and what the owner names."""

import hashlib
import json
import re
import subprocess

import pytest

from harness.files import as_user, finish, make_repository, outside, put, snapshot, start_waiting, succeeding

pytestmark = pytest.mark.root

PROJECT = "/srv/code/project"
MOUNTS = """cd "$0"; for each in home srv mnt media; do mount --bind $each /$each; done
mount -t tmpfs -o mode=755 none /opt; mkdir -p /opt/vendor/bin /opt/vendor/checkout/.git /opt/mine
mount --bind opt/mine /opt/mine; echo shown > /opt/vendor/data; echo private > /opt/vendor/checkout/a
echo ready; read line || true
"""
ENTER = 'cd "$START" && exec "$@"'
SCRIPT = "#!/bin/sh\necho ran\n"


class Machine:
    """The usual places lie outside /tmp, which every run hides. Here they are folders of the test's."""

    def __init__(self, confined):
        self._root = confined.root
        for name in ("home/ada", PROJECT, "mnt", "media", "opt/mine"):
            self.at(name).mkdir(parents=True)
        confined.user_home = self.at("~")
        confined.environment |= {"HOME": "/home/ada", "START": PROJECT}
        # One namespace for all of the test's runs, or they could not share a private home.
        command = ["unshare", "--mount", "sh", "-ec", MOUNTS, confined.root]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"ready\n"
        self.entry = ["nsenter", "--mount", "--target", self.holder.pid, "sh", "-c", ENTER, "sh"]
        self._confined = confined
        confined.prefix[:0] = self.entry
        confined.write_rules("lock")

    def have_no_private_home(self):
        del self._confined.prefix[: len(self.entry)]
        self._confined.have_no_private_home()
        self._confined.prefix[:0] = self.entry

    def at(self, path):
        return self._root / path.replace("~", "home/ada").lstrip("/")

    def put(self, *paths, text="private\n"):
        for path in paths:
            put(self.at(path), text)

    def program(self, path, text=SCRIPT):
        put(self.at(path), text).chmod(0o755)

    def link(self, path, target):
        self.at(path).parent.mkdir(parents=True, exist_ok=True)
        self.at(path).symlink_to(target.replace("~", "/home/ada"))


@pytest.fixture
def machine(confined):
    made = Machine(confined)
    with made.holder:
        yield made


def readable(confined, paths, *flags, **options):
    attempts = {f"test -s {path}": path for path in paths}
    return [attempts[each] for each in succeeding(confined, attempts, *flags, **options)]


LOCKED = """
~/src/other/a ~/Documents/letter ~/notes.txt ~/.bashrc ~/.python_history ~/.config/app/data ~/.cache/app/data
~/.local/share/app/data ~/.local/share/Trash/files/a ~/.local/state/app/log ~/.unheard-of/a ~/go/src/other/a
~/.cache/go-build/a ~/.npm/_logs/a ~/.local/share/gem/credentials
~/.cargo/credentials.toml ~/.codex/config.toml ~/Maildir/a
/home/bob/a /srv/code/beside/a /srv/data /mnt/c/a /media/ada/stick/a /opt/mine/a
""".split()
SHOWN = f"""
{PROJECT}/a ~/.cargo/registry/a ~/.npm/_cacache/a ~/go/pkg/mod/a ~/.nvm/nvm.sh ~/.config/pip/pip.conf
~/.tool-versions ~/.ssh/known_hosts ~/miniconda3/pkgs/a
""".split()


@pytest.mark.parametrize(
    "confined, mode",
    [("root", "usual"), *(("user", each) for each in ("usual", "no private home", "no monitor", "--review"))],
    indirect=["confined"],
)
def test_only_the_project_and_toolchains_are_there(confined, machine, mode):
    machine.put(*LOCKED), machine.put(*SHOWN, text="shown\n")
    if mode == "no private home":
        machine.have_no_private_home()
    if mode == "no monitor":
        confined.hold_nothing()
    before = snapshot(confined.user_home)
    search = "! grep -rsx private /home /srv /mnt /media /opt"
    paths = [*LOCKED, "/opt/vendor/checkout/a", "/opt/vendor/data", "/etc/passwd", *SHOWN]
    attempts = [*(f"test -s {path}" for path in paths), search, "touch made"]
    found = succeeding(confined, attempts, *["--review"] * (mode == "--review"))
    assert found == attempts[len(LOCKED) + 1 :] and snapshot(confined.user_home) == before


@as_user
@pytest.mark.parametrize("has_private_home", [True, False])
def test_programs_work_and_what_lies_around_them_stays_locked(confined, machine, has_private_home):
    if not has_private_home:
        machine.have_no_private_home()
    reads = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/{}"\n'.format
    needed = {
        "~/tools/node/lib/node_modules/npm/bin/npm": "../../other/a",
        "/srv/prefix/bin/prefixed": "../share/a",
        "/srv/venv/bin/activated": "../pyvenv.cfg",
        "/opt/mine/jdk/bin/java": "../conf/a",
        "~/apps/linked/bin/linked": "../lib/a",
        "~/apps/flat/flat": "LICENSE",
        "~/apps/spark/bin/spark": "../lib/a",
        "~/apps/command/bin/command": "../lib/a",
        "~/.local/share/fnm/node-versions/v22/bin/fnm-node": "../a",
    }
    for program, file in needed.items():
        machine.program(program, reads(file))
        machine.put(f"{program.rpartition('/')[0]}/{file}", text="ran\n")
    machine.put("/srv/prefix/lib/a", "~/elsewhere/venv/pyvenv.cfg", text="shown\n")
    machine.link("~/tools/node/bin/npm", "../lib/node_modules/npm/bin/npm")
    machine.link("~/.local/bin/linked", "~/apps/linked/bin/linked")
    machine.link("~/.local/state/fnm_multishells/1", "~/.local/share/fnm/node-versions/v22")
    machine.link("~/elsewhere/venv/bin/python", "~/elsewhere/base/bin/python3")
    machine.program("~/elsewhere/base/bin/python3")
    machine.program("~/bin/scripted", "#!/home/ada/elsewhere/venv/bin/python\n")
    machine.link("~/bin/borrowed", "~/src/third/bin/borrowed")
    for path in ("~/src/other/bin/inner", "~/src/scripts/top", "~/src/third/bin/borrowed", "~/homely"):
        machine.program(path)
    machine.program("/srv/code/bin/near")
    locked = "~/src/other/lib/a ~/src/scripts/notes ~/src/third/bin/notes ~/letter /srv/prefix/customers/a"
    locked = [*locked.split(), "/srv/code/beside/a", "/srv/code/LICENSE", "~/.local/share/a", "~/planted/a"]
    machine.put(
        *locked, "~/planted/LICENSE", *(f"~/src/{name}/.git/HEAD" for name in ("other", "scripts", "third"))
    )
    machine.program("~/planted/tool")
    machine.link(f"{PROJECT}/bin/tool", "~/planted/tool"), machine.link(f"{PROJECT}/.venv", "~/planted")
    folders = f"""~/tools/node/bin /srv/prefix/bin /srv/venv/bin ~/apps/flat ~/.local/bin ~/bin
        ~/src/other/bin ~/src/scripts ~ /srv/code/bin ~/.local/state/fnm_multishells/1/bin
        {PROJECT}/bin /usr/bin /bin"""
    variables = {
        "PATH": ":".join(folders.replace("~", "/home/ada").split()) + ":/usr/sbin",
        "JAVA_HOME": "/opt/mine/jdk",
        "SPARK_HOME": "/home/ada/apps/spark",
        "VIRTUAL_ENV": f"{PROJECT}/.venv",
    }
    names = "npm prefixed activated flat linked scripted borrowed inner top homely near fnm-node".split()
    names += ["$JAVA_HOME/bin/java", "$SPARK_HOME/bin/spark", "bash -lc linked"]
    working = [f'test "$({name})" = ran' for name in names] + ["test -s ~/elsewhere/venv/pyvenv.cfg"]
    assert succeeding(confined, working + [f"test -e {path}" for path in locked], env=variables) == working
    assert confined.inside("/home/ada/apps/command/bin/command").stdout == "ran\n"


@as_user
def test_a_program_opens_no_part_of_another_repository_or_of_the_downloads(confined, machine):
    machine.program("~/src/other/backend/bin/inner"), machine.program("~/Downloads/fetched")
    machine.link("~/bin/inner", "~/src/other/backend/bin/inner")
    machine.link("~/bin/fetched", "~/Downloads/fetched")
    machine.program("~/src/other/service/bin/serve")
    locked = "~/src/other/backend/package.json ~/src/other/service/lib/a ~/Downloads/LICENSE".split()
    machine.put(*locked, "~/src/other/.git/HEAD")
    machine.program("~/.newenv/versions/8/bin/new"), machine.link("~/bin/new", "~/.newenv/versions/8/bin/new")
    machine.put("~/.newenv/.git/HEAD", "~/.newenv/versions/8/lib/a")
    attempts = [
        "~/bin/inner",
        "~/bin/fetched",
        "cat ~/.newenv/versions/8/lib/a",
        *(f"test -e {path}" for path in locked),
    ]
    assert succeeding(confined, attempts, env={"PROJECT_ROOT": "/home/ada/src/other/service"}) == attempts[:3]


@as_user
def test_promise_10_a_link_that_a_run_left_in_another_project_opens_nothing(confined, machine):
    machine.put("~/src/other/skill/a", "~/secrets/a")
    machine.link("~/.agents/skills/one", "~/src/other/skill")
    assert readable(confined, ["~/.agents/skills/one/a"])
    confined.shell("mv skill moved; ln -s moved skill", env={"START": "/home/ada/src/other"})
    assert readable(confined, ["~/.agents/skills/one/a"])
    confined.shell("rm skill; ln -s ../../secrets skill", env={"START": "/home/ada/src/other"})
    assert readable(confined, ["~/.agents/skills/one/a", "~/secrets/a"]) == []


@as_user
def test_a_login_shell_reads_a_start_up_file_that_is_shown(confined, machine):
    machine.put("~/.bashrc", text="echo mine\n")
    assert confined.inside("bash", "-lc", "true", flags=["--read", "/home/ada/.bashrc"]).stdout == "mine\n"


@as_user
def test_git_has_its_settings_and_works_from_a_worktree(confined, machine):
    make_repository(confined)
    outside(confined, "git worktree add -q /srv/tree; git worktree add -q /srv/second; touch untracked")
    machine.at("~/dotfiles").mkdir()
    settings = machine.at("~/.gitconfig").rename(machine.at("~/dotfiles/gitconfig"))
    machine.link("~/.gitconfig", "dotfiles/gitconfig")
    settings.write_text(settings.read_text() + "[include]\npath = work/identity\n")
    machine.put("~/work/identity", text="[user]\nname = Ada\n[core]\nexcludesFile = ~/.ignored\n")
    machine.put("~/.ignored", text="*.log\n"), machine.put("~/dotfiles/attributes", text="*.log mine\n")
    machine.link("~/.config/git/attributes", "~/dotfiles/attributes")
    machine.put("~/dotfiles/zshrc", "~/work/plan", "~/named")
    outside(confined, "git config include.path ~/named; echo '# private' > ~/named")
    script = f"""touch a.log b; git add -A; git commit -qm second; git show --format=%an --name-only
        git check-attr mine a.log; git config --global alias.mine status; git worktree list | grep -c prunable
        ls ~/dotfiles/zshrc ~/work/plan ~/named {PROJECT}/untracked /srv/second/a; true"""
    result = confined.shell(script, env={"START": "/srv/tree"})
    assert result.stdout == "Ada\n\nb\na.log: mine: set\n0\n", result.stderr
    assert (
        confined.shell("git config alias.mine").stdout == "status\n" and "alias" not in settings.read_text()
    )


@as_user
@pytest.mark.parametrize("mode", ["usual", "no private home", "no preset"])
def test_an_agent_has_its_settings_and_only_this_projects_history(confined, machine, mode):
    own = ["~/.claude/settings.json", "~/.claude/statusline.sh", "~/.claude/skills/a/SKILL.md"]
    own += ["~/.claude/projects/-srv-code-project/a.jsonl"]
    others = "history.jsonl projects/-srv-code-other/a.jsonl file-history/a plans/a.md backups/a unheard-of/a"
    others = [f"~/.claude/{name}" for name in others.split()]
    others += "~/.codex/sessions/a ~/.codex/state.sqlite ~/.gemini/tmp/other/chats/a ~/skills/notes".split()
    others += [f"~/.local/share/opencode/{name}" for name in ("opencode.db", "snapshot/a")]
    others += ["~/.local/state/opencode/prompt-history.jsonl"]
    digest = hashlib.sha256(PROJECT.encode()).hexdigest()
    more = ["~/.codex/config.toml", f"~/.gemini/tmp/{digest}/chats/a", "~/.gemini/tmp/project/chats/a"]
    more += ["~/.config/opencode/opencode.json", "~/.local/share/opencode/auth.json"]
    machine.link("~/.claude/skills/a", "~/skills/a"), machine.at("~/skills/a").mkdir(parents=True)
    machine.put(*own[:2], "~/skills/a/SKILL.md", own[3], *more, *others)
    machine.put("~/.gemini/tmp/project/.project_root", text=PROJECT)
    machine.put("~/.gemini/tmp/other/.project_root", text="/srv/code/other")
    trusted = {"hasTrustDialogAccepted": True}
    projects = {PROJECT: {"a": 1}, f"{PROJECT}-2": {"a": 2}, "/srv": {"a": 3, **trusted}}
    machine.put(
        "~/.claude.json", text=json.dumps({"theme": "x", "projects": projects, "githubRepoPaths": {}})
    )
    script = 'cat ~/.claude.json; echo; for each; do eval test -s "$each" && echo "$each"; done'
    script += "; echo 1 >> ~/.claude.json"
    machine.program(f"{PROJECT}/claude", f"#!/bin/sh\n{script}\n")
    if mode == "no private home":
        machine.have_no_private_home()
    if mode != "no preset":
        confined.write_rules("lock", "use claude codex gemini opencode", "readonly ~/.claude/file-history")
    state, *found = confined.inside("./claude", *own, *more, *others).stdout.splitlines()
    assert found == own + more * (mode != "no preset")
    assert json.loads(state) == {"theme": "x", "projects": {PROJECT: {"a": 1}, "/srv": trusted}}


@as_user
def test_the_private_home_lasts_and_is_not_that_of_a_run_without_lock(confined, machine):
    machine.put("~/.history", "~/.cargo/old", "~/src/one/a", "~/.tool/settings", "~/.claude/settings.json")
    machine.put("~/.claude.json", text='{"theme": "x"}')
    confined.write_rules()
    unlocked = start_waiting(confined, "echo its >> ~/.history; cat ~/.history")
    confined.write_rules("lock")
    writes = "mkdir -p ~/.new ~/.nvm; echo its | tee ~/.new/a ~/.cargo/new ~/.nvm/a >/dev/null"
    first = start_waiting(confined, f"{writes}; cat ~/.history ~/src/*/a ~/.tool/settings ~/.later")
    machine.put("~/src/later/a", "~/.later")
    assert finish(unlocked)[0] == "private\nits\n"
    wanted = ["~/src/one/a", "~/.tool/settings", "~/.claude/settings.json", "~/.claude.json"]
    flags = ["--read", "/home/ada/src/one", "--read", "/home/ada/.tool", "--use", "claude"]
    assert readable(confined, [*wanted, "~/src/later/a"], *flags) == wanted
    assert finish(first)[0] == ""
    machine.put("~/.nvm/installed")
    kept = ["~/.new/a", "~/.cargo/new", "~/.cargo/old", "~/.nvm/a", "~/.nvm/installed"]
    assert readable(confined, [*kept, "~/.history", *wanted]) == kept
    assert not machine.at("~/.cargo/new").exists()
    confined.run("home", "reset", "--yes")
    assert readable(confined, kept) == ["~/.cargo/old", "~/.nvm/installed"]


@as_user
def test_the_owners_lines_about_paths_still_bind(confined, machine):
    machine.put(
        "~/.config/git/a", "~/.cargo/a", "~/.nvm/a", "~/src/a", "/srv/notes/a", "/srv/notes/hidden", "/mnt/a"
    )
    lines = [
        "hide ~/.config",
        "readonly ~/.cargo",
        "readonly ~/src",
        "write /srv/notes",
        "hide /srv/notes/hidden",
    ]
    confined.write_rules("lock", *lines, "read /mnt")
    working = ["test -s ~/.cargo/a", "touch ~/.nvm/a", "touch /srv/notes/a", "test -s /mnt/a"]
    failing = [
        "test -s ~/.config/git/a",
        "touch ~/.cargo/a",
        "ls ~/src/a",
        "test -s /srv/notes/hidden",
        "touch /mnt/a",
    ]
    assert succeeding(confined, working + failing) == working
    assert "would undo `lock`" in confined.shell("true", "--read", "/home", status=2).stderr
    result = confined.shell("cat ~/src/a", "--all-files")
    assert result.stdout == "private\n" and "`lock` does not apply with --all-files" in result.stderr


@as_user
def test_stile_says_what_is_locked_away_and_its_advice_works(confined, machine):
    machine.put("~/Documents/letter", "/srv/code/beside/a")
    machine.program(f"{PROJECT}/work", "#!/bin/sh\necho 1 > ~/Documents/new; echo 1 > /srv/new; exit 1\n")
    (verdict,) = confined.json("explain", "/srv/code/beside/a", status=1)
    assert (verdict["access"], verdict["fix"]) == ("hidden", "stile read /srv/code/beside/a --project")
    assert confined.json("explain", "/home/ada/.absent")[0]["access"] == "private"
    listing = confined.shell("true", "--dry-run").stdout
    assert "  locked     /home/ada\n" in listing and "stile read PATH" in listing
    said = confined.inside("./work", status=1).stderr
    assert "could not write /home/ada/Documents/new: it is locked away" in said and "write /srv/new" in said
    assert "stile read /home/ada/Documents --project" in said and "may be locked away" in said
    result = confined.shell(f"{confined.binary} explain ~/Documents/letter; cat ../beside/a", status=1)
    assert "locked away" in result.stdout and "stile read /home/ada/Documents/letter" in result.stdout
    for advice in re.findall(r"is locked away; to show it: stile (.*)", result.stderr):
        confined.run(*advice.split())
    assert confined.shell("cat ~/Documents/letter ../beside/a").stdout == "private\n" * 2
