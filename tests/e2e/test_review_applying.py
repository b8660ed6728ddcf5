"""Apply, discard and undo: by path, beside the owner's own changes, and through kills and full disks."""

import itertools
import os
import time

import pytest

from harness.files import FAILS, GIT, as_user, finish, held, make_repository, outside, put, reviewed, snapshot
from harness.steps import Steps, kill_whole
from harness.stile import Stile
from harness.stores import unpack_store

pytestmark = as_user

TREE = "mkdir -p d/e f; echo mine | tee a b d/e/c f/g; ln -s a l; chmod 640 a"
WORK = "echo 2 > a; rm -r b d f l; mkdir b; echo 3 | tee b/x d; ln -s b l; chmod 700 b"


def test_each_path_can_be_applied_or_discarded_alone(confined):
    outside(confined, TREE)
    reviewed(confined, "rm -r d; mv f h; mkdir -p n/m; echo 2 | tee a n/m/x n/y")
    confined.run("changes", "discard", "d/e/c", "f")
    assert confined.run("changes", "apply", "n/m/x").stdout == "added    n/m/x\n"
    assert held(confined) == {"a": "changed", "h/g": "added", "n/y": "added"}
    assert reviewed(confined, "cat d/e/c f/g a n/m/x").stdout == "mine\nmine\n2\n2\n"
    assert "nothing is held at b" in confined.run("changes", "apply", "b", status=2).stderr
    assert (confined.directory / "a").read_text() == "mine\n"


OWNERS = {
    "in place": ("echo owner > a", "a"),
    "with its size and time kept": ("cp -p a o; echo MINE > a; touch -r o a; rm o", "a"),
    "a large one, likewise": ("cp -p z o; echo x | dd of=z conv=notrunc; touch -r o z; rm o", "z"),
    "by renaming": ("echo owner > o; mv o a", "a"),
    "its mode": ("chmod 600 a", "a"),
    "a removed file": ("echo owner > f/g", "f/g"),
    "a new file in a removed folder": ("echo owner > f/new", "f/new"),
    "the same new file": ("echo owner > n", "n"),
    "another folder": ("mv d old; mv ~/other d", "d/e/c"),
    "a folder moved into a removed one": ("mv ~/other f; touch f/other/o; rm f/other/o", "f/other/e/c"),
}


@pytest.mark.parametrize("when", ["before the command's write", "after it", "after the run"])
@pytest.mark.parametrize("way", OWNERS)
def test_apply_never_overwrites_what_the_owner_changed(confined, way, when):
    script, name = OWNERS[way]
    outside(confined, f"{TREE}; mkdir -p ~/other/e; echo owner > ~/other/e/c; seq 300000 > z")
    work = "echo 2 | tee a b n z d/e/c >/dev/null; rm -rf f"
    order = ("true", work) if when.startswith("before") else (work, "true")
    run = confined.start("run", "--review", "--", "sh", "-c", "{}; echo ready; read line; {}".format(*order))
    assert run.stdout.readline() == "ready\n"
    outside(confined, "true" if when == "after the run" else script)
    finish(run)
    outside(confined, script if when == "after the run" else "true")
    owners = snapshot(confined.directory)[name]
    confined.run("changes")
    result = confined.run("changes", "apply", status=None)
    assert snapshot(confined.directory)[name] == owners and (confined.directory / "b").read_text() == "2\n"
    assert result.returncode == 1 and f"stile: {name} was not applied" in result.stderr


def test_a_file_that_the_owner_only_touched_is_applied(confined):
    outside(confined, TREE)
    reviewed(confined, "echo 2 > a; rm f/g")
    outside(confined, "cp -p a o; mv o a; touch f/g; echo owner > b")
    confined.run("changes", "apply")
    assert reviewed(confined, "cat a b").stdout == "2\nowner\n"


def test_a_folders_mode_that_the_owner_changed_is_not_taken_for_the_commands(confined):
    outside(confined, TREE)
    reviewed(confined, "echo 2 > f/g")
    outside(confined, "chmod 700 f; touch f/new")
    assert confined.run("changes", "apply").stdout == "changed  f/g\n"
    assert snapshot(confined.directory)["f"][0] == "0o40700"


def test_the_name_of_a_draft_is_not_applied(confined):
    reviewed(confined, "touch a .stile-draft-swap")
    assert "its own drafts" in confined.run("changes", "apply", status=1).stderr
    assert sorted(snapshot(confined.directory)) == ["a"]


