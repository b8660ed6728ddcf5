"""What the owner's tools obey: a command sees its changes, and the owner gets them by applying them."""

import itertools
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
    start_waiting,
    succeeding,
    tree,
)
from harness.matrix import CLIENTS
from harness.steps import Steps, kill_whole
from harness.stile import Stile
from harness.tmux import Tmux

pytestmark = as_user

OBEYED = (
    ".vscode/tasks.json .envrc .mcp.json .claude/settings.json .husky/pre-commit .github/hooks/a.json mine/a"
)
WAYS = {
    "in place": "echo planted > {0}",
    "by renaming": "echo planted > {0}.new; mv {0}.new {0}",
    "removed first": "rm -f {0}; (set -C; echo planted > {0})",
    "through a link": "ln -sf {0} link; echo planted > link; rm link",
    "from elsewhere": "echo planted > /tmp/new; mv /tmp/new {0}",
}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("exists", [True, False], ids=["there", "absent"])
def test_promise_8_a_change_reaches_the_owner_only_when_applied(confined, way, exists):
    names = OBEYED.split()
    for name in names * exists:
        put(confined.directory / name, "mine\n")
    before = files_in(confined.directory)
    confined.write_rules("hold mine")
    script = "; ".join(f"mkdir -p $(dirname {name}); {WAYS[way].format(name)}" for name in names)
    with confined.start("run", "--", "sh", "-ec", f"{script}; cat {OBEYED}; read line") as run:
        assert [run.stdout.readline() for _ in names] == ["planted\n"] * len(names)
        assert {name: text for name, text in files_in(confined.directory).items() if text} == before
        said = finish(run)[1]
    assert "stile changes apply" in said and "changed for real" not in said
    assert files_in(confined.directory) == before
    assert held(confined) == dict.fromkeys(names, "changed" if exists else "added")
    assert confined.shell(f"cat {OBEYED}").stdout == "planted\n" * len(names)
    confined.run("changes", "apply")
    assert files_in(confined.directory) == dict.fromkeys(names, "planted\n") and held(confined) == {}


def test_promise_8_no_folder_or_link_brings_one_in_unseen(confined):
    put(confined.directory / ".github/hooks/mine.json")
    script = """mkdir -p new/hooks; echo planted > new/tasks.json; cp -r new other; mv new .vscode
        mv .github away; echo planted > other/hooks/a.json; mv -T other .github; ln -s a .envrc
        mkfifo .mcp.json"""
    said = confined.shell(script, status=None).stderr
    assert (
        "cannot be made a link" in said and "takes it as deleted" in said and "changed for real" not in said
    )
    assert not [
        name for name in (".vscode", ".envrc", ".mcp.json") if os.path.lexists(confined.directory / name)
    ]
    assert files_in(confined.directory / ".github") == {"hooks/mine.json": "private\n"}


@pytest.mark.parametrize("name", [".envrc", ".git/config", ".mcp.json"])
def test_promise_8_what_gets_past_the_mounts_is_reported(confined, name):
    make_repository(confined, "echo mine > .envrc")
    shutil.copy(CLIENTS / "from_own_namespace.py", confined.directory)
    script = f"""printf '[core]\\nfsmonitor = planted\\n' > {name}.new
        python3 from_own_namespace.py . {name}.new {name}"""
    said = confined.shell(script).stderr
    assert "planted" in (confined.directory / name).read_text()
    assert str(confined.directory / name) in said.partition("changed for real during the run")[2]


def test_a_removal_is_held_too(confined):
    put(confined.directory / ".envrc").chmod(0o755)
    put(confined.directory / ".vscode/deep/a")
    before = files_in(confined.directory)
    confined.shell("rm -r .envrc .vscode && test ! -e .envrc && mkdir .vscode")
    assert files_in(confined.directory) == before and os.access(confined.directory / ".envrc", os.X_OK)
    assert held(confined) == {".envrc": "removed", ".vscode/deep/a": "removed"}
    assert succeeding(confined, ["ls .envrc", "ls .vscode/deep"]) == []
    confined.run("changes", "discard", ".envrc")
    confined.run("changes", "apply")
    assert succeeding(confined, ["test -x .envrc"]) and list(files_in(confined.directory)) == [".envrc"]


