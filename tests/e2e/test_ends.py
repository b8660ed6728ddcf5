"""A signal at any step of a write or a run leaves no process, placeholder, socket or copy."""

import glob
import itertools
import os
import resource
import signal

import pytest

from harness import processes
from harness.agent import KEY
from harness.steps import Steps, adopting
from harness.waiting import PATIENCE, wait_for

pytestmark = [
    pytest.mark.release,
    pytest.mark.parametrize("confined", ["user"], indirect=True),
    pytest.mark.timeout(900),  # a test runs its command once for each step, and each wait has its own limit
]

MAIN_STEPS = "fork bind eventfd execvp kill unlinkat"
DOCTORS_WORKSPACES = "/tmp/stile-doctor-*"
SET = ["secret", "set", "API_KEY", "--host", "a.test"]


def names(confined):
    """Every path of the test's, but for the log's own files, which each command adds to."""
    found = (
        os.path.join(folder, name) for folder, *lists in os.walk(confined.root) for name in sum(lists, [])
    )
    return {path for path in found if not path.endswith(".jsonl")}


def signal_each_step(confined, send, number, *arguments, **options):
    """Yields once for each step: the command has been sent the signal there, and has ended."""
    steps = Steps(confined)
    for step in itertools.count(1):
        with adopting() as orphans:
            process = steps.start(step, *arguments, **options)
            if not process:
                assert step > 3
                return
            send(process.pid, number)
            if number == signal.SIGKILL:
                process.wait(PATIENCE)
            steps.resume()
            process.wait(PATIENCE)
            if number == signal.SIGKILL:
                wait_for(lambda: not orphans(), lambda: f"the end of {orphans()}, after step {step}")
            assert not orphans(), f"step {step}"
            process.communicate(timeout=PATIENCE)
        yield step


def new_names(confined, before):
    return {path for path in names(confined) - before if os.path.basename(path) not in ("steps", "steps.so")}


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name
)
@pytest.mark.parametrize(
    "write, undo",
    [(SET, ["secret", "rm", "API_KEY"]), (["allow", "a.test"], ["forget", "a.test"])],
    ids=["vault", "rules"],
)
def test_a_write(confined, write, undo, number):
    confined.run(*write, input=KEY)
    confined.run(*undo)
    before = names(confined)
    for step in signal_each_step(confined, os.kill, number, *write, input=KEY):
        if number != signal.SIGKILL:
            assert not new_names(confined, before), f"step {step}"
        # It exits 1 if the write had not happened.
        assert confined.run(*undo, status=None).returncode in (0, 1)
        assert not new_names(confined, before), f"step {step}"


def test_a_new_key_leaves_no_old_one(confined):
    confined.set_secret("API_KEY", KEY, "--host", "a.test")
    (confined.root / "phrase").write_text("open sesame\n")
    confined.environment["STILE_PASSPHRASE_FILE"] = str(confined.root / "phrase")
    rekey = ["secret", "rekey", "passphrase", "--passphrase-file", confined.root / "phrase"]
    steps = Steps(confined)
    process = steps.start(1, *rekey, only="unlink")
    process.send_signal(signal.SIGTERM)
    steps.resume()
    process.communicate(timeout=PATIENCE)
    assert not (confined.home / "vault.key").exists()
    assert [row["name"] for row in confined.json("secret", "list")] == ["API_KEY"]


