"""`graphql=`, `json=` and `rate=`, and the options about actions as rules have them."""

import json
import shutil
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import websocket
from harness.actions import JSON, NEW, OLD, ZERO, call, commands, passed, post
from harness.agent import KEY, allow, bearer, fetch
from harness.control import Control
from harness.waiting import wait_for
from harness.wire import head

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
DROP = "mutation { drop }"
ENCODED = urllib.parse.urlencode({"query": DROP})
HIDDEN = {
    "named as a query": ("", {"query": "mutation query { drop }"}, JSON),
    "under an alias": ("", {"query": "mutation { addComment: drop }"}, JSON),
    "second field": ("", {"query": "mutation { addComment drop }"}, JSON),
    "in a fragment": ("", {"query": "mutation { ...A } fragment A on M { ... { drop } }"}, JSON),
    "second operation": ("", {"query": "query A { a } mutation B { drop }", "operationName": "B"}, JSON),
    "after a comment's CR": ("", {"query": "{ a } #\r" + DROP}, JSON),
    "fragments in a ring": ("", {"query": "mutation { ...A } fragment A on M { ...A }"}, JSON),
    "too deep": ("", {"query": "{a" * 70 + "}" * 70}, JSON),
    "batch": ("", [{"query": "{ a }"}, {"query": DROP}], JSON),
    "key in another case": ("", {"query": "{ a }", "Query": DROP}, JSON),
    "stored": ("", {"query": "{ a }", "extensions": {"persistedQuery": {"sha256Hash": "1"}}}, JSON),
    "stored by id": ("", {"doc_id": "1"}, JSON),
    "in the URL too": ("?" + ENCODED, {"query": "{ a }"}, JSON),
    "form": ("", ENCODED, FORM),
    "twice in a form": ("", "query={a}&" + ENCODED, FORM),
    "form within JSON": ("", {"query": "{ a }", "operationName": f"&{ENCODED}&"}, FORM),
    "document": ("", DROP, {"Content-Type": "application/graphql"}),
    "multipart": ("", "--x\r\n", {"Content-Type": "multipart/form-data; boundary=x"}),
    "other charset": ("", {"query": "{ a }"}, {"Content-Type": "application/json; charset=utf-7"}),
}


@pytest.mark.parametrize("by", ["allow", "deny"])
def test_promise_9_no_spelling_of_a_mutation_gets_past_a_limit(proxy, origin, by):
    denial = [allow(origin), f"deny {origin.target} graphql=mutation:drop"]
    proxy.serve(
        "default deny", *([allow(origin, "graphql=query,mutation:add*")] if by == "allow" else denial)
    )
    for name, (query, body, fields) in HIDDEN.items():
        assert not passed(post(proxy, origin, "/graphql" + query, body, fields)), name
    assert not passed(fetch(proxy, "tls", origin.target, "/graphql?" + ENCODED))
    assert not passed(post(proxy, origin, "/elsewhere", {"query": DROP}))
    assert not origin.requests
    assert passed(fetch(proxy, "tls", origin.target, "/graphql?query=%7Ba%7D&variables=%7B%7D"))
    assert passed(post(proxy, origin, "/graphql", [{"query": "{ a }"}, {"query": "mutation { addComment }"}]))
    assert passed(post(proxy, origin, "/graphql", {"query": "{ a }"}, FORM))
    assert passed(post(proxy, origin, "/graphql", "{ a }", {"Content-Type": "application/graphql"}))
    assert passed(post(proxy, origin, "/repos/a/b/forks", {"query": "{ a }"})) == (by == "deny")
    proxy.logged(actions=["graphql query:a", "graphql mutation:addComment"])
    response = post(proxy, origin, "/graphql", {"query": DROP})
    assert (
        response.status == 200
        and "`graphql mutation:drop`" in json.loads(response.body)["errors"][0]["message"]
    )