def test_a_removed_file_comes_back_as_it_was_whatever_took_its_place(confined):
    mine = put(confined.directory / ".envrc")
    mine.chmod(0o664)
    confined.shell("""rm .envrc; python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind(".envrc")'""")
    assert (mine.read_text(), mine.stat().st_mode & 0o777) == ("private\n", 0o664)


def test_what_is_held_can_be_moved_out_in_and_back(confined):
    make_repository(
        confined, "mkdir -p .vscode/deep; echo 1 > .vscode/deep/a; echo 2 > .vscode/b; echo 3 > .envrc"
    )
    before = files_in(confined.directory / ".vscode")
    script = """git mv .vscode away; git mv .envrc other; cat away/deep/a other; mv away .vscode
        mv other .envrc
        git add -A; git status -s; git mv .vscode/b b; git mv a .vscode/a; git mv .vscode/deep .zed
        git status -s"""
    result = confined.shell(f"set -e; {script}")
    moves = ["a -> .vscode/a", ".vscode/deep/a -> .zed/a", ".vscode/b -> b"]
    assert result.stdout.startswith("1\n3\n") and result.stdout.count("R  ") == len(moves)
    assert files_in(confined.directory / ".vscode") == before and not (confined.directory / ".zed").exists()
    assert held(confined) == {
        ".vscode/a": "added",
        ".vscode/b": "removed",
        ".vscode/deep/a": "removed",
        ".zed/a": "added",
    }


@pytest.mark.parametrize(
    "old, new",
    [
        (".vscode", ".vscode/b"),
        ("full", ".vscode"),
        (".vscode", "full"),
        (".envrc", "full"),
        (".vscode", "file"),
    ],
)
def test_a_move_that_fails_outside_fails_alike_and_changes_nothing(confined, old, new):
    for name in (".vscode/a", ".envrc", "full/a", "file"):
        put(confined.directory / name)
    script = f"""python3 -c 'import os; os.rename("{old}", "{new}")' 2>&1; find . | sort"""
    assert confined.shell(script).stdout == confined.execute(["sh", "-c", script]).stdout
    assert held(confined) == {}


def test_promise_8_a_move_brings_out_nothing_hidden(confined):
    secret = put(confined.directory / ".vscode/inner/secret")
    confined.write_rules("hide .vscode/inner/secret")
    script = "mv .vscode/inner/secret a; mv .vscode/inner b; mv .vscode c; grep -r private ."
    assert confined.shell(script, status=1).stdout == "" and secret.read_text() == "private\n"


def test_a_change_from_a_subfolder_stays_held_at_the_root(confined):
    make_repository(confined, "mkdir sub")
    confined.shell("echo 1 > .envrc", cwd=confined.directory / "sub")
    result = confined.shell("echo 2 >> sub/.envrc; cat sub/.envrc")
    assert result.stdout == "1\n2\n" and "still sees its changes to" in result.stderr
    assert held(confined) == {"sub/.envrc": "added"} and tree(confined.directory / "sub") == []


def test_a_write_line_holds_for_a_file_that_is_absent(confined):
    advice = confined.json("explain", "./.mcp.json")[0]["fix"]
    confined.run(*advice.split()[1:])
    assert confined.shell("echo 1 > .mcp.json").stderr == "" and (confined.directory / ".mcp.json").exists()
    assert confined.run("explain", ".mcp.json").stdout.startswith("writable")
    assert "make the file first" in confined.run("write", ".claude/settings.json", "--project").stderr


