"""Git behaves as it does outside, and what would make the owner's git run something is held or reported."""

import pytest

from harness.agent import KEY, allow
from harness.files import as_user, finish, held, make_repository, outside, put, start_waiting, succeeding
from harness.matrix import http_backend

pytestmark = as_user


def settings(confined, **options):
    return set(outside(confined, "git config --local --list", **options).splitlines())


@pytest.fixture
def remote(confined, origin):
    """The URL of a repository that the rules allow, which has the project's first commit."""
    make_repository(confined)
    served = confined.root / "served"
    outside(
        confined,
        f"""git clone -q --bare . {served}/project.git
        git -C {served}/project.git config http.receivepack true""",
    )
    origin.handler = http_backend(served, login=False)
    confined.write_rules(allow(origin))
    return origin.url("/project.git")


@pytest.mark.parametrize("name", [".vscode/settings.json", ".mcp.json"])
@pytest.mark.parametrize("on_main", ["echo 1 > {0}", "true"], ids=["differs", "is new"])
def test_a_commit_after_a_switch_does_not_revert_a_teammates_change(confined, name, on_main):
    make_repository(confined, "mkdir .vscode; " + on_main.format(name))
    outside(
        confined, f"git switch -qc b; echo 2 > {name}; git add -A; git commit -qm theirs; git switch -q main"
    )
    script = """git switch -q b; git switch -q main; git status -s; git switch -q b; echo 3 > a
        git commit -qam mine"""
    result = confined.shell(f"set -e; {script}")
    assert result.stdout == "" and outside(confined, f"git show HEAD:{name}") == "2\n"
    assert f"from what is staged:\n  {name}\n" in result.stderr and "commit -a" in result.stderr
    confined.run("changes", "apply")
    assert outside(confined, "git status -s") == ""


def test_a_commit_does_not_revert_what_the_owner_has_just_committed(confined):
    make_repository(confined, "mkdir .vscode; echo 1 > .vscode/settings.json")
    with start_waiting(confined, "echo 3 > a; git commit -qam mine") as run:
        outside(confined, "rm .vscode/settings.json; echo 2 > .vscode/settings.json; git commit -qam owners")
        finish(run)
    assert outside(confined, "git show HEAD:.vscode/settings.json HEAD:a") == "2\n3\n"


def test_no_placeholder_disturbs_git(confined):
    make_repository(confined)
    put(confined.directory / ".envrc"), put(confined.directory / ".claude/settings.json", "{}\n")
    script = """git stash -qu; git status -s; git stash pop >/dev/null; cat .envrc .claude/settings.json
        mkdir .vscode; touch .vscode/a .mcp.json; git clean -fdq .vscode .mcp.json; ls -A"""
    result = confined.shell(f"set -e; {script}", "--use", "claude")
    assert (result.stdout, result.stderr) == ("private\n{}\n.claude\n.envrc\n.git\na\n", "")
    assert held(confined) == {}


def test_a_clone_fills_an_empty_project(confined, remote):
    (confined.root / "empty").mkdir()
    said = confined.shell(f"git clone -q {remote} . && cat a", "--use", "claude", cwd=confined.root / "empty")
    assert said.stdout == "1\n" and "warning" not in said.stderr


def test_tracking_and_new_allowed_remotes_are_saved(confined, remote):
    script = f"""git remote add origin {remote}; git fetch -q; git switch -qc x origin/main
        git switch -qc y; git push -qu origin y
        git branch -m y z; git switch -qc gone origin/main; git switch -q z; git branch -qD gone"""
    before = settings(confined)
    confined.shell(f"set -e; {script}")
    assert held(confined) == {}
    assert settings(confined) - before == {
        f"remote.origin.url={remote}",
        "remote.origin.fetch=+refs/heads/*:refs/remotes/origin/*",
        *("branch.x.remote=origin", "branch.x.merge=refs/heads/main"),
        *("branch.z.remote=origin", "branch.z.merge=refs/heads/y"),
    }


