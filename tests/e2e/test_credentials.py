"""`credentials own`: only the vault's credentials pass, and those that a host issued."""

import json
import shlex

import pytest

from harness.agent import KEY, allow, assert_refused, basic, bearer, fetch
from harness.github import lfs_server
from harness.http2 import Http2
from harness.matrix import http_backend
from harness.wire import chunk, head

THEIRS = "St4ang3r0123456789abcdefghijklmn"
ISSUED = "Issu3d0123456789abcdefghijklmnop"
SIGNATURE = "?X-Amz-Credential=someone%2F20270101&X-Amz-Signature=" + "5f" * 32
WEBSOCKET = {"Upgrade": "websocket", "Connection": "Upgrade"}


def get(proxy, origin, path="/", fields=None, **request):
    return fetch(proxy, "tls", origin.target, path, fields=fields, **request)


def assert_foreign(response):
    assert_refused(response)
    assert "`credentials own`" in response.text


def answer_with(origin, fields, status="200 OK", body=""):
    origin.handler = lambda peer, request: peer.respond(body, fields, status)


def test_a_strangers_credential_is_refused_on_a_host_with_no_pin(proxy, origin, stranger):
    proxy.serve("use strict", allow(origin), allow(stranger, "tunnel"))
    for path, fields in [
        ("/", bearer(THEIRS)),
        ("/", {"Authorization": basic("someone:password")}),
        ("/", {"X-Api-Key": THEIRS}),
        ("/", {"X-Acme-Access-Key": THEIRS}),
        ("/", {"Cookie": f"theme=dark; sessionKey={THEIRS}"}),
        ("/", {**WEBSOCKET, **bearer(THEIRS)}),
        ("/", {**WEBSOCKET, "Sec-WebSocket-Protocol": f"realtime, insecure-api-key.{THEIRS}"}),
        (f"/?key={THEIRS}", {}),
        (f"/file{SIGNATURE}", {}),
    ]:
        assert_foreign(get(proxy, origin, path, fields))
    assert_foreign(fetch(proxy, "plain", origin.target, fields=bearer(THEIRS)))
    assert Http2.through(proxy, origin.target).get(fields={"x-api-key": THEIRS})[":status"] == "403"
    assert not origin.requests
    assert THEIRS not in proxy.log_text()

    peer = proxy.connect_tls(origin.target)
    start = head("POST / HTTP/1.1", {"Host": origin.target, "Transfer-Encoding": "chunked"})
    peer.send(start, chunk("x"), head("0", bearer(THEIRS)))
    assert_foreign(peer.read_response())

    assert get(proxy, origin, fields={"Cookie": f"theme=dark; li_at={THEIRS}"}).status == 200
    assert origin.requests[-1]["Cookie"] == "theme=dark"
    for entrance in ("tls", "plain"):
        assert fetch(proxy, entrance, stranger.target, fields=bearer(THEIRS)).status == 200
    assert "`credentials own`" in proxy.run("explain", origin.url()).stdout
    assert proxy.json("explain", stranger.url())[0]["conditions"] == []


def test_the_advised_line_excuses_only_that_request(proxy, origin):
    proxy.serve("credentials own", allow(origin, "inspect"))
    assert_foreign(get(proxy, origin, "/v1/a", bearer(THEIRS)))
    command = shlex.split(proxy.logged(reason="foreign_credential")["fix"])
    proxy.reload("rules", lambda: proxy.run(*command[1:]))
    answer_with(origin, {"Set-Cookie": f"session={ISSUED}"})
    assert get(proxy, origin, "/v1/a", bearer(THEIRS)).status == 200
    assert_foreign(get(proxy, origin, "/v1/b", bearer(THEIRS)))
    assert_foreign(get(proxy, origin, "/v1/a", bearer(THEIRS), method="POST", body="data"))
    assert_foreign(get(proxy, origin, "/v1/b", {"Cookie": f"session={ISSUED}"}))


