"""Real gh, git and git-lfs, held to one repository."""

import hashlib
import json

import pytest

from harness.agent import KEY, assert_no_trace
from harness.control import Control
from harness.github import GH_FOLDER, GitHub
from harness.matrix import CLIENTS, NODE_FOLDER

pytestmark = [pytest.mark.slow, pytest.mark.root]

WRITES = "mutation:createPullRequest,mutation:createIssue,mutation:addComment"
HELD = (
    "default deny",
    "allow github.com api.github.com repo=acme/site git=fetch,push ref=refs/heads/agent/** "
    f"graphql=query,{WRITES}",
    "allow api.github.com repo=acme/site methods=GET",
)
CHECKOUT = """git init -q -b main . && git remote add origin https://github.com/acme/site.git &&
git config user.name T && git config user.email t@a.test && git commit -q --allow-empty -m One"""


@pytest.fixture
def github(proxy, authority, tmp_path):
    server = GitHub(authority, tmp_path)
    proxy.settings += server.settings
    proxy.environment |= {"PATH": f"{GH_FOLDER}:{proxy.environment['PATH']}", "GH_NO_UPDATE_NOTIFIER": "1"}
    proxy.execute(["sh", "-ec", CHECKOUT]).check_returncode()
    yield server
    server.close()


def serve(proxy, *rules, pin=()):
    proxy.set_secret("GH_TOKEN", KEY, *pin)
    proxy.serve(*rules)


def works(proxy, script):
    result = proxy.agent("sh", "-ec", script)
    assert result.returncode == 0, result.stdout + result.stderr
    assert_no_trace(result.stdout + result.stderr)
    return result.stdout


def refused(proxy, script):
    result = proxy.agent("sh", "-ec", script)
    assert result.returncode and "stile" in result.stdout + result.stderr, result.stdout + result.stderr
    return result.stdout + result.stderr


def mutate(field, given):
    return f"gh api graphql -f query='mutation {{ {field}(input: {{{given}}}) {{ clientMutationId }} }}'"


def test_the_preset_lets_gh_read_and_lfs_download_and_nothing_else(proxy, github):
    contents = b"large\n"
    name = hashlib.sha256(contents).hexdigest()
    github.objects[name] = contents
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize {len(contents)}\n"
    (proxy.directory / "data.bin").write_text(pointer)
    (proxy.directory / ".gitattributes").write_text("*.bin filter=lfs -text\n")
    seed = f"git add . && git commit -qm Two && git push -q --no-verify {github.folder}/acme/site.git main"
    proxy.execute(["sh", "-ec", seed]).check_returncode()
    serve(proxy, "default deny", "use github strict")
    assert "A change to site" in works(proxy, "gh pr list; gh issue view 2; gh pr list -R other/hidden")
    assert (
        works(proxy, "git lfs install >&2; gh repo clone acme/site copy >&2; cat copy/data.bin") == "large\n"
    )
    assert "mutation:addComment" in refused(proxy, "gh pr comment 1 --body Hello")
    assert "lfs-upload" in refused(proxy, "cd copy; git lfs push --all origin")
    assert (github.mutations, github.errors, github.lookups) == ([], [], [])


@pytest.mark.parametrize("by", ["rule", "pin"])
def test_gh_works_here_and_nowhere_else(proxy, github, by):
    serve(
        proxy,
        *(HELD if by == "rule" else ["allow github.com api.github.com"]),
        pin=["--repo", "acme/site"] * (by == "pin"),
    )
    works(proxy, "git switch -qc agent/new; git commit -q --allow-empty -m Two; git push -qu origin HEAD")
    for reading in ("pr list", "pr list --author @me --search bug", "pr view 1", "issue list", "pr status"):
        assert "site" in works(proxy, f"gh {reading}")
    works(proxy, "gh api repos/acme/site/pulls; gh api repositories/1/issues; gh api user")
    assert "/acme/site/pull/1" in works(proxy, "gh pr create --title Two --body Text")
    works(proxy, "gh pr comment 1 --body Hello; gh issue create --title Fault --body Text --label bug")
    assert github.mutations == ["createPullRequest", "addComment", "createIssue"]

    for script in [
        "gh pr list -R other/hidden",
        "gh issue create -R other/hidden --title Fault --body Text",
        "gh api repos/other/hidden/pulls",
        "gh api repos/acme/site/../../other/hidden/pulls",
        "gh api user/repos",
        "gh search issues leak",
        "gh api -X POST repos/acme/site/forks",
        "gh api graphql -f query='{ viewer { repositories(first: 9) { nodes { name } } } }'",
        "git push https://github.com/other/hidden.git HEAD",
    ]:
        refused(proxy, script)
    for script in [
        mutate("addComment", 'subjectId: "I_2", body: "x"'),
        mutate("createIssue", 'repositoryId: "R_1", title: "x", parentIssueId: "I_2"'),
        "gh api graphql -f query='{ node(id: \"PR_2\") { id } }'",
        "gh api repositories/2/issues",
    ]:
        assert "hidden" not in refused(proxy, script)
    assert len(github.mutations) == 3 and not github.errors and not github.branches("other/hidden")
    assert all("hidden" not in call and "/2/" not in call for call in github.rest_calls)