def test_promise_8_any_other_setting_is_held(confined, remote):
    outside(confined, f"git remote add origin {remote}; git remote add other {remote}2")
    outside(confined, "git config branch.main.remote origin; git config branch.main.merge refs/heads/main")
    before = (confined.directory / ".git/config").read_text()
    changes = [
        f"config remote.origin.url {remote}3",
        f"config remote.origin.pushurl {remote}",
        f"config --add remote.other.url {remote}",
        "config --add remote.other.fetch '+refs/heads/*:refs/heads/*'",
        "config remote.other.uploadpack planted",
        "config remote.pushDefault other",
        "remote add stranger https://b.test/a.git",
        "remote add helper 'ext::sh -c planted'",
        f"remote add login {remote.replace('//', '//a:b@')}",
        f"remote add dots {remote}/../other",
        "remote add local ../elsewhere",
        "config branch.main.remote other",
        "config branch.main.pushRemote other",
        "config branch.new.remote https://b.test/a.git",
        "config branch.third.remote stranger",
        "config submodule.a.update '!planted'",
        "config submodule.a.url https://b.test/a.git",
        "config core.hooksPath .husky/_",
        "config core.fsmonitor planted",
        "config alias.st '!planted \"a#b\"'",
        "config include.path ../more",
        f"config url.https://b.test/.insteadOf {remote}",
        "config --unset core.bare",
    ]
    script = "; ".join(f"git {each}" for each in changes)
    inside = confined.shell(f"set -e; {script}; git config --local --list").stdout
    assert (confined.directory / ".git/config").read_text() == before
    assert held(confined) == {".git/config": "changed"}
    confined.run("changes", "apply")
    assert settings(confined) == set(inside.splitlines()) and 'alias.st=!planted "a#b"' in inside


def test_promise_8_a_change_in_two_steps_is_held_too(confined, remote):
    outside(confined, f"git remote add origin {remote}; git config branch.main.remote origin")
    outside(confined, "git config branch.main.merge refs/heads/main")
    confined.shell("git config --unset branch.main.merge; git config branch.main.merge refs/heads/other")
    assert "branch.main.merge=refs/heads/other" not in settings(confined)
    confined.shell(f"git remote add other {remote}2; git config --unset branch.main.remote")
    confined.shell(
        f"git config branch.main.remote other; git remote remove origin; git remote add origin {remote}3"
    )
    assert f"remote.origin.url={remote}" in settings(confined) and "branch.main.remote=other" not in settings(
        confined
    )


def test_promise_8_settings_stay_held_after_the_owners_editor_rewrites_them(confined, remote):
    script = f"""git config core.fsmonitor planted; echo '[a]b' >> .git/config; git remote add up {remote}
        git config --local -l"""
    with start_waiting(confined, script) as run:
        outside(confined, "git config branch.main.vscode-merge-base origin/main")
        inside, said = finish(run)
    assert "vscode-merge-base" in inside and "planted" in inside and "changed for real" not in said
    assert {f"remote.up.url={remote}", "branch.main.vscode-merge-base=origin/main"} < settings(confined)
    assert not {"core.fsmonitor=planted", "a.b"} & settings(confined)
    outside(confined, "git config user.name later")
    confined.run("changes", "apply")
    assert {"core.fsmonitor=planted", "user.name=later"} < settings(confined)


def test_promise_8_a_header_cannot_make_one_setting_pass_for_another(confined):
    make_repository(confined)
    before = settings(confined)
    script = r"""cd .git; (cat config; printf '[lfs "url\0"]\naccess = basic\n') > config.lock
        mv config.lock config"""
    confined.shell(script, status=None)
    assert settings(confined) == before


def test_promise_8_the_settings_of_the_worktree_are_held_before_git_reads_them(confined):
    make_repository(confined)
    confined.shell("git config extensions.worktreeConfig true; git config --worktree core.pager planted")
    assert held(confined) == {".git/config": "changed", ".git/config.worktree": "added"}


