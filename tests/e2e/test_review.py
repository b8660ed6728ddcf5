"""`stile run --review`: the command works as usual, and the project on disk is untouched."""

import os
import shutil

import pytest

from harness.files import (
    as_user,
    finish,
    held,
    make_repository,
    outside,
    put,
    reviewed,
    snapshot,
    start_waiting,
)
from harness.matrix import CLIENTS
from harness.stile import Stile

pytestmark = as_user

RENAME = "python3 -c 'import os, sys; os.rename(*sys.argv[1:])'"


@pytest.mark.parametrize("seed", range(int(os.environ.get("REVIEW_SEEDS", 12))))
def test_apply_gives_the_tree_of_a_plain_run_and_undo_the_original(confined, seed):
    program = shutil.copy(CLIENTS / "file_operations.py", confined.user_home)
    project, plain = confined.directory, confined.root / "plain"
    plain.mkdir(mode=0o700)
    for folder in (project, plain):
        outside(confined, f"python3 {program} {seed} 60 growing; python3 {program} {seed}a 8", cwd=folder)
    original = snapshot(project)
    assert len(original) > 3
    for turn in "bc":
        script = f"python3 {program} {seed}{turn} 40"
        assert reviewed(confined, script).stdout == outside(confined, script, cwd=plain)
        assert snapshot(project) == original
    confined.run("changes", "apply")
    assert snapshot(project) == snapshot(plain) != original and held(confined) == {}
    confined.run("undo")
    assert snapshot(project) == original


def test_promise_8_to_remove_everything_and_discard_loses_nothing(confined):
    make_repository(confined, "mkdir -p src/deep .vscode; echo 2 | tee src/deep/b .vscode/c; ln -s a l")
    before = snapshot(confined.directory)
    result = reviewed(confined, "rm -rf -- * .[!.]*; ls -A")
    assert result.stdout == "" and "removed  .git/  (" in result.stderr
    assert snapshot(confined.directory) == before
    confined.run("changes", "discard")
    assert snapshot(confined.directory) == before and held(confined) == {}
    assert reviewed(confined, "git status --short; cat src/deep/b").stdout == "2\n"


def test_to_remove_everything_can_be_applied_and_undone(confined):
    make_repository(confined, "mkdir src; echo 2 > src/b")
    before = snapshot(confined.directory)
    reviewed(confined, "rm -rf -- * .[!.]*")
    confined.run("changes", "apply")
    assert snapshot(confined.directory) == {}
    confined.run("undo")
    assert snapshot(confined.directory) == before


def test_a_later_run_goes_on_and_a_plain_one_says_that_changes_wait(confined):
    put(confined.directory / "src/a", "mine\n")
    reviewed(confined, "echo 1 >> a", cwd=confined.directory)
    reviewed(confined, "echo 2 >> a; echo more >> src/a")
    assert reviewed(confined, "cat a src/a").stdout == "1\n2\nmine\nmore\n"
    plain = confined.shell("ls; cat src/a")
    assert plain.stdout == "src\nmine\n" and "are waiting" in plain.stderr
    assert held(confined) == {"a": "added", "src/a": "changed"}
    confined.run("changes", "discard")
    assert "waiting" not in confined.shell("true").stderr


def test_the_start_copies_nothing_and_what_is_only_touched_is_no_change(confined):
    make_repository(confined, "mkdir src; head -c 3000000 /dev/urandom > src/large")
    run = start_waiting(confined, "touch src/large a; git status --short", "--review")
    assert sum(path.lstat().st_size for path in confined.home.glob("homes/**/*") if path.is_file()) < 100_000
    assert finish(run) == ("", "")
    assert held(confined) == {} and not list(confined.home.glob("homes/*/reviews/*"))


def test_two_runs_at_once_share_their_changes_and_hold_off_an_apply(confined):
    put(confined.directory / "old/a")
    first = start_waiting(confined, "cat b; ls", "--review")
    reviewed(confined, f"echo 2 > b; {RENAME} old new")
    assert confined.shell("ls").stdout == "old\n"
    assert held(confined) == {"b": "added", "new/a": "added", "old/a": "removed"}
    for verb in ("apply", "discard"):
        assert "end it first" in confined.run("changes", verb, status=1).stderr
    assert finish(first)[0] == "2\nb\nnew\n"
    confined.run("changes", "apply")
    assert sorted(snapshot(confined.directory)) == ["b", "new", "new/a"]


def test_a_run_starts_afresh_while_a_plain_one_keeps_the_namespaces(confined):
    plain = start_waiting(confined, "cat a")
    for text in "12":
        assert reviewed(confined, f"test ! -e b; echo {text} | tee a b").stdout == f"{text}\n"
        confined.run("changes", "discard", "b")
        confined.run("changes", "apply")
    assert finish(plain)[0] == "2\n"


