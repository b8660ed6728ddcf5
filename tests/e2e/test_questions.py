"""A connection to an unknown host waits for its owner, and what each answer then does."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.agent import KEY, allow, assert_no_trace, assert_refused, bearer, every_entrance, fetch
from harness.control import Control
from harness.waiting import wait_for
from harness.wire import head


@pytest.fixture
def later():
    with ThreadPoolExecutor(60) as pool:
        yield pool.submit


@pytest.fixture
def attend(proxy):
    """Starts the proxy with an approver attached, and gives its control API."""

    def start(*rules):
        proxy.settings += [f"resolve {name} 127.0.0.1" for name in ("a.test", "b.test")]
        proxy.serve("default ask", *rules)
        control = Control(proxy)
        control.approver = control.subscribe()
        assert proxy.variables
        return control

    return start


@every_entrance
def test_a_held_request_goes_on_when_approved(proxy, attend, later, origin, entrance):
    control = attend()
    response = later(fetch, proxy, entrance, origin.target, "/a?key=value")
    control.question(waiting=1)
    (question,) = proxy.json("pending")
    assert (question["host"], question["port"], question["program"]["pid"]) == (
        "a.test",
        origin.port,
        os.getpid(),
    )
    assert question["path"] == ("/a?key=" if entrance == "plain" else None)
    assert question["id"] in proxy.run("pending").stdout
    assert origin.connections == 0
    assert proxy.run("approve", "A.test", "--reason", "docs").stdout == f"allow {origin.target} (session)\n"
    assert response.result().text == "hello"
    assert fetch(proxy, entrance, origin.target).text == "hello"
    assert proxy.logged(verdict="allow")["source"] == "answer"
    (record,) = (each for each in proxy.json("log", "--events") if each["event"] == "answer")
    assert (record["answer"], record["for"], record["reason"]) == ("allow", "session", "docs")


def test_promise_1_a_waiting_name_is_not_looked_up(proxy, later, origin, dns):
    proxy.serve("default ask")
    control = Control(proxy)
    approver = control.subscribe()
    response = later(fetch, proxy, "plain", origin.target)
    assert control.answer(approver.next("question")["question"], "deny")[0] == 200
    assert_refused(response.result())
    assert_refused(fetch(proxy, "tls", origin.target))
    assert (dns.queries, control.questions()) == ([], [])
    assert proxy.logged(event="connection")["reason"] == "denied_by_owner"


def test_fifty_connections_are_one_question_and_others_flow(proxy, attend, later, origin, stranger):
    control = attend(allow(stranger))
    responses = [later(fetch, proxy, "plain in connect", origin.target) for _ in range(50)]
    question = control.question(waiting=50)
    assert fetch(proxy, "tls", stranger.target).text == "hello"
    assert len(control.questions()) == 1
    outcomes = [later(control.answer, question, "allow") for _ in range(2)]
    assert sorted(outcome.result()[0] for outcome in outcomes) == [200, 404]
    assert {response.result().text for response in responses} == {"hello"}
    assert "may have been answered" in proxy.run("reject", question["id"], status=1).stderr


def test_once_serves_one_connection_with_all_its_requests(proxy, attend, later, origin):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    control = attend()
    first = later(proxy.connect_tls, origin.target)
    control.question(waiting=1)
    second = later(fetch, proxy, "tls", origin.target)
    control.answer(control.question(waiting=2), "allow", "once")
    for _ in range(2):
        assert first.result().request(origin.target, fields=bearer(proxy.variables["API_KEY"])).status == 200
    control.answer(control.question(waiting=1), "deny", "once")
    assert_refused(second.result())
    assert len(origin.requests) == 2


@pytest.mark.parametrize("lasting", ["once", "session", "always"])
def test_reading_only_is_enforced_by_inspection(proxy, attend, later, origin, lasting):
    control = attend()
    connection = later(proxy.connect_tls, origin.target)
    control.answer(control.question(waiting=1), "read", lasting)
    control.approver.close()
    assert connection.result().request(origin.target).text == "hello"
    assert_refused(connection.result().request(origin.target, method="POST"))
    assert [request.method for request in origin.requests] == ["GET"]
    assert [each["about"] for each in control.questions()] == ["request"] * (lasting == "always")


def test_an_answer_releases_only_requests_like_the_one_shown(proxy, attend, later, origin):
    control = attend(allow(origin), f"ask {origin.target} methods=POST,DELETE")
    assert fetch(proxy, "tls", origin.target).status == 200
    requests = [("POST", "/a"), ("POST", "/a"), ("POST", "/b"), ("DELETE", "/a"), ("POST", "/a?force=1")]
    responses = [later(fetch, proxy, "tls", origin.target, path, method=method) for method, path in requests]
    wait_for(lambda: sum(each["waiting"] for each in control.questions()) == 5, "five to wait")
    question = control.question(method="POST", path="/a", about="request", waiting=2)
    assert question["offers"]["allow"] == ["once", "session", "time"]
    assert "would override" in proxy.run("approve", question["id"], "--for", "always", status=2).stderr
    assert "different questions" in proxy.run("approve", "a.test", status=2).stderr
    control.answer(question, "allow")
    assert [response.result().status for response in responses[:2]] == [200, 200]
    for other in control.questions():
        control.answer(other, "deny", "once")
    assert [response.result().status for response in responses[2:]] == [403] * 3
    assert [(each.method, each.path) for each in origin.requests[1:]] == requests[:2]


def test_approving_a_host_does_not_approve_what_a_rule_asks_about(proxy, attend, later, origin):
    control = attend(f"ask {origin.target} methods=POST")
    response = later(fetch, proxy, "tls", origin.target, method="POST")
    control.answer(control.question(about="host"), "allow")
    control.answer(control.question(about="request"), "deny")
    assert_refused(response.result())
    assert origin.requests == []


def test_an_agents_path_cannot_widen_a_rule(proxy, attend, later, origin):
    control = attend(allow(origin, "methods=GET"))
    response = later(fetch, proxy, "tls", origin.target, "/**", method="POST")
    question = control.question(path="/**")
    assert control.answer(question, "allow", "always")[0] == 409
    control.answer(question, "deny")
    assert_refused(response.result())
    response = later(fetch, proxy, "tls", origin.target, "/v1/x", method="POST")
    control.answer(control.question(path="/v1/x"), "allow", "always")
    assert response.result().status == 200
    assert f"allow {origin.target} methods=POST path=/v1/x\n" in proxy.rules_file.read_text()


@pytest.mark.parametrize(
    "lasting, survives, elsewhere", [("session", 3, 3), ("project", 0, 3), ("always", 0, 0)]
)
def test_how_far_an_answer_reaches(proxy, attend, later, origin, lasting, survives, elsewhere):
    control = attend()
    response = later(fetch, proxy, "tls", origin.target)
    control.answer(control.question(waiting=1), "allow", lasting)
    assert response.result().status == 200
    proxy.stop()
    proxy.run("explain", origin.url(), status=survives)
    proxy.run("explain", origin.url(), status=elsewhere, cwd=proxy.root / "home")


def test_a_timed_answer_ends_with_its_open_connections(proxy, attend, later, origin):
    control = attend()
    connection = later(proxy.connect_tls, origin.target)
    control.answer(control.question(waiting=1), "allow", "3s")
    assert connection.result().request(origin.target).status == 200
    assert connection.result().read_to_end() == b""
    assert proxy.logged(reason="revoked")
    wait_for(lambda: not control.get("/v1/rules")["exceptions"], "the answer to be dropped")


def test_the_whole_domain_is_offered_only_where_it_is_safe(proxy, attend, make_origin):
    site = make_origin("docs.example.com")
    control = attend("resolve docs.example.com 127.0.0.1", "deny x.example.com")
    control.approver.close()
    for name in ("www.example.com", "someone.github.io", "x.example.com"):
        assert_refused(fetch(proxy, "tls", f"{name}:{site.port}"))
    assert [each["domain"] for each in control.questions()] == ["example.com", None]
    proxy.run("approve", "someone.github.io", "--domain", status=2)
    proxy.run("approve", "www.example.com", "--domain")
    assert fetch(proxy, "tls", site.target).text == "hello"
    for target in (f"x.example.com:{site.port}", f"badexample.com:{site.port}", "docs.example.com:443"):
        assert_refused(fetch(proxy, "tls", target))


@pytest.mark.parametrize("approver", ["none", "slow", "dead"])
def test_an_unanswered_question_stays_open_and_its_answer_serves_the_retry(
    proxy, attend, later, origin, approver
):
    control = attend("timeout ask 1s")
    if approver == "none":
        control.approver.close()
    response = later(fetch, proxy, "tls", origin.target)
    if approver == "dead":
        control.question(waiting=1)
        control.approver.close()
    assert_refused(response.result())
    assert ("nobody to ask" if approver == "none" else "still open") in response.result().line
    control.approver.close()
    control.answer(control.question(waiting=0), "allow", "once")
    assert fetch(proxy, "tls", origin.target).text == "hello"
    assert_refused(fetch(proxy, "tls", origin.target))


def test_a_request_whose_client_gave_up_is_not_sent(proxy, attend, origin):
    control = attend()
    peer = proxy.dial()
    peer.send(
        head(f"POST http://{origin.target}/ HTTP/1.1", {"Host": origin.target, "Content-Length": 1}), "x"
    )
    control.question(waiting=1)
    peer.close()
    control.answer(control.question(waiting=0), "allow")
    assert fetch(proxy, "plain", origin.target, "/retry").status == 200
    assert [request.path for request in origin.requests] == ["/retry"]


def test_an_id_does_not_also_answer_for_a_host_of_that_name(proxy, attend):
    control = attend()
    control.approver.close()
    assert_refused(fetch(proxy, "tls", "a.test:443"))
    name = control.question(host="a.test")["id"]
    assert_refused(fetch(proxy, "tls", f"{name}:443"))
    assert proxy.run("approve", name).stdout == "allow a.test:443 (session)\n"
    assert [each["host"] for each in control.questions()] == [name]


def test_a_new_rule_settles_a_question(proxy, attend, later, origin):
    control = attend()
    response = later(fetch, proxy, "tls", origin.target)
    control.question(waiting=1)
    proxy.run("allow", origin.target)
    assert response.result().status == 200
    assert control.approver.next("closed")["outcome"] == "settled"


def test_an_agent_cannot_bury_its_owner(proxy, attend):
    control = attend()
    control.approver.close()
    lines = [fetch(proxy, "tls", f"host{index}.test:443").line for index in range(60)]
    assert any("too many questions" in line for line in lines)
    assert 20 <= len(control.questions()) <= 32
    assert control.questions()[0]["host"] == "host0.test"


def test_rules_and_answers_can_be_revoked(proxy, attend, later, origin, stranger):
    control = attend(allow(stranger), f"deny {stranger.target} methods=PUT")
    response = later(fetch, proxy, "tls", origin.target)
    control.answer(control.question(waiting=1), "allow")
    assert response.result().status == 200
    control.approver.close()
    listed = control.get("/v1/rules")
    assert control.call("DELETE", f"/v1/exceptions/{listed['exceptions'][0]['id']}")[0] == 200
    assert [control.call("POST", "/v1/rules/revoke", listed["rules"][0])[0] for _ in range(2)] == [200, 404]
    assert control.call("POST", "/v1/rules/revoke", {**listed["rules"][1], "source": "/dev/null"})[0] == 409
    assert control.get("/v1/rules")["rules"][0]["text"] == listed["rules"][1]["text"]
    for target in (origin.target, stranger.target):
        assert_refused(fetch(proxy, "tls", target))


def test_the_control_api_is_private_and_gives_no_value(proxy, origin, standin):
    control = Control(proxy)
    assert stat.S_IMODE(control.path.stat().st_mode) == 0o600
    events = control.subscribe("traffic=1")
    fetch(proxy, "tls", origin.target, f"/{KEY}", fields=bearer(standin))
    record = events.next("traffic")["record"]
    fetch(proxy, "plain", "c.test:80", f"/{KEY}")
    replies = {route: control.get(f"/v1/{route}") for route in ("status", "questions", "rules", "secrets")}
    assert_no_trace(str([replies, record]))
    assert (record["secrets"], replies["status"]["approvers"]) == (["API_KEY"], 0)
    assert replies["secrets"]["secrets"][0]["last_used"]
    (question,) = replies["questions"]["questions"]
    for body in ("{", "[]", {"verdict": "maybe"}, {"verdict": "allow", "for": "ever"}, "x" * 100_000):
        assert control.call("POST", f"/v1/questions/{question['id']}/answer", body)[0] == 400
    assert control.call("GET", "/v1/vault")[0] == 404
