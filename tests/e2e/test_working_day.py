"""Everyday commands, on a project that was set up outside, end the same under `stile run` as outside.

Under review they do once each is applied. One of those two passes is under the strict preset.
"""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.files import as_user, make_repository, outside, put
from harness.matrix import MODULES, NODE_FOLDER, http_backend
from harness.registries import registries

pytestmark = [as_user, pytest.mark.slow, pytest.mark.release, pytest.mark.timeout(600)]

# For each tool: the set-up, and then its commands. One that starts with "!" must fail, and the others must
# not. Only what a command prints after "=" is compared.
GIT_SETUP = """
mkdir .vscode sub; echo 1 > .vscode/settings.json; echo 1 > sub/b; echo 1 > .envrc; git add -A
git commit -qm more
git lfs install >/dev/null; git remote add origin $BASE/project.git; git config lfs.locksverify false
git switch -qc theirs; echo 2 > .vscode/settings.json; echo 2 > .mcp.json; git rm -q .envrc; git add -A
git commit -qm theirs
git switch -q main; git submodule -q add $BASE/library.git library; git commit -qm library
git push -qu origin main theirs
git branch -qD theirs; git worktree add -q early
"""
GIT = """
= git status -s
= git fetch -q origin && git branch -a
= git switch -qc feature && echo 2 > a && git commit -qam feature && git log --oneline
= git push -qu origin feature && git rev-parse --abbrev-ref @{u}
= git switch -qc tracking origin/main && git status -sb
= git branch -m tracking renamed && git config branch.renamed.merge
= git switch -q theirs && cat .vscode/settings.json .mcp.json && test ! -e .envrc
= echo 3 > a && git commit -qam mine && git show --stat --format=%s
= git switch -q feature && cat .envrc && test ! -e .mcp.json
= git branch -qD renamed && git branch
= echo 4 > a && echo new > untracked && mkdir .claude && echo 1 > .claude/a && git stash -qu && git status -s
= git stash pop -q && git status -s
= git restore a && git clean -fdq && git status -s
= git merge -q --no-edit origin/theirs && git log --oneline
= git reset -q --hard HEAD~ && git status -s
= git rebase -q origin/theirs && git log --oneline
! git cherry-pick theirs
= git cherry-pick --abort && git status -s
= git revert --no-edit HEAD >/dev/null && git log --oneline
= git pull -q --rebase origin main && git log --oneline
= git tag -am one v1 && git push -q origin v1 && git describe
= cd sub && echo 2 > b && git commit -qam sub && git show --stat --format=%s
= git mv sub moved && git commit -qm moved && git ls-files
= git remote add second $BASE/library.git && git fetch -q second && git remote
= git remote rename second third && git remote
= git worktree add -q trees/one && git -C trees/one commit -qm one --allow-empty && git worktree list
= git worktree move trees/one trees/two && git worktree list
= git worktree remove trees/two && git worktree remove early && git worktree list
= git switch -q main && git submodule -q deinit library && git submodule status
= git submodule -q update --init && git submodule status
= git submodule -q sync && git submodule foreach -q 'git commit -qm in --allow-empty; git log --oneline'
= git submodule -q add $BASE/library.git other && git commit -qam other && git submodule status
= git lfs install --local >/dev/null && git lfs track -- '*.bin' >/dev/null && seq 1000 > large.bin
= git add -A && git commit -qm large && git lfs ls-files
= rm large.bin && git checkout -q large.bin && tail -1 large.bin
= printf '#!/bin/sh\\nexit 1\\n' > .git/hooks/pre-commit && chmod +x .git/hooks/pre-commit
! git commit -qm refused --allow-empty
= mkdir -p .husky/_ && printf '#!/bin/sh\\necho husky\\n' > .husky/_/pre-commit && chmod +x .husky/_/*
= git config core.hooksPath .husky/_ && git lfs update >/dev/null
= git commit -qm hooked --allow-empty 2>&1
= git config --global alias.last 'log -1 --format=%s' && git last
= git last && git gc -q && git fsck --no-dangling
= git bisect start HEAD HEAD~3 >/dev/null && git bisect reset >/dev/null && git status -sb
"""