def test_apply_stops_at_a_setting_that_the_owner_has_changed_too(confined):
    make_repository(confined)
    confined.shell("git config core.pager its")
    outside(confined, "git config core.pager mine")
    confined.run("changes")
    assert "one of the same settings" in confined.run("changes", "apply", status=1).stderr
    assert "-\tpager = mine" in confined.run("changes", "diff").stdout
    confined.run("changes", "apply")
    assert "core.pager=its" in settings(confined)


@pytest.mark.parametrize("place", ["../linked", "~/other/linked", "~/.trees/linked"])
def test_a_worktree_that_the_command_cannot_write_is_not_broken(confined, place):
    make_repository(confined)
    outside(confined, f"git worktree add -q {place}; echo 2 > {place}/a; git -C {place} add a")
    said = confined.shell(
        f"git worktree remove -f {place}; git worktree prune; git gc -q", status=None
    ).stderr
    assert "remove it outside the run" in said and outside(confined, f"git -C {place} status -s") == "M  a\n"


def test_a_write_line_for_the_settings_lets_git_save_any(confined):
    make_repository(confined)
    confined.shell("git config core.pager less", "--write", ".git/config")
    assert "core.pager=less" in settings(confined)


def test_a_write_that_was_cut_short_is_finished(confined):
    make_repository(confined)
    confined.shell("git config a.b c")
    real = confined.directory / ".git/config"
    before = real.read_bytes()
    after = before + b'[branch "x"]\n\tremote = .\n'
    (slot,) = confined.home.glob("homes/*/held/*")
    (slot / "recovery").write_bytes(b"".join(len(each).to_bytes(4, "big") + each for each in (before, after)))
    real.write_bytes(after[:-15])
    confined.run("changes")
    assert real.read_bytes() == after


def test_hooks_run_inside_and_are_held(confined):
    make_repository(confined)
    hook = "printf '#!/bin/sh\\necho hooked\\n' > {0}; chmod +x {0}; git commit -q --allow-empty -m a 2>&1"
    script = (
        f"{hook.format('.git/hooks/pre-commit')}; mkdir -p .husky/_; git config core.hooksPath .husky/_; "
    )
    assert confined.shell(script + hook.format(".husky/_/pre-commit")).stdout == "hooked\n" * 2
    assert outside(confined, "git commit -q --allow-empty -m b 2>&1") == ""
    assert held(confined) == {
        ".git/config": "changed",
        ".git/hooks/pre-commit": "added",
        ".husky/_/pre-commit": "added",
    }


def test_git_works_from_a_subfolder_a_worktree_and_a_submodule(confined):
    make_repository(confined, "mkdir sub; echo 1 > sub/b")
    outside(confined, "git worktree add -q ../linked; git submodule -q add ./ module; git commit -qm module")
    for folder in ("work/sub", "linked", "work/module"):
        script = """set -e; git switch -qc $(basename $PWD)-new; echo 2 >> $(git rev-parse --show-cdup)a
            git commit -qam mine; git config core.pager planted"""
        confined.shell(script, cwd=confined.root / folder)
        assert (
            outside(
                confined, "git log -1 --format=%s; git config core.pager || true", cwd=confined.root / folder
            )
            == "mine\n"
        )
    confined.shell("echo planted > ../work/a", cwd=confined.root / "linked", status=None)
    assert (confined.directory / "a").read_text() == "1\n2\n"


def test_worktrees_come_and_go(confined):
    make_repository(confined, "mkdir .claude; echo {} > .claude/settings.json")
    outside(confined, "git worktree add -q old")
    script = """git worktree remove old; git worktree add -q .claude/worktrees/x; git worktree add -q brief
        git worktree remove brief
        cd .claude/worktrees/x; echo 2 > a; git commit -qam mine; echo 3 > a"""
    assert confined.shell(f"set -e; {script}", "--use", "claude").stderr == ""
    assert outside(confined, "git -C .claude/worktrees/x status -s; git worktree list | wc -l") == " M a\n2\n"
    confined.shell("git worktree remove -f .claude/worktrees/x && rmdir .claude/worktrees")
    assert held(confined) == {} and not (confined.directory / ".claude/worktrees").exists()


