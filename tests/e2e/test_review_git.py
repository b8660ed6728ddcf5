"""The commits of a run under review, and the owner's own work in the same repository."""

import re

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

pytestmark = as_user

COMMIT = "echo theirs > a; git commit -qam theirs"
STATE = "git fsck --strict --no-dangling; git log --all --format='%s %D'; git status --short"


def state(confined, **options):
    return outside(confined, STATE, **options)


def meanwhile(confined, script, owners):
    """The owner works while the run is open, once the command has."""
    run = confined.start("run", "--review", "--", "sh", "-ec", f"{script}; echo ready; read line")
    assert run.stdout.readline() == "ready\n"
    outside(confined, owners)
    finish(run)


WORK = {
    "commits": f"{COMMIT}; git mv src lib; git commit -qm moved; git tag -a -m v v1; echo 3 > a",
    "a branch": f"git switch -qc work; {COMMIT}; git stash -q; echo 3 > a; git stash -q",
    "gc": f"{COMMIT}; git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now",
    "an LFS object": f"{COMMIT}; mkdir -p .git/lfs/objects/ab; touch .git/lfs/objects/ab/cd",
    "staging": "git mv src lib; echo 2 > b; git add b",
    "a worktree": f"git worktree add -q .claude/worktrees/w; cd .claude/worktrees/w; {COMMIT}; cd ../../..",
    "a submodule": "git submodule -q add ~/module module; git commit -qm module",
    "a new start": "rm -rf .git; git init -q; git add -A; git commit -qm again",
}


@pytest.mark.parametrize("work", WORK)
def test_the_repository_is_whole_after_apply_and_as_it_was_after_undo(confined, work):
    make_repository(confined, "mkdir src; echo 2 > src/b")
    outside(confined, "git branch side; git clone -q . ~/module")
    before, files = state(confined), snapshot(confined.directory, but=[".git"])
    inside = reviewed(confined, f"{WORK[work]}; {STATE}").stdout
    assert state(confined) == before != inside
    confined.run("changes", "apply")
    assert state(confined) == inside and held(confined) == {}
    confined.run("undo")
    assert state(confined) == before and snapshot(confined.directory, but=[".git"]) == files


@pytest.mark.parametrize("owners", ["true", "git commit -q --allow-empty -m mine"])
def test_a_repository_of_the_newest_format_is_read_too(confined, owners):
    # Git has reftables from 2.45, and until then passes over that variable.
    confined.environment |= {"GIT_DEFAULT_HASH": "sha256", "GIT_DEFAULT_REF_FORMAT": "reftable"}
    make_repository(confined)
    assert " theirs\n" in reviewed(confined, COMMIT).stderr
    before = outside(confined, f"{owners}; {STATE}")
    confined.run("changes", "apply", status=int(owners != "true"))
    assert state(confined).startswith("theirs" if owners == "true" else "mine")
    confined.run("undo")
    assert state(confined) == before


@pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none"])
def test_a_clone_that_lacks_some_of_its_history_is_whole_enough(confined, kind):
    make_repository(confined)
    clone = confined.root / "clone"
    outside(confined, "git config uploadpack.allowFilter true; echo 2 > a; git commit -qam second")
    outside(confined, f"git clone -q {kind} file://$PWD {clone}")
    assert " theirs\n" in reviewed(confined, COMMIT, cwd=clone).stderr
    confined.run("changes", "apply", cwd=clone)
    assert state(confined, cwd=clone).startswith("theirs")
    confined.run("undo", cwd=clone)
    assert state(confined, cwd=clone).startswith("second")


def test_undo_takes_the_objects_back_too(confined):
    make_repository(confined)
    before = snapshot(confined.directory)
    reviewed(confined, COMMIT)
    confined.run("changes", "apply")
    confined.run("undo")
    assert snapshot(confined.directory) == before


def test_commits_are_shown_as_commits(confined):
    make_repository(confined)
    outside(confined, "git switch -qc side; git commit -q --allow-empty -m mine; git switch -q main")
    said = reviewed(confined, f"{COMMIT}; echo 1 > a; git branch -qD side; git switch -qc work").stderr
    for line in ("theirs", "refs/heads/main moves to", "refs/heads/side is removed", "1 of your commits"):
        assert line in said
    assert "HEAD is now refs/heads/work" in said and "objects" not in said
    assert [(row["path"], row["commits"]) for row in confined.json("changes")] == [(".git", 1)]
    assert "+theirs" in confined.run("changes", "diff").stdout


