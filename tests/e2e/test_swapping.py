"""Where a stand-in becomes the key, and where it does not."""

import re

import pytest

from harness.agent import KEY, allow, assert_no_trace, assert_refused, basic, bearer, fetch
from harness.certificates import Authority

CREDENTIAL_FIELDS = ["X-Api-Key", "Api-Key", "Apikey", "X-Goog-Api-Key", "Private-Token", "X-Auth-Token"]


def test_curl_uses_a_key_that_it_never_held(proxy, origin, standin):
    assert_no_trace(str(proxy.variables))
    result = proxy.curl("--header", f"Authorization: Bearer {standin}", origin.url())
    assert result.stdout == "hello", result.stderr
    assert origin.requests[0]["Authorization"] == f"Bearer {KEY}"


def test_every_credential_field_takes_both_placeholders(proxy, origin, standin):
    client = proxy.connect_tls(origin.target)
    for name in ["Authorization", "aUTHORIZATION", *CREDENTIAL_FIELDS]:
        for placeholder in [standin, "{{secret:API_KEY}}"]:
            assert client.request(origin.target, fields={name: placeholder}).status == 200
            assert origin.requests[-1][name] == KEY


@pytest.mark.parametrize("pair", ["x:{}", "{}:", "user:{}"])
def test_basic_credentials_are_swapped_and_redacted(proxy, origin, standin, pair):
    origin.handler = lambda peer, request: peer.respond(request["Authorization"])
    result = proxy.curl("--user", pair.format(standin), origin.url())
    assert origin.requests[0]["Authorization"] == basic(pair.format(KEY))
    assert result.stdout.startswith("Basic ")
    assert_no_trace(result.stdout)


def test_promise_4_a_key_goes_only_to_its_host_and_place_over_tls(proxy, origin, stranger, standin):
    for token in [standin, "{{secret:API_KEY}}"]:
        for entrance, target, path, fields in [
            ("tls", stranger.target, "/", bearer(token)),
            ("tls", stranger.target, "/", {"Authorization": basic(f"x:{token}")}),
            ("plain", origin.target, "/", bearer(token)),
            ("plain in connect", origin.target, "/", bearer(token)),
            ("tls", origin.target, "/", {"User-Agent": token}),
            ("tls", origin.target, f"/?key={token}", {}),
            ("tls", origin.target, f"/{token}", {}),
        ]:
            response = fetch(proxy, entrance, target, path, fields=fields)
            assert_refused(response)
            assert "API_KEY" in response.text
    assert origin.requests == stranger.requests == []
    proxy.logged(reason="secret_misplaced", host="b.test")


@pytest.mark.parametrize("fault", ["another name", "expired", "unknown authority"])
def test_promise_4_an_unverified_origin_never_sees_the_key(
    proxy, origin, standin, authority, tmp_path, fault
):
    issuer = Authority(tmp_path) if fault == "unknown authority" else authority
    name = "b.test" if fault == "another name" else "a.test"
    origin.context = issuer.server_context(name, days=-1 if fault == "expired" else 1)
    assert_refused(fetch(proxy, "tls", origin.target, fields=bearer(standin)), 502)
    assert origin.requests == []
    proxy.logged(reason="origin_tls_failed")


def test_a_pin_allows_nothing(proxy, origin, dns):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    proxy.serve("default deny")
    assert_refused(fetch(proxy, "tls", origin.target, fields=bearer("{{secret:API_KEY}}")))
    assert dns.queries == []


def test_a_pin_may_be_narrowed_by_method_and_path(proxy, origin):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target, "--methods", "GET", "--path", "/v1/**")
    proxy.serve(allow(origin))
    for method, path, status in [("GET", "/v1/x", 200), ("DELETE", "/v1/x", 403), ("GET", "/v2/x", 403)]:
        response = fetch(
            proxy, "tls", origin.target, path, method=method, fields=bearer("{{secret:API_KEY}}")
        )
        assert response.status == status
    assert len(origin.requests) == 1


