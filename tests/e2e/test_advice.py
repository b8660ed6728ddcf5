"""The command that a refusal offers works, and changes no more than it must."""

import shlex

from harness.agent import KEY, allow, assert_refused, bearer, fetch


def follow(proxy, what, reason):
    _, *arguments = shlex.split(proxy.logged(reason=reason)["fix"])
    proxy.reload(what, lambda: proxy.run(*arguments, input=KEY))


def test_a_new_pin_leaves_the_old_ones_as_they_were(proxy, origin, stranger):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target, "--methods", "GET", "--project")
    proxy.serve(allow(origin), allow(stranger, "inspect"))
    key = bearer("{{secret:API_KEY}}")
    assert_refused(fetch(proxy, "tls", stranger.target, fields=key))
    follow(proxy, "vault", "secret_misplaced")
    assert fetch(proxy, "tls", stranger.target, fields=key).status == 200
    assert fetch(proxy, "tls", origin.target, fields=key).status == 200
    assert_refused(fetch(proxy, "tls", origin.target, method="DELETE", fields=key))


def test_a_new_place_leaves_the_old_ones(proxy, origin):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target, "--in", "header:X-Old")
    proxy.serve(allow(origin))
    fields = {"X-Old": "{{secret:API_KEY}}", "X-New": "{{secret:API_KEY}}"}
    assert_refused(fetch(proxy, "tls", origin.target, fields=fields))
    follow(proxy, "vault", "secret_misplaced")
    assert fetch(proxy, "tls", origin.target, fields=fields).status == 200
    assert origin.requests[0]["X-Old"] == origin.requests[0]["X-New"] == KEY


def test_a_private_address_is_opened_with_the_limits_of_its_rule(proxy, origin):
    proxy.serve(f"allow {origin.target} methods=GET path=/v1/**")
    assert_refused(fetch(proxy, "tls", origin.target, "/v1/a"))
    follow(proxy, "rules", "address_refused")
    assert fetch(proxy, "tls", origin.target, "/v1/a").status == 200
    assert_refused(fetch(proxy, "tls", origin.target, "/v2/a"))
    assert_refused(fetch(proxy, "tls", origin.target, "/v1/a", method="DELETE"))


def test_a_command_too_long_to_give_whole_is_left_out(proxy, origin):
    path = "/" + "a" * 500
    proxy.serve(f"allow {origin.target} path={path}")
    assert_refused(fetch(proxy, "tls", origin.target, path))
    assert not proxy.logged(reason="address_refused").get("fix")