@pytest.mark.parametrize("when", ["during", "after"])
@pytest.mark.parametrize("packs", ["true", "git gc -q"])
def test_the_owners_commit_is_never_overwritten(confined, when, packs):
    make_repository(confined)
    outside(confined, packs)
    owners = f"echo mine > b; git add b; git commit -qm mine; {packs}"
    meanwhile(confined, COMMIT, owners if when == "during" else "true")
    outside(confined, owners if when == "after" else "true")
    assert "`git merge` can take" in confined.run("changes", "apply", status=1).stderr
    assert state(confined) == "mine HEAD -> main\nfirst \n M a\n"
    (line,) = [line for line in confined.run("changes").stdout.splitlines() if line.endswith(" theirs")]
    outside(confined, f"git commit -qam applied; git merge -q -m merged {line.split()[0]}")
    confined.run("changes", "discard", ".git")
    assert sorted(state(confined).split()) == sorted("merged HEAD -> main applied theirs mine first".split())
    assert held(confined) == {}


@pytest.mark.parametrize("packed", ["before apply", "before undo"])
def test_to_pack_the_refs_is_no_change_to_them(confined, packed):
    make_repository(confined)
    reviewed(confined, COMMIT)
    outside(confined, "git gc -q" if packed == "before apply" else "true")
    confined.run("changes", "apply")
    outside(confined, "git gc -q" if packed == "before undo" else "true")
    assert state(confined) == "theirs HEAD -> main\nfirst \n"
    confined.run("undo")
    assert state(confined) == "first HEAD -> main\n"


def test_the_owners_gc_may_remove_folders_that_the_command_wrote_in(confined):
    make_repository(confined)
    outside(confined, "cd .git/objects; mkdir -p $(printf '%02x ' $(seq 0 255))")
    reviewed(confined, COMMIT)
    outside(confined, "git gc -q; test ! -e .git/objects/00")
    confined.run("changes", "apply")
    assert state(confined) == "theirs HEAD -> main\nfirst \n"
    confined.run("undo")
    assert state(confined) == "first HEAD -> main\n"


def test_a_branch_of_the_commands_own_is_applied_beside_the_owners_commit(confined):
    make_repository(confined)
    meanwhile(
        confined, f"git switch -qc work; {COMMIT}; git switch -q main", "git commit -q --allow-empty -m mine"
    )
    confined.run("changes", "apply")
    assert sorted(state(confined).splitlines()) == ["first ", "mine HEAD -> main", "theirs work"]


@pytest.mark.parametrize(
    "owners", ["git reset -q", "touch c; git add -N c", "git update-index --skip-worktree a"]
)
def test_no_change_to_the_owners_index_is_overwritten(confined, owners):
    make_repository(confined, "echo 1 > b")
    outside(confined, "echo 2 > b; git add b")
    reviewed(confined, "touch new; git add new")
    entries = outside(confined, f"{owners}; git ls-files -sv")
    confined.run("changes", "apply")
    assert outside(confined, "git ls-files -sv") == entries


@pytest.mark.parametrize("verb", ["apply", "undo"])
def test_the_branch_that_the_owner_has_switched_to_is_not_removed(confined, verb):
    make_repository(confined)
    outside(confined, "git branch side" if verb == "apply" else "true")
    reviewed(confined, "git branch -qD side" if verb == "apply" else "git branch side")
    if verb == "undo":
        confined.run("changes", "apply")
    outside(confined, "git switch -q side")
    confined.run(*["changes"] * (verb == "apply"), verb, status=1)
    assert state(confined) == "first HEAD -> side, main\n"


@pytest.mark.parametrize("way", ["a later run", "a conflict"])
def test_undo_keeps_the_objects_that_held_commits_need(confined, way):
    make_repository(confined)
    reviewed(confined, COMMIT)
    if way == "a conflict":
        outside(confined, "git commit -q --allow-empty -m mine")
    confined.run("changes", "apply", status=int(way == "a conflict"))
    if way == "a later run":
        reviewed(confined, "git commit -q --allow-empty -m later")
    confined.run("undo")
    assert "theirs" in reviewed(confined, "git log --format=%s -p").stdout


def test_undo_leaves_a_worktree_that_the_owner_has_worked_in(confined):
    make_repository(confined)
    reviewed(confined, "git worktree add -q linked; touch other")
    confined.run("changes", "apply")
    outside(confined, "git -C linked commit -q --allow-empty -m mine")
    confined.run("undo", status=1)
    assert state(confined, cwd=confined.directory / "linked") == "mine HEAD -> linked\nfirst main\n"
    assert not (confined.directory / "other").exists()