def test_a_redirect_is_judged_afresh_and_carries_no_key(proxy, origin, stranger, standin):
    origin.handler = lambda peer, _: peer.respond(fields={"Location": stranger.url()}, status="302 Found")
    assert fetch(proxy, "tls", origin.target, fields=bearer(standin)).status == 302
    result = proxy.curl("--location", "--header", f"X-Api-Key: {standin}", origin.url())
    assert f"stile refused {stranger.target}" in result.stdout
    assert stranger.requests == []


def test_a_stand_in_in_a_body_is_only_text(proxy, origin, standin):
    body = f'{{"messages": ["my key is {standin}, or {{{{secret:API_KEY}}}}"]}}'
    assert fetch(proxy, "tls", origin.target, method="POST", body=body, fields=bearer(standin)).status == 200
    assert origin.requests[0].text == body


def test_someone_elses_key_is_refused(proxy, origin, standin):
    for fields in [
        bearer("theirs-0123456789"),
        {"Authorization": basic("them:theirs-0123456789")},
        {**bearer(standin), "X-Api-Key": "theirs-0123456789"},
        {"X-Api-Key": f"theirs-0123456789, {standin}"},
        {"X-Api-Key": "theirs-0123456789", "x-api-key": standin},
    ]:
        assert_refused(fetch(proxy, "tls", origin.target, fields=fields))
    assert origin.requests == []
    proxy.logged(reason="foreign_credential")


def test_a_shared_host_takes_other_keys(proxy, origin):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target, "--shared")
    proxy.serve(allow(origin))
    assert fetch(proxy, "tls", origin.target, fields=bearer("theirs")).status == 200
    assert origin.requests[0]["Authorization"] == "Bearer theirs"


def test_a_key_that_the_agent_found_does_not_leave(proxy, origin, stranger, standin):
    fetch(proxy, "tls", stranger.target, fields={"X-Note": KEY})
    assert stranger.requests[0]["X-Note"] == standin
    fetch(proxy, "tls", origin.target, fields=bearer(KEY))
    assert origin.requests[0]["Authorization"] == f"Bearer {KEY}"


def test_a_stand_in_has_the_shape_of_its_key(proxy, origin):
    token = "ghp_" + "Madeup012" * 4
    proxy.set_secret("FORGE_TOKEN", token, "--host", origin.target)
    proxy.serve(allow(origin))
    assert re.fullmatch("ghp_[A-Za-z0-9]{36}", proxy.variables["FORGE_TOKEN"])
    assert proxy.variables["FORGE_TOKEN"] != token


def test_a_stand_in_outlasts_rotation_and_restart(proxy, origin, standin):
    rotated = KEY[::-1]
    proxy.reload("vault", lambda: proxy.set_secret("API_KEY", rotated))
    fetch(proxy, "tls", origin.target, fields=bearer(standin))
    proxy.stop()
    proxy.serve()
    assert proxy.variables["API_KEY"] == standin
    fetch(proxy, "tls", origin.target, fields=bearer(standin))
    assert [request["Authorization"] for request in origin.requests] == [f"Bearer {rotated}"] * 2


def test_promise_5_a_value_in_a_method_or_a_host_name_is_not_logged(proxy, origin):
    value = "0f1e2d3c4b5a69788796a5b4c3d2e1f0"
    proxy.set_secret("API_KEY", value, "--host", origin.target)
    proxy.serve(allow(origin))
    assert_refused(fetch(proxy, "plain", f"{value}.test:80", method=value))
    proxy.logged(reason="guarded")
    assert_no_trace(proxy.log_text(), value)


def test_the_owner_is_told_once_that_the_agent_holds_a_value(proxy, origin, standin):
    server = proxy.server
    for _ in range(5):
        fetch(proxy, "tls", origin.target, fields=bearer(KEY))
    proxy.stop()
    assert [each["found"] for each in proxy.json("log") if each["event"] == "request"] == [["API_KEY"]] * 5
    assert server.output.count("holds the real value of API_KEY") == 1