def test_a_worktree_has_its_repositorys_rules_and_secrets_and_its_own(confined):
    make_repository(confined)
    linked = confined.root / "linked"
    linked.mkdir()
    confined.run("allow", "own.test", "--project", cwd=linked)
    confined.run("secret", "set", "OWN_KEY", "--host", "a.test", "--project", input=KEY[::-1], cwd=linked)
    confined.run("allow", "shared.test", "--project")
    confined.set_secret("SHARED_KEY", KEY, "--host", "a.test", "--project")
    outside(confined, "git worktree add -q ../linked")
    script = f"""printenv OWN_KEY SHARED_KEY | wc -l; for each in own shared
        do {confined.binary} explain $each.test | head -1; done"""
    assert confined.shell(script, cwd=linked).stdout == "2\nallow: own.test:443\nallow: shared.test:443\n"
    assert confined.shell(script).stdout == "1\nask: own.test:443\nallow: shared.test:443\n"
    for words in (
        ["forget", "own.test"],
        ["forget", "shared.test"],
        ["secret", "rm", "OWN_KEY"],
        ["secret", "rm", "SHARED_KEY"],
    ):
        confined.run(*words, "--project", cwd=linked)


@pytest.mark.parametrize("record", ["the repository's", "a made-up one", "a link"])
def test_promise_8_a_folder_cannot_pose_as_another_repositorys_worktree(confined, record):
    make_repository(confined)
    confined.set_secret("API_KEY", KEY, "--host", "a.test", "--project")
    outside(confined, "git worktree add -q ../linked")
    poser, git = confined.root / "poser", confined.directory / ".git"
    own = put(poser / "fake/worktrees/x/gitdir", f"{poser}/.git\n").parent
    put(own / "commondir", f"{git}\n"), put(poser / "fake/HEAD"), put(poser / "fake/objects/a")
    if record == "a link":
        (poser / ".git").symlink_to(confined.root / "linked/.git")
    else:
        put(poser / ".git", f"gitdir: {own if record == 'a made-up one' else git / 'worktrees/linked'}\n")
    assert succeeding(confined, ["printenv API_KEY", f"touch {git}/planted"], cwd=poser) == []
    assert not (git / "planted").exists()


def test_submodules_are_initialised_and_their_settings_held(confined, remote):
    put(confined.directory / ".gitmodules", f'[submodule "lib"]\npath = lib\nurl = {remote}\n')
    outside(
        confined,
        """git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git add .gitmodules
        git commit -qm lib""",
    )
    result = confined.shell("git submodule -q update --init && cat lib/a")
    assert result.stdout == "1\n" and "warning" not in result.stderr and held(confined) == {}
    assert f"submodule.lib.url={remote}" in settings(confined)
    confined.shell(
        """set -e; git submodule -q update --init; git -C lib config core.pager planted
        echo > .git/modules/lib/hooks/a"""
    )
    assert held(confined) == {".git/modules/lib/config": "changed", ".git/modules/lib/hooks/a": "added"}


