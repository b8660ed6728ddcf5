"""allow, deny, forget, rules and explain. None of them uses the network."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
FIXTURE = REPOSITORY / "tests/fixtures/rules-v1.conf"
ALLOW, DENY, ERROR, ASK = range(4)


def rules(stile, *arguments, **options):
    return [each for each in stile.json("rules", *arguments, **options) if each["type"] == "rule"]


def texts(stile, **options):
    return [each["rule"] for each in rules(stile, **options)]


@pytest.mark.parametrize(
    "request_, status",
    [
        ("https://A.test./", ALLOW),
        ("a.test:8443", DENY),
        ("https://api.a.test/repos/acme/x?q=..", ALLOW),
        ("https://api.a.test/repos/acme/%2e%2e/x", DENY),
        ("post https://pay.b.test/", ASK),
        ("paste.b.test", DENY),
        ("ssh://git@git.a.test/x", ALLOW),
        ("ssh://a.test:443", DENY),
        ("cdn12.a.test", ALLOW),
        ("localhost:5432", ALLOW),
        ("https://[fd00::1]:8443/", ALLOW),
        ("a.test --address 10.2.0.1", DENY),
        ("staging.corp.example --address 10.2.0.1", ALLOW),
        ("staging.corp.example --address 169.254.169.254", DENY),
        ("a.test --address nowhere", ERROR),
        ("http://127.1/", ERROR),
    ],
)
def test_version_1_keeps_its_meaning(stile, request_, status):
    stile.run("explain", *request_.split(), "--config", FIXTURE, status=status)


def test_the_sample_loads(stile):
    assert len(rules(stile, "--config", REPOSITORY / "conf/stile.conf")) == 5


def test_no_rules_means_no_hosts_and_reading_makes_no_file(stile):
    stile.run("explain", "a.test", status=ASK)
    assert rules(stile) == []
    assert list(stile.home.iterdir()) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(stile, encoding, end):
    text = f"ALLOW\tA.Test,\u00a0bücher.test  Methods=get, head{end}{end}deny c.test,d.test # \U0001f512"
    stile.rules_file.write_bytes(text.encode(encoding))
    assert [(each["rule"], each["line"], each["reason"]) for each in rules(stile)] == [
        ("allow a.test methods=GET,HEAD", 1, None),
        ("allow xn--bcher-kva.test methods=GET,HEAD", 1, None),
        ("deny c.test", 3, "\U0001f512"),
        ("deny d.test", 3, "\U0001f512"),
    ]


def test_edits_keep_comments_order_line_ends_and_mode(stile):
    stile.rules_file.write_bytes(b"# mine\r\nallow a.test, b.test c.test # three\r\n\r\ndeny d.test")
    stile.rules_file.chmod(0o640)
    stile.run("allow", "E.test", "methods=get", "--reason", "for the docs")
    stile.run("forget", "a.test")
    stile.run("forget", "c.test")
    stile.run("forget", "d.test")
    stile.run("forget", "d.test", status=1)
    expected = b"# mine\r\nallow b.test # three\r\n\r\nallow e.test methods=GET  # for the docs\r\n"
    assert stile.rules_file.read_bytes() == expected
    assert stile.rules_file.stat().st_mode & 0o777 == 0o640


def test_a_rule_is_lengthened_but_never_shortened_or_doubled(stile):
    stile.run("deny", "a.test", "--for", "1h")
    assert "expires in" in stile.run("rules").stdout
    stile.run("deny", "a.test")
    assert not stile.json("deny", "a.test", "--for", "1h")[0]["changed"]
    assert texts(stile) == ["deny a.test"]


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["https://me:hunter2@a.test:8443/v1/?key=hunter2"], "`allow a.test:8443 path=/v1/**`"),
        (["*.com"], "broad"),
        (["a.test\nallow b.test"], "control character"),
        (["a.test", "--reason", "x\nallow b.test"], "one line"),
        (["a.test", "#", "--for", "1h"], "#"),
        (["a.test", "--for", "soon"], "duration"),
    ],
)
def test_a_bad_rule_changes_nothing(stile, arguments, words):
    stile.write_rules("# mine")
    message = stile.run("allow", *arguments, status=ERROR).stderr
    assert words in message and "hunter2" not in message
    assert stile.rules_file.read_text() == "# mine\n"


def test_a_pattern_that_takes_in_anyones_names_works_and_is_warned_of(stile):
    wide = [".*", ".+:8443", r"[a-z]+\.com", r".*\.co\.uk", r".+\.(github|x)\.io", r"www\.\w+\.org"]
    wide += [r".*example\.com", r"api\.example\.com.*"]
    narrow = [r".*\.example\.com", r"cdn[0-9]+\.example\.co\.uk", r"(a|b)\.github\.io", r"example\.(com|org)"]
    stile.write_rules(*(f"allow re:{each}" for each in wide + narrow), "deny re:x.*", "ask re:y.*")
    warned = re.findall(r"stile.conf:(\d+): re:.* add the word broad", stile.run("rules").stderr)
    assert warned == [str(line + 1) for line in range(len(wide))]
    stile.write_rules(*(f"allow re:{each} broad" for each in wide))
    assert stile.run("rules").stderr == ""

    stile.write_rules()
    assert "add the word broad" in stile.run("allow", "re:.*").stderr
    assert stile.json("explain", "a.test")[0]["verdict"] == "allow"
    assert stile.run("allow", "re:.*", "broad").stderr == stile.run("rules").stderr == ""


def test_a_proxy_warns_once_of_each_broad_pattern(proxy):
    proxy.serve("allow re:.*")
    proxy.change_rules("allow re:.*", "allow re:.+")
    proxy.server.wait_for_output("re:.+ covers")
    assert proxy.server.output.count("re:.* covers") == 1


def test_a_broken_file_is_named_and_left_alone(stile):
    stile.write_rules("", "alow a.test")
    for command in (["rules"], ["explain", "a.test"], ["allow", "b.test"], ["forget", "b.test"]):
        assert f"{stile.rules_file}:2: " in stile.run(*command, status=ERROR).stderr
    assert stile.rules_file.read_text() == "\nalow a.test\n"


def test_parallel_edits_are_all_kept(stile):
    hosts = [f"h{number}.test" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda host: stile.run("allow", host), hosts))
    assert sorted(texts(stile)) == [f"allow {host}" for host in hosts]


def test_allow_and_forget_name_the_rule_that_still_decides(stile):
    stile.write_rules("deny *.a.test")
    assert "`deny *.a.test`" in stile.run("allow", "x.a.test").stderr
    assert "`deny *.a.test` remains" in stile.run("forget", "x.a.test").stderr


def test_a_project_rule_applies_only_there(stile):
    stile.run("allow", "a.test", "--project")
    stile.run("explain", "a.test", status=ALLOW)
    stile.run("explain", "a.test", status=ASK, cwd=stile.root / "home")
    assert list(stile.directory.iterdir()) == []
    stile.run("forget", "a.test", "--project")
    stile.run("explain", "a.test", status=ASK)


def test_includes_start_at_the_including_file(stile):
    (stile.root / "home/team rules.conf").write_text("include more.conf\n")
    more = stile.root / "home/more.conf"
    stile.write_rules('include "~/team rules.conf"', "include ../home/more.conf")
    (stile.directory / "more.conf").write_text("allow b.test\n")
    assert "team rules.conf:1: cannot read" in stile.run("rules", status=ERROR).stderr
    more.write_text("allow a.test\n")
    assert texts(stile) == ["allow a.test"]
    more.write_text(f"include {stile.rules_file}\n")
    assert "includes itself" in stile.run("rules", status=ERROR).stderr


def test_trust_needs_certificates(stile, authority):
    stile.write_rules(f"trust {authority.file}", "trust stile.conf")
    assert "stile.conf:2: cannot trust" in stile.run("rules", status=ERROR).stderr


def test_pins_force_inspection_and_conflicts_are_reported(stile):
    stile.write_rules("allow *.a.test tunnel", "allow b.test raw", "deny b.test path=/x", "allow c.test raw")
    stile.set_secret("API_KEY", "made-up-value-0123456789", "--host", "api.a.test")
    listing = stile.json("rules")
    assert (listing[-1]["secret"], listing[-1]["target"]) == ("API_KEY", "api.a.test")
    assert [bool(each["conflict"]) for each in listing[1:-1]] == [True, True, False, False]
    assert "inspected, because the secret API_KEY" in stile.run("explain", "api.a.test").stdout
    assert stile.json("explain", "https://api.a.test/")[0]["secrets"] == ["API_KEY"]
    assert stile.json("explain", "http://api.a.test/")[0]["secrets"] == []


def test_a_host_of_one_label_is_not_saved_as_an_option(stile):
    stile.run("deny", "quiet.")
    assert stile.rules_file.read_text() == "deny quiet.\n"
    assert stile.json("explain", "quiet:80", status=1)[0]["rule"] == "deny quiet."