def node_tool(add, install, run, remove, offline="--offline"):
    setup = f"""echo "registry=$BASE/npm/" > .npmrc
        echo '{{"name": "a", "version": "1.0.0"}}' > package.json; {add} one"""
    commands = [
        install,
        f"{add} two",
        f"= {run} two",
        f"rm -r node_modules && {install} {offline}",
        f"= {run} one",
    ]
    return setup, "\n".join([*commands, f"{remove} one", f"! {add} absent", "= ls node_modules"])


POM = """<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId><packaging>pom</packaging>
<parent><groupId>test</groupId><artifactId>one</artifactId><version>1</version></parent>
<repositories><repository><id>central</id><url>$BASE/maven</url></repository></repositories></project>"""
TOOLS = {
    "git": (GIT_SETUP, GIT),
    "npm": node_tool("npm install --no-audit", "npm ci --no-audit", "npx", "npm uninstall --no-audit"),
    "pnpm": node_tool("pnpm add", "pnpm install", "pnpm --silent exec", "pnpm remove"),
    "yarn": node_tool("yarn add", "yarn install", "yarn -s run", "yarn remove", "--prefer-offline"),
    "pip": (
        """python3 -m venv --without-pip --system-site-packages .venv
        python3 -m pip config set global.index-url $BASE/pypi; .venv/bin/python -m pip install one""",
        """.venv/bin/python -m pip install two
        = .venv/bin/two
        .venv/bin/python -m pip uninstall -y one
        python3 -m pip install --user --break-system-packages one
        = ~/.local/bin/one
        = python3 -m pip config set global.timeout 9 >/dev/null && python3 -m pip config get global.timeout
        ! .venv/bin/python -m pip install absent""",
    ),
    "uv": (
        """mkdir -p ~/.config/uv; echo 'python-downloads = "never"' > ~/.config/uv/uv.toml
        printf '[[index]]\\nurl = "%s/pypi"\\ndefault = true' $BASE >> ~/.config/uv/uv.toml
        uv init -q --bare; uv add one""",
        """uv add two
        = uv run two
        rm -r .venv && uv sync --offline
        uv remove one
        = uvx one
        uv tool install two
        = ~/.local/bin/two
        ! uv add absent""",
    ),
    "cargo": (
        """mkdir ~/.cargo
        printf '[alias]\\nmine = "run -q"\\n[net]\\ngit-fetch-with-cli = true' > ~/.cargo/config.toml
        cargo init -q --name a; cargo build""",
        """= cargo mine
        echo "library = {git = '$BASE/library.git'}" >> Cargo.toml && cargo build
        cargo test --offline
        cargo install --debug --path .
        = ~/.cargo/bin/a
        ! cargo build --bin absent""",
    ),
    "go": (
        """go env -w GOPROXY=$BASE/go GOSUMDB=off GOFLAGS=-modcacherw; go mod init a.test/a; go get a.test/one
        printf 'package main\\nimport "a.test/one"\\nfunc main() { println(one.Name) }' > a.go
        go build -o /dev/null""",
        """= go run . 2>&1
        go get a.test/two && sed -i s/one/two/g a.go && go mod tidy
        go install
        = ~/go/bin/a 2>&1
        go env -w GOPRIVATE=b.test
        = go env GOPRIVATE
        ! go get a.test/absent""",
    ),
    "maven": (
        f'echo "{POM}" > pom.xml; mvn -B validate',
        """mvn -B -o validate
        sed -i s/one/two/ pom.xml && mvn -B validate
        mvn -B -o validate
        = ls ~/.m2/repository/test
        ! sed -i s/two/absent/ pom.xml && mvn -B validate""",
    ),
}
# The other tools are live under strict, and under review without it.
STRICT_UNDER_REVIEW = {"yarn", "pip"}
# What a tool makes for itself has times and paths in it. The commands show whether it works.
GENERATED = {".git", "node_modules", ".venv", "target", "__pycache__"}
GIT_STATE = "git for-each-ref; git config --local --list | sort; git stash list; git status -s; ls .git/hooks"


