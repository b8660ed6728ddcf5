"""A project's private home: the owner's dot-files show through it, and nothing written reaches them."""

import shutil
from pathlib import Path

import pytest

from harness.agent import allow
from harness.files import as_user, finish, put, start_waiting, succeeding, tree
from harness.matrix import CLIENTS
from harness.stores import unpack_store

pytestmark = as_user


def contents(folder):
    return {path: path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_writes_last_for_this_project_and_never_reach_the_real_home(confined):
    home = confined.user_home
    for name in (
        ".bashrc",
        ".config/tool/settings",
        ".cache/old",
        "go/pkg/mod/old",
        "Documents/letter",
        ".gone",
    ):
        put(home / name, "mine\n")
    before = contents(home)
    edits = [".bashrc", ".config/tool/settings", ".cache/old", "go/pkg/mod/old"]
    script = (
        "".join(f"echo its >> ~/{name}; " for name in edits)
        + "mkdir ~/new; echo its > ~/new/work; rm ~/.gone"
    )
    said = confined.shell(f"set -e; {script}").stderr
    listed = {line.strip() for line in said.splitlines()[1:]}
    assert listed == {str(home / name) for name in (".bashrc", ".config/tool", "new", ".gone")}
    assert contents(home) == before
    reading = f"cd; cat {' '.join(edits)} new/work .gone; true"
    again = confined.shell(reading)
    assert again.stdout == "mine\nits\n" * 4 + "its\n" and "private home" not in again.stderr
    (confined.root / "second").mkdir()
    assert confined.shell(reading, cwd=confined.root / "second").stdout == "mine\n" * 5


def test_a_cache_that_a_variable_or_a_link_moves_is_private_too(confined):
    cargo, linked = put(confined.root / "cargo/config.toml").parent, put(confined.root / "big/old").parent
    put(cargo / "credentials.toml")
    (confined.user_home / ".cache").symlink_to(linked)
    attempts = [
        "grep private $CARGO_HOME/config.toml",
        "mkdir $CARGO_HOME/registry",
        "echo x >> ~/.cache/old",
    ]
    found = succeeding(
        confined, [*attempts, "grep private $CARGO_HOME/credentials.toml"], env={"CARGO_HOME": str(cargo)}
    )
    assert found == attempts and len(tree(cargo)) == 2 and (linked / "old").read_text() == "private\n"


@pytest.mark.parametrize("is_a_repository", [True, False])
def test_dot_files_that_are_links_into_another_folder_are_private_too(confined, is_a_repository):
    home, names = confined.user_home, [".toolrc", ".claude/settings.json", ".config/tool/settings"]
    for name in names:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).symlink_to(put(home / "src/dotfiles" / name[1:], "mine\n"))
    put(home / "src/other/a")
    if is_a_repository:
        (home / "src/dotfiles/.git").mkdir()
    said = confined.shell(
        f"cd; echo its | tee -a {' '.join(names)} && ! touch src/other/a", "--use", "claude"
    ).stderr
    assert f"{home}/src/dotfiles/toolrc\n" in said and {(home / name).read_text() for name in names} == {
        "mine\n"
    }
    assert confined.shell(f"cd; cat {' '.join(names)}", "--use", "claude").stdout == "mine\nits\n" * 3


def test_promise_8_a_linked_folder_stays_as_hidden_or_read_only_as_it_was(confined):
    home = confined.user_home
    put(home / "dotfiles/stile/stile.conf", "readonly ~/src # private\n"), put(home / "dotfiles/ssh/id"), put(
        home / "src/a/rc"
    )
    (home / ".config").mkdir()
    for name, target in {
        ".config/stile": "dotfiles/stile",
        ".ssh": "dotfiles/ssh",
        ".rc": "src/a/rc",
    }.items():
        (home / name).symlink_to(home / target)
    attempts = ["grep private ~/.rc", "echo x > ~/.rc", "grep -r private ~/dotfiles"]
    assert succeeding(confined, attempts, env={"STILE_HOME": None}) == attempts[:1]


def test_work_that_a_new_folder_of_the_owners_covers_is_not_lost_in_silence(confined):
    confined.shell("mkdir ~/work; echo its > ~/work/notes")
    (confined.user_home / "work").mkdir()
    kept = confined.shell("true").stderr.partition("which is kept at:")[2].strip()
    assert Path(kept, "notes").read_text() == "its\n" and confined.shell("true").stderr == ""
    assert "run this outside" in confined.inside(confined.binary, "home", status=2).stderr


def test_a_tool_may_keep_credentials_of_its_own(confined):
    real = put(confined.user_home / ".npmrc")
    assert confined.shell("cat ~/.npmrc; echo fund=false >> ~/.npmrc; cat ~/.npmrc").stdout == "fund=false\n"
    assert real.read_text() == "private\n"


