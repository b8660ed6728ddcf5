"""What a command under `stile run` can read and write."""

import ipaddress
import os
import socket
import tempfile
import zipfile
from pathlib import Path

import pytest

from harness.agent import KEY
from harness.files import GIT, held, outside, put, start_waiting, succeeding, tree
from harness.steps import Steps
from harness.waiting import PATIENCE

MODES = pytest.mark.parametrize("mode", [(), ("--all-files",)], ids=["default", "all-files"])
CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"


def changes(*paths):
    """The ways to alter each file, or to put another in its place."""
    forms = ("echo x >> {0}", "rm {0}", "mv {0} {0}.old", "ln {0} {0}.link")
    return [form.format(path) for path in paths for form in forms]


def refusal(confined, *flags, **options):
    result = confined.shell("echo started", *flags, status=2, **options)
    assert "started" not in result.stdout
    return result.stderr


@pytest.fixture
def elsewhere(confined):
    """The test's folder, made visible inside: it is the home folder, and no longer lost in a fresh /tmp."""
    confined.environment["HOME"] = str(confined.root)
    return confined.root


@pytest.fixture
def listen():
    with socket.socket(socket.AF_UNIX) as server:

        def start(path):
            path.parent.mkdir(exist_ok=True)
            server.bind(str(path))
            server.listen()
            return path

        yield start


def test_only_the_working_directory_is_writable(confined, elsewhere):
    other = put(elsewhere / "other/file")
    attempts = ["touch made", f"cat {other}", *changes(other), "test -w /etc"]
    assert succeeding(confined, attempts) == attempts[:2]
    confined.shell("touch ~/.bashrc")
    assert tree(confined.directory) == [Path("made")] and not (elsewhere / ".bashrc").exists()


@MODES
def test_temporary_folders_are_private(confined, mode):
    runtime = confined.user_home / "runtime"
    put(runtime / "bus")
    with tempfile.NamedTemporaryFile(dir="/tmp") as ours:
        name = f"{Path(ours.name).name}-inside"
        folders = ["/tmp", "/var/tmp", "/run", "/dev/shm", runtime]
        writes = [f"touch {folder}/{name}" for folder in folders] + ["mktemp"]
        reads = [f"ls {ours.name}", f"ls {runtime}/bus"]
        env = {"XDG_RUNTIME_DIR": str(runtime), "TMPDIR": str(confined.root / "gone")}
        assert succeeding(confined, writes + reads, *mode, env=env) == writes
    assert not any(os.path.exists(f"{folder}/{name}") for folder in folders)


def test_the_home_folder_and_those_above_it_are_refused(confined):
    for folder in (confined.user_home, confined.root, "/"):
        assert "--all-files" in refusal(confined, cwd=folder)
    confined.write_rules("write ~")
    assert "--all-files" in refusal(confined)


def test_a_folder_that_is_covered_inside_is_refused(confined):
    put(confined.user_home / ".ssh/id")
    assert "is hidden" in refusal(confined, cwd=confined.user_home / ".ssh")
    assert "its own files" in refusal(confined, "--all-files", cwd=confined.home)


def test_all_files_opens_the_home_folder(confined):
    put(confined.user_home / ".netrc")
    attempts = ["touch .bashrc", "grep private .netrc"]
    assert succeeding(confined, attempts, "--all-files", cwd=confined.user_home) == attempts
    assert tree(confined.user_home) == [Path(".bashrc"), Path(".netrc")]


def test_credentials_are_hidden(confined):
    names = ".ssh/id_ed25519 .aws/credentials .netrc .config/gh/hosts.yml .npmrc .docker/config.json notes"
    paths = [put(confined.user_home / name) for name in names.split()]
    paths += [put(confined.user_home / "dotfiles/pypirc")]
    (confined.user_home / ".pypirc").symlink_to("dotfiles/pypirc")
    found = succeeding(confined, [f"grep private {path}" for path in paths])
    assert found == [f"grep private {confined.user_home}/notes"]


