"""`git=` and `ref=`, with real git against `git http-backend`."""

import gzip
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.actions import NEW, OLD, RECEIVE_PACK, ZERO, commands, packet, passed, post
from harness.agent import KEY, allow
from harness.control import Control
from harness.github import lfs_server
from harness.matrix import http_backend, needing_the_key
from harness.waiting import wait_for
from harness.wire import LAST_CHUNK, chunk, head

AGENT = ("git=fetch,push", "ref=refs/heads/agent/**")
PUSH = "/acme/site.git/git-receive-pack"


class Remote:
    def __init__(self, proxy, origin):
        self.proxy, self.folder, self.objects = proxy, proxy.root / "acme/site.git", {}
        proxy.execute(["git", "init", "--bare", "-b", "main", self.folder]).check_returncode()
        store = origin.url("/acme/site.git/info/lfs/objects")
        origin.handler = needing_the_key(
            lfs_server(self.objects, lambda _: store, http_backend(proxy.root, False))
        )
        proxy.set_secret("TOKEN", KEY, "--host", origin.target)
        script = f"""git init -q -b main . && git remote add origin {origin.url('/acme/site.git')} &&
            git config user.name T && git config user.email t@a.test && git commit -q --allow-empty -m One &&
            git push -q {self.folder} main main:agent/old && git commit -q --allow-empty -m Two"""
        proxy.execute(["sh", "-ec", script]).check_returncode()

    def run(self, script, works=True):
        result = self.proxy.agent("sh", "-ec", script)
        assert (result.returncode == 0) == works, result.stderr
        return result.stderr

    def refs(self):
        command = ["git", "-C", self.folder, "for-each-ref", "--format=%(refname:short) %(subject)"]
        return dict(line.split() for line in subprocess.check_output(command, text=True).splitlines())


@pytest.fixture
def site(proxy, origin):
    return Remote(proxy, origin)


@pytest.mark.parametrize("size", [0, 3 << 20], ids=["small", "chunked"])
def test_git_pushes_the_allowed_refs_and_is_told_which_they_are(proxy, origin, site, size):
    proxy.serve("default deny", allow(origin, *AGENT))
    (proxy.directory / "data").write_bytes(random.Random(0).randbytes(size))
    site.run("git add data; git commit -q --amend -m Two")
    for refs in ("main", "main main:agent/new", ":agent/old", "main:refs/tags/agent/v1", "main:agent-x"):
        told = site.run(f"git push origin {refs}", works=False)
        assert "[remote rejected]" in told and "no rule allows `git " in told
        assert "refs/heads/agent/**" in told or refs == ":agent/old"
    assert site.refs() == {"main": "One", "agent/old": "One"}
    assert not [each for each in origin.requests if each.method == "POST" and each.body != b"0000"]
    site.run(
        "git push origin main:agent/a/b; "
        f"git clone -q --depth 1 -b agent/a/b {origin.url('/acme/site.git')} copy"
    )
    site.run(
        "cd copy; git -c user.name=T -c user.email=t@a.test commit -qm Shallow --allow-empty; git push -q"
    )
    assert site.refs()["agent/a/b"] == "Shallow"
    assert proxy.logged(actions=["git push refs/heads/agent/a/b"])["secrets"] == ["TOKEN"]
    assert proxy.logged(actions=["git delete refs/heads/agent/old"], verdict="deny")["secrets"] == []


def test_a_denial_of_one_ref_leaves_the_rest(proxy, origin, site):
    proxy.serve(
        allow(origin), f"deny {origin.target} ref=refs/heads/main", f"deny {origin.target} git=delete"
    )
    site.run("git fetch -q; git push -q origin main:other")
    assert "denies `git push refs/heads/main`" in site.run("git push origin main:third main", works=False)
    site.run("git push origin :other", works=False)
    assert site.refs() == {"main": "One", "agent/old": "One", "other": "Two"}