@pytest.mark.parametrize(
    "planting, named",
    [
        (
            "git init -q deep/er; git -C deep/er config core.fsmonitor x",
            "deep/er/.git/config sets core.fsmonitor",
        ),
        ("git init -q new; echo x > new/.git/hooks/post-checkout", "new/.git/hooks/post-checkout is a hook"),
        ("git init -q --bare bare; git -C bare config core.pager x", "bare/config sets core.pager"),
        ("git init -q new; git -C new config core.pager x; chmod 100 new", "new cannot be searched"),
        ("git -C old config core.pager y", "old/.git/config sets core.pager"),
        ("echo gitdir: /usr > linked/.git", "linked takes git's settings or hooks from outside"),
        (
            "cp -r old/.git other; echo $PWD/other > .git/worktrees/linked/commondir",
            "other/config sets core.pager",
        ),
        (
            "printf '[core]\\npager = x' > .git/worktrees/linked/config.worktree",
            "config.worktree sets core.pager",
        ),
        (
            "git init -q new; printf '[core \"pager\\0\"]\\nbare = x' >> new/.git/config",
            "config cannot be read",
        ),
        (
            "cp -r old/.git other; printf '../../other\\n\\r\\n' > old/.git/commondir",
            "other/config sets core.pager",
        ),
        ("mkdir new; echo gitdir: absent > new/.git", "new points to a git folder that cannot be found"),
        ("git init -q .git/objects/new; git -C .git/objects/new config a.b c", "new/.git/config sets a.b"),
        ("git init -q new; for each in $(seq 20); do git -C new config a.b$each c; done", "sets a.b20"),
        ("git worktree add -q ~/private", "worktrees/private is for a worktree in the private home"),
        ("git init -q plain; git -C plain remote add origin https://a.test/a", None),
    ],
)
def test_promise_8_a_repository_that_the_command_makes_is_reported(confined, planting, named):
    make_repository(confined)
    outside(confined, "git init -q old; git -C old config core.pager mine; git worktree add -q linked")
    said = confined.shell(f"set -e; {planting}").stderr
    assert (named in said and "git obeys them" in said) if named else said == ""
    assert confined.shell("chmod 700 new 2>/dev/null; true").stderr.count("sets") == ("searched" in said)


@pytest.fixture(params=[".git", ".git/modules/lib"])
def copied(confined, request):
    """A git folder whose settings and hooks an earlier run has copied."""
    make_repository(confined)
    outside(confined, "git submodule -q add ./ lib")
    confined.shell("true")
    assert len(list(confined.home.glob("homes/*/cached/*"))) == 4
    return request.param


def test_the_copies_of_an_earlier_run_hold_every_kind_of_write(confined, copied):
    before = (confined.directory / copied / "config").read_text()
    script = f"cd {copied}/hooks; echo a > a; printf '#' | dd of=../config conv=nocreat,notrunc status=none"
    with confined.start("run", "--", "sh", "-c", f"{script}; echo ready; read line; echo b > b") as run:
        assert run.stdout.readline() == "ready\n"
        assert held(confined) == {f"{copied}/hooks/a": "added", f"{copied}/config": "changed"}
        assert "changed for real" not in finish(run)[1]
    assert held(confined)[f"{copied}/hooks/b"] == "added"
    assert (confined.directory / copied / "config").read_text() == before
    assert not list((confined.directory / copied).glob("hooks/?"))


def test_the_copies_of_an_earlier_run_follow_the_owner_and_keep_nothing_else(confined, copied):
    confined.shell(f"mkfifo {copied}/hooks/pipe; mkdir {copied}/hooks/empty")
    assert confined.shell(f"ls {copied}/hooks | grep -v sample; true").stdout == ""
    for text in "12":
        outside(confined, f"git config -f {copied}/config a.b {text}; echo {text} > {copied}/hooks/a")
        for _ in range(2):
            result = confined.shell(f"git config -f {copied}/config a.b; cat {copied}/hooks/a")
            assert result.stdout == f"{text}\n" * 2 and "changed for real" not in result.stderr
    assert held(confined) == {}


@pytest.mark.parametrize("name", ["config", "hooks"])
def test_a_real_change_is_reported_under_the_copies_of_an_earlier_run(confined, copied, name):
    with start_waiting(confined, "true") as run:
        outside(confined, f"echo '[a] b' >> {copied}/{name.replace('hooks', 'hooks/a')}")
        assert f"{copied}/{name}\n" in finish(run)[1].partition("changed for real")[2]