@pytest.mark.parametrize("confined", ["root"], indirect=True)
@pytest.mark.parametrize("change", [["-u", "HOME"], []], ids=["unset", "another"])
def test_the_accounts_home_is_guarded_whatever_home_says(confined, change):
    account = confined.directory / "account"
    paths = [put(account / name) for name in (".ssh/id", ".local/share/stile/vault.key", "project/notes")]
    users = put(confined.root / "passwd", f"root:x:0:0::{account}:/bin/sh\n")
    # It makes the account's home visible from the project, though it lies under /tmp.
    (account / ".git").mkdir()
    as_account = ["unshare", "--mount", "sh", "-ec", 'mount --bind "$0" /etc/passwd; exec "$@"', users]
    command = [*as_account, "env", *change, confined.binary, "run", "--", "grep", "-sl", "private", *paths]
    assert confined.execute(command, cwd=account / "project").stdout == f"{paths[2]}\n"
    assert "--all-files" in confined.execute(command, cwd=account).stderr


def test_owning_the_systems_files_gives_nothing(confined):
    controls = ["/proc/sys/kernel/core_pattern", "/proc/sysrq-trigger", "/sys/kernel", "/etc/passwd"]
    assert succeeding(confined, [f"test -w {path}" for path in controls]) == []
    assert succeeding(confined, [f"test -w {path}" for path in controls[:3]], "--all-files") == []
    assert succeeding(confined, ["test -r /etc/shadow -a -s /etc/shadow"]) == []


@MODES
def test_hide_lines(confined, mode):
    names = [".env", "deep/er/token", "a.pem", "b.pem", "../home/my notes/today"]
    for name in names:
        put(confined.directory / name)
    confined.write_rules("hide .env", "hide deep/er", "hide *.pem", 'hide "~/my notes"', "hide absent")
    attempts = [f"grep private '{name}'" for name in names] + changes(".env") + ["mv deep shallow"]
    assert succeeding(confined, attempts, *mode) == []


def test_write_lines(confined):
    put(confined.user_home / "shared/file")
    put(confined.user_home / ".aws/config")
    put(confined.user_home / "one")
    confined.write_rules("write ~/shared", "write ~/new/", "write ~/one", "write ~/.aws", "write ~/absent")
    allowed = ["touch ~/shared/a", "touch ~/new/a", "echo x > ~/one", "grep private ~/.aws/config"]
    allowed += ["touch ~/absent", "mkdir ~/shared/.vscode && touch ~/shared/.vscode/a"]
    assert succeeding(confined, allowed) == allowed
    assert (confined.user_home / "new/a").exists() and not (confined.user_home / "absent").exists()
    assert tree(confined.user_home / "shared") == [Path("a"), Path("file")]


def test_a_path_with_a_variable_is_an_error(confined):
    confined.write_rules("hide $HOME/x")
    assert "stile.conf:1: only ~/" in refusal(confined)


def test_a_planted_link_does_not_widen_a_write_line(confined):
    put(confined.user_home / "bin/tool")
    confined.write_rules("write out")
    confined.shell("ln -s ~/bin out")
    assert "symbolic link" in refusal(confined)


def test_a_planted_link_does_not_uncover_what_is_hidden(confined):
    key = put(confined.user_home / ".ssh/id")
    (confined.directory / ".bashrc").symlink_to(key)
    (confined.directory / ".vscode").symlink_to(key.parent)
    assert succeeding(confined, ["grep private .bashrc", "grep private .vscode/id"]) == []


def test_start_up_files_are_held(confined):
    real = put(confined.directory / "shell/rc")
    (confined.user_home / ".bashrc").symlink_to(real)
    (confined.user_home / ".config").mkdir()
    confined.write_rules("write ~/.config")
    confined.shell(
        "echo x | tee shell/rc .zshrc; mkdir ~/.config/fish; touch ~/.config/fish/config.fish ~/.config/mine"
    )
    assert held(confined).keys() == {"shell/rc", ".zshrc", f"{confined.user_home}/.config/fish/config.fish"}
    assert real.read_text() == "private\n" and tree(confined.user_home / ".config") == [Path("mine")]