@pytest.mark.parametrize("kind", ["subscribe", "start"])
def test_graphql_over_websocket_is_judged(proxy, origin, kind):
    def echo(peer, request):
        peer.send(head("HTTP/1.1 101 Switching Protocols", websocket.UPGRADE))
        while True:
            peer.send(websocket.frame(*websocket.read_frame(peer)))

    def exchange(message):
        peer.send(websocket.frame(websocket.FINAL | websocket.TEXT, json.dumps(message).encode(), True))
        return json.loads(websocket.read_frame(peer)[1])

    origin.handler = echo
    proxy.serve("default deny", allow(origin, "graphql=subscription"))
    peer = proxy.connect_tls(origin.target)
    assert peer.request(origin.target, "/graphql", websocket.UPGRADE).status == 101
    assert exchange({"type": "connection_init"})["type"] == "connection_init"
    refusal = exchange({"id": "1", "type": kind, "payload": {"query": DROP}})
    assert (refusal["id"], refusal["type"], isinstance(refusal["payload"], list)) == (
        "1",
        "error",
        kind == "subscribe",
    )
    assert exchange({"id": "2", "type": kind, "payload": {"query": "subscription { a }"}})["type"] == kind
    peer.send(websocket.frame(websocket.FINAL | websocket.TEXT, DROP.encode(), True))
    assert peer.read_to_end() == b""


# Whether `allow json=/pay/currency:btc json=/live:true` allows each body, and such a `deny` spares it.
BODIES = [
    ('{"pay": {"currency": "btc"}, "live": true}', True, False),
    ('{"pay": {"currency": "\\u0062tc"}, "live": "true"}', True, False),
    ('{"pay": {"currency": "eur"}, "live": true}', False, True),
    ('{"pay": {"currency": "btc"}, "live": false}', False, True),
    ('{"live": true}', False, True),
    ("", False, True),
    ('{"pay": {"currency": "BTC "}, "live": true}', False, False),
    ('{"pay": {"currency": "eur", "Currency": "btc"}, "live": true}', False, False),
    ('{"PAY": {"currency": "btc"}, "live": true}', False, False),
    ('{"pay": {"currency": "eur", "currency": "btc"}, "live": true}', False, False),
    ('{"pay": [{"currency": "eur"}, {"currency": ["btc"]}], "live": true}', False, False),
    ('[{"pay": {"currency": "btc"}, "live": true}]', True, False),
    ("pay[currency]=btc&live=true", False, False),
]


def test_promise_9_json_conditions(proxy, origin, stranger):
    conditions = "json=/pay/currency:btc json=/live:true"
    proxy.serve(
        "default deny", allow(origin, conditions), allow(stranger), f"deny {stranger.target} {conditions}"
    )
    for body, allowed, spared in BODIES:
        assert [passed(post(proxy, each, "/", body)) for each in (origin, stranger)] == [
            allowed,
            spared,
        ], body
    proxy.logged(actions=["json /pay/currency:btc", "json /live:true"], verdict="allow")
    assert "eur" not in proxy.log_text()


def test_an_answer_about_one_body_covers_none_that_is_in_doubt(proxy, origin):
    proxy.serve(
        allow(origin, "methods=GET"), allow(origin, "json=/a:b"), f"ask {origin.target} json=/currency:btc"
    )
    control = Control(proxy)
    assert not passed(post(proxy, origin, "/pay", {"currency": "eur"}))
    control.answer(control.question(), "allow", "session")
    wait_for(lambda: passed(post(proxy, origin, "/pay", {"currency": "usd"})), "the answer to hold")
    assert not passed(post(proxy, origin, "/pay", "amount=1", FORM))
    control.answer(control.question(), "allow", "once")
    for body in (
        '{"currency": "btc"}',
        '{"currency": "BTC"}',
        '{"currency": "eur", "currency": "btc"}',
        "amount=9",
    ):
        assert not passed(post(proxy, origin, "/pay", body, FORM)), body
    assert passed(post(proxy, origin, "/pay", "amount=1", FORM))