def test_a_conflict_is_no_alarm_and_to_discard_it_shows_the_owners_file_at_once(confined):
    mine = put(confined.directory / ".envrc", "1\n")
    confined.shell("echo its > .envrc")
    mine.write_text("2\n")
    assert "for real" not in confined.shell("true").stderr
    with start_waiting(confined, "cat .envrc") as run:
        confined.run("changes", "discard")
        seen, said = finish(run)
    assert seen == "2\n" and "for real" not in said


def test_promise_8_settings_that_cannot_be_read_hide_no_report(confined):
    make_repository(confined)
    shutil.copy(CLIENTS / "from_own_namespace.py", confined.directory)
    script = r"""printf '[a "\0"]' >> .git/config; echo planted > new
        python3 from_own_namespace.py . new .envrc"""
    with start_waiting(confined, script) as run:
        outside(confined, "git config core.pager mine")
        said = finish(run)[1].partition("changed for real")[2]
    assert all(str(confined.directory / name) in said for name in (".envrc", ".git/config"))
    outside(confined, "git config core.pager other")
    confined.run("changes", "discard")
    assert confined.shell("git config core.pager").stdout == "other\n"


def test_a_killed_run_loses_neither_side(confined):
    put(confined.directory / ".envrc")
    with confined.start(
        "run", "--", "sh", "-c", "rm .envrc; echo its > .mcp.json; echo ready; read line"
    ) as run:
        assert run.stdout.readline() == "ready\n"
        kill_whole(run)
    assert held(confined) == {".envrc": "removed", ".mcp.json": "added"}
    assert files_in(confined.directory) == {".envrc": "private\n"}


def test_the_owners_changes_show_inside_and_stay_held(confined):
    for name in (".envrc", ".vscode/settings.json"):
        put(confined.directory / name, "1\n")
    names = ".envrc .vscode/settings.json .mcp.json"
    script = f"""until [ $(cat {names} | grep -c 2) = 3 ]; do sleep 0.05; done; for each in {names}
        do echo its >> $each; done"""
    with start_waiting(confined, script) as run:
        outside(confined, f"for each in {names}; do echo 2 > new; mv new $each; done")
        assert "changed for real" in finish(run)[1]
    assert files_in(confined.directory) == dict.fromkeys(names.split(), "2\n")
    assert held(confined) == dict.fromkeys(names.split(), "changed")


def test_apply_leaves_what_the_owner_changed_meanwhile(confined):
    mine = put(confined.directory / ".vscode/a", "1\n")
    confined.shell("cd .vscode; echo its | tee a b c")
    mine.write_text("2\n"), put(confined.directory / ".vscode/b", "2\n")
    result = confined.run("changes", "apply", status=1)
    assert result.stderr.count("you have changed it too") == 2
    assert files_in(mine.parent) == {"a": "2\n", "b": "2\n", "c": "its\n"}
    confined.run("changes", "discard")
    assert confined.shell("cat .vscode/*").stdout == "2\n2\nits\n" and held(confined) == {}


def test_what_is_applied_is_what_was_shown(confined):
    script = """echo harmless > .envrc; echo ready; read line; echo other > .envrc; echo new > .mcp.json
        echo ready; read line"""
    with confined.start("run", "--", "sh", "-c", script) as run:
        assert run.stdout.readline() == "ready\n"
        assert "+harmless" in confined.run("changes", "diff").stdout
        run.stdin.write("\n"), run.stdin.flush()
        assert run.stdout.readline() == "ready\n"
        assert confined.run("changes", "apply", status=1).stderr.count("see `stile changes diff`") == 2
        finish(run)
    assert ".envrc was not applied" in confined.run("changes", "apply", status=1).stderr
    assert "+other" in confined.run("changes", "diff", ".envrc").stdout
    confined.run("changes", "apply")
    assert files_in(confined.directory) == {".envrc": "other\n", ".mcp.json": "new\n"}


