"""The server of `stile ui`, and what guards it, over plain HTTP."""

import json

import pytest

from harness.agent import allow
from harness.ui import ask, running_ui, write_log
from harness.waiting import wait_for

CALLS = [
    ("GET", "/api/events"),
    ("GET", "/api/history"),
    ("GET", "/api/runs"),
    ("GET", "/api/changes"),
    ("POST", "/api/changes/apply"),
    ("GET", "/api/proxies/abc/v1/secrets"),
    ("POST", "/api/proxies/abc/v1/questions/abcdef/answer"),
    ("DELETE", "/api/proxies/abc/v1/exceptions/1"),
]


@pytest.fixture
def ui(stile):
    with running_ui(stile) as running:
        yield running


def next_event(stream, kind):
    return next(event for event in map(json.loads, stream) if event["type"] == kind)


def approvers(proxy):
    (socket,) = proxy.home.glob("run/*.sock")
    reply = proxy.execute(["curl", "--silent", "--unix-socket", socket, "http://stile/v1/status"])
    return json.loads(reply.stdout)["approvers"]


def test_every_call_needs_the_whole_token(ui):
    wrong = [None, "Bearer", ui.token, f"Bearer {ui.token[:-1]}", f"Bearer {ui.token}a", "Bearer " + "a" * 32]
    for method, path in CALLS:
        for given in wrong:
            assert ui.call(path, method, Authorization=given).status == 401
    assert ui.call(f"/api/history?token={ui.token}", Authorization=None).status == 401
    assert ui.call("/api/history").status == 200


def test_other_hosts_and_origins_are_refused(ui):
    own = f"127.0.0.1:{ui.port}"
    for path in ("/", "/api/history"):
        for host in (f"site.test:{ui.port}", "127.0.0.1", "127.0.0.1:1", f"localhost.site.test:{ui.port}"):
            assert ui.call(path, Host=host).status == 403
        for origin in ("null", "http://site.test", "http://127.0.0.1:1", f"https://{own}", f"http://{own}0"):
            assert ui.call(path, Origin=origin).status == 403
        assert ui.call(path, Origin=f"http://{own}").status == 200
        assert ui.call(path, Host=f"localhost:{ui.port}").status == 200


def test_every_reply_has_the_policy_and_no_cookie(ui):
    for path, status in (("/", 200), ("/main.js", 200), ("/../ui.c", 404), ("/api/history", 401)):
        response = ui.call(path, Authorization=None)
        assert response.status == status
        policy = response.headers["Content-Security-Policy"]
        assert "unsafe" not in policy
        for part in ("default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for 'script'"):
            assert part in policy
        assert "Set-Cookie" not in response.headers
        assert ui.token.encode() not in response.read()


def test_the_port_is_checked_and_each_start_has_its_own_token(stile):
    assert "--port takes a number" in stile.run("ui", "--port", "65536", status=2).stderr
    with running_ui(stile) as first:
        assert "is in use" in stile.run("ui", "--port", first.port, status=1).stderr
        stream = first.call("/api/events")  # an open page does not keep it from stopping
        next_event(stream, "idle")
    with running_ui(stile, "--port", str(first.port)) as second:
        assert second.port == first.port and second.token != first.token


def test_an_agent_cannot_reach_it_through_a_proxy(proxy, ui):
    proxy.serve(f"allow 127.0.0.1:{ui.port}")
    assert ask(proxy, f"127.0.0.1:{ui.port}").getresponse().status == 403
    proxy.logged(port=ui.port, verdict="deny")


def test_history_is_the_latest_traffic_in_order(proxy, origin, ui):
    proxy.serve(allow(origin))
    client = proxy.dial()
    for number in range(2010):
        client.request(origin.target, origin.url(f"/{number}", scheme="http"))
    proxy.stop()
    *records, last = map(json.loads, ui.call("/api/history"))
    assert [record["path"] for record in records] == [f"/{number}" for number in range(10, 2010)]
    assert last == {"older": True}