def test_a_path_makes_an_endpoint_only_for_its_own_rule(proxy, origin):
    others = [
        allow(origin, "path=/a/**", "graphql=query:other"),
        f"deny {origin.target} path=/b/** graphql=mutation",
    ]
    proxy.serve("default deny", allow(origin, "graphql=query"), *others)
    assert [passed(post(proxy, origin, path, {"query": "{ a }"})) for path in ("/a/delete", "/b/delete")] == [
        False
    ] * 2
    assert passed(post(proxy, origin, "/a/delete", {"query": "{ other }"}))


def test_an_empty_request_to_an_endpoint_gets_no_rule_for_all_calls(proxy, origin):
    proxy.serve(allow(origin, "graphql=query", "tool=get_*"))
    for path in ("/graphql", "/mcp"):
        assert not passed(post(proxy, origin, path, ""))
        assert "always" not in Control(proxy).question(path=path)["offers"]["allow"]
        assert "lasting_fix" not in proxy.logged(path=path)


def test_a_path_of_gits_hides_no_other_call(proxy, origin):
    denials = [f"deny {origin.target} {each}" for each in ("ref=refs/heads/main", "graphql=mutation")]
    proxy.serve("default deny", allow(origin), *denials)
    lfs = {"Content-Type": "application/vnd.git-lfs+json"}
    assert not passed(post(proxy, origin, "/graphql/info/lfs/verify", {"query": DROP}, lfs))
    for root in ("/api/v3", ""):
        path = f"{root}/repos/a/b/contents/info/lfs/objects/c"
        assert not passed(fetch(proxy, "tls", origin.target, path, method="PUT", body='{"branch": "main"}'))
    assert passed(post(proxy, origin, "/repos/a/b.git/info/lfs/verify", {"oid": "1"}, lfs))


def test_neither_kind_of_call_hides_the_other_at_one_path(proxy, origin):
    proxy.serve("default deny", allow(origin, "path=/api", "graphql=query", "tool=get_*"))
    assert passed(post(proxy, origin, "/api", call("get_issue", query="{ a }")))
    assert passed(post(proxy, origin, "/api", {"query": "{ a }"}))
    for path, body, fields in [
        ("/api", call("get_issue") | {"query": DROP}, JSON),
        ("/api", call("delete_issue") | {"query": "{ a }"}, JSON),
        ("/api?" + ENCODED, call("get_issue"), JSON),
        ("/api", call("get_issue", note=f"&{ENCODED}&"), FORM),
    ]:
        assert not passed(post(proxy, origin, path, body, fields)), body
    assert len(origin.requests) == 2


def test_one_variable_in_many_calls_counts_each_time(proxy, origin):
    proxy.serve("default deny", allow(origin, "repo=acme/site"))
    calls = " ".join(f"a{each}: m(input: $i)" for each in range(200))
    body = {"query": "mutation($i: I) { %s }" % calls, "variables": {"i": {"k" * 10_000: [0] * 9000}}}
    assert "more than 100000 values" in post(proxy, origin, "/graphql", body).text
    for query, cause in {
        "{ ...%s } fragment %s on Q { a }" % (("N" * 257,) * 2): "name of more than 256",
        "{ %s } fragment A on Q { a(x: [%s]) }" % ("...A " * 4, "{}" * 4000): "more than 25000 values",
    }.items():
        assert cause in post(proxy, origin, "/graphql", [{"query": query}] * 2).text
    assert "path is over 2048 bytes" in post(proxy, origin, "/acme/site/" + "a" * 2048, "").text


def test_an_answer_about_a_search_or_the_viewer_reaches_no_other_repository(proxy, origin):
    proxy.serve(allow(origin, "repo=acme/site", "graphql=mutation"))
    control = Control(proxy)

    def search(name):
        return passed(fetch(proxy, "tls", origin.target, f"/search/issues?q=repo:{name}"))

    for name, lasting in (("other/a", "session"), ("other/b", "always")):
        assert not search(name)
        control.answer(control.question(summary=f"search in {name}"), "allow", lasting)
        wait_for(lambda: search(name), "the answer to hold")
    assert not search("other/c")
    post(proxy, origin, "/graphql", {"query": "{ viewer { login } }"})
    assert "always" not in control.question(path="/graphql")["offers"]["allow"]