def test_promise_8_a_credential_stays_hidden_though_it_is_made_or_replaced_during_the_run(confined):
    put(confined.user_home / ".netrc", "old\n")
    with start_waiting(
        confined,
        "cat ~/.netrc ~/.pgpass ~/.aws/credentials ~/.docker/config.json ~/.a/b/c",
        "--hide",
        "~/.a/b/c",
    ) as run:
        put(confined.user_home / "draft").rename(confined.user_home / ".netrc")
        put(confined.user_home / ".pgpass")
        for name in (".aws/credentials", ".docker/config.json", ".a/b/c"):
            put(confined.user_home / name)
        assert finish(run)[0] == ""


@pytest.mark.parametrize("name", [".netrc", ".hidden", ".claude.json"])
def test_promise_8_a_hidden_file_cannot_be_renamed_into_view(confined, name):
    put(confined.user_home / name)
    confined.write_rules("hide ~/.hidden")
    shutil.copy(CLIENTS / "from_own_namespace.py", confined.directory)
    result = confined.shell(f"python3 from_own_namespace.py ~ {name} shown; cat ~/shown", status=None)
    assert "in its own namespace" in result.stdout
    assert "private" not in result.stdout + confined.shell("cat ~/shown", status=None).stdout


def test_a_setting_that_the_owner_changes_later_is_not_masked_in_silence(confined):
    settings, other = put(confined.user_home / ".toolrc", "1\n"), put(confined.user_home / ".other", "1\n")
    confined.shell("echo its > ~/.toolrc; rm ~/.other")
    assert confined.shell("true").stderr == ""
    settings.write_text("2\n"), other.write_text("2\n")
    result = confined.shell("cat ~/.toolrc")
    assert result.stdout == "its\n" and "stile home reset PATH" in result.stderr
    assert str(settings) in result.stderr and str(other) in result.stderr
    assert sorted(confined.json("home")[0]["masked"]) == [str(other), str(settings)]
    confined.run("home", "reset", settings)
    assert confined.shell("cat ~/.toolrc ~/.other; true").stdout == "2\n"


def test_two_runs_at_once_share_it(confined):
    put(confined.user_home / ".claude.json", "{}")
    put(confined.user_home / ".claude/settings.json", "{}")
    with start_waiting(
        confined, "cat ~/.shared; echo first >> ~/.shared; cat ~/.claude.json", "--use", "codex"
    ) as first:
        script = "cat ~/.shared ~/.claude.json; echo its > ~/.claude/settings.json"
        with start_waiting(confined, script, "--use", "claude") as second:
            confined.shell("echo third > ~/.shared")
            assert finish(first)[0] == "third\n"
            assert finish(second)[0] == "third\nfirst\n{}"
    assert confined.shell("cat ~/.claude/settings.json", "--use", "claude").stdout == "its\n"


def test_runs_that_start_and_end_together_all_work(confined):
    confined.inside("true")
    runs = [
        confined.start("run", "--", "sh", "-c", f"echo {number} >> ~/.each; echo {number} >> .envrc")
        for number in range(6)
    ]
    assert [(finish(run)[1], run.returncode)[1] for run in runs] == [0] * 6
    assert confined.shell("sort ~/.each; sort .envrc").stdout == "0\n1\n2\n3\n4\n5\n" * 2


@pytest.mark.parametrize(
    "name, flags",
    [(".claude", ["--use", "claude"]), (".tool", ["--write", "~/.tool/data/"]), (".ssh", [])],
)
def test_promise_10_no_link_in_it_is_followed_by_the_next_run(confined, name, flags):
    victim = confined.directory / "victim"
    victim.mkdir()
    put(confined.user_home / ".ssh/config")
    confined.inside("true")
    (files,) = confined.home.glob("homes/*/layers/*/files")
    shutil.rmtree(files / name, ignore_errors=True)
    (files / name).symlink_to(victim)
    result = confined.shell(f"mkdir -p ~/{name}/data; touch ~/{name}/data/made", *flags)
    assert tree(victim) == [] and "was in the way of a mount" in result.stderr


def test_promise_8_stile_itself_cannot_be_replaced_in_it(confined):
    (confined.user_home / ".local/bin").mkdir(parents=True)
    confined.binary = confined.binary.rename(confined.user_home / ".local/bin/stile")
    assert (
        succeeding(confined, [f"rm {confined.binary}", f"echo > {confined.binary}", "mv ~/.local/bin ~/b"])
        == []
    )