def test_a_cookie_counts_unless_a_strangers_password_could_have_got_it(proxy, make_origin, origin):
    site, sibling = make_origin("www.c.test"), make_origin("api.c.test")
    proxy.set_secret("API_KEY", KEY, "--host", site.target)
    proxy.serve("use strict", allow(site), allow(sibling), allow(origin))
    own = bearer(proxy.variables["API_KEY"])

    def accepted_after(name, attributes="", **request):
        answer_with(site, {"Set-Cookie": f"{name}={ISSUED}; Path=/{attributes}"})
        assert get(proxy, site, **request).status == 200
        answer_with(site, {})
        sent = {"Cookie": f"{name}={ISSUED}"}
        return [get(proxy, each, fields=sent).status == 200 for each in (site, sibling, origin)]

    assert accepted_after("session1") == [True, False, False]
    assert accepted_after("session2", "; Domain=.c.test") == [True, True, False]
    assert accepted_after("session3", "; Domain=a.test") == [True, False, False]
    assert accepted_after("session4", method="POST", body="password=theirs") == [False, False, False]
    assert accepted_after("session5", method="POST", body="{}", fields=own) == [True, False, False]
    assert "send its stand-in" in get(proxy, site, fields=bearer(THEIRS)).text
    proxy.change_rules("limit reads", allow(site))
    assert_refused(get(proxy, site, fields={"Cookie": f"session5={ISSUED}"}))


def test_a_registrys_token_and_its_signed_redirect_pass_for_that_client_alone(
    proxy, make_origin, origin, stranger
):
    tokens, store = make_origin("tokens.test"), stranger
    token, blob = ISSUED * 80, f"/blob{SIGNATURE}&Policy={'e' * 1500}"

    def registry(peer, request):
        if request["Authorization"] == f"Bearer {token}":
            peer.respond("", {"Location": store.url(blob)}, "307 Temporary Redirect")
        else:
            challenge = f'Bearer realm="{tokens.url("/token")}",service="a.test"'
            peer.respond("", {"WWW-Authenticate": challenge}, "401 Unauthorized")

    origin.handler = registry
    tokens.handler = lambda peer, request: peer.respond(
        json.dumps({"token": token if request.path.startswith("/token?") else THEIRS})
    )
    other = proxy.run("client", "add", "other").stdout.strip()
    proxy.serve("use strict", *(allow(each, "methods=GET,HEAD no-body") for each in (origin, tokens, store)))

    assert get(proxy, origin, "/v2/").status == 401
    assert json.loads(get(proxy, tokens, "/published.json").text) == {"token": THEIRS}
    assert_foreign(get(proxy, origin, "/v2/", bearer(THEIRS)))
    assert json.loads(get(proxy, tokens, "/token?scope=repository:a:pull").text) == {"token": token}
    proxy.server.kill_worker()  # so the next worker must share what this one learnt
    pull = ["--location", "--header", f"Authorization: Bearer {token}", origin.url("/v2/a/blobs/1")]
    assert proxy.curl(*pull).stdout == "hello"
    assert store.requests[-1].path == blob

    assert_foreign(get(proxy, store, fields=bearer(token)))
    assert_foreign(get(proxy, store, blob + "&more=data"))
    assert_foreign(get(proxy, origin, blob))
    as_other = ["--proxy", f"http://x:{other}@127.0.0.1:{proxy.address[1]}"]
    assert "stile refused" in proxy.curl(*as_other, *pull).stdout
    assert "`credentials own`" in proxy.curl(*as_other, store.url(blob[:200])).stdout
    assert len(store.requests) == 1


@pytest.mark.slow
def test_git_lfs_follows_signed_urls_and_uploads_only_with_the_vaults_key(proxy, origin, stranger):
    objects = {}
    origin.handler = stranger.handler = lfs_server(
        objects,
        lambda _: stranger.url("/objects"),
        http_backend(proxy.root, False),
        SIGNATURE,
        {"Authorization": f"RemoteAuth {ISSUED}"},
    )
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    proxy.serve("use strict", allow(origin), allow(stranger))
    url = origin.url("/site.git")
    prepare = f"""git init -q --bare -b main {proxy.root}/site.git
        git -C {proxy.root}/site.git config http.receivepack true
        git init -q -b main; git config user.name T; git config user.email t@a.test; git lfs install
        git remote add origin {url}; git config lfs.transfer.maxretries 1
        git lfs track '*.bin'; echo large > a.bin; git add .; git commit -qm Large"""
    proxy.execute(["sh", "-ec", prepare]).check_returncode()
    assert proxy.agent("git", "push", "origin", "main").returncode and not objects
    proxy.logged(reason="foreign_credential", method="PUT")
    script = f"""git -c "http.{url}.extraHeader=Authorization: Bearer $API_KEY" push origin main
        git clone -q {url} copy; cmp a.bin copy/a.bin"""
    result = proxy.agent("sh", "-ec", script)
    assert result.returncode == 0, result.stderr
    assert stranger.requests[-1]["Authorization"] == f"RemoteAuth {ISSUED}"