@pytest.mark.parametrize(
    "field, given, allowed",
    [
        ("addComment", 'subjectId: "ours"', True),
        ("addComment", 'subjectId: "theirs"', False),
        ("addComment", 'subjectId: "nobodys"', False),
        ("addComment", 'subjectId: "lost"', False),
        ("updateRef", f'refId: "ours", oid: "{NEW}"', True),
        ("deleteRef", 'refId: "main"', False),
        ("createCommitOnBranch", 'branch: {id: "ours"}', True),
        ("createCommitOnBranch", 'branch: {repositoryNameWithOwner: "acme/site", branchName: "main"}', False),
        ("mergePullRequest", 'pullRequestId: "ours"', False),
    ],
)
def test_an_enterprise_server_is_asked_whose_a_node_is(proxy, origin, field, given, allowed):
    def ref(repository, name):
        return {"prefix": "refs/heads/", "name": name, "repository": {"nameWithOwner": repository}}

    nodes = {"ours": ref("acme/site", "agent/a"), "main": ref("acme/site", "main"), "nobodys": {}}
    nodes["theirs"] = ref("other/hidden", "agent/a")

    def answer(peer, request):
        ids = json.loads(request.body).get("variables", {}).get("ids", [])
        peer.respond(json.dumps({"data": {"nodes": [nodes.get(each) for each in ids]}}))

    origin.handler = answer
    proxy.set_secret("TOKEN", KEY, "--host", origin.target, "--repo", "acme/site")
    proxy.serve("default deny", allow(origin, "repo=acme/site", "ref=refs/heads/agent/**"))
    body = {"query": "mutation { %s(input: {%s}) }" % (field, given)}
    for _ in range(2):
        response = post(proxy, origin, "/api/graphql", body, JSON | bearer(proxy.variables["TOKEN"]))
        assert passed(response) == allowed and "hidden" not in response.text
    assert sum(field.encode() in each.body for each in origin.requests) == 2 * allowed
    assert all(each["Authorization"] == f"Bearer {KEY}" for each in origin.requests)


def test_an_object_id_in_doubt_is_a_deletion_too(proxy, origin):
    proxy.serve("default deny", allow(origin, "git=push", "ref=refs/heads/agent/**"))
    query = 'mutation { updateRefs(input: {refUpdates: [{name: "refs/heads/agent/a", afterOid: %s}]}) }'
    ids = [f'"{NEW}"', f'"{ZERO}"', f'"""\n{ZERO}\n"""', "0"]
    assert [passed(post(proxy, origin, "/graphql", {"query": query % each})) for each in ids] == [True] + [
        False
    ] * 3


def test_a_file_may_be_put_beside_an_endpoint(proxy, origin):
    proxy.serve(allow(origin), f"deny {origin.target} graphql=mutation tool=*")
    assert passed(fetch(proxy, "tls", origin.target, "/files/a.ini", method="PUT", body="[section]"))


def test_a_number_is_compared_in_one_spelling(proxy, origin):
    proxy.serve(allow(origin), f"deny {origin.target} json=/amount:100")
    amounts = ("100", "1e2", "100.0", "100.5", "1000")
    assert [passed(post(proxy, origin, "/", '{"amount": %s}' % each)) for each in amounts] == [False] * 3 + [
        True
    ] * 2


def test_a_body_that_was_read_still_takes_its_secret_and_counts_once(proxy, origin):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target, "--in", "json:/key")
    proxy.serve("default deny", allow(origin, "json=/kind:a", "upload=100K"))
    body = json.dumps({"kind": "a", "key": proxy.variables["API_KEY"], "more": "x" * 70_000})
    peer = proxy.connect_tls(origin.target)
    peer.send(
        head(
            "POST / HTTP/1.1",
            {"Host": origin.target, "Expect": "100-continue", "Content-Length": len(body), **JSON},
        )
    )
    assert peer.read_response().status == 100
    peer.send(body)
    assert passed(peer.read_response()) and json.loads(origin.requests[0].body)["key"] == KEY
    assert not passed(peer.request(origin.target, "/", JSON, "POST", '{"kind": "b"}'))
    assert passed(peer.request(origin.target, "/", JSON, "POST", '{"kind": "a"}'))