def test_the_report_tells_each_refused_ref_from_the_rest(proxy, origin, site):
    proxy.serve(
        allow(origin, "git=fetch,push", "ref=refs/heads/**"), f"deny {origin.target} ref=refs/heads/main"
    )
    told = site.run("git push origin main main:docs main:refs/tags/v1", works=False)
    assert "Allowed refs: refs/heads/**, except refs/heads/main" in told
    assert (
        "docs (not pushed, as stile refused another ref)" in told
        and "v1 (stile does not allow this ref either)" in told
    )


def test_signed_pushes_and_push_options_are_read(proxy, origin, site):
    proxy.serve("default deny", allow(origin, *AGENT))
    site.run(
        f"""git -C {site.folder} config receive.certNonceSeed seed
        git -C {site.folder} config receive.advertisePushOptions 1
        ssh-keygen -q -t ed25519 -N '' -f ../key; git config gpg.format ssh; git config user.signingKey ../key
        git push --signed -o ci.skip origin main:agent/signed"""
    )
    assert b"push-cert-end" in origin.requests[-1].body
    assert "refs/heads/main" in site.run("git push --signed -o ci.skip origin main", works=False)
    assert site.refs() == {"main": "One", "agent/old": "One", "agent/signed": "Two"}


@pytest.mark.slow
def test_lfs_uploads_only_with_push(proxy, origin, site):
    proxy.serve("default deny", allow(origin, "git=fetch"))
    site.run("git lfs install; git lfs track '*.bin'; echo large > a.bin; git add .; git commit -qm Large")
    assert "no rule allows `git lfs-upload`" in site.run("git push origin main:agent/lfs", works=False)
    assert not site.objects
    proxy.change_rules("default deny", allow(origin, *AGENT))
    site.run("git push origin main:agent/lfs")
    proxy.change_rules("default deny", allow(origin, "git=fetch"))
    site.run(f"git clone -q -b agent/lfs {origin.url('/acme/site.git')} copy; cmp a.bin copy/a.bin")
    proxy.logged(actions=["git lfs-download"], method="GET")


def test_a_question_names_the_refs_and_its_answer_covers_only_those(proxy, origin, site):
    proxy.serve(allow(origin, *AGENT))
    control = Control(proxy)
    approver = control.subscribe()
    with ThreadPoolExecutor() as pool:
        pushed = pool.submit(site.run, "git push origin main:refs/tags/v1 main main:docs main:agent/x")
        question = control.question(waiting=1)
        assert (
            question["summary"] == "push 4 refs to acme/site: main, docs, tag v1 (and 1 that the rules allow)"
        )
        assert "git push refs/heads/main" in question["actions"] and len(question["actions"]) == 3
        assert "main, docs, tag v1" in proxy.run("pending").stdout
        assert control.answer(question, "allow")[0] == 200
        pushed.result()
    approver.close()
    wait_for(lambda: not control.get("/v1/status")["approvers"], "the approver to leave")
    site.run("git commit -q --allow-empty -m Three; git push origin main")
    site.run("git push origin :docs", works=False)
    site.run("git push origin main:fourth", works=False)
    rule = control.answer(control.question(summary="push 1 ref to acme/site: fourth"), "allow", "always")[1][
        "rule"
    ]
    assert rule.endswith(f"methods=POST path={PUSH} git=push ref=refs/heads/fourth")
    assert site.refs() == {"main": "Three", "docs": "Two", "v1": "Two", "agent/x": "Two", "agent/old": "One"}


def test_the_advised_command_allows_that_push_alone(proxy, origin, site):
    proxy.serve("default deny", allow(origin, "git=fetch"))
    site.run("git push origin main:docs", works=False)
    fix = proxy.logged(verdict="deny")["fix"]
    proxy.reload("rules", lambda: proxy.run(*fix.split()[1:]))
    site.run("git push origin main:docs")
    site.run("git push origin main", works=False)