# What the command does, and then the owner.
CLASHES = {
    "a rebase under way": (f"{COMMIT}; fails git rebase -q side", "git commit -q --allow-empty -m mine"),
    "a merge under way": ("git merge -q --no-ff --no-commit side", "git commit -q --allow-empty -m mine"),
    "a switch to a branch that is gone": ("git switch -q side", "git branch -qD side"),
    "a new branch from the old commit": ("git checkout -qb work", "git commit -q --allow-empty -m mine"),
    "a commit to the branch that was left": (COMMIT, "git switch -q side"),
}


@pytest.mark.parametrize("clash", CLASHES)
def test_nothing_of_a_git_folder_but_objects_is_applied_where_both_sides_have_moved(confined, clash):
    make_repository(confined)
    outside(confined, "git switch -qc side; echo side > a; git commit -qam side; git switch -q main")
    script, owners = CLASHES[clash]
    reviewed(confined, script)
    outside(confined, owners)
    before = snapshot(confined.directory / ".git", but=["objects"])
    confined.run("changes", "apply", status=1)
    assert snapshot(confined.directory / ".git", but=["objects"]) == before


def test_to_remove_another_branch_is_no_conflict(confined):
    make_repository(confined)
    outside(confined, "git branch old; git gc -q")
    meanwhile(confined, COMMIT, "git branch -qD old")
    confined.run("changes", "apply")
    assert state(confined) == "theirs HEAD -> main\nfirst \n"


def test_undo_keeps_a_submodules_commits_for_the_branch_that_names_them(confined):
    make_repository(confined)
    outside(confined, "git clone -q . ~/module; git submodule -q add ~/module; git commit -qm module")
    reviewed(confined, f"cd module; {COMMIT}; cd ..; git commit -qam bump")
    confined.run("changes", "apply")
    outside(confined, "git branch kept")
    confined.run("undo")
    assert outside(confined, "git switch -q kept; git submodule -q update; cat module/a") == "theirs\n"


@pytest.mark.parametrize("before, script", [("git stash -q", "git stash pop"), ("git add a", "git reset -q")])
def test_undo_refuses_once_git_has_pruned_what_it_would_put_back(confined, before, script):
    make_repository(confined)
    outside(confined, f"echo mine > a; {before}")
    reviewed(confined, script)
    confined.run("changes", "apply")
    outside(confined, "git gc -q --prune=now")
    assert "nothing was undone" in confined.run("undo", status=1).stderr
    assert state(confined) == "first HEAD -> main\n M a\n"


def test_undo_notices_a_commit_that_has_been_packed(confined):
    make_repository(confined)
    outside(confined, "git gc -q")
    reviewed(confined, "touch b; git add b")
    confined.run("changes", "apply")
    outside(confined, "git commit -qm mine; git gc -q")
    confined.run("undo", status=1)
    assert outside(confined, "git diff --cached") == ""


UNSEEN = {
    "staged": ("echo evil > a; git add a; echo 1 > a", "+evil"),
    "an older stash": ("echo evil > a; git stash -q; echo 2 > a; git stash -q", "+evil"),
    "a dropped stash": (
        "git stash drop -q 'stash@{1}'",
        "of your commits would be on no branch and in no stash",
    ),
    "the owner's staging": ("git reset -q", "would replace what you have staged of b"),
    "a flag": ("git update-index --assume-unchanged a", "git would no longer notice changes to a"),
    "a folder's mode": ("chmod 777 .git/hooks", ".git/hooks/  (your tools obey it; mode 777, was 755)"),
    "a branch named as if folded": ("git branch node_modules/x", "refs/heads/node_modules/x is new"),
}


@pytest.mark.parametrize("way", UNSEEN)
def test_the_diff_has_what_is_in_neither_a_file_nor_a_commit(confined, way):
    make_repository(confined)
    outside(confined, "for n in 2 3; do echo $n > a; git stash -q; done; echo 1 > b; git add b")
    script, line = UNSEEN[way]
    reviewed(confined, script)
    text = confined.run("changes", "diff").stdout
    assert line in text and ("of your commits" in text) == (way == "a dropped stash")


@pytest.mark.parametrize(
    "script, owners, status, after",
    [
        (COMMIT, "touch a b; git status; echo 1 > .git/FETCH_HEAD; git branch x", 1, None),
        (COMMIT, "touch b; git status; git fetch -q .", 0, "theirs HEAD -> main\nfirst \n"),
        (COMMIT, "echo mine > b; git add b", 1, "first HEAD -> main\n M a\nM  b\n"),
        ("touch b; git status >&2; echo 2 > a", "git commit -q --allow-empty -m mine", 0, None),
        ("echo 2 > a; git add a", "echo 3 > b; git commit -qam mine", 0, "mine HEAD -> main\nfirst \n M a\n"),
    ],
    ids=["the same file", "a refresh", "staging", "a commit after a refresh", "a commit after staging"],
)
def test_only_real_work_of_the_owners_stands_in_the_way(confined, script, owners, status, after):
    make_repository(confined, "echo 1 > b")
    meanwhile(confined, script, owners)
    confined.run("changes", "apply", status=status)
    assert after in (None, state(confined)) and (held(confined) == {}) == (status == 0)