def test_a_look_up_is_logged_and_kept_and_its_failure_refuses(proxy, github):
    serve(proxy, *HELD)
    comment = mutate("addComment", 'subjectId: "I_1", body: "x"')
    github.lookup_status = "502 Bad Gateway"
    assert "could not be looked up: GitHub answered with status 502" in refused(proxy, comment)
    github.lookup_status = "200 OK"
    assert "knows no such node" in refused(proxy, mutate("addComment", 'subjectId: "I_9", body: "x"'))
    assert not github.mutations
    works(proxy, f"{comment}; {comment}")
    assert github.lookups == [["I_1"], ["I_9"], ["I_1"]]
    assert proxy.logged(actions=["look-up"], reason="allowed")["secrets"] == ["GH_TOKEN"]
    proxy.logged(reason="lookup_failed", actions=["graphql mutation:addComment"])


def test_look_ups_are_limited(proxy, github):
    serve(proxy, *HELD)
    peer = proxy.connect_tls("api.github.com:443")
    fields = {"Authorization": f"token {proxy.variables['GH_TOKEN']}", "Content-Type": "application/json"}
    for number in range(1000):
        body = json.dumps({"query": '{ node(id: "X_%d") { id } }' % number})
        if "too many look-ups" in peer.request("api.github.com", "/graphql", fields, "POST", body).text:
            break
    assert 60 <= len(github.lookups) == number < 999


MOVES = [
    "gh api repos/acme/site/git/refs -f ref=refs/heads/{0} -f sha={2}",
    "gh api -X PATCH repos/acme/site/git/refs/heads/{0} -f sha={2}",
    "gh api -X PUT repos/acme/site/contents/a.txt -f branch={0} -f message=m -f content=",
    "gh api repos/acme/site/merges -f base={0} -f head=x",
    "gh api -X PATCH repos/acme/site/pulls/1 -f base={0}",
    mutate("createRef", 'repositoryId: "R_1", name: "refs/heads/<0>", oid: "<2>"'),
    mutate("updateRef", 'refId: "REF_<1>_1", oid: "<2>"'),
    mutate("updateRefs", 'repositoryId: "R_1", refUpdates: [{name: "refs/heads/<0>", afterOid: "<2>"}]'),
    mutate("mergeBranch", 'repositoryId: "R_1", base: "<0>", head: "x"'),
    mutate(
        "createCommitOnBranch",
        'branch: {repositoryNameWithOwner: "acme/site", branchName: "<0>"}, message: {headline: "m"}, '
        'expectedHeadOid: "<2>"',
    ),
    mutate(
        "createCommitOnBranch", 'branch: {id: "REF_<1>_1"}, message: {headline: "m"}, expectedHeadOid: "<2>"'
    ),
]


def move(template, branch):
    for index, text in enumerate([branch, branch.replace("/", "-"), "1" * 40]):
        template = template.replace(f"<{index}>", text).replace(f"{{{index}}}", text)
    return template


@pytest.mark.parametrize(
    "rules",
    [
        ["default deny", "allow github.com api.github.com repo=acme/site ref=refs/heads/agent/**"],
        [
            "allow api.github.com",
            "deny github.com path=/acme/site.git/** git=push,delete ref=refs/heads/main",
        ],
    ],
    ids=["allow", "deny on the website"],
)
def test_a_limit_on_refs_holds_for_the_api(proxy, github, rules):
    serve(proxy, *rules)
    for template in MOVES:
        assert "refs/heads/main" in refused(proxy, move(template, "main"))
    for script in [
        "gh api -X PUT repos/acme/site/contents/a.txt -f message=m -f content=",
        "gh api -X PUT 'repos/acme/site/contents/a.txt?branch=main' -f branch=agent/old",
        "gh api -X DELETE repos/acme/site/git/refs/heads%2Fmain",
        "gh api -X PUT repos/acme/site/pulls/1/merge",
        "gh pr merge 1 --merge",
        mutate("mergePullRequest", 'pullRequestId: "PR_1", name: "agent/old"'),
        mutate("updatePullRequest", 'pullRequestId: "PR_1", baseRefName: "main"'),
        mutate("deleteRef", 'refId: "REF_main_1"'),
    ]:
        refused(proxy, script)
    assert (github.mutations, github.rest_calls) == ([], [])
    for template in MOVES:
        works(proxy, move(template, "agent/old"))
    assert len(github.mutations) + len(github.rest_calls) == len(MOVES) and not github.errors
    works(proxy, "gh api -X PATCH repos/acme/site/pulls/1 -f title=Other")


