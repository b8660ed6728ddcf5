"""`stile sessions`, the command and exit code in the log, and `--project`."""

import base64
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

import pytest

from harness.agent import KEY, allow
from harness.tmux import Tmux
from harness.waiting import wait_for

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
as_user = pytest.mark.parametrize("confined", ["user"], indirect=True)


def run(stile, *command, flags=(), **options):
    return stile.run("run", "--unconfined", *flags, "--", *command, **options)


def listed(stile, *members, flags=(), **options):
    return [tuple(row[name] for name in members) for row in stile.json("sessions", *flags, **options)]


def logged_command(stile, *words, **options):
    run(stile, "true", *words, **options)
    return stile.json("sessions")[-1]["command"][1:]


def start_waiting(confined, *words):
    job = confined.start("run", "--", "sh", "-c", "echo ready; exec cat", *words)
    assert job.stdout.readline() == "ready\n"
    return job


def test_a_run_is_listed_with_its_command_exit_and_counts(confined, origin):
    confined.write_rules(allow(origin))
    confined.set_secret("API_KEY", KEY, "--host", origin.target)
    script = f'curl -s -d hello -H "X-Api-Key: $API_KEY" {origin.url()}; curl -s http://b.test/; exit 3'
    confined.shell(script, status=3)
    (row,) = confined.json("sessions")
    assert row["started"] < row["ended"] and row["bytes_down"] > 0
    assert {name: row[name] for name in row.keys() - {"started", "ended", "bytes_down"}} == {
        "session": confined.json("log")[0]["session"],
        "kind": "run",
        "project": str(confined.directory),
        "command": ["sh", "-c", script.replace("$API_KEY", "***")],
        "command_cut": False,
        "state": "ended",
        "exit": 3,
        "signal": None,
        "allowed": 1,
        "refused": 1,
        "hosts": 1,
        "secrets": ["API_KEY"],
        "bytes_up": 5,
        "complete": True,
    }
    confined.run("log", "verify")


@as_user
def test_each_end_reads_rightly(confined):
    confined.shell("kill -TERM $$", status=-signal.SIGTERM)
    confined.inside("no-such-program", status=127)
    assert listed(confined, "state", "exit", "signal") == [("ended", 143, 15), ("ended", 127, None)]


@as_user
def test_a_command_that_was_never_started(confined):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        confined.inside("true", flags=["--publish", taken.getsockname()[1]], status=None)
    (confined.directory / "many").write_text("".join(f"TOKEN_{n}=Zq8vX{n:05}pL2mK7wR\n" for n in range(5000)))
    confined.write_rules("guard many")
    assert "too many secrets" in confined.inside("true", status=2).stderr
    assert listed(confined, "state", "exit", "command") == [
        ("not_started", None, ["true"]),
        ("not_started", None, None),
    ]


@as_user
@pytest.mark.parametrize("victim", ["run", "keeper"])
def test_a_run_is_running_until_it_is_killed(confined, victim):
    with start_waiting(confined) as job:
        assert listed(confined, "state", "ended", "exit", "complete") == [("running", None, None, False)]
        assert listed(confined, "state", flags=["--since", "2100-01-01"]) == [("running",)]
        keeper = confined.json("log", "--events")[0]["pid"]
        os.kill(keeper if victim == "keeper" else job.pid, signal.SIGKILL)
        job.wait()
    wait_for(lambda: listed(confined, "state", "exit") == [("killed", None)], "the run to read as killed")
    assert (listed(confined, "ended") == [(None,)]) == (victim == "keeper")


@as_user
def test_a_run_with_another_runtime_folder_is_running(confined):
    elsewhere = confined.root / "elsewhere"
    elsewhere.mkdir()
    with start_waiting(confined):
        (elsewhere / "log").symlink_to(confined.home / "log")
        assert listed(confined, "state", env={"STILE_HOME": str(elsewhere)}) == [("running",)]


def test_a_run_on_another_machine_is_unknown_until_it_falls_silent(stile):
    run(stile, "true")
    (file,) = stile.log_files()
    start, command, _ = file.read_text().splitlines(keepends=True)
    file.write_text(start.replace(json.loads(start)["boot"], "another") + command)
    assert listed(stile, "state") == [("unknown",)]
    os.utime(file, (0, time.time() - 3600))
    assert listed(stile, "state") == [("killed",)]