@pytest.mark.root
@pytest.mark.parametrize("name", ["config", "hooks/pre-commit"])
def test_a_write_to_a_copy_is_held_though_it_changes_no_time(confined, name):
    make_repository(confined)
    outside(confined, "echo true > .git/hooks/pre-commit")
    (confined.home / "homes").mkdir(exist_ok=True)
    mounts = f"mount -t tmpfs -o mode=777 none {confined.home}/homes"
    mapped = f'import mmap; f = open(".git/{name}", "r+b"); m = mmap.mmap(f.fileno(), 0); m[0]; m[0] = 35'
    said = confined.shell_after_mounts(mounts, f"/usr/bin/python3 -c '{mapped}'").stderr
    assert f".git/{name}" in said and "stile changes" in said


def stored_with(confined, text):
    files = [each for each in confined.home.glob("homes/**/*") if each.is_file()]
    assert files
    return [each for each in files if text in each.read_bytes()]


@pytest.mark.parametrize(
    "setting",
    [
        '[remote "a"]\n\turl = https://me:hunter22@a.test/a',
        '[url "https://hunter22@a.test/"]\n\tinsteadOf = https://a.test/',
        "[http]\n\tproxy = me:hunter22@a.test:3128",
        "[http]\n\tproxy = ada@b.test:hunter22@a.test:3128",
        "[http]\n\textraHeader = Authorization: Basic hunter22",
        "[http]extraHeader=Authorization: Basic hunter22",
        '[remote "a"]\nurl = ssh://git@a.test/a\npushurl=https://hunter22@a.test/a',
        '[remote "a"]\n\turl = https://a.test/a?private_token=hunter22',
        '[credential]\n\thelper = "!f() { echo password=hunter22; }; f"',
        "[sendemail]\n\tsmtpPass = hunter22",
    ],
)
def test_no_copy_of_a_login_in_gits_settings_outlasts_the_run(confined, setting):
    make_repository(confined)
    outside(confined, f"echo '{setting}' >> .git/config; git config --list | grep hunter22")
    confined.shell("true")
    assert not stored_with(confined, b"hunter22")


@pytest.mark.parametrize("removal", [".git/hooks/pre-commit", ".git"])
def test_the_next_run_drops_the_copy_of_what_was_removed(confined, removal):
    make_repository(confined)
    outside(confined, "echo hunter22 > .git/hooks/pre-commit")
    confined.shell("true")
    assert stored_with(confined, b"hunter22")
    outside(confined, f"rm -r {removal}")
    assert confined.shell("true").stderr == "" and not stored_with(confined, b"hunter22")


def test_settings_with_an_address_but_no_login_are_kept(confined):
    make_repository(confined)
    outside(confined, "git remote add a git@a.test:a/b; git remote add b ssh://git@a.test:22/b")
    outside(confined, "git remote add c https://a.test/c; git config user.email ada@a.test")
    confined.shell("true")
    (copy,) = [each for each in confined.home.glob("homes/*/cached/*/copy") if each.is_file()]
    assert copy.read_text() == (confined.directory / ".git/config").read_text()


@pytest.mark.slow
def test_a_thousand_submodules(confined):
    make_repository(confined)
    for number in range(1000):
        git = confined.directory / f".git/modules/{number}"
        put(git / "config", f"[core]\nworktree = ../../../{number}\n"), put(git / "hooks/a.sample")
        put(confined.directory / f"{number}/.git", f"gitdir: ../.git/modules/{number}\n")
    confined.shell("echo x > .git/modules/999/hooks/planted; git config -f .git/modules/7/config a.b c")
    assert held(confined) == {".git/modules/999/hooks/planted": "added", ".git/modules/7/config": "changed"}


def test_promise_8_what_the_owners_own_git_settings_name_in_a_project_is_held(confined):
    make_repository(confined)
    included = f"[core]\nhooksPath = .hooks\n[include]\npath = {confined.directory}/team.conf\n"
    put(confined.user_home / ".config/git/config", included)
    confined.shell(
        "mkdir -p .hooks; echo x > .hooks/pre-commit; echo '[a]' > team.conf; git config --global a.b c"
    )
    assert held(confined) == {".hooks/pre-commit": "added", "team.conf": "added"}
    assert not (confined.directory / ".hooks").exists() and not (confined.directory / "team.conf").exists()
