"""Reading and verifying the audit log, and what it records of changes."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.agent import KEY, allow, fetch

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


@pytest.fixture
def sample(stile):
    """Installs the version 1 log. Gives its files: two of one session, another session, and commands."""
    shutil.copytree(FIXTURES / "vault-1/file", stile.home, dirs_exist_ok=True)
    (stile.home / "vault.key").chmod(0o600)
    shutil.copytree(FIXTURES / "log-1", stile.home / "log")
    return stile.log_files()


def lines_of(path):
    return path.read_text().splitlines(keepends=True)


def complaints(stile):
    return stile.run("log", "verify", status=1).stderr.splitlines()[:-1]


def events(stile, *members, **wanted):
    records = [each for each in stile.json("log", "--events") if wanted.items() <= each.items()]
    return [tuple(each.get(name) for name in members) for each in records]


def test_the_version_1_log_is_read_and_verified(stile, sample):
    count = len(stile.log_text().splitlines())
    assert stile.run("log", "verify").stdout.startswith(f"{count - 1} records, all as they were written")
    times = [record["time"] for record in stile.json("log", "--events")]
    assert len(times) == count and times == sorted(times)
    assert all({"host", "verdict"} <= record.keys() for record in stile.json("log"))


@pytest.mark.parametrize(
    "order, said",
    [
        ([0, 1, 3, 4], ":3: record 3 was removed"),
        ([1, 2, 3, 4], ":1: record 1 was removed"),
        ([0, 3, 4], ":2: records 2 to 3 were removed"),
        ([0, 2, 1, 3, 4], ":2: records were reordered: record 3 stands in the place of record 2"),
        ([0, 3, 2, 1, 4], ":2: records were reordered: record 4 stands in the place of record 2"),
        ([0, 2, 3, 4, 1], ":2: records were reordered"),
        ([0, 1, 1, 2, 3, 4], ":3: record 2 was repeated"),
    ],
)
def test_verify_tells_removal_from_reordering(stile, sample, order, said):
    lines = lines_of(sample[0])
    sample[0].write_text("".join(lines[index] for index in order))
    [complaint] = complaints(stile)
    assert f"{sample[0]}{said}" in complaint


@pytest.mark.parametrize(
    "old, new",
    [
        ("a.test", "x.test"),
        ('"seq":3', '"seq":9'),
        ('"seq":3', '"seq":1'),
        ('"mac":"', '"mac":"0'),
        (",", ""),
    ],
)
def test_verify_names_a_changed_record(stile, sample, old, new):
    lines = lines_of(sample[0])
    lines[2] = lines[2].replace(old, new)
    sample[0].write_text("".join(lines))
    assert complaints(stile) == [f"stile: {sample[0]}:3: record 3 was changed"]


def test_verify_accounts_for_a_deleted_part_and_checks_the_rest(stile, sample):
    sample[0].unlink()
    [complaint] = complaints(stile)
    assert f"{sample[1]}:1: records 1 to 5 were removed" in complaint and "earlier file" in complaint
    sample[1].write_text(sample[1].read_text().replace('"stop"', '"spot"'))
    assert complaints(stile)[1].endswith("was changed")


def test_verify_sees_across_parts(stile, sample):
    first, second = (path.read_text() for path in sample[:2])
    sample[0].write_text("".join(lines_of(sample[0])[:-1]))
    assert f"{sample[1]}:1: record 5 was removed" in complaints(stile)[0]
    sample[0].write_text(second)
    sample[1].write_text(first)
    assert f"{sample[0]}:1: records were reordered" in complaints(stile)[0]


def test_verify_sees_what_came_from_another_session(stile, sample):
    moved = f"was moved here from session {sample[2].name.split('.')[0]}"
    lines = lines_of(sample[0])
    sample[0].write_text("".join([lines[0], lines_of(sample[2])[1], *lines[2:]]))
    assert complaints(stile) == [f"stile: {sample[0]}:2: record 2 {moved}"]
    sample[0].write_text("".join(lines))
    renamed = sample[2].rename(sample[2].with_name("other.0001.jsonl"))
    assert complaints(stile) == [f"stile: {renamed}:1: record 1 {moved}"]


def test_a_seal_cannot_be_wiped_from_the_middle(stile, sample):
    first, *rest = lines_of(sample[3])
    sample[3].write_text("".join([first.replace(json.loads(first)["mac"], "-" * 32), *rest]))
    assert "was changed" in complaints(stile)[0]


def test_filters(stile, sample):
    def hosts(*flags):
        return [record["host"] for record in stile.json("log", *flags)]

    everything = stile.json("log")
    assert hosts("--host", "*.b.test") == hosts("--verdict", "deny") == ["x.b.test"] * 3 + ["y.b.test"]
    assert hosts("--host", "A.TEST") == ["a.test"] * 3 and hosts("--host", "a.test:1") == []
    assert hosts("--host", r"re:y\.b\.test") == ["y.b.test"]
    assert hosts("--session", everything[-1]["session"]) == ["y.b.test"]
    assert hosts("--since", everything[-1]["time"]) == ["y.b.test"]
    assert hosts("--until", everything[-2]["time"]) == hosts()[:-1]
    assert hosts("--until", "2001-01-01") == []


@pytest.mark.parametrize(
    "flags",
    [
        "--since soon",
        "--verdict maybe",
        "--denied --verdict allow",
        "--host a..b",
        "--since 1h --until 2h",
        "--summary --follow",
    ],
)
def test_a_bad_filter_is_a_usage_error(stile, flags):
    assert stile.run("log", *flags.split(), status=2).stderr.startswith("stile: ")


def test_the_text_view_folds_repeats_and_shows_changes(stile, sample):
    text = stile.run("log").stdout
    [folded] = [line for line in text.splitlines() if "x.b.test" in line]
    assert "deny   GET x.b.test:80/ 403  the rule `deny *.b.test` denies it; try: stile forget" in folded
    assert "(3 times, to " in folded
    assert "rule_added  deny c.test  reason=it tracks" in text and "secret_set  OTHER_KEY" in text
    assert " start " not in text and " start " in stile.run("log", "--events").stdout


def test_the_summary_leaves_quiet_traffic_out(stile, sample):
    totals = {each["host"]: each for each in stile.json("log", "--summary")}
    counts = {host: (each["allowed"], each["denied"]) for host, each in totals.items()}
    assert counts == {"a.test": (3, 0), "x.b.test": (0, 3), "y.b.test": (0, 1)}
    assert totals["a.test"]["bytes_up"] == sum(
        each["bytes_up"] for each in stile.json("log", "--host", "a.test")
    )
    assert stile.json("log", "--host", "quiet.test")
    rows = [line.split()[:3] for line in stile.run("log", "--summary").stdout.splitlines()]
    assert rows[:2] == [["HOST", "ALLOWED", "DENIED"], ["a.test", "3", "0"]]


def test_a_duration_counts_back_from_now(proxy, origin):
    proxy.serve(allow(origin))
    fetch(proxy, "plain", origin.target)
    record = proxy.logged(status=200)
    assert proxy.json("log", "--since", "1h") == [record] and proxy.json("log", "--until", "1h") == []


def test_commands_are_recorded_with_no_proxy_and_sealed_later(stile):
    stile.run("allow", "a.test", "b.test", "--reason", "for the build")
    stile.run("allow", "a.test")  # changes nothing
    stile.run("forget", "b.test", "--reason", "unused")
    assert not (stile.home / "vault").exists()
    assert events(stile, "event", "rule", "reason") == [
        ("rule_added", "allow a.test", "for the build"),
        ("rule_added", "allow b.test", "for the build"),
        ("rule_removed", "allow b.test", "unused"),
    ]
    assert "sealed them: 3" in stile.run("log", "verify").stdout and stile.json("log") == []

    stile.set_secret("API_KEY", KEY, "--host", "a.test")
    stile.run("secret", "rm", "API_KEY")
    assert events(stile, "event", "records", "name")[3:] == [
        ("sealed", 3, None),
        ("secret_set", None, "API_KEY"),
        ("secret_removed", None, "API_KEY"),
    ]
    assert (
        events(stile, "pins", event="secret_set")[0][0][0]["host"] == "a.test" and KEY not in stile.log_text()
    )
    stile.run("deny", "c.test")
    stile.serve()
    stile.stop()
    assert "sealed them" not in stile.run("log", "verify").stdout
    commands = stile.log_files()[-1]
    commands.write_text(commands.read_text().replace("deny c.test", "deny d.test"))
    assert complaints(stile) == [f"stile: {commands}:7: record 7 was changed"]


def test_commands_at_once_and_after_a_torn_write_keep_one_chain(stile):
    stile.set_secret("API_KEY", KEY, "--host", "a.test")
    with stile.log_files()[0].open("a") as file:
        file.write('{"v":1,"seq":2,"ti')
    commands = [[stile.binary, "deny", *(f"h{n}-{m}.test" for m in range(10))] for n in range(6)]
    running = [subprocess.Popen(each, env=stile.environment, stdout=subprocess.DEVNULL) for each in commands]
    assert [each.wait() for each in running] == [0] * 6
    stile.run("secret", "rm", "API_KEY")
    assert stile.run("log", "verify").stdout == "63 records, all as they were written\n"


def test_a_change_stands_if_it_cannot_be_recorded(stile):
    (stile.home / "log").write_text("in the way")
    assert "not recorded" in stile.run("allow", "a.test").stderr
    assert "allow a.test" in stile.rules_file.read_text()


def test_a_running_proxy_records_edits_by_hand(proxy):
    proxy.serve("allow a.test", "allow kept.test")
    proxy.change_rules("allow kept.test", "deny b.test  # it tracks", "default deny")
    proxy.change_rules("allow kept.test", "deny b.test", *(f"deny h{n}.test" for n in range(130)))
    proxy.stop()
    changes = events(proxy, "event", "rule", "reason", by="reload")
    assert changes[:2] == [("rule_removed", "allow a.test", None), ("rule_added", "deny b.test", "it tracks")]
    assert len(changes) == 102 and events(proxy, "added", "removed", event="rules_unlisted") == [(30, 0)]
    assert events(proxy, "to", event="default_changed")[0] == ("deny",)
    proxy.run("log", "verify")


def test_a_change_is_in_force_and_sealed_when_its_command_returns(proxy, origin):
    proxy.serve()
    proxy.run("allow", origin.target, "private")
    assert fetch(proxy, "plain", origin.target).status == 200
    assert "sealed them" not in proxy.run("log", "verify").stdout
    proxy.run("deny", origin.target)
    assert fetch(proxy, "plain", origin.target).status == 403