def commands_of(text):
    return [line.strip() for line in text.strip().splitlines()]


def digests(folder, skipped=()):
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - set(skipped)
        for path in (Path(parent, name) for name in names):
            contents = os.readlink(path).encode() if path.is_symlink() else path.read_bytes()
            found[str(path.relative_to(folder))] = (
                hashlib.sha256(contents).hexdigest(),
                path.lstat().st_mode & 0o100,
            )
    return found


@pytest.fixture(scope="module")
def tools():
    """Where an ordinary user can run them, wherever the repository is."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (pnpm,) = MODULES.glob("@pnpm/exe.*/pnpm")
        sources = [NODE_FOLDER.parent, NODE_FOLDER.parents[1] / "uv", MODULES / "yarn", pnpm]
        subprocess.run(["cp", "-a", *sources, folder], check=True)
        yield folder


@pytest.mark.parametrize("tool", TOOLS)
def test_inside_is_as_outside(confined, origin, tools, tool):
    base, served = f"http://localhost:{origin.port}", confined.root / "served"
    # Maven asks the account for its home folder, and the tests' user has no entry.
    confined.environment |= {"BASE": base, "MAVEN_OPTS": f"-Duser.home={confined.user_home}"}
    confined.environment |= dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2020-01-01T00:00:00Z")
    confined.environment |= {"npm_config_update_notifier": "false", "YARN_DISABLE_SELF_UPDATE_CHECK": "true"}
    confined.environment["PATH"] = f"{tools}:{tools}/node/bin:{tools}/uv/bin:{tools}/yarn/bin:/usr/bin:/bin"
    confined.write_rules(f"allow localhost:{origin.port}", f"read {tools}", "default deny")
    make_repository(confined)
    put(served / "library/Cargo.toml", '[package]\nname = "library"\nversion = "1.0.0"\n'), put(
        served / "library/src/lib.rs", ""
    )
    library = "git -C library init -q; git -C library add -A; git -C library commit -qm library"
    outside(
        confined,
        f"{library}; git clone -q --bare library library.git; git init -q --bare project.git",
        cwd=served,
    )
    origin.handler = registries(base, ["one", "two"], http_backend(served, login=False))
    setup, commands = TOOLS[tool]
    outside(confined, setup)
    world = [confined.user_home, confined.directory, served]
    with tempfile.TemporaryDirectory() as saved:
        subprocess.run(["cp", "-a", *world, saved], check=True)
        expected = [observe(confined, [], each) for each in commands_of(commands)]
        strict = ["--use", "strict"]
        for flags in ([], ["--review", *strict]) if tool in STRICT_UNDER_REVIEW else (strict, ["--review"]):
            subprocess.run(["rm", "-rf", *world, confined.home / "homes"], check=True)
            for folder in world:
                subprocess.run(["cp", "-a", Path(saved, folder.name), folder], check=True)
            home = digests(confined.user_home)
            for command, outcome in zip(commands_of(commands), expected):
                for inside, outside_it in zip(
                    observe(confined, [confined.binary, "run", *flags, "--"], command), outcome
                ):
                    assert inside == outside_it, (flags, command)
            assert digests(confined.user_home) == home


def observe(confined, prefix, command):
    result = confined.execute([*prefix, "sh", "-c", command.lstrip("=! ")])
    assert (result.returncode != 0) == command.startswith(
        "!"
    ), f"{result.args}\n{result.stdout}{result.stderr}"
    assert "stile: could not" not in result.stderr and "changed for real" not in result.stderr
    assert "  refused  " not in result.stderr and "left out" not in result.stderr
    if "these changes are held" in result.stderr:
        confined.run("changes", "apply")
    printed = result.stdout if command.startswith("=") else None
    return result.returncode, printed, outside(confined, GIT_STATE), digests(confined.directory, GENERATED)
