"""OAuth logins: the agent logs in and stays logged in, and never holds a token."""

import base64
import copy
import json
import shutil
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.agent import allow, assert_no_trace, assert_refused, basic, bearer, fetch
from harness.oauth import CLIENT_SECRET, FORM, JSON, Issuer, claims_of
from harness.waiting import PATIENCE, wait_for
from harness.wire import head


@pytest.fixture
def issuer(proxy, origin, make_origin):
    made = Issuer(make_origin("id.test"), origin)
    proxy.run("secret", "oauth", "ACME", "--token-url", made.endpoint.url("/token"), "--host", origin.target)
    proxy.serve(allow(origin), allow(made.endpoint))
    yield made
    made.may_answer.set()


@pytest.fixture
def second(proxy, issuer):
    """Another proxy on the same vault."""
    assert proxy.variables
    other = copy.copy(proxy)
    other.server = None
    other.serve()
    yield other
    other.stop()


def post(proxy, issuer, body, path="/token", fields=FORM):
    text = body if isinstance(body, str) else urllib.parse.urlencode(body)
    response = fetch(proxy, "tls", issuer.endpoint.target, path, method="POST", fields=fields, body=text)
    for each in issuer.hidden:
        assert_no_trace(str(response), each)
    return response


def granted(response):
    assert response.status == 200, response
    return json.loads(response.body)


def log_in(proxy, issuer):
    proxy.run("secret", "login", "ACME")
    return granted(post(proxy, issuer, {"grant_type": "authorization_code", "code": "owner"}))