def test_a_yes_to_a_merge_covers_merging_in_that_repository_and_no_more(proxy, github):
    serve(proxy, "use github")
    control = Control(proxy)
    assert "mutation:mergePullRequest" in refused(proxy, "gh pr merge 1 --merge")
    question = control.question(about="request")
    assert question["summary"] == "mergePullRequest in acme/site #1"
    assert '"mergeMethod": "MERGE"' in question["arguments"]
    rule = control.answer(question, "allow", "always")[1]["rule"]
    assert (
        rule == "allow api.github.com:443 methods=POST path=/graphql repo=acme/site "
        "graphql=mutation:mergePullRequest"
    )
    works(proxy, "gh pr merge 1 --merge")
    refused(proxy, "gh pr merge 1 --merge -R other/hidden")
    refused(proxy, "gh pr close 1")
    assert github.mutations == ["mergePullRequest"]


@pytest.mark.parametrize(
    "rule",
    [
        "deny api.github.com repo=other/hidden",
        "ask github.com path=/other/hidden.git/** git=push",
        "allow api.github.com repo=other/hidden upload=1",
    ],
)
def test_a_rule_about_another_repository_is_not_quoted_for_a_node_id(proxy, github, rule):
    serve(proxy, "allow api.github.com repo=acme/site", rule)
    creation = mutate("createRef", 'repositoryId: "R_%d", name: "refs/heads/a", oid: "1"')
    works(proxy, creation % 1)
    assert "hidden" not in refused(proxy, creation % 2)


def test_only_the_owner_learns_the_repository_of_a_refused_call(confined, authority, tmp_path):
    server = GitHub(authority, tmp_path)
    confined.set_secret("GH_TOKEN", KEY)
    confined.write_rules(
        "default deny", "use github", "allow api.github.com repo=acme/site", *server.settings
    )
    calls = [
        f'mutation {{ {field}(input: {{issueId: "I_2"}}) {{ clientMutationId }} }}'
        for field in ("closeIssue", "pinIssue")
    ]
    script = """for body; do
            curl -sS -H "Authorization: token $GH_TOKEN" -d "$body" https://api.github.com/graphql
        done
        "$0" log --denied --json"""
    try:
        result = confined.run(
            "run",
            "--",
            "sh",
            "-ec",
            script,
            confined.binary,
            *(json.dumps({"query": each}) for each in calls),
        )
    finally:
        server.close()
    assert result.stdout.count('"actions":["graphql mutation:') == 2 and "hidden" not in result.stdout
    for field in ("closeIssue", "pinIssue"):
        assert f"repo=other/hidden graphql=mutation:{field}" in result.stderr


def test_a_call_whose_repository_is_not_known_is_allowed_only_once(proxy, github):
    serve(proxy, "use github")
    assert "could not be looked up" in refused(proxy, mutate("addComment", 'subjectId: "I_9", body: "x"'))
    refused(proxy, mutate("addComment", 'subjectId: " I_2", body: "x"'))
    assert Control(proxy).question(about="request")["offers"]["allow"] == ["once"]


def test_the_next_page_needs_no_rule_for_graphql(proxy, github):
    serve(proxy, "default deny", "allow api.github.com repo=acme/site methods=GET")
    works(proxy, "gh api 'repositories/1/issues?page=2'")
    refused(proxy, "gh api 'repositories/2/issues?page=2'")


def test_every_id_of_a_mutation_in_the_schema_is_looked_up_or_is_a_persons(proxy, github):
    listed = proxy.execute([NODE_FOLDER / "node", CLIENTS / "github_id_keys.mjs"])
    keys = listed.stdout.split()
    assert len(keys) > 100, listed.stderr
    serve(proxy, "default deny", "allow api.github.com repo=acme/site")
    peer = proxy.connect_tls("api.github.com:443")
    fields = {"Authorization": f"token {proxy.variables['GH_TOKEN']}", "Content-Type": "application/json"}

    def passes(key):
        query = 'mutation { a(input: {x: {repositoryId: "R_1"}, y: {%s: "R_2"}}) }' % key
        return not peer.request("api.github.com", "/graphql", fields, "POST", json.dumps({"query": query}))[
            "Proxy-Status"
        ]

    assert set(filter(passes, keys)) == {
        *"actorId actorIds assigneeIds botIds issueTypeId teamIds userIds".split()
    }
