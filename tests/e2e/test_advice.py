"""The command that a refusal offers works, and changes no more than it must."""

import gzip
import itertools
import random
import re
import shlex
import ssl

import pytest

from harness.agent import KEY, allow, assert_refused, bearer, fetch
from harness.waiting import wait_for


def follow(proxy, what, reason):
    _, *arguments = shlex.split(proxy.logged(reason=reason)["fix"])
    proxy.reload(what, lambda: proxy.run(*arguments, input=KEY))


def assert_no_fix(proxy, reason, because):
    record = proxy.logged(reason=reason)
    assert (
        "fix" not in record
        and "stile suggests no command" in record["detail"]
        and because in record["detail"]
    )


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
    assert_no_fix(proxy, "address_refused", "too long")


def distrust(proxy, origin):
    """Connects as a client that knows only the origin's own certificate."""
    context = ssl.create_default_context(cafile=proxy.user_roots)
    return proxy.connect(origin.target).start_tls(context, origin.name)


@pytest.mark.parametrize(
    "rules, pinned, because",
    [
        (["allow {} private methods=GET"], True, "a secret is pinned"),
        (["allow {} private methods=GET"], False, "methods=GET private` has this host inspected"),
        (["allow {} private", "guard preset=keys"], False, "the guard would not see"),
    ],
    ids=["pinned", "methods", "guard"],
)
def test_a_tunnel_is_not_advised_where_it_cannot_work_or_opens_more(proxy, origin, rules, pinned, because):
    if pinned:
        proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    proxy.serve(*(line.format(origin.target) for line in rules))
    with pytest.raises(ssl.SSLCertVerificationError):
        distrust(proxy, origin)
    assert_no_fix(proxy, "client_tls_failed", because)


def test_a_tunnel_is_advised_where_it_works(proxy, origin):
    proxy.serve(allow(origin), "inspect all")
    with pytest.raises(ssl.SSLCertVerificationError):
        distrust(proxy, origin)
    follow(proxy, "rules", "client_tls_failed")
    assert distrust(proxy, origin).request(origin.target).status == 200


def test_raw_is_advised_with_the_options_of_its_rule(proxy, origin):
    proxy.serve(f"allow *.test:{origin.port} broad private")
    proxy.connect(origin.target).send(b"SSH-2.0-client\r\n")
    assert proxy.logged(reason="protocol_refused")["fix"] == f"stile allow {origin.target} raw private"


def test_mask_is_advised_with_the_limits_of_its_rule(proxy, origin):
    proxy.set_secret("API_KEY", KEY, "--host", "elsewhere.test")
    proxy.serve(allow(origin, "methods=POST"))
    request = {"method": "POST", "body": gzip.compress(KEY.encode()), "fields": {"Content-Encoding": "gzip"}}
    assert_refused(fetch(proxy, "tls", origin.target, **request))
    follow(proxy, "rules", "unreadable_request")
    assert fetch(proxy, "tls", origin.target, **request).status == 200
    proxy.run("explain", "DELETE", origin.url(), status=3)


def test_an_option_for_a_projects_rule_stays_in_that_project(proxy, origin):
    proxy.run("allow", origin.target, "--project")
    proxy.serve()
    assert_refused(fetch(proxy, "tls", origin.target))
    follow(proxy, "rules", "address_refused")
    assert fetch(proxy, "tls", origin.target).status == 200
    proxy.run("explain", origin.target, cwd=proxy.root, status=3)


def test_a_denial_gets_no_command(proxy, origin):
    proxy.serve(allow(origin), "deny *.test")
    assert "stile suggests no command" in fetch(proxy, "tls", origin.target).text
    assert_no_fix(proxy, "denied_by_rule", "could open more")


def test_a_narrowed_secret_gets_a_narrow_pin(proxy, origin, stranger):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target, "--methods", "GET")
    proxy.serve(allow(origin), allow(stranger, "inspect"))
    key = bearer("{{secret:API_KEY}}")
    assert_refused(fetch(proxy, "tls", stranger.target, "/a", fields=key))
    follow(proxy, "vault", "secret_misplaced")
    assert fetch(proxy, "tls", stranger.target, "/a", fields=key).status == 200
    assert_refused(fetch(proxy, "tls", stranger.target, "/a", method="DELETE", fields=key))