def test_a_client_that_stops_within_its_body_times_out(proxy, origin):
    proxy.serve(allow(origin, "json=/a:b"), "timeout idle 200ms")
    peer = proxy.connect_tls(origin.target)
    peer.send(head("POST / HTTP/1.1", {"Host": origin.target, "Content-Length": 9}), "{")
    assert peer.read_response().status == 408


def test_a_rate_spans_connections_and_workers_and_then_asks(proxy, origin):
    proxy.serve(allow(origin, "rate=3/1h"), allow(origin, "rate=100/1d"))
    assert [fetch(proxy, "tls", origin.target).status for _ in range(2)] == [200, 200]
    proxy.server.kill_worker()
    assert [fetch(proxy, "tls", origin.target).status for _ in range(2)] == [200, 403]
    proxy.logged(reason="rate_limit")
    control = Control(proxy)
    approver = control.subscribe()
    with ThreadPoolExecutor() as pool:
        for lasting in ("once", "session"):
            sent = pool.submit(fetch, proxy, "tls", origin.target)
            question = control.question(about="rate", waiting=1)
            assert "rate=3/1h" in question["warnings"][0]["text"]
            control.answer(question, "allow", lasting)
            assert sent.result().status == 200
    assert fetch(proxy, "tls", origin.target).status == 200
    approver.close()


def test_a_rate_begins_again_after_its_time(proxy, origin):
    proxy.serve(allow(origin, "rate=1/s"))
    wait_for(lambda: fetch(proxy, "tls", origin.target).status == 403, "the limit")
    wait_for(lambda: fetch(proxy, "tls", origin.target).status == 200, "the next period")