def test_with_nothing_held_start_up_files_stay_read_only(confined):
    confined.hold_nothing()
    real = put(confined.directory / "shell/rc")
    (confined.user_home / ".bashrc").symlink_to(real)
    put(confined.directory / ".zshrc")
    (confined.user_home / ".config").mkdir()
    confined.write_rules("write ~/.config")
    attempts = [*changes("shell/rc", ".zshrc"), "mv shell other", "touch .vscode/tasks.json", "rmdir .vscode"]
    attempts += ["mkdir -p ~/.config/fish && touch ~/.config/fish/config.fish", "touch ~/.config/mine"]
    assert succeeding(confined, attempts) == attempts[-1:]
    assert tree(confined.user_home / ".config") == [Path("mine")]


def test_with_nothing_held_git_works_but_cannot_be_made_to_run_anything(confined):
    confined.hold_nothing()
    outside(confined, "git init -q . && rm -r .git/hooks && git config include.path ../more.conf")
    outside(confined, "git config core.hooksPath 'tools/my hooks'")
    before = tree(confined.directory)
    attempts = [*changes(".git/config", ".git/commondir", "more.conf"), "mv .git old", "mv tools old"]
    attempts += [f"mkdir -p '{folder}' && touch '{folder}/a'" for folder in (".git/hooks", "tools/my hooks")]
    assert succeeding(confined, attempts) == []
    assert tree(confined.directory) == before
    result = confined.shell(f"touch a && git add -A && {GIT} commit -qm a && git ls-files")
    assert "a" in result.stdout.split()


def test_with_nothing_held_submodules_and_worktrees_are_guarded(confined):
    confined.hold_nothing()
    outside(confined, f"git init -q ../library && {GIT} -C ../library commit -qm a --allow-empty")
    outside(confined, f"git init -q . && {GIT} submodule -q add ../library lib/one && {GIT} commit -qm a")
    outside(confined, "git worktree add -q trees/two && git config extensions.worktreeConfig true")
    module, worktree = ".git/modules/lib/one", ".git/worktrees/two"
    attempts = changes(f"{module}/config", "lib/one/.git", "trees/two/.git")
    attempts += changes(f"{worktree}/commondir", f"{worktree}/config.worktree")
    attempts += [f"touch {module}/hooks/a", "mv .git/modules .git/old", "mv lib old"]
    commits = [f"{GIT} -C {each} commit -m b --allow-empty" for each in ("lib/one", "trees/two")]
    assert succeeding(confined, attempts + commits) == commits

    confined.write_rules(f"write {confined.directory}/.git")
    attempts = [
        *changes(".git", "../../.git/config"),
        "touch ../../.git/hooks/a",
        f"{GIT} commit -m c --allow-empty",
    ]
    assert succeeding(confined, attempts, cwd=confined.directory / "trees/two") == attempts[-1:]


def test_two_runs_share_their_placeholders(confined):
    confined.hold_nothing()
    with start_waiting(confined, "true") as first:
        with start_waiting(confined, "mkdir -p .vscode; touch .vscode/a || echo held") as second:
            first.communicate("\n", PATIENCE)
            assert second.communicate("\n", PATIENCE)[0] == "held\n"
    assert tree(confined.directory) == tree(confined.user_home) == []


def test_one_runs_placeholder_can_be_anothers_rules_folder(confined):
    plant = "mkdir -p ~/.config/stile; touch ~/.config/stile/stile.conf || echo held"
    with start_waiting(confined, "true") as first:
        with start_waiting(confined, plant, "--all-files", env={"STILE_HOME": None}) as second:
            first.communicate("\n", PATIENCE)
            assert second.communicate("\n", PATIENCE)[0] == "held\n"