def test_undo_is_exact_but_for_what_the_owner_changed_since(confined):
    outside(confined, TREE)
    before, stamp = snapshot(confined.directory), (confined.directory / "f/g").stat().st_mtime_ns
    reviewed(confined, f"{WORK}; echo 4 > s; chmod 6755 s")
    assert "14 days" in confined.run("changes", "apply").stderr
    assert snapshot(confined.directory)["s"][0] == "0o100755"
    outside(confined, "echo owner > a")
    assert confined.run("undo", status=1).stderr == "stile: a was not put back: you have changed it since\n"
    assert snapshot(confined.directory) == {**before, "a": ("0o100640", b"owner\n")}
    outside(confined, "echo 2 > a")
    confined.run("undo")
    assert snapshot(confined.directory) == before and (confined.directory / "f/g").stat().st_mtime_ns == stamp
    assert "nothing to undo" in confined.run("undo", status=1).stderr


def test_undo_takes_back_an_apply_of_held_paths(confined):
    make_repository(
        confined, "mkdir -m 750 .zed .zed/old; echo mine | tee .envrc .zed/old/a; chmod 600 .envrc"
    )
    before = snapshot(confined.directory)
    confined.shell("echo 2 > .envrc; rm -r .zed/old; mkdir .vscode; touch .vscode/a; git config alias.a b")
    confined.run("changes", "apply")
    assert snapshot(confined.directory) != before
    confined.run("undo")
    assert snapshot(confined.directory) == before


def test_what_is_kept_for_undo_is_bounded(confined):
    for text in "12":
        reviewed(confined, f"echo {text} > a")
        confined.run("changes", "apply")
    (last,) = confined.home.glob("homes/*/undo/*/*")
    assert [path.read_text() for path in last.glob("[0-9]*")] == ["1\n"]
    os.utime(last, (0, time.time() - 15 * 86400))
    confined.shell("true")
    assert not last.exists() and "14 days" in confined.run("undo", status=1).stderr
    outside(confined, "fallocate -l 2G large")
    reviewed(confined, "rm large")
    assert "--no-undo" in confined.run("changes", "apply", status=1).stderr
    confined.run("changes", "apply", "--no-undo")
    assert sorted(snapshot(confined.directory)) == ["a"] and not list(confined.home.glob("homes/*/undo/*/*"))


def test_each_apply_discard_and_undo_is_in_the_log(confined):
    make_repository(confined)
    reviewed(confined, "echo 2 > a; git commit -qam second; touch b")
    confined.run("changes", "discard", "b")
    confined.run("changes", "apply")
    confined.run("undo")
    confined.inside("true")
    assert [
        (row["event"], sorted(row["paths"]), row["project"])
        for row in confined.json("log", "--events")
        if "paths" in row
    ] == [
        (f"changes_{event}", paths, str(confined.directory))
        for event, paths in (("discarded", ["b"]), ("applied", [".git", "a"]), ("undone", [".git", "a"]))
    ]
    assert "changes_undone" in confined.run("log").stdout
    confined.run("log", "verify")


def kill_before(steps, number, *arguments, **options):
    """False if the command ended in fewer steps."""
    process = steps.start(
        number, *arguments, only="renameat2 unlinkat linkat mkdirat mknodat symlinkat", **options
    )
    if process:
        kill_whole(process)
        steps.resume()
    return bool(process)


class Rehearsal:
    """Puts the project and its store back as they were when it was made."""

    def __init__(self, confined):
        self.confined, self.saved = confined, confined.root / "saved"
        self.saved.mkdir()
        outside(confined, f"cp -a {confined.directory}/project {confined.home}/homes {self.saved}")

    def reset(self):
        for folder in (self.confined.directory / "project", self.confined.home / "homes"):
            outside(self.confined, f"rm -rf {folder}; cp -a {self.saved / folder.name} {folder}")