def test_an_ask_rule_is_reached_under_default_deny(proxy, origin, site):
    proxy.serve("default deny", f"ask {origin.target} git=push private")
    site.run("git push origin main", works=False)
    assert Control(proxy).question(about="request")["path"].endswith("/info/refs?service=")


def test_a_push_waits_only_for_its_refs(proxy, origin):
    origin.head_handler = (
        lambda peer, request: [seen.append(each) for each in peer.stream_body(request)] and peer.respond()
    )
    seen = []
    proxy.serve("default deny", allow(origin, *AGENT))
    peer = proxy.connect_tls(origin.target)
    peer.send(
        head(f"POST {PUSH} HTTP/1.1", {"Host": origin.target, "Transfer-Encoding": "chunked", **RECEIVE_PACK})
    )
    start = commands(f"{OLD} {NEW} refs/heads/agent/x")
    peer.send(*(chunk(bytes([each])) for each in start))
    wait_for(lambda: b"".join(seen) == start, "the refs to arrive before any of the pack is sent")
    peer.send(chunk(b"PACK" * (5 << 20)), LAST_CHUNK)
    assert peer.read_response().status == 200 and sum(map(len, seen)) == len(start) + (20 << 20)


GOOD, MAIN = f"{OLD} {NEW} refs/heads/agent/x", f"{OLD} {NEW} refs/heads/main"


def certificate(*lines):
    return (
        packet("push-cert\0report-status")
        + b"".join(map(packet, lines))
        + packet("push-cert-end\n")
        + b"0000"
    )


HIDDEN = {
    "second": (PUSH, commands(GOOD, MAIN), {}),
    "compressed": (PUSH, gzip.compress(commands(GOOD, MAIN) + b"PACK"), {"Content-Encoding": "gzip"}),
    "unknown coding": (PUSH, commands(GOOD), {"Content-Encoding": "x"}),
    "after a shallow line": (PUSH, packet(f"shallow {OLD}") + commands(MAIN), {}),
    "deleted": (PUSH, commands(f"{OLD} {ZERO} refs/heads/main"), {}),
    "climbing ref": (PUSH, commands(f"{OLD} {NEW} refs/heads/agent/../main"), {}),
    "short ref": (PUSH, commands(f"{OLD} {NEW} HEAD"), {}),
    "two in a packet": (PUSH, packet(f"{GOOD}\n{MAIN}") + b"0000", {}),
    "no flush": (PUSH, commands(GOOD)[:-4], {}),
    "after the flush": (PUSH, b"0000" + commands(MAIN), {}),
    "split in a certificate": (PUSH, certificate("\n", f"{GOOD}\n", MAIN[:9], f"{MAIN[9:]}\n"), {}),
    "after a signature": (PUSH, certificate("\n", f"{GOOD}\n", "-----BEGIN A-----\n", f"{MAIN}\n"), {}),
    "too many": (PUSH, commands(*(f"{GOOD}{each}" for each in range(10001))), {}),
    "escaped path": ("/acme/site.git/git-receive-p%61ck;x", commands(MAIN), {}),
    "final slash": (PUSH + "/", commands(MAIN), {}),
    "other path": ("/push", commands(MAIN), {}),
}


@pytest.mark.parametrize("by", ["allow", "deny"])
def test_promise_9_no_spelling_of_a_push_gets_past_a_limit(proxy, origin, by):
    denial = [allow(origin), f"deny {origin.target} ref=refs/heads/main"]
    proxy.serve("default deny", *([allow(origin, *AGENT)] if by == "allow" else denial))
    for name, (path, body, fields) in HIDDEN.items():
        assert not passed(post(proxy, origin, path, body, RECEIVE_PACK | fields)), name
    assert not origin.requests
    body = gzip.compress(commands(GOOD) + b"PACK")
    assert passed(post(proxy, origin, PUSH, body, RECEIVE_PACK | {"Content-Encoding": "gzip"}))
    assert origin.requests[0].body == body