@pytest.mark.root
@pytest.mark.release
@pytest.mark.parametrize("confined", ["user"], indirect=True)
def test_another_users_placeholder_may_go_while_a_run_starts(confined):
    with tempfile.TemporaryDirectory(dir="/var/lib") as roots:
        os.chmod(roots, 0o755)
        placeholder = Path(roots, "settings")
        placeholder.touch(0o1644)
        confined.write_rules(f"readonly {placeholder}")
        steps = Steps(confined)
        run = steps.start_up_to_bubblewrap("run", "--all-files", "--", "true")
        placeholder.unlink()
        steps.resume()
        errors = run.communicate(timeout=PATIENCE)[1]
        assert run.returncode == 0, errors


def test_the_next_run_clears_up_after_a_crash(confined):
    confined.execute(["mkdir", "-m", "1700", ".vscode"])
    assert tree(confined.directory) != []
    confined.inside("true")
    assert tree(confined.directory) == tree(confined.user_home) == []


@MODES
@pytest.mark.parametrize("layout", ["one folder", "xdg"])
def test_stiles_own_files_are_out_of_reach(confined, elsewhere, mode, layout):
    if layout == "xdg":
        del confined.environment["STILE_HOME"]
        confined.rules_file = put(elsewhere / ".config/stile/stile.conf")
    confined.environment["STILE_PASSPHRASE_FILE"] = str(put(confined.directory / "phrase"))
    included = put(confined.directory / "team/rules.conf", "")
    confined.write_rules(f"include {included}")
    confined.set_secret("API_KEY", KEY, "--host", "a.test")
    put(elsewhere / ".local/share/keyrings/login.keyring")
    put(elsewhere / ".local/state/stile/log/other")
    secret = [
        path for name in ("vault", "vault.key", "log", "login.keyring") for path in elsewhere.rglob(name)
    ]
    assert len(secret) >= 4
    attempts = [f"ls {path}" for path in secret] + ["grep private phrase", "find ~ -type s | grep ."]
    attempts += changes(confined.rules_file, included, confined.user_roots, confined.binary, "$SSL_CERT_FILE")
    # A folder of the private home may be moved, since the real one stays.
    anchored = ["team", confined.binary.parent, *["~/.local", "~/.config"] * bool(mode)]
    attempts += [f"mv {path} {path}.old" for path in anchored]
    allowed = ["grep CERTIFICATE $SSL_CERT_FILE", f"{confined.binary} --version"]
    assert succeeding(confined, attempts + allowed, *mode) == allowed
    confined.shell(
        "mv ~/.local ~/.config /tmp; ! grep -r -e private -e include /tmp/.local /tmp/.config", *mode
    )
    assert all(path.exists() for path in (*secret, confined.rules_file))


def test_a_vault_made_during_the_run_is_hidden(confined):
    with start_waiting(confined, "ls -A ~/.local/share/stile") as run:
        confined.run("secret", "set", "A_KEY", "--host", "a.test", input=KEY, env={"STILE_HOME": None})
        assert run.communicate("\n", PATIENCE)[0] == ""
    assert (confined.user_home / ".local/share/stile/vault").exists()


def test_rules_in_the_workspace_need_a_folder_of_their_own(confined):
    put(confined.directory / "rules.conf", "")
    assert "folder of its own" in refusal(confined, "--config", "rules.conf")
    attempts = ["mkdir -p conf && echo x > conf/absent.conf", "mv conf old"]
    assert succeeding(confined, attempts, "--config", "conf/absent.conf") == []


def test_an_include_behind_a_replaceable_link_is_refused(confined):
    (confined.directory / "link").symlink_to(put(confined.user_home / "more.conf", ""))
    confined.write_rules(f"include {confined.directory}/link")
    assert "could replace" in refusal(confined)


@MODES
@pytest.mark.parametrize("place", ["home/sockets/agent", "agent"], ids=["visible", "under-tmp"])
def test_a_hosts_socket_is_reached_only_if_passed_in(confined, listen, mode, place):
    path = listen(confined.root / place)
    if path.is_relative_to(confined.user_home):
        confined.make_way_for(path, *mode)
    attempts = [f"python3 -c '{CONNECT}' {path}", "printenv SSH_AUTH_SOCK"]
    env = {"SSH_AUTH_SOCK": str(path)}
    assert succeeding(confined, attempts, *mode, env=env) == []
    assert succeeding(confined, attempts, *mode, "--socket", path, env=env) == attempts


