"""stile's reading of generated GraphQL, beside that of graphql-js."""

import collections
import json
import os

import pytest

from harness.actions import JSON, passed
from harness.agent import allow
from harness.matrix import CLIENTS, NODE_FOLDER
from harness.waiting import wait_for

pytestmark = pytest.mark.slow

COUNT = int(os.environ.get("STILE_GRAPHQL_DOCUMENTS", "2000"))
# What graphql-js parses and stile refuses: servers differ on it, or validation would refuse it.
STRICTER = (
    "a comment that servers",
    "a block string that servers",
    "a string that does not end",
    "an escape that not all",
    "a name that is given twice",
    "neither an operation nor a fragment",
    "a fragment that it does not define",
    "defines a fragment twice",
    "fragments that use each other",
)


def test_both_find_the_same_root_fields_and_repositories(proxy, origin, stranger):
    generated = proxy.execute([NODE_FOLDER / "node", CLIENTS / "graphql_documents.mjs", COUNT, 1])
    cases = [json.loads(line) for line in generated.stdout.split("\n")[:-1]]
    assert len(cases) == COUNT, generated.stderr
    proxy.serve(
        "default deny",
        allow(origin, "graphql=*"),
        allow(stranger, "repo=acme/site", "graphql=query:repository"),
    )
    peers = {each: proxy.connect_tls(each.target) for each in (origin, stranger)}

    def send(to, case):
        body = json.dumps({"query": case["query"], "variables": case["variables"]})
        return passed(peers[to].request(to.target, "/graphql", JSON, "POST", body))

    def records():
        found = [each for each in proxy.json("log") if each["host"] == origin.name and not each.get("open")]
        return len(found) == COUNT and found

    is_held = [(send(origin, case), send(stranger, case))[1] for case in cases]
    seen = collections.Counter()
    for case, record, held in zip(cases, wait_for(records, "the records"), is_held):
        if record["actions"] == ["unreadable"]:
            assert case["isDamaged"] and not held, (case, record)
            assert not case["fields"] or any(each in record["detail"] for each in STRICTER), (case, record)
            seen["both refuse" if not case["fields"] else "stricter"] += 1
            continue
        assert case["fields"], case
        assert record["actions"] == list(
            dict.fromkeys(f"graphql {each['name']}" for each in case["fields"])
        ), case
        assert held == all(
            each == {"name": "query:repository", "repository": "acme/site"} for each in case["fields"]
        ), case
        seen["held" if held else "read"] += 1
    print(seen)
    assert min(seen[each] for each in ("both refuse", "read", "held")) > COUNT // 100
