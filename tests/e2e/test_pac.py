"""The PAC files that stile writes, in Chromium."""

import json
import os
import random
import re

import pytest

from harness.agent import KEY, allow

RULES = [
    "allow a.test *.b.test",
    r"allow re:cdn[0-9]+\.c\.test:443",
    "deny x.test 192.0.2.0/25",
    "ask 198.51.100.7",
]


def chromium(proxy, *arguments):
    flags = "--headless --disable-gpu --no-first-run".split()
    flags += ["--disable-background-networking", "--disable-component-update"]
    # Whatever goes direct can reach loopback alone.
    flags += [f"--user-data-dir={proxy.root}/profile", "--host-resolver-rules=MAP * 127.0.0.1"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    return proxy.execute(["chromium", *flags, "--dump-dom", *arguments]).stdout


def test_the_served_file_is_the_printed_one_and_has_no_fallback(proxy):
    proxy.serve(*RULES)
    address = "127.0.0.1:%d" % proxy.address[1]
    for flags, path in [([], "/proxy.pac"), (["--only-listed"], "/proxy.pac?only-listed")]:
        printed = proxy.run("pac", *flags)
        assert printed.stdout == proxy.dial().request(address, path).text
        assert f'"PROXY {address}"' in printed.stdout and not re.search(
            "dnsResolve|isInNet|; DIRECT", printed.stdout
        )
    assert "enforces nothing" in printed.stderr


@pytest.mark.slow
@pytest.mark.parametrize("query, unlisted", [("", "stile refused"), ("?only-listed", "hello")])
def test_chromium_follows_it(proxy, origin, stranger, query, unlisted):
    proxy.serve("default deny", allow(origin))
    flag = f"--proxy-pac-url=http://127.0.0.1:{proxy.address[1]}/proxy.pac{query}"
    assert "hello" in chromium(proxy, flag, origin.url(scheme="http"))
    proxy.logged(host="a.test", verdict="allow")
    assert unlisted in chromium(proxy, flag, stranger.url(scheme="http"))


@pytest.mark.slow
@pytest.mark.release
def test_only_listed_agrees_with_explain(proxy):
    proxy.set_secret("API_KEY", KEY, "--host", "*.pin.test")
    proxy.serve(*RULES)
    dice = random.Random(0)
    labels = ["a", "b", "c", "x", "ab", "cdn1", "cdn", "pin", "constructor"]
    names = {".".join([*dice.choices(labels, k=dice.randint(1, 2)), "test"]) for _ in range(400)}
    names = sorted(names) + ["192.0.2.127", "192.0.2.128", "198.51.100.7", "198.51.100.8", "a.test.evil.test"]
    script = f"{proxy.run('pac', '--only-listed').stdout}; document.write({json.dumps(names)}"
    script += ".filter(name => FindProxyForURL('', name) != 'DIRECT').map(name => `[${name}]`))"
    (proxy.directory / "page.html").write_text(f"<script>{script}</script>")
    routed = re.findall(
        r"\[([\w.]+)\]", chromium(proxy, f"file://{proxy.directory}/page.html").partition("</script>")[2]
    )
    verdicts = {name: proxy.json("explain", name, status=None)[0] for name in names}
    assert routed == [name for name in names if verdicts[name]["source"] or verdicts[name]["secrets"]]
    assert 10 < len(routed) < len(names) - 10