def test_reset_lists_what_is_no_cache_asks_and_refuses_during_a_run(confined):
    confined.shell(
        """mkdir -p ~/.cache/a ~/work/locked; echo 1 > ~/.cache/a/b; echo 1 > ~/work/notes
        chmod 0 ~/work/locked"""
    )
    (about,) = confined.json("home")
    assert about["written"] == [str(confined.user_home / "work")] and about["bytes"] > 0
    assert about["path"].startswith(str(confined.home / "homes"))
    refused = confined.run("home", "reset", status=1)
    assert "work" in refused.stdout and ".cache" not in refused.stdout and "--yes" in refused.stderr
    with start_waiting(confined, "cat ~/work/notes") as run:
        assert "end it first" in confined.run("home", "reset", "--yes", status=1).stderr
        assert finish(run)[0] == "1\n"
    confined.run("home", "reset", "--yes")
    assert succeeding(confined, ["ls ~/work", "ls ~/.cache/a"]) == []
    confined.shell("mkdir ~/.cache; echo 1 > ~/.cache/a")
    confined.run("home", "reset")
    assert confined.json("home")[0]["bytes"] == 0


@pytest.mark.root
def test_a_home_folder_with_mounts_beneath_it(confined):
    home = confined.user_home
    for name in (".bashrc", ".netrc", ".config/a/settings", ".cache/covered", "Documents/letter"):
        put(home / name)
    (home / ".config/b").mkdir()
    (home / ".link").symlink_to(".bashrc")
    confined.shell("echo before > ~/.config/a/early")
    mounts = "for each in .cache .config/b; do mount -t tmpfs -o uid=54321,gid=54321 none ~/$each; done"
    script = """cd; cat .link .config/a/early; for each in .bashrc .cache/x .config/b/x .config/a/settings
        do echo its >> $each; done"""
    result = confined.shell_after_mounts(
        mounts, script + "; ! cat .netrc; ! touch Documents/x; test ! -e .netrc"
    )
    assert (result.returncode, result.stdout) == (0, "private\nbefore\n"), result.stderr
    assert confined.shell("cd; cat .bashrc .config/a/settings").stdout == "private\nits\n" * 2
    assert (home / ".bashrc").read_text() == "private\n"


@pytest.mark.root
def test_where_there_can_be_none_the_home_folder_is_read_only_and_stile_says_why(confined):
    put(confined.user_home / ".bashrc")
    confined.have_no_private_home()
    script = "if echo x >> ~/.bashrc; then exit 9; fi; mkdir $XDG_CACHE_HOME; echo x > .envrc"
    result = confined.shell(f"set -e; {script}")
    assert "no private home here" in result.stderr
    assert "no extended attributes" in result.stderr and not (confined.directory / ".envrc").exists()


@pytest.mark.parametrize("flags", [["--mount"], []], ids=["mount", "user"])
def test_a_run_that_cannot_join_another_goes_without_and_says_why(confined, flags):
    put(confined.directory / ".envrc")
    confined.prefix += ["unshare", "--map-root-user", *flags]
    with start_waiting(confined, "echo 1 | tee ~/.toolrc .envrc") as first:
        said = confined.shell("! touch ~/.toolrc && ! touch .envrc").stderr
        assert said.count("a run of this project is open in") == 2
        assert finish(first)[0] == "1\n"
    assert confined.shell("cat ~/.toolrc .envrc").stdout == "1\n1\n"


def test_the_first_version_of_the_store_opens(confined):
    store = unpack_store(confined, "store-1.json")
    assert confined.shell("cat ~/.toolrc .envrc").stdout == "its own\nheld\n"
    confined.run("changes", "apply")
    assert (confined.directory / ".envrc").read_text() == "held\n"
    (store / "version").write_text("2\n")
    assert "upgrade stile" in confined.shell("true", status=2).stderr


@pytest.mark.slow
def test_chromium_trusts_the_ca(confined, origin):
    confined.write_rules(allow(origin, "inspect"), "default deny")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --no-sandbox"
    )
    result = confined.shell(f"chromium {flags} --disable-component-update --dump-dom {origin.url()}")
    assert "hello" in result.stdout and not (confined.user_home / ".pki").exists()


@pytest.mark.parametrize(
    "settings", [None, ".npmrc", "pnpm-workspace.yaml", "../home/.config/pnpm/config.yaml"]
)
def test_pnpm_is_given_its_usual_store_unless_its_settings_name_one(confined, settings):
    script = "printenv npm_config_store_dir pnpm_config_store_dir; true"
    assert confined.shell(script).stdout == ""
    put(confined.directory / "pnpm-lock.yaml")
    if settings:
        put(confined.directory / settings, "store-dir=a" if settings == ".npmrc" else "storeDir: a")
    assert confined.shell(script).stdout == f"{confined.user_home}/.local/share/pnpm/store\n" * 2 * (
        not settings
    )
