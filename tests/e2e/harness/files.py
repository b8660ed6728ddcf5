"""What the tests of a run's files share."""

import os
import stat

import pytest

from harness.waiting import PATIENCE

as_user = pytest.mark.parametrize("confined", ["user"], indirect=True)
GIT = "git -c user.name=a -c user.email=a@a.test -c protocol.file.allow=always"
# For a script under `sh -e`, which takes no notice of a command after `!`.
FAILS = 'fails() { if "$@"; then exit 9; fi; }'


def put(path, text="private\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def tree(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*"))


def snapshot(folder, but=()):
    """Each path's mode, with a file's bytes or a link's text."""
    found = {}
    for path in (each for each in folder.iterdir() if each.name not in but):
        mode, contents = path.lstat().st_mode, None
        needed = {stat.S_IFDIR: 0o500, stat.S_IFREG: 0o400}.get(stat.S_IFMT(mode), 0)
        if is_locked := mode & needed != needed:
            path.chmod(mode | needed)
        if stat.S_ISDIR(mode):
            found |= {f"{path.name}/{name}": each for name, each in snapshot(path).items()}
        elif needed or stat.S_ISLNK(mode):
            contents = path.read_bytes() if needed else os.readlink(path)
        if is_locked:
            path.chmod(mode)
        found[path.name] = (oct(mode), contents)
    return found


def reviewed(confined, script, *flags, **options):
    """Runs a script under review. Every command in it must succeed."""
    return confined.inside("sh", "-ec", f"{FAILS}; {script}", flags=("--review", *flags), **options)


def outside(confined, script, **options):
    result = confined.execute(["sh", "-ec", script], **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def succeeding(confined, attempts, *flags, **options):
    """Those of the shell commands that succeed, in one run."""
    script = 'for each; do if (eval "$each") >/dev/null 2>&1; then echo "$each"; fi; done'
    return confined.inside("sh", "-c", script, "sh", *attempts, flags=flags, **options).stdout.splitlines()


def start_waiting(confined, then, *flags, **options):
    run = confined.start("run", *flags, "--", "sh", "-c", f"echo ready; read line; {then}", **options)
    assert run.stdout.readline() == "ready\n"
    return run


def finish(run):
    """Lets a run of `start_waiting` go on. Gives its output and its errors."""
    return run.communicate("\n", PATIENCE)


def held(confined, **options):
    return {row["path"]: row["change"] for row in confined.json("changes", **options)}


def make_repository(confined, script="true"):
    """With one commit on main, of what the script makes."""
    settings = '[user]\nname = a\nemail = a@a.test\n[protocol "file"]\nallow = always\n'
    settings += "[maintenance]\nauto = false\n"  # which a recent git leaves running after a commit
    put(confined.user_home / ".gitconfig", settings + "[init]\ndefaultBranch = main\n")
    outside(confined, f"git init -q; echo 1 > a; {script}; git add -A; git commit -qm first")