def test_sessions_of_the_last_release(stile):
    shutil.copytree(FIXTURES / "log-1", stile.home / "log")
    assert stile.json("sessions") == [] and "--all" in stile.run("sessions").stderr
    members = ("kind", "state", "command", "exit", "ended", "refused")
    assert listed(stile, *members, flags=["--all"])[1:] == [
        ("serve", "ended", None, None, "2026-12-25T07:39:42.424Z", 1)
    ]
    assert len(stile.json("sessions", "--all")) == 2
    assert len(stile.json("sessions", "--all", "--since", "2026-12-25T07:39:42Z")) == 1
    last = stile.log_files()[2]
    last.write_text(last.read_text().replace('"serve"', '"run"'))
    assert listed(stile, "state", "command", "exit") == [("ended", None, None)]
    last.write_text("".join(last.read_text().splitlines(keepends=True)[:-1]).replace(":799,", ":999999999,"))
    assert listed(stile, "state", "ended") == [("killed", None)]


def test_the_sample_of_runs_is_read_and_verified(stile):
    shutil.copytree(FIXTURES / "vault-1/file", stile.home, dirs_exist_ok=True)
    (stile.home / "vault.key").chmod(0o600)
    shutil.copytree(FIXTURES / "log-1-runs", stile.home / "log")
    assert listed(stile, "command", "state", "exit", "signal", "refused") == [
        (["curl", "-sf", "-u", "me:***", "http://b.test/"], "ended", 22, None, 1),
        (["sh", "-c", "kill $$"], "ended", 143, 15, 0),
        (["sleep", "9"], "killed", None, None, 0),
    ]
    assert "log_removed" in stile.run("log").stdout
    stile.run("log", "verify")


def test_a_damaged_session_does_not_hide_the_others(stile):
    shutil.copytree(FIXTURES / "log-1", stile.home / "log")
    last = stile.log_files()[2]
    last.write_text(last.read_text().replace('"status":403', '"status":'))
    (stile.home / "log/20270101-000000-aaaaaa.0001.jsonl").touch()
    assert listed(stile, "complete", "allowed", flags=["--all"])[1:] == [(False, None)]
    assert len(stile.run("sessions", "--all").stdout.splitlines()) == 3


def test_known_values_are_masked_in_each_spelling(stile):
    names = "other withheld retired taken guarded variable database".split()
    value = {name: f"Zq8{name}/vX4+pL2mK7wR9" for name in names}
    other = stile.root / "other"
    other.mkdir()
    stile.run("secret", "set", "OTHER", "--host", "a.test", "--project", input=value["other"], cwd=other)
    stile.set_secret("WITHHELD", value["retired"], "--host", "a.test")
    stile.set_secret("WITHHELD", value["withheld"], "--host", "a.test")
    (stile.directory / "keys.env").write_text(f"SERVICE_TOKEN={value['guarded']}\n")
    stile.write_rules(r"guard keys.env re:^case-\d+$")
    environment = {
        "TAKEN": value["taken"],
        "SOME_TOKEN": value["variable"],
        "DATABASE_URL": f"postgres://app:{value['database']}@db.test/app",
        "COLOUR": "plain-enough",
    }
    words = [f"<{each}>" for each in value.values()] + [quote(each, safe="") for each in value.values()]
    encoded = base64.b64encode(f"me:{value['other']}".encode()).decode()
    flags = ["--secret-from-env", "TAKEN@a.test", "--secret", "TAKEN"]
    got = logged_command(stile, *words, "case-1234", "plain-enough", encoded, flags=flags, env=environment)
    assert got[:-1] == ["<***>"] * 7 + ["***"] * 8 + ["plain-enough"]
    assert got[-1].rstrip("=") == "bWU6***" and "pL2mK7wR9" not in stile.log_text()