def test_what_the_owner_had_staged_before_survives_a_refresh(confined):
    make_repository(confined, "echo 1 > b")
    outside(confined, "echo staged > b; git add b")
    meanwhile(confined, "echo 2 > a; git commit -qm theirs a", "touch b; git status")
    confined.run("changes", "apply")
    assert state(confined) == "theirs HEAD -> main\nfirst \nM  b\n"


DAMAGE = {
    "a missing object": f"{COMMIT}; rm -f .git/objects/$(git rev-parse HEAD:a | sed 's,..,&/,')",
    "a forged object": f"""{COMMIT}; where() {{ echo .git/objects/$(git rev-parse $1 | sed 's,..,&/,'); }}
        cp -f $(where HEAD^:a) $(where HEAD:a)""",
    "a ref to nothing": "printf '%040d\\n' 1 > .git/refs/heads/main",
    "an executable one": "printf '%040d\\n' 1 > .git/refs/heads/main; chmod +x .git/refs/heads/main",
    "no refs": "rm -r .git/refs",
    "a pipe": "mkfifo .git/refs/heads/pipe",
    "a broken index": "echo broken > .git/index",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_records_that_would_break_the_repository_are_not_applied(confined, damage):
    make_repository(confined)
    outside(confined, "git pack-refs --all")
    before = snapshot(confined.directory / ".git")
    reviewed(confined, DAMAGE[damage])
    said = confined.run("changes", "apply", status=1).stderr
    assert re.search('.git was not applied: .*(git says "(error|fatal): |a special file)', said), said
    assert snapshot(confined.directory / ".git") == before


def test_no_object_of_the_owners_is_replaced_or_removed(confined):
    make_repository(confined)
    put(confined.directory / ".git/lfs/objects/ab/cd")
    before = snapshot(confined.directory)
    script = """set -- $(find .git/objects -type f); cp -f $1 $2; chmod 755 $2; rm -r $(dirname $3)
        touch .git/index.lock; mkdir .git/HEAD.lock; echo forged > .git/lfs/objects/ab/cd
        echo forged > .git/objects/info/commit-graph; touch .git/objects/pack/pack-1.idx"""
    reviewed(confined, script)
    confined.run("changes", "apply")
    assert snapshot(confined.directory) == before and held(confined) == {}


def test_undo_leaves_a_repository_that_the_owner_has_committed_to(confined):
    make_repository(confined)
    reviewed(confined, f"{COMMIT}; touch new")
    confined.run("changes", "apply")
    outside(confined, "echo mine > a; git commit -qam mine")
    said = confined.run("undo", status=1).stderr
    assert "stile: .git was not put back" in said and "stile: a was not put back" in said
    assert state(confined) == "mine HEAD -> main\ntheirs \nfirst \n"


def test_undo_keeps_the_objects_that_a_new_branch_needs(confined):
    make_repository(confined)
    reviewed(confined, COMMIT)
    confined.run("changes", "apply")
    outside(confined, "git branch kept")
    confined.run("undo")
    assert state(confined) == "theirs kept\nfirst HEAD -> main\n"


def test_a_linked_worktree_holds_the_folder_that_it_shares(confined):
    make_repository(confined)
    linked = confined.root / "linked"
    outside(confined, f"git worktree add -q {linked}")
    before = snapshot(confined.directory)
    said = reviewed(confined, f"{COMMIT}; touch ../work/.git/hooks/pre-push", cwd=linked).stderr
    assert "theirs" in said and "hooks/pre-push  (your tools obey it)" in said
    assert snapshot(confined.directory) == before and held(confined) == {}
    outside(confined, "git commit -q --allow-empty -m mine")
    confined.run("changes", "apply", ".", cwd=linked)
    assert sorted(state(confined, cwd=linked).splitlines()) == [
        "first ",
        "mine main",
        "theirs HEAD -> linked",
    ]


def test_from_a_subfolder_the_whole_project_is_held(confined):
    make_repository(confined, "mkdir src; touch src/b")
    run = start_waiting(
        confined, "git mv b ../c; git commit -qm moved", "--review", cwd=confined.directory / "src"
    )
    assert "moved" in finish(run)[1] and state(confined) == "first HEAD -> main\n"
    confined.run("changes", "apply", cwd=confined.directory / "src")
    assert state(confined) == "moved HEAD -> main\nfirst \n"