def test_history_is_searched_by_what_the_page_shows(stile, ui):
    def found(query):
        return [json.loads(line)["seq"] for line in ui.call(f"/api/history?{query}")]

    early = {"open": True, "host": "long.test"}
    records = [
        {"host": "shop.test", "path": "/Caf\xc3\xa9", "status": 403},
        {"host": "myshop.test", "found": ["ONE", "TWO"], "client": "ci", "actions": ["tool a],b"]},
        {**early, "id": 90},
        {**early, "id": 91},
        {"id": 90, "host": "long.test", "verdict": "deny", "reason": "revoked"},
    ]
    write_log(stile, records)
    assert found("") == [1, 2, 4, 5] and found("verdict=allow") == [1, 2, 4]
    assert found("words=shop.test:443") == [1, 2] and found("host=shop.test") == [1]
    assert found("words=403+/cAf%C3%A9") == [1] and found("words=two+ci+a],b") == [2]
    assert found("words=client+ci") == [2]
    assert found("words=caught") == [2] and found("words=exposed") == []
    assert found("words=u00") == found("words=local") == found("words=status") == found("session=2020") == []


def test_an_outline_has_each_host_once_and_all_that_is_notable(stile, ui):
    deny, quiet = {"verdict": "deny"}, {"host": "quiet.test", "quiet": True}
    notable = [deny, deny, {"actions": ["tool a"]}, {"found": ["ONE"]}, {"guarded": ["file"]}]
    firsts = [{}, {"host": "new.test"}, {"secrets": ["ONE"]}, {"reason": "connect_failed"}]
    write_log(stile, [*firsts, *notable, *firsts, quiet, {"open": True, "host": "long.test", "id": 90}])
    session = stile.log_files()[0].name.partition(".")[0]
    lines = ui.call(f"/api/history?outline=1&session={session}")
    assert [json.loads(line)["seq"] for line in lines] == [*range(1, 10), 15]
    assert json.load(ui.call("/api/runs?session=../other")) == {"runs": [], "older": False}


def test_it_is_an_approver_only_while_a_page_is_open(proxy, ui):
    proxy.serve()
    assert approvers(proxy) == 0
    with ui.call("/api/events") as stream:
        next_event(stream, "ready")
        assert approvers(proxy) == 1
    wait_for(lambda: approvers(proxy) == 0, "the approver to leave")


def test_only_good_calls_reach_a_proxy(proxy, origin, ui):
    proxy.serve("resolve a.test 127.0.0.1")
    with ui.call("/api/events") as stream:
        base = f"/api/proxies/{next_event(stream, 'ready')['session']}/v1"
        held = ask(proxy, origin.target)
        route = f"{base}/questions/{next_event(stream, 'question')['question']['id']}/answer"
        answer = json.dumps({"verdict": "allow", "for": "once"})
        assert ui.call(f"{base}/reload", "POST").status == 404
        assert ui.call(f"{base}/exceptions/a%20b", "DELETE").status == 404
        assert ui.call(route, "POST", "{").status == 400
        assert ui.call(route, "POST", answer + " " * 70_000).status == 413
        assert ui.call(route, "POST", answer, Origin="http://site.test").status == 403
        assert origin.connections == 0
        assert ui.call(route, "POST", answer).status == 200
        assert held.getresponse().read() == b"hello"
        assert ui.call(route, "POST", answer).status == 404


def test_changes_are_applied_only_as_they_were_shown(ui, stile):
    def call(verb, **fields):
        response = ui.call(f"/api/changes/{verb}", "POST", json.dumps({"project": str(project), **fields}))
        return response.status, json.load(response)

    project, other = stile.root / "project", stile.root / "other"
    for folder in (project, other):
        folder.mkdir()
    assert call("show")[0] == 404
    stile.run("run", "--review", "--", "sh", "-c", "echo 1 | tee a b", cwd=project)
    stile.run("run", "--", "touch", ".envrc", cwd=other)
    assert sorted(json.load(ui.call("/api/changes"))["projects"]) == [str(other), str(project)]
    shown = call("show")[1]
    assert "".join(f"added    {each['path']}\n{each['text']}" for each in shown["changes"]) == (
        stile.run("changes", "diff", cwd=project).stdout
    )
    stile.run("run", "--review", "--", "touch", "c", cwd=project)
    assert call("apply", stamp=shown["stamp"])[0] == call("discard")[0] == 400 and not list(project.iterdir())
    (project / "b").write_text("mine")
    reply = call("apply", stamp=call("show")[1]["stamp"])[1]
    assert (reply["done"], reply["failed"]) == (2, 1) and "b was not applied" in reply["notices"]
    assert [each["by"] for each in stile.json("log", "--events") if "paths" in each] == ["page"]