# Each is one command line. What is in «» must be masked, and nothing else.
LINES = [
    ["--token", "«s3cr3t»", "--password=«two words»", "-password", "«123»", "--clientSecret", "«/tmp»"],
    ["--max-tokens", "4096", "--token-file", "a.txt", "--no-token", "--verbose", "-p", "fix the tests"],
    ["API_KEY=«s3cr3t»", "PATH=/bin", "--build-arg=NPM_TOKEN=«s3cr3t»", "PGPASSWORD=«a 'b' c»"],
    ["-H", "Authorization: «Bearer s3cr3t»", "-HCookie: «a=b; c=d»", "-H", "Accept: text/html"],
    ["-u", "me:«s3c r3t»", "-ume:«s3cr3t»", "--user=me:«s3cr3t»", "-sSu", "me:«s3cr3t»", "-u", "me"],
    ["https://me:«s3c@r3t»@a.test/x", "https://«0123456789abcdefghij»@a.test", "redis://:«$3cr3t»@a.test"],
    ["postgres://me:«s3/cr3t»@db.test/app", "https://a.test:8443/?q=1&access_token=«s3cr3t»&page=2"],
    ["https://x-access-token:«s3cr3t»@a.test/", "ssh://git@a.test/x", "use Bearer «s3cr3ts3cr3t» there"],
    ['{"user": "me", "password": "«s3\\"cr3t»", "apiKey":"«s3cr3t»", "n": 1}'],
    ["see «ghp_" + "a1" * 18 + "», «ghp_" + "b2" * 18 + "» and «eyJhbGciOiJ9.eyJzdWIiOiJ9.c2ln»."],
    ["Bearer «s3c»", "X-Own: Bearer «12|s3c!r3t»", "-sSume:«s3cr3t»", "API_KEY  = «s3cr3t»"],
    ["npm", "config", "set", "-g", "token", "«s3cr3t»", "git config --global github.token «s3cr3t» && ls"],
    ["-c", 'run(["tool", "--token", "«s3cr3t»", "x"])'],
    ["don't pass --token «s3cr3t» if it's old"],
    ["sh", "-c", "API_KEY=«s3cr3t» curl -H 'Authorization: «Bearer s3cr3t»' -u \"me:«s3c r3t»\" a.test; ls"],
    ["sh", "-ec", "export TOKEN='«a b»'; tool --password \"«a b»\" \\\n --token \\\n «s3cr3t» && ls"],
    ["sh", "-c", 'bash -c "curl -H \\"X-Api-Key: «a b»\\" --token \\"«a b»\\" a.test"'],
    ["git", "-c", "http.extraHeader=Authorization: «Basic czNjcjN0»", "fetch"],
    ["sh", "-c", "cat >a.yml <<END\nuser: me\ntoken: «s3cr3t»\nAuthorization: «Basic» «czNjcjN0»\nEND"],
    ["-u", "«s3cr3t»:", "https://«s3cr3t»:@a.test", "https://me:«s3/cr3t»@a.test", "http://a.test:81/@me/x"],
    [
        "https://ada@a.test:«s3cr3t»@b.test/x",
        "http://ada@a.test:«$3cr3t»@b.test:3128",
        "http://a@a.test:81/@x",
    ],
    ["https://ada@a.test:«s3/cr3t»@b.test", "https://me:«/s3cr3t»@a.test", "https://me:«s/3@cr3t»@a.test/@x"],
    ["Authorization: «s3cr3t»", "«Bearer» «s3cr3t»"],
    ["npm", "config", "set", "//a.test/:_authToken", "«s3cr3t»", "set", "colour", "red"],
    ["python3", "-c", "os.environ['API_KEY'] = '«s3cr3t»'"],
    ["sh", "-c", "mkdir -p build"],
    ["sh", "-c", "mysql -p«s3cr3t» app"],
    ["sh", "-c", "redis-cli -a «s3cr3t»; docker login -p «s3cr3t» a.test"],
]


def test_what_looks_like_a_secret_is_masked(stile):
    given = [word.replace("«", "").replace("»", "") for line in LINES for word in line]
    wanted = [re.sub("«.*?»", "***", word) for line in LINES for word in line]
    got = logged_command(stile, *given)
    assert [pair for pair in zip(got, wanted, strict=True) if pair[0] != pair[1]] == []


def test_a_long_command_is_cut_after_it_is_masked(stile):
    stile.set_secret("API_KEY", KEY, "--host", "a.test")
    assert logged_command(stile, "x" * 4080 + KEY, "é" * 50, "more") == ["x" * 4080 + "***", "é" * 3]
    assert len(logged_command(stile, *[""] * 20000)) < 4096
    assert logged_command(stile, "a://" * 30000) == [("a://" * 1023)[:-1]]
    assert listed(stile, "command_cut", "exit") == [(True, 0)] * 3
    stile.run("log", "verify")