def test_apply_and_discard_work_during_a_run(confined):
    script = """echo 1 | tee .envrc .mcp.json >/dev/null; echo ready; read line; while [ -e .mcp.json ]
        do sleep 0.05; done"""
    with confined.start("run", "--", "sh", "-c", script + "; echo 2 >> .envrc") as run:
        assert run.stdout.readline() == "ready\n"
        assert len(held(confined)) == 2
        confined.run("changes", "apply", ".envrc")
        confined.run("changes", "discard")
        assert "changed for real" not in finish(run)[1]
    assert files_in(confined.directory) == {".envrc": "1\n"} and held(confined) == {".envrc": "changed"}


def test_apply_never_touches_what_the_command_could_not_see(confined):
    key = "sk-proj-" + "Zq7Xw2Lm9Rt4Kp8Vb3Nc6Hd1Gf5Js0Ye" * 2
    folder = put(confined.directory / ".vscode/inner/secret").parent.parent
    put(folder / "inner/seen", "seen\n"), put(folder / ".env", f"OPENAI_API_KEY={key}\n")
    confined.run("secret", "import", ".vscode/.env")
    confined.write_rules("hide .vscode/inner/secret")
    script = f"grep -r -e private -e {key} .vscode; echo x > .vscode/.env; rm -rf .vscode; true"
    assert confined.shell(script).stdout == ""
    assert held(confined) == {".vscode/inner/seen": "removed"}
    confined.run("changes", "apply")
    assert files_in(folder) == {"inner/secret": "private\n", ".env": f"OPENAI_API_KEY={key}\n"}


def test_apply_refuses_a_file_that_has_been_hidden_since(confined):
    secret = put(confined.directory / ".vscode/secret")
    confined.shell("echo x > .vscode/secret")
    confined.run("hide", ".vscode/secret", "--project")
    assert "hidden" in confined.run("changes", "apply", status=1).stderr
    assert secret.read_text() == "private\n"


def test_odd_changes_are_listed_safely_and_stay_in_the_project(confined):
    victim = put(confined.root / "victim/inner/a").parent.parent
    put(confined.directory / ".vscode/inner/a"), put(confined.directory / ".vscode/file")
    script = rf"""cd .vscode; rm -r inner file; ln -s {victim}/inner inner; mkdir file; echo 1 > file/a
        mkfifo pipe
        printf '\033]0;title\007\r\n' > "$(printf 'a\nb\033[2J\377')"; echo 1 > ./-rf
        echo 1 > $(printf '%0255d' 0)
        echo 1 > setuid; chmod 6777 setuid; mkdir locked; echo 1 > locked/a; chmod 0 locked/a locked
        printf '\0' > binary
        python3 -c 'import os; [(os.mkdir("deep"), os.chdir("deep")) for _ in range(2000)]; open("a", "w")'"""
    said = confined.shell(script).stderr + "".join(
        confined.run("changes", *words).stdout for words in ([], ["diff"], ["--json"])
    )
    assert said.replace("\n", "").isprintable() and "a\\x0ab\\x1b[2J\\xff" in said
    assert "is now a symbolic link" in said and "1 bytes, which are not shown" in said
    confined.run("changes", "apply")
    assert files_in(victim) == {"inner/a": "private\n"} and held(confined) == {}
    assert (confined.directory / ".vscode/setuid").stat().st_mode & 0o7777 == 0o755
    assert (confined.directory / ".vscode/locked/a").read_text() == "1\n"
    confined.shell("rm .vscode/inner; mkdir .vscode/inner; echo planted > .vscode/inner/a")
    confined.run("changes", "apply", ".vscode/inner/a", status=None)
    assert files_in(victim) == {"inner/a": "private\n"}