def refreshing(tokens, **more):
    return {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"], **more}


def account(proxy, issuer, tokens):
    return fetch(proxy, "tls", issuer.api.target, fields=bearer(tokens["access_token"])).body.decode()


def test_a_login_and_two_refreshes(proxy, issuer):
    tokens = log_in(proxy, issuer)
    assert claims_of(tokens["access_token"])["exp"] > time.time()
    assert claims_of(tokens["id_token"]) == {"sub": "owner"}
    assert (tokens["token_type"], tokens["expires_in"]) == ("Bearer", 3600)
    assert account(proxy, issuer, tokens) == "owner"

    by_curl = proxy.curl("--data", urllib.parse.urlencode(refreshing(tokens)), issuer.endpoint.url("/token"))
    assert json.loads(by_curl.stdout) == tokens
    assert account(proxy, issuer, tokens) == "owner"

    # Nothing but the vault carries the rotated token over. Another scope is not a repeat of the last refresh.
    proxy.stop()
    proxy.serve()
    assert granted(post(proxy, issuer, json.dumps(refreshing(tokens, scope="a")), fields=JSON)) == tokens
    assert account(proxy, issuer, tokens) == "owner"
    assert issuer.grants == ["authorization_code", "refresh_token", "refresh_token"]

    issuer.refresh = None  # revoked, and the error quotes the request
    refused = post(proxy, issuer, refreshing(tokens))
    assert refused.status == 400 and b"invalid_grant" in refused.body
    assert_refused(fetch(proxy, "tls", issuer.api.target, fields=bearer(tokens["refresh_token"])))
    assert "oauth_login" in proxy.run("log", "--events").stdout
    for each in issuer.hidden:
        assert_no_trace(proxy.log_text() + proxy.server.output + by_curl.stdout, each)
    proxy.run("secret", "rm", "ACME")
    assert proxy.json("secret", "list") == []


def test_the_standin_names_the_account_and_changes_only_with_it(proxy, issuer):
    tokens = log_in(proxy, issuer)
    assert claims_of(tokens["access_token"])["sub"] == "owner"
    assert log_in(proxy, issuer)["access_token"] == tokens["access_token"]
    proxy.run("secret", "login", "ACME")
    later = granted(post(proxy, issuer, {"grant_type": "authorization_code", "code": "work"}))
    assert claims_of(later["access_token"])["sub"] == account(proxy, issuer, later) == "work"


def test_twenty_clients_of_two_proxies_share_one_refresh_and_get_no_401(proxy, second, issuer):
    issuer.lifetime = 1
    tokens = log_in(proxy, issuer)
    expiry = time.time() + issuer.lifetime
    issuer.lifetime = 3600
    wait_for(lambda: time.time() > expiry, "the token to expire")

    def refresh_and_ask(through):
        return account(through, issuer, granted(post(through, issuer, refreshing(tokens))))

    issuer.may_answer.clear()
    with ThreadPoolExecutor(24) as pool:
        answers = [pool.submit(refresh_and_ask, each) for each in [proxy, second] * 10]
        wait_for(lambda: len(issuer.grants) == 2, "the refresh to arrive")
        # These do not refresh, and the token that their proxy holds is dead.
        answers += [pool.submit(account, each, issuer, tokens) for each in [proxy, second] * 2]
        wait_for(lambda: '"open":true' in proxy.log_text(), "the refresh to have lasted a while")
        issuer.may_answer.set()
        assert [each.result() for each in answers] == ["owner"] * 24
    assert len(issuer.endpoint.requests) == 2

    for scope, through in enumerate([proxy, second, proxy]):
        assert (
            account(through, issuer, granted(post(through, issuer, refreshing(tokens, scope=scope))))
            == "owner"
        )
    assert len(issuer.grants) == 5


def test_a_rotated_token_is_kept_though_the_client_leaves_and_the_proxy_stops(proxy, issuer):
    tokens = log_in(proxy, issuer)
    issuer.may_answer.clear()
    peer = proxy.connect_tls(issuer.endpoint.target)
    body = urllib.parse.urlencode(refreshing(tokens))
    peer.send(
        head("POST /token HTTP/1.1", {"Host": issuer.endpoint.target, "Content-Length": len(body), **FORM}),
        body,
    )
    wait_for(lambda: len(issuer.grants) == 2, "the refresh to arrive")
    peer.close()
    proxy.server.process.terminate()
    proxy.server.worker = None
    issuer.may_answer.set()
    assert proxy.server.process.wait(PATIENCE) == 0
    proxy.stop()
    proxy.serve()
    assert account(proxy, issuer, granted(post(proxy, issuer, refreshing(tokens, scope="a")))) == "owner"


def test_a_strangers_account_cannot_be_installed(proxy, issuer):
    tokens = log_in(proxy, issuer)  # which uses up the consent
    login = {"grant_type": "authorization_code", "code": "stranger"}
    assert b"stile secret login ACME" in post(proxy, issuer, login).body
    proxy.run("secret", "login", "ACME")
    proxy.run("secret", "login", "ACME", "--cancel")
    ours = urllib.parse.urlencode(refreshing(tokens))
    for body, path, status in [
        (login, "/token", 403),
        (login, "/token/", 403),
        (login, "/Token.json", 403),
        (refreshing({"refresh_token": "a-strangers-refresh-token"}), "/token", 403),
        (refreshing(tokens, **login), "/token", 403),
        (refreshing(tokens, code="stranger"), "/token", 403),
        ({"grant_type": "client_credentials", "client_secret": "a-strangers-secret"}, "/token", 403),
        (ours, "/token?refresh_token=a-strangers-refresh-token", 403),
        (ours + "&refresh%5Ftoken=a-strangers-refresh-token", "/token", 400),
        (ours + "&scope=" + "a" * 70_000, "/token", 400),
    ]:
        assert_refused(post(proxy, issuer, body, path), status)
    assert len(issuer.endpoint.requests) == 1
    assert account(proxy, issuer, tokens) == "owner"


def test_client_credentials(proxy, issuer):
    proxy.set_secret("APP_SECRET", CLIENT_SECRET, "--host", issuer.endpoint.target)
    standin, grant = proxy.variables["APP_SECRET"], {"grant_type": "client_credentials"}
    for body, fields in [
        ({**grant, "client_id": "app", "client_secret": standin}, FORM),
        (grant, {**FORM, "Authorization": basic(f"app:{standin}")}),
    ]:
        tokens = granted(post(proxy, issuer, body, fields=fields))
        assert "refresh_token" not in tokens and account(proxy, issuer, tokens) == "app"
    assert issuer.grants == ["client_credentials"] * 2


@pytest.mark.parametrize("write", [str, urllib.parse.quote_plus], ids=["as it is", "form-encoded"])
def test_a_client_secret_in_basic_is_form_encoded_and_redacted(proxy, issuer, write):
    secret = "made+up%41client/secret: Zq7Xw2Lm9Rt4~="
    proxy.set_secret("APP_SECRET", secret, "--host", issuer.endpoint.target)
    issuer.endpoint.handler = lambda peer, request: peer.respond(
        json.dumps({"error": "invalid_client", "error_description": request["Authorization"]}), JSON, "401 No"
    )
    for name in ("a", "ab", "abc"):  # each alignment of base64
        for text in (proxy.variables["APP_SECRET"], "{{secret:APP_SECRET}}"):
            fields = {**FORM, "Authorization": basic(f"{name}:{write(text)}")}
            response = post(proxy, issuer, {"grant_type": "client_credentials"}, fields=fields)
            assert response.status == 401, response
            sent = base64.b64decode(issuer.endpoint.requests[-1]["Authorization"].split()[1]).decode()
            assert [urllib.parse.unquote_plus(half) for half in sent.split(":")] == [name, secret]
            assert_no_trace(response.text, sent.partition(":")[2])


def test_a_refresh_as_msal_sends_it_passes(proxy, issuer):
    tokens = log_in(proxy, issuer)
    extras = {"client_info": "1", "claims": '{"access_token":{"xms_cc":{"values":["CP1"]}}}'}
    extras |= {"x-client-SKU": "msal.js.node", "x-client-VER": "2.16.2", "x-ms-lib-capability": "retry-after"}
    for number in "12":
        identifier = {"client-request-id": number * 8 + "-0000-4000-8000-000000000000"}
        body = refreshing(tokens, **extras, **identifier)
        answer = granted(post(proxy, issuer, body, "/token?" + urllib.parse.urlencode(identifier)))
        assert account(proxy, issuer, answer) == "owner"
        assert dict(urllib.parse.parse_qsl(issuer.endpoint.requests[-1].text)).keys() == body.keys()
    for query in ("client-request-id=1&code=stranger", "client-request-id=1;code=stranger"):
        assert_refused(post(proxy, issuer, refreshing(tokens), f"/token?{query}"))
    for field in ("assertion", "client_assertion", "subject_token", "username", "x-client-"):
        response = post(proxy, issuer, refreshing(tokens, **{field: "stranger"}))
        assert_refused(response)
        assert f"the field {field}" in response.text


def test_tokens_that_cannot_be_read_or_stored_are_withheld(proxy, issuer):
    tokens = log_in(proxy, issuer)
    token = "made-up-token-Kp8Vb3Nc6Hd1Gf5Js0"
    issuer.hidden.append(token)
    for answer in [
        (f"<token>{token}</token>",),
        (json.dumps({"access_token": token}), {"Content-Encoding": "br"}),
        ("", {"Location": f"/next#{token}"}, "302 Found"),
        (json.dumps({"access_token": token + "\r\nX: y"}), JSON),
    ]:
        issuer.endpoint.handler = lambda peer, request, answer=answer: peer.respond(*answer)
        assert_refused(post(proxy, issuer, refreshing(tokens)), 502)
    assert account(proxy, issuer, tokens) == "owner"
    wait_for(lambda: "oauth_failed" in proxy.run("log", "--events").stdout, "the cause")


def test_a_bad_declaration_changes_nothing(stile):
    stile.set_secret("TAKEN", CLIENT_SECRET, "--host", "a.test")
    for name, url, cause in [
        ("ACME", "http://id.test/token", "https://"),
        ("ACME", "https://id.test", "with a path"),
        ("TAKEN", "https://id.test/token", "another secret"),
    ]:
        result = stile.run("secret", "oauth", name, "--token-url", url, "--host", "a.test", status=None)
        assert result.returncode and cause in result.stderr
    assert "stile secret oauth" in stile.run("secret", "login", "TAKEN", status=None).stderr
    assert [each["name"] for each in stile.json("secret", "list")] == ["TAKEN"]


def test_a_providers_login_needs_no_flags(stile):
    assert "--token-url" in stile.run("secret", "oauth", "ACME", status=None).stderr
    assert "stile allow auth.openai.com" in stile.run("secret", "oauth", "CODEX_LOGIN").stderr
    pins = {each["name"]: each["pins"] for each in stile.json("secret", "list")}
    assert [pin["host"] for pin in pins["CODEX_LOGIN"]] == ["chatgpt.com", "api.openai.com"]
    assert [pin["path"] for pin in pins["CODEX_LOGIN_REFRESH"]] == ["/oauth/token"]


def test_a_stored_login_opens_and_its_halves_go_together(stile):
    for each in (Path(__file__).resolve().parents[1] / "fixtures/vault-1-oauth").iterdir():
        Path(shutil.copy(each, stile.home)).chmod(0o600)
    stile.run("secret", "login", "ACME")
    standins = [each["standin"] for each in stile.json("secret", "list")]
    seen = stile.run("run", "--secret", "ACME", "--", "printenv", "ACME", "ACME_REFRESH")
    assert len(standins) == 2 and seen.stdout.split() == standins