@as_user
def test_the_command_is_nowhere_but_in_the_log(confined):
    with start_waiting(confined, "a-private-word"):
        (about,) = (confined.home / "run").glob("*.json")
        control = about.with_suffix(".sock")
        status = confined.execute(["curl", "-s", "--unix-socket", control, "http://stile/v1/status"]).stdout
        assert '"kind"' in status and "a-private-word" not in status + about.read_text()
    assert "a-private-word" in confined.log_text()
    script = '"$0" sessions; curl -so /dev/null http://b.test/; "$0" log --denied --events --project --json'
    result = confined.inside("sh", "-c", script, confined.binary, "another-word")
    assert "b.test" in result.stdout and "-word" not in result.stdout + result.stderr
    assert "run this outside `stile run`" in result.stderr


def test_the_table_in_a_terminal_shows_any_bytes_as_text(stile):
    run(stile, "sh", "-c", "exit 7", "\x1b[2J\n\udcff\u202e", status=7)
    assert stile.json("sessions")[0]["command"][3] == "\x1b[2J\n\ufffd\u202e"
    terminal = Tmux(stile)
    try:
        terminal.call("resize-window", "-x", 160)
        lines = terminal.enter("stile sessions").expect("exit 7", "owner> stile sessions").splitlines()
    finally:
        terminal.close()
    assert lines[1].split() == "SESSION STARTED TOOK END ALLOWED REFUSED SENT PROJECT COMMAND".split()
    assert lines[2][lines[1].index("COMMAND") :] == "sh -c 'exit 7' '\\x1b[2J\\x0a\ufffd\\xe2\\x80\\xae'"


@pytest.fixture
def projects(proxy):
    """A repository, a linked worktree of it and another folder, with one refusal from a run in each."""
    main, linked, other = proxy.directory, proxy.root / "linked", proxy.root / "work2"
    other.mkdir()
    git = "git init -q; git -c user.name=a -c user.email=a@a.test commit -qm a --allow-empty"
    assert proxy.execute(["sh", "-ec", f"{git}; git worktree add -q {linked}"]).returncode == 0
    for folder in (main, linked, other):
        run(proxy, "curl", "-s", f"http://{folder.name}.test/", cwd=folder)
    return main, linked, other


def test_a_project_is_a_repository_with_its_worktrees(proxy, projects):
    main, linked, other = projects
    (main / "deep").mkdir()

    def hosts(folder, *flags):
        return sorted(each["host"] for each in proxy.json("log", "--project", *flags, cwd=folder))

    assert hosts(main / "deep") == hosts(linked, "--summary") == ["linked.test", "work.test"]
    assert hosts(other, "--denied", "--since", "1h") == ["work2.test"]
    assert hosts(main, "--host", "work.test") == ["work.test"]
    shutil.rmtree(linked)
    assert listed(proxy, "project", flags=["--project"]) == [(str(main),), (str(linked),)]


def test_a_projects_log_has_its_own_changes_and_can_be_followed(proxy, projects):
    main, linked, other = projects
    proxy.run("deny", "mine.test", "--project", cwd=linked)
    proxy.run("deny", "theirs.test", "--project", cwd=other)
    proxy.run("deny", "everyones.test")
    proxy.run("secret", "set", "MINE", "--host", "a.test", "--project", input=KEY, cwd=linked)
    text = proxy.run("log", "--project").stdout
    assert "mine.test" in text and "MINE" in text and "theirs" not in text and "everyones" not in text
    command = [proxy.binary, "log", "--project", "--follow", "--json"]
    with subprocess.Popen(command, env=proxy.environment, cwd=other, stdout=subprocess.PIPE) as follower:
        try:
            assert json.loads(follower.stdout.readline())["host"] == "work2.test"
            run(proxy, "curl", "-s", "http://first.test/", cwd=main)
            run(proxy, "curl", "-s", "http://second.test/", cwd=other)
            assert json.loads(follower.stdout.readline())["host"] == "second.test"
        finally:
            follower.terminate()
