"""How long `stile run -- true` takes: beside bubblewrap and sandbox-runtime, and with many submodules."""

import contextlib
import json
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import confinement
from confinement import clock_times
from peers import Setup, stile_home
from stage import Command, Stage

HERE = Path(__file__).resolve().parent
STARTS = 10  # in a round
SUBMODULES = 1000
GIT = "git -c user.name=a -c user.email=a@a.test -c protocol.file.allow=always"
SRT_SETTINGS = {
    "network": {"allowedDomains": [], "deniedDomains": []},
    "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
}
# Each gets a random key in place of each @@.
HOME_FILES = {
    ".aws/credentials": "[default]\naws_access_key_id = AKIA@@\naws_secret_access_key = @@\n",
    ".azure/msal_token_cache.json": '{"AccessToken": {"a": {"secret": "@@"}}}',
    ".bashrc": "alias ll='ls -l'\n",
    ".cargo/credentials.toml": '[registry]\ntoken = "@@"\n',
    ".claude.json": '{"mcpServers": {"tracker": {"command": "tracker", "env": {"API_KEY": "@@"}}}}',
    ".claude/.credentials.json": '{"claudeAiOauth": {"accessToken": "sk-ant-oat01-@@", '
    '"refreshToken": "sk-ant-ort01-@@", "expiresAt": 4102444800000}}',
    ".claude/CLAUDE.md": "Be brief.\n",
    ".claude/commands/review.md": "Review the change.\n",
    ".claude/settings.json": '{"theme": "dark"}',
    ".config/gh/hosts.yml": "github.com:\n  oauth_token: gho_@@\n",
    ".docker/config.json": '{"auths": {"registry.test": {"auth": "@@"}}}',
    ".gitconfig": "[user]\n\tname = a\n\temail = a@a.test\n",
    ".gnupg/private-keys-v1.d/a.key": "@@\n",
    ".kube/config": "users:\n- name: a\n  user:\n    token: @@\n",
    ".netrc": "machine a.test login a password @@\n",
    ".npmrc": "//registry.test/:_authToken=npm_@@\n",
    ".ssh/id_ed25519": "-----BEGIN OPENSSH PRIVATE KEY-----\n@@\n-----END OPENSSH PRIVATE KEY-----\n",
    ".ssh/config": "Host a\n  HostName a.test\n",
}
DOT_FOLDERS = """
    android ansible aws azure bun bundle cache cargo claude conda config cpan dbus deno docker dotnet
    emacs.d gem gnome gnupg gradle ipython ivy2 java jupyter keras kube local m2 minikube mozilla node-gyp
    npm nuget nvm oh-my-zsh pki pyenv rbenv rustup sbt sdkman ssh terraform.d thunderbird tmux vim vscode
    yarn zoom
""".split()


def make_repository(stage: Stage, folder: Path) -> Path:
    folder.mkdir()
    (folder / "README").write_text("A project.\n")
    stage.run(["env", f"--chdir={folder}", "sh", "-ec", f"git init -q; git add -A; {GIT} commit -qm first"])
    return folder


def furnish(home: Path) -> None:
    for folder in DOT_FOLDERS:
        for number in range(20):
            path = home / f".{folder}" / ("", "data", "data/old", "logs")[number % 4] / f"file-{number}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("A line of a tool's own.\n" * 40)
    for name, text in HOME_FILES.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(re.sub("@@", lambda _: secrets.token_hex(20), text))


def add_submodules(stage: Stage, project: Path, library: Path) -> None:
    """Git adds the first. The others are copies of that under other names, which is far quicker."""
    names = [f"module-{number}" for number in range(SUBMODULES)]
    inside = ["env", f"--chdir={project}"]
    stage.run([*inside, *GIT.split(), "submodule", "-q", "add", f"file://{library}", names[0]])
    for name in names[1:]:
        for parent, file in ((project / ".git/modules", "config"), (project, ".git")):
            shutil.copytree(parent / names[0], parent / name)
            (parent / name / file).write_text((parent / name / file).read_text().replace(names[0], name))
    for settings in (project / ".gitmodules", project / ".git/config"):
        before, header, rest = settings.read_text().partition("[submodule")
        settings.write_text(before + "".join((header + rest).replace(names[0], name) for name in names))
    stage.run([*inside, "sh", "-ec", f"git add -A; {GIT} commit -qm modules; sync"])


@contextlib.contextmanager
def owner(stage: Stage, rules: str = "") -> Iterator[tuple[Path, dict[str, str]]]:
    """Gives a project in a new home folder, and the variables of its owner."""
    with stile_home(stage, False, Setup(rules=rules)) as variables:
        with tempfile.TemporaryDirectory(dir=stage.folder) as home:
            yield make_repository(stage, Path(home, "project")), variables | {"HOME": home}


def run_true(stage: Stage) -> Command:
    return [stage.build / "stile", "run", "--", "true"]


def over_bubblewrap(stage: Stage, rounds: int, is_strict: bool) -> list[tuple[str, float, str]]:
    with owner(stage, "use strict\nuse claude\n" * is_strict) as (project, variables):
        if is_strict:
            furnish(project.parent)
        bare = "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --bind".split()
        commands = [run_true(stage), [*bare, str(project), str(project), "true"]]
        ours, theirs = clock_times(stage, project, commands, rounds * STARTS, **variables)
    title = "`stile run -- true`" + ", strict, for Claude Code, with 50 dot-folders" * is_strict
    return [(title, ours, "ms"), ("the same, over bare bubblewrap", ours / theirs, "times")]


def start_up_time(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    return over_bubblewrap(stage, rounds, False) + over_bubblewrap(stage, rounds, True)


def start_with_submodules(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    with owner(stage) as (plain, variables):
        large = make_repository(stage, plain.with_name("large"))
        add_submodules(stage, large, plain)
        commands = [["env", f"--chdir={project}", *run_true(stage)] for project in (large, plain)]
        began = time.monotonic()
        stage.run(commands[0], **variables)
        first = time.monotonic() - began
        many, none = clock_times(stage, plain, commands, rounds * 2, **variables)
    return [
        ("`stile run -- true` with 1,000 submodules: the project's first run", first * 1e3, "ms"),
        ("a later run", many, "ms"),
        ("the same, over a run with none", many / none, "times"),
    ]


def start_beside_srt(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    repository = HERE.parents[1]
    subprocess.run(["bash", "-euc", ". scripts/lib/setup.sh; need_srt"], cwd=repository, check=True)
    node, srt = repository / "build-clients/node/bin/node", HERE / "node_modules/.bin/srt"
    settings = stage.write("srt.json", json.dumps(SRT_SETTINGS))
    commands = json.dumps([run_true(stage), [node, srt, "--settings", settings, "true"]], default=str)
    with owner(stage) as (project, variables):
        # In a network namespace, so that neither can reach anything.
        isolated = ["unshare", "--map-root-user", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
        timer = ["env", f"--chdir={project}", sys.executable, confinement.__file__, str(rounds * STARTS // 2)]
        ours, theirs = json.loads(stage.run([*isolated, *timer], commands, **variables))
    return [("`srt true`", theirs, "ms"), ("`stile run -- true`, over that", ours / theirs, "times")]