def test_a_write_that_is_too_large_leaves_no_copy(confined):
    confined.set_secret("API_KEY", KEY, "--host", "a.test")
    before = names(confined)
    small = confined.start(*SET, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    small.communicate(KEY + "2", PATIENCE)
    assert small.returncode != 0 and names(confined) == before


def test_a_copy_that_the_first_release_left_goes_with_the_next_write(confined):
    confined.set_secret("API_KEY", KEY, "--host", "a.test")
    stray, kept = confined.home / "vault.new-Xy12Ab", confined.home / "stile.conf.new-backup"
    for path in (stray, kept):
        path.write_bytes((confined.home / "vault").read_bytes())
    confined.run("secret", "rm", "API_KEY")
    confined.run("allow", "a.test")
    assert not stray.exists() and kept.exists()


def test_a_write_does_not_remove_the_copy_that_another_is_making(confined):
    backup = ["secret", "backup", "saved", "--passphrase-file", "phrase"]
    confined.set_secret("API_KEY", KEY, "--host", "a.test")
    (confined.directory / "phrase").write_text("open sesame\n")
    steps = Steps(confined)
    first = steps.start(1, *backup, only="renameat")
    confined.run(*backup)
    steps.resume()
    errors = first.communicate(timeout=PATIENCE)[1]
    assert first.returncode == 0, errors


def test_what_a_killed_proxy_left_goes_with_the_next_command(confined):
    confined.inside("true")
    before = names(confined)
    steps = Steps(confined)
    for step in itertools.count(1):
        with adopting() as orphans:
            server = steps.start(step, "serve", "--listen", "127.0.0.1:0")
            is_listed = any(path.stat().st_size for path in (confined.home / "run").glob("*.json"))
            server.kill()
            server.wait()
            steps.resume()
            wait_for(lambda: not orphans(), "the worker's end")
            server.communicate(timeout=PATIENCE)
        confined.run("pending", status=None)
        assert not new_names(confined, before), f"step {step}"
        if is_listed:
            break


@pytest.mark.parametrize(
    "send, number, only",
    [
        pytest.param(os.killpg, signal.SIGINT, MAIN_STEPS, id="Ctrl-C, briefly"),
        pytest.param(os.kill, signal.SIGKILL, MAIN_STEPS, id="SIGKILL, briefly"),
        pytest.param(os.killpg, signal.SIGHUP, MAIN_STEPS, id="hang-up", marks=pytest.mark.slow),
        pytest.param(os.killpg, signal.SIGQUIT, MAIN_STEPS, id="Ctrl-backslash", marks=pytest.mark.slow),
        pytest.param(os.killpg, signal.SIGINT, "", id="Ctrl-C", marks=pytest.mark.slow),
        pytest.param(os.kill, signal.SIGTERM, "", id="SIGTERM", marks=pytest.mark.slow),
        pytest.param(os.kill, signal.SIGKILL, "", id="SIGKILL", marks=pytest.mark.slow),
        pytest.param(os.killpg, signal.SIGKILL, "", id="SIGKILL to the group", marks=pytest.mark.slow),
    ],
)
def test_a_run(confined, send, number, only):
    confined.execute(["git", "init", "-q"])
    confined.inside("true")
    before = names(confined)
    for step in signal_each_step(confined, send, number, "run", "--", "true", only=only):
        if (send, number) == (os.killpg, signal.SIGKILL):  # the keeper is in that group while it starts
            confined.run("pending", status=None)
        assert not new_names(confined, before), f"step {step}"


def test_each_process_of_a_run_may_be_killed(confined):
    confined.inside("true")
    before = names(confined)
    for index in itertools.count():
        with adopting() as orphans:
            run = confined.start("run", "--", "sh", "-c", "echo ready; read line")
            assert run.stdout.readline() == "ready\n"
            family = [run.pid]
            for pid in family:
                family += processes.children(pid)
            os.kill(family[index], signal.SIGKILL)
            run.communicate("\n", PATIENCE)
            wait_for(lambda: not orphans(), lambda: f"the end of {orphans()}")
        assert not new_names(confined, before), f"process {index}"
        if index == len(family) - 1:
            break


def test_the_doctor(confined):
    confined.run("doctor", cwd=confined.user_home)
    before, workspaces = names(confined), set(glob.glob(DOCTORS_WORKSPACES))
    options = {"only": "rmdir unlink waitpid", "cwd": confined.user_home}
    for step in signal_each_step(confined, os.killpg, signal.SIGINT, "doctor", **options):
        assert not [path for path in new_names(confined, before) if "/cache/" not in path], f"step {step}"
    # Other tests' come and go.
    wait_for(lambda: set(glob.glob(DOCTORS_WORKSPACES)) <= workspaces, "the doctor's workspaces to go")