def test_a_rate_counts_each_call_of_a_batch_and_no_handshake(proxy, origin):
    proxy.serve(allow(origin, "tool=send", "rate=3/1h"))
    assert all(
        passed(post(proxy, origin, "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "ping"})) for _ in range(4)
    )
    batches = [[call("send")] * count for count in (2, 2, 1, 1)]
    assert [passed(post(proxy, origin, "/mcp", each)) for each in batches] == [True, False, True, False]


def test_a_rate_binds_what_cannot_be_read_and_the_last_call_of_many(proxy, origin):
    proxy.serve(allow(origin), allow(origin, "tool=send", "rate=1/1h"))
    assert [passed(post(proxy, origin, "/mcp", call("send") | {"more": 1})) for _ in range(2)] == [
        True,
        False,
    ]
    assert "nobody to ask" in post(proxy, origin, "/mcp", [call("list")] * 40 + [call("send")]).text
    assert passed(post(proxy, origin, "/mcp", call("list")))


def test_a_rate_counts_websocket_messages(proxy, origin):
    received = []
    proxy.serve(allow(origin, "rate=3/1h"))
    peer, _ = websocket.open_socket(
        proxy, origin, "x", lambda peer: [received.append(websocket.read_frame(peer)[1]) for _ in range(3)]
    )
    for text in (b"1", b"2", b"3"):
        peer.send(websocket.frame(websocket.FINAL | websocket.TEXT, text, True))
        wait_for(lambda: text == b"3" or text in received, "the message")
    assert peer.read_to_end() == b"" and received == [b"1", b"2"]


def test_a_pin_to_a_repository_keeps_the_token_from_the_rest(proxy, origin):
    proxy.set_secret("TOKEN", KEY, "--host", origin.target, "--repo", "Acme/site.git")
    proxy.serve(allow(origin))
    assert proxy.json("secret", "list")[0]["pins"] == [{"host": origin.target, "repo": "Acme/site"}]
    assert proxy.json("rules")[-1]["repo"] == "Acme/site"
    fields = JSON | bearer(proxy.variables["TOKEN"])
    for path, carries in {
        "/api/v3/repos/acme/SITE/issues": True,
        "/api/v3/user": True,
        "/api/v3/search/issues?q=repo%3Aacme%2Fsite+bug": True,
        "/api/v3/repos/acme/site2": False,
        "/api/v3/repos/acme/site/%2e%2e/b": False,
        "/api/v3/search/issues?q=repo%3Aacme%2Fsite+OR+bug": False,
        "/api/v3/search/issues?q=repo%3Aacme%2Fsite+org%3Aother": False,
        "/api/v3/search/issues?q=%22a+repo%3Aacme%2Fsite+b%22": False,
        "/api/v3/search/issues?q=repo%3Aacme%2Fsite+%22a%22OR%22b%22": False,
        "/api/v3/search/issues?q=(a)NOT+repo%3Aacme%2Fsite": False,
        "/api/v3/search/issues?q=repo%3Aacme%2Fsite+(a+OR+b)+ERROR": True,
        "/api/v3/gists": False,
    }.items():
        assert passed(fetch(proxy, "tls", origin.target, path, fields=fields)) == carries, path
        found = proxy.json("explain", origin.url(path))[0]
        assert found["secrets"] == ["TOKEN"] * carries and (
            carries or "pinned to Acme/site" in found["cause"]
        )
    query = 'query($n: String = "site") { repository(owner: "acme", name: $n) { id } }'
    assert passed(post(proxy, origin, "/api/graphql", {"query": query}, fields))
    assert not passed(post(proxy, origin, "/api/graphql", {"query": query, "variables": {"n": "b"}}, fields))


def test_a_stored_pin_keeps_its_repository(stile):
    for each in (Path(__file__).parents[1] / "fixtures/vault-1-repo").iterdir():
        Path(shutil.copy(each, stile.home)).chmod(0o600)
    assert stile.json("secret", "list")[0]["pins"] == [
        {"host": "api.github.com", "repo": "acme/site,acme/docs"}
    ]


def test_explain_takes_a_body(stile):
    stile.write_rules(
        "default deny", "allow a.test git=push ref=refs/heads/agent/** graphql=query", "ask a.test tool=x"
    )
    (stile.directory / "push").write_bytes(commands(f"{OLD} {NEW} refs/heads/agent/x"))
    found = stile.json("explain", "https://a.test/a/b.git/git-receive-pack", "--body", "push")[0]
    assert (found["verdict"], found["method"], found["actions"]) == (
        "allow",
        "POST",
        ["git push refs/heads/agent/x"],
    )
    assert (
        "action: tool x"
        in stile.run(
            "explain", "https://a.test/mcp", "--body", "-", input=json.dumps(call("x")), status=3
        ).stdout
    )
    typed = stile.json(
        "explain",
        "https://a.test/b/git-receive-pack",
        "--body",
        "-",
        input="refs/heads/agent/x\r\n:refs/heads/b\n",
        status=1,
    )
    assert typed[0]["actions"] == ["git push refs/heads/agent/x", "git delete refs/heads/b"]
    assert "--body FILE" in stile.run("explain", "POST", "https://a.test/graphql", status=1).stdout
    assert (
        "is malformed"
        in stile.run("explain", "https://a.test/graphql", "--body", "-", input="{", status=3).stdout
    )
    assert "missing" in stile.run("explain", "https://a.test/", "--body", "missing", status=2).stderr


def document(text):
    return json.dumps({"query": text})


# Each request, what it does, and whether it concerns only acme/site.
READINGS = [
    ("POST /acme/site.git/info/lfs/objects/batch", '{"operation": "download"}', ["git lfs-download"], True),
    ("POST /acme/site.git/info/lfs/objects/batch", '{"operation": "upload"}', ["git lfs-upload"], True),
    ("POST /acme/site.git/info/lfs/objects/batch", '{"operation": "other"}', ["unreadable"], True),
    ("POST /acme/site/info/lfs/locks/1/unlock", "{}", ["git lfs-lock"], True),
    ("GET /acme/other/info/refs", "", ["git fetch"], False),
    ("GET /acme/site/archive/main.zip", "", [], True),
    ("POST /acme/site/settings", "a=b", [], False),
    ("POST /repos/acme/site/releases", '{"tag_name": "v1"}', ["git push refs/tags/v1"], True),
    ("POST /repos/acme/site/merges", '{"base": "heads/main"}', ["git push refs/*"], True),
    ("DELETE /repos/acme/site/git/refs/heads/a%2Fb", "", ["git delete refs/heads/a/b"], True),
    ("DELETE /repos/acme/site", "", ["git delete refs/*"], True),
    ("POST /repos/acme/site/transfer", "{}", [], False),
    ("GET /repositories/1/issues", "", [], False),
    (
        "POST /graphql",
        document('{ search(type: ISSUE, query: "repo:acme/site a") { a } }'),
        ["graphql query:search"],
        True,
    ),
    (
        "POST /graphql",
        document('{ search(type: USER, query: "repo:acme/site") { a } }'),
        ["graphql query:search"],
        False,
    ),
    (
        "POST /graphql",
        document(
            "query($a: [[T!]] @b(c: -1.5e3)) { ... on Q @d { "
            'repository(owner: "\\u0061cme", name: """site""") } }'
        ),
        ["graphql query:repository"],
        True,
    ),
    (
        "POST /graphql",
        document('{ repository(owner: "acme", name: "site") { owner { repository(name: "b") { id } } } }'),
        ["graphql query:repository"],
        False,
    ),
    *(
        ("POST /graphql", document(each), ["unreadable"], False)
        for each in [
            "{ a(b: 01) }",
            '{ a(b: "\\q") }',
            '{ a(b: """c"""") }',
            "{ a(b: 1, b: 2) }",
            "type A { a }",
            "{ a ? }",
        ]
    ),
]


def test_what_each_request_is_read_as(stile):
    stile.write_rules("default deny", "allow a.test repo=acme/site")
    for request, body, actions, is_ours in READINGS:
        method, path = request.split()
        found = stile.json(
            "explain", method, f"https://a.test{path}", "--body", "-", input=body, status=None
        )[0]
        assert (found["actions"], found["verdict"] == "allow") == (actions, is_ours), (request, body)


@pytest.mark.parametrize(
    "typed, spelled",
    [
        ("GIT=Fetch, push REF=refs/heads/a, refs/heads/b", "git=fetch,push ref=refs/heads/a,refs/heads/b"),
        (
            "graphql=Query, mutation:addComment repo=acme/site.git",
            "repo=acme/site graphql=query,mutation:addComment",
        ),
        ("tool=list_*, get_*", "tool=list_*,get_*"),
        ("rate=60/60m json=/a:b,c json=/d:e:f", "json=/a:b,c json=/d:e:f rate=60/1h"),
        ("rate=5/m", "rate=5/1m"),
    ],
)
def test_options_have_one_spelling(stile, typed, spelled):
    stile.write_rules(f"allow a.test {typed}")
    assert stile.json("rules")[1]["rule"] == f"allow a.test {spelled}"


@pytest.mark.parametrize(
    "line, advice",
    [
        ("deny a.test ref=main", "refs/heads/main"),
        ("deny a.test ref=refs/heads/a/", "end with /**"),
        ("deny a.test ref=*", "refs/heads/**"),
        ("deny a.test ref=refs/head/main", "with an s"),
        ("ask a.test rate=1/1h", "on an allow rule"),
        ("allow a.test git=clone", "is a fetch"),
        ("deny a.test git=fetch,push ref=refs/heads/main", "cannot narrow git=fetch"),
        ("deny a.test graphql=deleteRef", "mutation:addComment"),
        ("deny a.test json=currency:btc", "/order/currency:btc"),
        ('deny a.test json=/currency:"btc"', "without quotes"),
        ("deny a.test json=/items/*/a:b", "leave out the index"),
        ("allow a.test repo=github.com/acme/site", "with no host"),
        ("allow a.test tool=a tool=b", "given twice"),
        ("allow a.test rate=10", "600/1h"),
        ("deny a.test rate=1/1h", "nothing on a deny"),
    ],
)
def test_an_option_that_could_match_nothing_is_an_error(stile, line, advice):
    assert advice in stile.run(*line.split(), status=2).stderr