@pytest.mark.slow
def test_a_gigabyte_is_listed_by_its_size_and_applied(confined):
    confined.shell("mkdir .vscode; head -c 1G /dev/zero > .vscode/large")
    assert "1073741824 bytes, which are not shown" in confined.run("changes", "diff").stdout
    confined.run("changes", "apply")
    assert (confined.directory / ".vscode/large").stat().st_size == 1 << 30
    assert "is read-only and not held" in confined.shell("true").stderr


@pytest.mark.root
def test_a_full_disk_during_apply_loses_nothing(confined):
    script = f"""echo mine > .envrc; {confined.binary} run -- sh -c 'seq 20000 > .envrc' 2>/dev/null
        cat /dev/zero > filler || true; ! {confined.binary} changes apply; cat .envrc; ls -A
        rm filler; {confined.binary} changes apply; tail -1 .envrc"""
    mounts = 'mount -t tmpfs -o size=1m,uid=54321,gid=54321 none .; cd "$PWD"; exec "$@"'
    confined.hand_over()
    command = ["unshare", "--mount", "sh", "-ec", mounts, "sh", *confined.prefix, "sh", "-ec", script]
    result = Stile.execute(confined, command)
    assert (
        result.stdout == "mine\n.envrc\nfiller\nchanged  .envrc\n20000\n" and "No space left" in result.stderr
    )


@pytest.mark.release
def test_a_kill_at_any_step_of_apply_loses_nothing(confined):
    steps, names = Steps(confined), [".envrc", ".vscode/a"]
    for step in itertools.count(1):
        for name in names:
            put(confined.directory / name, "mine\n")
        confined.shell(f"echo {step} | tee {' '.join(names)}")
        process = steps.start(step, "changes", "apply", only="renameat fsync")
        if not process:
            break
        kill_whole(process)
        steps.resume()
        assert {(confined.directory / name).read_text() for name in names} <= {"mine\n", f"{step}\n"}
        confined.run("changes", "apply")
        assert [(confined.directory / name).read_text() for name in names] == [f"{step}\n"] * 2
        assert not list(confined.directory.rglob("*stile-draft*")) and held(confined) == {}
    assert step > 4


def test_on_a_terminal_the_run_shows_what_is_held_and_asks(confined):
    terminal = Tmux(confined)
    try:
        for answer, text in (("n", None), ("y", "2\n")):
            terminal.clear().enter("stile run -- sh -c 'echo 2 > .envrc'").expect(
                "added    .envrc", "+2", "Apply them?"
            )
            terminal.enter(answer).expect("they are kept" if answer == "n" else "applied 1 of 1")
            terminal.expect_prompt()
            assert files_in(confined.directory).get(".envrc") == text
    finally:
        terminal.close()


def test_the_owners_own_lines_keep_their_meaning(confined):
    for name in (
        ".vscode/settings.json",
        ".claude/settings.json",
        ".claude/other",
        "notes",
        "../home/.toolrc",
    ):
        put(confined.directory / name)
    confined.write_rules(
        "readonly .vscode/",
        "readonly ~/.toolrc",
        "write .claude/settings.json",
        "write .envrc",
        "readonly notes",
    )
    attempts = [
        f"echo x > {name}"
        for name in (".claude/settings.json", ".claude/other", ".vscode/a", "notes", "~/.toolrc")
    ]
    assert succeeding(confined, [*attempts, "echo x > new; mv new notes"]) == attempts[:2]
    assert (confined.directory / ".claude/settings.json").read_text() == "x\n"
    assert held(confined) == {".claude/other": "changed"}


def test_where_nothing_can_be_held_it_is_read_only_and_stile_says_why(confined):
    make_repository(confined, "echo mine > .envrc")
    confined.hold_nothing()
    before = tree(confined.directory)
    script = """echo x > .envrc || touch .vscode/a || git config a.b c || touch .git/hooks/a ||
        echo > .git/commondir || echo none"""
    result = confined.shell(f"{script}; touch ~/.a")
    assert result.stdout == "none\n" and "no path can be held here" in result.stderr
    assert tree(confined.directory) == before