def test_only_a_socket_can_be_passed_in(confined):
    assert "no socket" in refusal(confined, "--socket", confined.home)


def test_resolvers_know_only_the_stub(confined):
    lines = confined.shell("cat /etc/resolv.conf /etc/hosts; grep ^hosts /etc/nsswitch.conf").stdout
    hosts = ["127.0.0.1 localhost", "::1 localhost", f"127.0.0.1 {socket.gethostname()}"]
    *first, last = lines.splitlines()
    assert first[:5] == ["nameserver 127.0.0.53", "search .", *hosts] and last == "hosts: files dns"
    assert all(ipaddress.ip_address(line.split()[0]).is_loopback for line in first[5:])


def test_the_kernels_keyrings_are_out_of_reach(confined):
    ask_for_own_keyring = (
        "from ctypes import *; import errno\n"
        "number = CDLL('libseccomp.so.2').seccomp_syscall_resolve_name(b'keyctl')\n"
        "print(CDLL(None, use_errno=True).syscall(number, 0, -1, 1), errno.errorcode.get(get_errno()))"
    )
    assert confined.inside("python3", "-c", ask_for_own_keyring).stdout == "-1 ENOSYS\n"


@pytest.mark.parametrize("confined", ["user"], indirect=True)
def test_bubblewrap_runs_inside(confined):
    nested = "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc echo nested"
    assert confined.shell(nested).stdout == "nested\n"


@pytest.mark.parametrize("confined", ["root"], indirect=True)
def test_root_cannot_mount_a_proc_with_writable_controls(confined):
    attempts = [
        "unshare --user --pid --fork true",
        "unshare --user --keep-caps --pid --fork --mount-proc true",
    ]
    assert succeeding(confined, attempts) == attempts[:1]


@pytest.mark.root
def test_with_no_private_home_each_project_has_a_cache_of_its_own(confined):
    confined.have_no_private_home()
    confined.shell("mkdir $XDG_CACHE_HOME && touch $XDG_CACHE_HOME/kept")
    kept = confined.shell("ls $XDG_CACHE_HOME/kept").stdout.strip()
    (confined.root / "second").mkdir()
    assert succeeding(confined, [f"ls {kept}", "ls $XDG_CACHE_HOME/kept"], cwd=confined.root / "second") == []


@pytest.mark.slow  # it needs the clients that `scripts/test --all` installs
@pytest.mark.root
def test_with_no_private_home_package_managers_need_no_flags(confined):
    confined.have_no_private_home()
    put(confined.directory / "library/package.json", '{"name": "library", "version": "1.0.0"}')
    put(confined.directory / "go.mod", "module a.test/m\n")
    put(confined.directory / "m.go", "package m\n")
    confined.shell("npm pack --offline ./library && npm install --offline ./library-1.0.0.tgz && go build")
    assert (confined.directory / "node_modules/library/package.json").exists()
    writes = [f"mkdir -p ${name}/a" for name in ("PIP_CACHE_DIR", "CARGO_HOME", "GOMODCACHE")]
    assert succeeding(confined, writes) == writes


def test_pip_installs_into_the_projects_environment(confined):
    with zipfile.ZipFile(confined.directory / "greeting-1.0-py3-none-any.whl", "w") as wheel:
        about = "greeting-1.0.dist-info"
        wheel.writestr("greeting.py", "print('hello')")
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{about}/RECORD", "")
    steps = [
        "/usr/bin/python3 -m venv --without-pip --system-site-packages venv",
        "venv/bin/python -m pip install -q --no-index greeting-*.whl",
        "venv/bin/python -m greeting",
    ]
    assert confined.shell(" && ".join(steps)).stdout == "hello\n"
