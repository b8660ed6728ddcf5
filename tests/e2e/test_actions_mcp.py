"""`tool=`, and how a question shows a call."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import websocket
from harness.actions import JSON, call, passed, post
from harness.agent import KEY, allow, assert_no_trace
from harness.approvers import Printer, Screen
from harness.control import Control
from harness.matrix import CLIENTS, NODE_FOLDER
from harness.waiting import wait_for
from harness.wire import LAST_CHUNK, chunk, head

READING = "tool=list_*,get_*"


@pytest.mark.slow
@pytest.mark.parametrize("by", ["allow", "deny"])
@pytest.mark.parametrize("style, path", [("json", "/mcp"), ("events", "/mcp"), ("events", "/sse")])
def test_the_official_sdk_gets_the_allowed_tools_and_no_others(proxy, dns, authority, style, path, by):
    server = Printer(
        proxy, NODE_FOLDER / "node", CLIENTS / "mcp_server.mjs", authority.server_file("a.test"), style
    )
    try:
        target = f"a.test:{server.expect('')[0]}"
        dns.set("a.test", "127.0.0.1")
        denial = [f"allow {target} private", f"deny {target} tool=delete_*"]
        proxy.serve("default deny", *([f"allow {target} private {READING}"] if by == "allow" else denial))
        result = proxy.agent(NODE_FOLDER / "node", CLIENTS / "mcp_client.mjs", f"https://{target}{path}")
        assert result.returncode == 0, result.stderr
        assert server.lines[1:] == ["list_issues", "get_issue"]
    finally:
        server.close()
    report = json.loads(result.stdout)
    assert report["listed"] == ["list_issues", "get_issue"]
    assert report["list_issues"] == report["get_issue"] == "done"
    assert "`tool delete_issue`" in report["delete_issue"]
    assert report["delete_issue"].startswith("McpError") or path == "/sse"
    assert (report["resource"] == "done") == (by == "deny")


DELETE = json.dumps(call("delete_issue"))
HIDDEN = {
    "batch": json.dumps([call("get_issue"), call("delete_issue", 2)]),
    "repeated key": DELETE.replace('"name"', '"name": "get_issue", "name"'),
    "key in another case": DELETE.replace('"name"', '"name": "get_issue", "Name"'),
    "key that Go folds": DELETE.replace('"params"', '"params": {"name": "get_issue"}, "param\u017f"'),
    "escaped key": DELETE.replace('"name"', '"n\\u0061me"'),
    "escaped name": DELETE.replace("delete", "d\\u0065lete"),
    "name with a NUL": DELETE.replace("delete_issue", "get_\\u0000"),
    "method in another case": DELETE.replace("tools/call", "Tools/Call"),
    "second method": DELETE.replace('"method"', '"method": "ping", "METHOD"'),
    "two values": json.dumps(call("get_issue")) + "\n" + DELETE,
    "byte order mark": "\ufeff" + DELETE,
    "UTF-16": DELETE.encode("utf-16"),
    "comment": "/**/" + DELETE,
    "too deep": json.dumps(call("get_issue", a=json.loads("[" * 70 + "]" * 70))),
    "too many values": json.dumps(call("get_issue", a=[0] * 100_001)),
}


@pytest.mark.parametrize("by", ["allow", "deny"])
def test_promise_9_no_spelling_of_a_call_gets_past_a_limit(proxy, origin, by):
    denial = [allow(origin), f"deny {origin.target} tool=delete_*"]
    proxy.serve("default deny", *([allow(origin, READING)] if by == "allow" else denial))
    for path in ("/mcp", "/elsewhere"):
        for name, body in HIDDEN.items():
            assert not passed(post(proxy, origin, path, body)), name
        assert not passed(
            post(proxy, origin, path, gzip.compress(DELETE.encode()), JSON | {"Content-Encoding": "gzip"})
        )
        assert not passed(post(proxy, origin, path, call("get_issue"), JSON | {"Mcp-Name": "delete_issue"}))
    bomb = gzip.compress(b"{" + b" " * (17 << 20))
    assert "over 16 MiB" in post(proxy, origin, "/mcp", bomb, JSON | {"Content-Encoding": "gzip"}).text
    assert "repeats a key" in post(proxy, origin, "/mcp", HIDDEN["repeated key"]).text
    assert not origin.requests
    body = gzip.compress(json.dumps(call("get_issue", Tag=1, tag=2, text="x" * (1 << 20))).encode())
    assert passed(post(proxy, origin, "/mcp", body, JSON | {"Content-Encoding": "gzip"}))
    assert origin.requests[0].body == body


@pytest.mark.parametrize("end", ["\n", "\r\n", None], ids=["events", "events with CR", "json"])
def test_only_denied_tools_leave_the_list(proxy, origin, end):
    names = ["get_issue", "delete_issue", "close_issue", "drop_all"]
    listing = json.dumps(
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": each} for each in names]}}, indent=1
    )
    lines = [": hello", "", "id: 7", *(f"data: {line}" for line in listing.split("\n")), "", ""]

    def answer(peer, request):
        peer.begin_chunks({"Content-Type": "text/event-stream" if end else "application/json"})
        peer.send(*map(chunk, end.join(lines) if end else listing), LAST_CHUNK)

    origin.handler = answer
    conditional = allow(origin, "tool=close_issue", "json=/params/arguments/issue:1")
    proxy.serve("default deny", allow(origin, READING), conditional, f"ask {origin.target} tool=delete_*")
    before, _, text = post(
        proxy, origin, "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    ).text.rpartition("data: ")
    assert [each["name"] for each in json.loads(text)["result"]["tools"]] == names[:3]
    assert before.split() == ([":", "hello", "id:", "7"] if end else [])


def test_a_refusal_has_the_id_of_each_call(proxy, origin):
    proxy.serve("default deny", allow(origin, READING))
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    response = post(proxy, origin, "/mcp", [call("get_issue", "a"), notice, call("delete_issue", 7)])
    assert response.status == 200 and [each["id"] for each in json.loads(response.body)] == ["a", 7]
    assert "Allowed tools: list_* get_*" in response.text


def test_a_tool_rule_opens_no_other_path_of_the_host(proxy, origin):
    proxy.serve("default deny", allow(origin, READING), allow(origin, "path=/own", READING))
    assert "path=" in post(proxy, origin, "/issues/1/close", call("get_issue")).text
    for method, fields in (("GET", JSON), ("DELETE", {"Mcp-Session-Id": "1"})):
        assert not passed(
            proxy.connect_tls(origin.target).request(origin.target, "/issues/1", fields, method)
        )
    assert not origin.requests
    assert passed(post(proxy, origin, "/own", call("get_issue")))


def test_once_releases_that_call_and_a_longer_answer_that_tool(proxy, origin):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    proxy.serve(allow(origin), f"ask {origin.target} tool=delete_*")
    control = Control(proxy)
    approver = control.subscribe()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(
            post, proxy, origin, "/mcp", call("delete_issue", issue=1, note="." * 60 + KEY + "y" * 999)
        )
        one = control.question(waiting=1)
        second = pool.submit(post, proxy, origin, "/mcp", call("delete_issue", issue=2))
        two = control.question(arguments='{"issue": 2}')
        assert (one["summary"], one["actions"]) == ("tool delete_issue", ["tool delete_issue"])
        assert one["arguments"].startswith('{"issue": 1, "note": "....') and len(one["arguments"]) < 200
        assert_no_trace(json.dumps(one))
        control.answer(two, "allow", "once")
        assert passed(second.result())
        control.answer(one, "deny", "once")
        assert not passed(first.result())
    approver.close()
    wait_for(lambda: not control.get("/v1/status")["approvers"], "the approver to leave")

    # An answer that comes late is kept for the same call, under any id, and for no other.
    assert not passed(post(proxy, origin, "/mcp", call("delete_issue", issue=3)))
    control.answer(control.question(arguments='{"issue": 3}'), "allow", "once")
    outcomes = [
        passed(post(proxy, origin, "/mcp", call("delete_issue", 9, issue=each))) for each in (4, 3, 3)
    ]
    assert outcomes == [False, True, False]
    control.answer(control.question(arguments='{"issue": 4}'), "allow", "session")
    wait_for(lambda: passed(post(proxy, origin, "/mcp", call("delete_issue", issue=5))), "the answer to hold")
    assert not passed(post(proxy, origin, "/mcp", call("delete_project")))
    assert not passed(post(proxy, origin, "/mcp", [call("delete_issue"), call("delete_project", 2)]))
    proxy.logged(actions=["tool delete_issue", "tool delete_project"])
    assert '\\"issue\\"' not in proxy.log_text() and "note" not in proxy.log_text()


def test_what_cannot_be_read_is_allowed_only_once(proxy, origin):
    proxy.serve(allow(origin, READING))
    assert (
        "cannot be read: its JSON repeats a key" in post(proxy, origin, "/mcp", HIDDEN["repeated key"]).text
    )
    question = Control(proxy).question(actions=["unreadable"])
    assert question["offers"]["allow"] == ["once"] and "repeats a key" in question["summary"]


def test_the_terminal_shows_the_call_as_text(proxy, origin):
    proxy.serve(allow(origin, READING))
    post(proxy, origin, "/mcp", call("delete_issue", title="a\x1b[2Jb\u202e"))
    screen = Screen(proxy, [proxy.binary, "watch"])
    screen.expect('Action: tool delete_issue {"title": "a\\u001b[2Jb')
    assert "\u202e" not in screen.text
    screen.close()


def test_promise_9_each_websocket_message_is_judged(proxy, origin):
    tools = {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "get_issue"}, {"name": "drop_all"}]}}
    received = []

    def talk(peer, request):
        peer.send(head("HTTP/1.1 101 Switching Protocols", websocket.UPGRADE))
        while True:
            received.append(json.loads(websocket.read_frame(peer)[1])["id"])
            peer.send(websocket.frame(websocket.FINAL | websocket.TEXT, json.dumps(tools).encode()))

    def send(message, kind=websocket.TEXT):
        text = json.dumps(message).encode()
        peer.send(websocket.frame(kind, text[:20], True), websocket.frame(websocket.FINAL, text[20:], True))

    def receive():
        return json.loads(websocket.read_frame(peer)[1])

    origin.handler = talk
    proxy.serve("default deny", allow(origin, READING), f"ask {origin.target} tool=delete_*")
    control = Control(proxy)
    approver = control.subscribe()
    peer = proxy.connect_tls(origin.target)
    assert peer.request(origin.target, "/mcp", websocket.UPGRADE).status == 101
    send({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    assert receive()["result"]["tools"] == [{"name": "get_issue"}]
    send(call("drop_all", 2), websocket.BINARY)
    assert receive()["id"] == 2
    send(call("delete_issue", 3))
    send(call("get_issue", 4))
    question = control.question(summary="tool delete_issue")
    assert received == [1]
    control.answer(question, "allow", "once")
    assert "result" in receive() and "result" in receive() and received == [1, 3, 4]
    proxy.logged(actions=["tool drop_all"], verdict="deny")
    send(call("delete_issue", 5))
    control.question(waiting=1)
    peer.close()
    control.question(waiting=0)
    approver.close()


def test_a_new_rule_ends_a_websocket_that_was_not_being_read(proxy, origin):
    proxy.serve(allow(origin, "inspect"))
    peer, response = websocket.open_socket(proxy, origin, "x", lambda peer: None)
    assert response.status == 101
    proxy.change_rules(allow(origin, "inspect"), f"deny {origin.target} tool=delete_*")
    assert peer.read_to_end() == b""


def test_a_masked_call_is_judged_as_it_is_sent(proxy, origin):
    proxy.serve("default deny", allow(origin, READING, "mask"), "guard re:X.{30,}?Y")
    assert passed(post(proxy, origin, "/mcp", call("get_issue", note="X" + "a" * 30 + "Y")))
    body = gzip.compress(json.dumps(call("get_issue", note="X" + "a" * 30 + "Y")).encode())
    assert passed(post(proxy, origin, "/mcp", body, JSON | {"Content-Encoding": "gzip"}))
    assert origin.requests[0].body == origin.requests[1].body and b"aaaa" not in origin.requests[0].body
    # Blanking takes quotes and a brace out of this one.
    tricky = call("get_X", aaaaaaaaaaaaaaaa="Y")
    assert not passed(post(proxy, origin, "/mcp", tricky)) and len(origin.requests) == 2