def test_an_unknown_secret_is_advised_with_its_place(proxy, origin):
    proxy.serve(allow(origin, "inspect"))
    fields = {"X-New": "{{secret:API_KEY}}"}
    assert_refused(fetch(proxy, "tls", origin.target, fields=fields))
    follow(proxy, "vault", "secret_misplaced")
    assert fetch(proxy, "tls", origin.target, fields=fields).status == 200


@pytest.mark.parametrize(
    "flags, fields, reason, because",
    [
        (["--host", "b.test"], {"X-New": "{{secret:API_KEY}}"}, "secret_misplaced", "other hosts too"),
        (["--host", "b.test"], bearer("another-key-0123456789"), "foreign_credential", "other hosts too"),
        (
            ["--from-command", "echo 0123456789abcdef"],
            {"X-New": "{{secret:API_KEY}}"},
            "secret_misplaced",
            "a source",
        ),
    ],
    ids=["a place", "sharing", "a source"],
)
def test_a_change_to_a_secret_is_not_advised_if_it_changes_more(
    proxy, origin, flags, fields, reason, because
):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target, *flags)
    proxy.serve(allow(origin))
    assert_refused(fetch(proxy, "tls", origin.target, fields=fields))
    assert_no_fix(proxy, reason, because)


def test_a_runs_summary_advises_only_the_request_that_was_asked_about(confined, origin):
    confined.write_rules(allow(origin, "methods=GET"))
    post = ["curl", "-sf", "-X", "POST", origin.url("/a")]
    (command,) = re.findall("to allow it: stile (.*)", confined.inside(*post, status=22).stderr)
    confined.run(*shlex.split(command))
    confined.inside(*post)
    confined.inside("curl", "-sf", "-X", "DELETE", origin.url("/a"), status=22)


def generate_rules(chance, domain, ports):
    for _ in range(chance.randrange(4)):
        action = chance.choice(["allow", "allow", "allow", "ask", "deny"])
        target = f"{chance.choice(['a', '*'])}.{domain}:{chance.choice(ports)}"
        scope = chance.choice(["", "methods=GET", "path=/v1/**", "methods=DELETE path=/v1/a"])
        yield f"{action} {target} {scope} {chance.choice(['private', '']) if action != 'deny' else ''}"


@pytest.mark.parametrize("default", ["deny", "ask"])
def test_advice_works_and_opens_nothing_more_for_generated_rules(proxy, origin, stranger, dns, default):
    chance, ports = random.Random(default), (origin.port, stranger.port)
    domains = [f"case{number}.test" for number in range(12)]
    rules = [line for domain in domains for line in generate_rules(chance, domain, ports)]
    proxy.serve(f"default {default}", *rules)

    def send(probe):
        name, port, method, path = probe
        return fetch(proxy, "plain", f"{name}:{port}", path, method=method)

    def working(probes):
        return {probe for probe in probes if send(probe).status == 200}

    followed = 0
    for domain in domains:
        names = [f"a.{domain}", f"b.{domain}"]
        for name in names:
            dns.set(name, "127.0.0.1")
        probes = list(itertools.product(names, ports, ["GET", "DELETE"], ["/v1/a", "/admin"]))
        wanted = chance.choice(probes[:8])
        siblings = {probe for probe in probes if probe[:2] == wanted[:2]}
        # The first command may be for the host, and a second for its address, which is not looked up before.
        for _ in range(2):
            refusal = send(wanted)
            command = re.search("The owner can run: stile (.*)", refusal.text)
            if not command:
                break
            has_some = proxy.run("explain", f"{wanted[0]}:{wanted[1]}", status=None).returncode == 0
            before = {probe: send(probe) for probe in probes}
            proxy.run(*shlex.split(command[1]))
            wait_for(lambda: send(wanted).text != refusal.text, f"`{command[1]}` to take effect")
            followed += 1
            opened = working(probes) - {probe for probe in probes if before[probe].status == 200}
            assert opened <= siblings, command[1]
            assert not [probe for probe in opened if "denies it" in before[probe].text], command[1]
            if "is not public" in refusal.text:
                assert all("is not public" in before[probe].text for probe in opened), command[1]
            elif has_some and "the rule `ask" not in refusal.text:
                assert opened <= {wanted}, command[1]
        else:
            refusal = send(wanted)
            assert refusal.status == 200
        assert refusal.status == 200 or "stile suggests no command" in refusal.text
    assert followed >= len(domains) // 2