@pytest.mark.release
@pytest.mark.parametrize("command", ["changes apply", "undo", "changes discard d/e/c"])
def test_after_a_kill_at_any_step_the_next_command_finishes_or_reverses_the_work(confined, command):
    steps, project = Steps(confined), confined.directory / "project"
    project.mkdir()
    outside(confined, TREE, cwd=project)
    before = snapshot(project)
    reviewed(confined, "rm -r d" if "discard" in command else WORK, cwd=project)
    confined.run("changes", "diff", cwd=project)
    if command == "undo":
        confined.run("changes", "apply", cwd=project)
    rehearsal, outcomes = Rehearsal(confined), []
    start = snapshot(project), held(confined, cwd=project)
    for step in itertools.count(1):
        rehearsal.reset()
        was_killed = kill_before(steps, step, *command.split(), cwd=project)
        waiting = held(confined, cwd=project)
        outcomes.append((snapshot(project), waiting))
        if not was_killed:
            break
    end = outcomes[-1]
    assert step > 8 and start != end and start in outcomes
    assert [each for each in outcomes if each not in (start, end)] == []
    assert (end[0] == before) == (command != "changes apply")


@pytest.mark.release
def test_a_kill_at_any_step_of_renaming_a_folder_loses_nothing(confined):
    steps, project = Steps(confined), put(confined.directory / "project/d/e/b").parents[2]
    put(project / "d/a")
    for step in itertools.count(1):
        run = steps.start(
            step,
            "run",
            "--review",
            "--",
            "sh",
            "-c",
            "echo 2 > d/a; mv d n",
            only="unlinkat renameat",
            cwd=project,
        )
        if not run:
            break
        kill_whole(run)
        steps.resume()
        assert held(confined, cwd=project) in (
            {},
            {"d/a": "changed"},
            {"d/a": "removed", "d/e/b": "removed", "n/a": "added", "n/e/b": "added"},
        )
        confined.run("changes", "discard", cwd=project)
    assert step > 8


def on_a_small_disk(confined, folder, script):
    mounts = f'mount -t tmpfs -o size=1m,uid=54321,gid=54321 none {folder}; cd "$PWD"; exec "$@"'
    confined.hand_over()
    command = [
        "unshare",
        "--mount",
        "sh",
        "-ec",
        mounts,
        "sh",
        *confined.prefix,
        "sh",
        "-ec",
        f"{FAILS}; {script}",
    ]
    result = Stile.execute(confined, command, env={"PATH": f"{confined.binary.parent}:/usr/bin:/bin"})
    assert result.returncode == 0 and "No space left" in result.stderr, result.stderr
    return result.stdout


@pytest.mark.root
def test_a_full_disk_under_the_project_loses_nothing(confined):
    script = """echo mine > a; seq 30000 > old
        stile run --review -- sh -c 'echo 2 > a; seq 20000 > z; rm old'
        head -c 800K /dev/zero > filler; fails stile changes apply; cat a; ls -A; rm filler
        stile changes apply >&2; cat a; ls -A; cat /dev/zero > filler || true
        fails stile undo >&2; rm filler; stile undo >&2; cat a; tail -1 old; ls -A"""
    assert (
        on_a_small_disk(confined, ".", script).split() == "mine a filler old 2 a z mine 30000 a old".split()
    )


@pytest.mark.root
def test_an_undo_on_a_full_disk_leaves_the_repository_whole_and_is_finished_later(confined):
    script = f"""git init -q; echo 1 > a; seq 30000 > old; git add a; {GIT} commit -qm first
        stile run --review -- sh -c 'echo 2 > a; rm old; {GIT} commit -qam second'; stile changes apply >&2
        cat /dev/zero > filler || true; fails stile undo; git fsck >&2; fails stile run -- true
        rm filler; stile changes; git fsck; git log --format=%s; cat a; tail -1 old"""
    assert on_a_small_disk(confined, ".", script) == "first\n1\n30000\n"


@pytest.mark.root
def test_a_full_disk_under_the_store_loses_nothing(confined):
    script = f"""echo mine > a; stile run --review -- sh -c 'echo 2 | tee a b' >&2
        cat /dev/zero > {confined.home}/homes/filler || true; fails stile changes apply; cat a
        stile changes discard b; rm {confined.home}/homes/filler; stile changes apply"""
    (confined.home / "homes").mkdir()
    assert on_a_small_disk(confined, confined.home / "homes", script) == "mine\ndiscarded 1\nchanged  a\n"


def test_a_review_and_an_undo_of_version_1_open(confined):
    unpack_store(confined, "store-1-review.json")
    confined.directory.chmod(0o755)
    mine, applied = put(confined.directory / "a", "mine\n"), put(confined.directory / "b", "applied\n")
    assert confined.run("changes", "diff").stdout == "changed  a\n@@ line 1\n-mine\n+theirs\n"
    confined.run("undo")
    confined.run("changes", "apply")
    assert (mine.read_text(), applied.read_text()) == ("theirs\n", "replaced\n")
