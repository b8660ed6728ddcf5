"""What the audit log says about real traffic."""

import contextlib
import datetime
import resource
import shutil
import stat

import pytest

from harness.agent import allow, assert_refused, bearer, fetch
from harness.waiting import PATIENCE, wait_for

ALWAYS = {"time", "session", "client", "host", "port", "verdict", "reason", "rule", "bytes_up", "bytes_down"}


def test_an_inspected_request(proxy, origin, standin):
    fetch(
        proxy,
        "tls",
        origin.target,
        "/v1/chat?user=hidden",
        method="POST",
        body="x" * 999,
        fields=bearer(standin),
    )
    record = proxy.logged(method="POST", status=200)
    assert ALWAYS <= record.keys()
    expected = {"host": "a.test", "port": origin.port, "verdict": "allow", "secrets": ["API_KEY"]}
    assert {name: record[name] for name in expected} == expected
    assert record["path"].startswith("/v1/chat") and "hidden" not in proxy.log_text()
    assert origin.target in record["rule"]
    assert record["bytes_up"] >= 999 and record["bytes_down"] >= len("hello")
    assert datetime.datetime.fromisoformat(record["time"].replace("Z", "+00:00")).tzinfo


def test_a_tunnel_and_a_refusal(proxy, origin, stranger):
    proxy.serve(allow(origin), "deny b.test")
    fetch(proxy, "tls", origin.target)
    fetch(proxy, "tls", stranger.target)
    assert ALWAYS <= proxy.logged(host="a.test", verdict="allow").keys()
    assert (
        ALWAYS
        <= proxy.logged(host="b.test", verdict="deny", reason="denied_by_rule", rule="deny b.test").keys()
    )
    assert [record["host"] for record in proxy.json("log", "--denied")] == ["b.test"]


def test_each_keeper_has_a_private_file_that_is_complete_when_it_stops(proxy, origin):
    for _ in range(2):
        proxy.serve(allow(origin))
        client = proxy.dial()
        for _ in range(10):
            client.request(origin.target, origin.url(scheme="http"))
        proxy.stop()
    assert [stat.S_IMODE(path.stat().st_mode) for path in proxy.log_files()] == [0o600, 0o600]
    assert len([record for record in proxy.json("log") if record.get("status") == 200]) == 20
    proxy.run("log", "verify")


def test_a_tunnel_that_is_open_at_shutdown_is_logged(proxy, origin):
    proxy.serve(allow(origin))
    client = proxy.connect_tls(origin.target)
    client.request(origin.target)
    proxy.stop()
    assert proxy.logged(host="a.test")["bytes_down"] > 0


def test_a_failed_write_stops_new_requests_until_the_log_works_again(proxy, origin):
    server = proxy.serve(allow(origin))
    assert fetch(proxy, "plain", origin.target).status == 200
    proxy.logged(status=200)
    limits = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
    # Room for part of a record, as on a disk that has just filled.
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (len(proxy.log_text()) + 20, limits[1]))
    wait_for(lambda: fetch(proxy, "plain", origin.target).status == 503, "requests to be stopped")
    served = len(origin.requests)
    assert_refused(fetch(proxy, "tls", origin.target), 503)
    assert len(origin.requests) == served

    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, limits)
    wait_for(lambda: fetch(proxy, "plain", origin.target).status == 200, "requests to be served again")
    proxy.stop()
    assert len([record for record in proxy.json("log") if record.get("status") == 200]) == len(
        origin.requests
    )
    proxy.run("log", "verify")


@pytest.mark.parametrize(
    "lose",
    [
        pytest.param(lambda file: file.unlink(), id="deleted"),
        pytest.param(lambda file: shutil.rmtree(file.parent), id="folder deleted"),
        pytest.param(lambda file: file.rename(f"{file}.1"), id="rotated"),
        pytest.param(lambda file: file.write_text(""), id="emptied"),
        pytest.param(lambda file: file.unlink() or file.touch(), id="replaced"),
    ],
)
def test_a_lost_log_is_recorded_in_a_new_one(proxy, origin, lose):
    proxy.serve(allow(origin))
    fetch(proxy, "plain", origin.target, "/before")
    proxy.logged(path="/before")
    (file,) = proxy.log_files()
    lose(file)
    for _ in range(10):
        assert fetch(proxy, "plain", origin.target, "/after").status == 200
    proxy.stop()
    assert [record["path"] for record in proxy.json("log")] == ["/after"] * 10
    assert [each["file"] for each in proxy.json("log", "--events") if each["event"] == "log_lost"] == [
        str(file)
    ]
    assert "log_lost" in proxy.run("log").stdout
    assert "were removed" in proxy.run("log", "verify", status=1).stderr


def test_a_lost_log_that_cannot_be_made_again_stops_new_requests(proxy, origin):
    proxy.serve(allow(origin))
    folder, obstacle = proxy.home / "log", proxy.root / "obstacle"
    obstacle.touch()

    def block():
        shutil.rmtree(folder, ignore_errors=True)
        with contextlib.suppress(IsADirectoryError):  # stile was quicker
            return obstacle.rename(folder)

    wait_for(block, "a file to stand in the folder's place")
    wait_for(lambda: fetch(proxy, "plain", origin.target).status == 503, "requests to be stopped")
    assert proxy.dial().request("stile", "/healthz").status == 503
    folder.unlink()
    wait_for(lambda: fetch(proxy, "plain", origin.target).status == 200, "requests to be served again")


def test_a_run_whose_log_is_deleted_says_that_its_summary_is_not_whole(confined):
    command = ["run", "--fail-on-deny", "--", "sh", "-c", "echo ready; read line"]
    with confined.start(*command) as run:
        assert run.stdout.readline() == "ready\n"
        confined.log_files()[0].unlink()
        errors = run.communicate("\n", PATIENCE)[1]
    assert run.returncode == 1 and "lost records" in errors
