"""Other tools' allowlists in, and their settings out."""

import json
import tomllib

import pytest

CLAUDE = """\ufeff// Settings
{"permissions": {"allow": ["Bash(ls)", "WebFetch(domain:docs.test)"]}, "url": "https://x/*,]", /* a
 comment */ "sandbox": {"network": {"allowedDomains": ["a.test", "*.b.test", "c.test:8443",],
"deniedDomains": ["x.b.test"],},},}
"""
CODEX = """default_permissions = "work"
[permissions.open.network.domains]
"wide.test" = "allow"
[permissions.work.network.domains]  # ours
"*.a.test" = "allow"
'**.b.test' = "allow"
"ads*.a.test" = "deny"
"api*.c.test" = "allow"
"""
CURSOR = '{"networkPolicy": {"default": "allow", "allow": ["*.a.test", "10.1.0.0/16"], "deny": ["*.b.test"]}}'
COPILOT = '{"sandbox": {"userPolicy": {"network": {"allowedHosts": [], "blockedHosts": ["b.test"]}}}}'


@pytest.mark.parametrize(
    "text, rules, remarks",
    [
        (
            CLAUDE,
            "allow a.test|allow *.b.test|allow c.test:8443|deny x.b.test|allow docs.test methods=GET,HEAD",
            ["80 and 443"],
        ),
        (
            '{"network": {"allowedDomains": ["a.test", "*", "*.github.io", "raw"]}}',
            "allow a.test",
            ['"*"', "github.io", '"raw"'],
        ),
        (
            CODEX,
            r"allow *.a.test|allow b.test|allow *.b.test|deny re:ads.*\.a\.test",
            ['over: "api*.c.test"'],
        ),
        (
            '[permissions.p.network]\ndomains = { "a.test" = "allow", "b.test" = "deny" }',
            "allow a.test|deny b.test",
            [],
        ),
        (CURSOR, "allow *.a.test|allow 10.1.0.0/16|deny b.test|deny *.b.test", ["every host", "name itself"]),
        (COPILOT, "deny b.test", ["every host"]),
        ("# hosts\r\nA.test\r\n\r\n*.b.test, re:.*  # and\r\n", "allow a.test|allow *.b.test", ["re:.*"]),
    ],
)
def test_a_list_is_translated_and_never_widened(stile, text, rules, remarks):
    (stile.directory / "settings").write_text(text)
    assert stile.run("import", "settings", "--dry-run").stdout.splitlines() == rules.split("|")
    assert not stile.rules_file.exists()
    for _ in range(2):
        said = stile.run("import", "settings").stderr
        assert stile.rules_file.read_text().splitlines() == rules.split("|")
    assert [remark for remark in remarks if remark not in said] == []


@pytest.mark.parametrize(
    "text, cause",
    [
        ('{"network": {"allowedDomains": ["*.a.test"], "deniedDomains": ["x y"]}}', "denial"),
        ('{"network": {"allowedDomains": ["a.test"], "deniedDomains": "x.test"}}', "not an array"),
        ('{\n"network": [', "line 2"),
        (CODEX.partition("\n")[2], "several profiles"),
        ("0.0.0.0 ads.test\n", "neither"),
        ("{}", "no host"),
    ],
)
def test_what_cannot_be_read_changes_nothing(stile, text, cause):
    (stile.directory / "settings").write_text(text)
    assert cause in stile.run("import", "settings", status=2).stderr
    assert not stile.rules_file.exists()


def test_exported_settings_name_the_proxy_and_close_stiles_folders(proxy):
    proxy.serve("default deny")
    port, home = proxy.address[1], str(proxy.home)
    claude = json.loads(proxy.run("export", "claude").stdout)
    assert (
        claude["sandbox"]["network"]["httpProxyPort"]
        == claude["sandbox"]["network"]["socksProxyPort"]
        == port
    )
    assert f"Read(/{home}/**)" in claude["permissions"]["deny"]
    assert (
        tomllib.loads(proxy.run("export", "codex").stdout)["permissions"]["stile"]["filesystem"][home]
        == "deny"
    )
    assert json.loads(proxy.run("export", "copilot").stdout)["proxyUrl"] == f"http://127.0.0.1:{port}"
    assert json.loads(proxy.run("export", "cursor").stdout)["networkPolicy"] == {"default": "deny"}
    for tool, read in [("claude", json.loads), ("codex", tomllib.loads)]:
        managed = str(read(proxy.run("export", tool, "--managed").stdout))
        assert "~/.local/share/stile" in managed and home not in managed
    proxy.run("export", "emacs", status=2)