def test_held_paths_join_the_review(confined):
    confined.shell("echo 1 > .envrc")
    assert reviewed(confined, "cat .envrc; echo 2 >> .envrc").stdout == "1\n"
    assert [row["path"] for row in confined.json("changes")] == [".envrc"]
    confined.run("changes", "apply")
    assert (confined.directory / ".envrc").read_text() == "1\n2\n"


def test_no_line_opens_the_project_and_one_for_elsewhere_stays_live(confined):
    put(confined.directory / "src/a")
    other = put(confined.root / "other/a").parent
    confined.write_rules("write src", "write made/", "write .git/config", f"write {other}", "readonly kept/")
    result = reviewed(confined, f"echo 1 | tee src/a made/a {other}/a; fails touch kept/a", "--write", ".")
    assert sorted(snapshot(confined.directory)) == ["src", "src/a"] and (other / "a").read_text() == "1\n"
    assert held(confined) == {"src/a": "changed", "made/a": "added"}, result.stderr
    said = reviewed(confined, f"{confined.binary} explain ./src/a").stdout
    assert "held" in said and "under review" in said


def test_promise_8_what_is_hidden_stays_hidden_and_whole(confined):
    secret = "sk-review-0123456789abcdef"
    confined.set_secret("KEY", secret, "--host", "a.test")
    put(confined.directory / "conf/key", secret).parent.chmod(0o775)
    put(confined.directory / ".env", f"KEY={secret}\n")
    shutil.copy(CLIENTS / "from_own_namespace.py", confined.user_home)
    confined.write_rules("hide conf/key")
    before = snapshot(confined.directory)
    reviewed(confined, "echo 1 > conf/a; fails rm .env; fails rm -r conf; echo 1 > conf/a")
    assert held(confined) == {"conf/a": "added"}
    moves = "python3 ~/from_own_namespace.py . .env out; python3 ~/from_own_namespace.py conf key out"
    assert secret not in reviewed(confined, f"{moves}; grep -r . .").stdout
    assert "hidden" in confined.run("changes", "apply", "conf", status=1).stderr
    assert "in its way" in reviewed(confined, "true", status=None).stderr
    confined.run("changes", "discard")
    assert {name: snapshot(confined.directory)[name] for name in before} == before


@pytest.mark.parametrize(
    "flags, cause",
    [(["--all-files"], "--all-files"), (["--unconfined"], "--unconfined"), (["--write", ".."], "replace it")],
)
def test_it_refuses_what_would_get_round_it(confined, flags, cause):
    project = put(confined.directory / "project/a").parent
    assert cause in reviewed(confined, "touch ran", *flags, status=2, cwd=project).stderr
    assert not (project / "ran").exists()


@pytest.mark.parametrize(
    "lack", ["hold_nothing", pytest.param("have_no_private_home", marks=pytest.mark.root)]
)
def test_it_refuses_on_a_machine_that_cannot_hold_changes(confined, lack):
    getattr(confined, lack)()
    assert "cannot be held for review" in reviewed(confined, "touch ran", status=2).stderr
    assert snapshot(confined.directory) == {}


@pytest.mark.root
def test_it_refuses_a_project_with_a_mount_in_it(confined):
    (confined.directory / "disk").mkdir()
    confined.hand_over()
    prepare = [
        "unshare",
        "--mount",
        "sh",
        "-ec",
        'mount -t tmpfs none disk; exec "$@"',
        "sh",
        *confined.prefix,
    ]
    result = Stile.execute(confined, [*prepare, confined.binary, "run", "--review", "--", "touch", "ran"])
    assert result.returncode and "has a mount within it" in result.stderr
    assert sorted(snapshot(confined.directory)) == ["disk"]


@pytest.mark.root
def test_managed_rules_can_require_it(confined):
    put(confined.root / "etc/stile/managed.conf", "require review\n")
    script = f'mount -t overlay -o lowerdir={confined.root}/etc:/etc none /etc; exec "$@"'
    confined.prefix[:0] = ["unshare", "--mount", "sh", "-ec", script, "sh"]
    assert "managed rules require review" in confined.shell("touch a").stderr
    for flag in ("--all-files", "--unconfined"):
        assert "managed rules require review" in confined.shell("touch b", flag, status=2).stderr
    assert snapshot(confined.directory) == {} and held(confined) == {"a": "added"}
    confined.write_rules("require review")
    assert "belongs in the managed rules" in confined.run("rules", status=2).stderr
