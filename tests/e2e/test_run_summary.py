"""What `stile run` says when its command ends: the summary, the report and the learned rules."""

import json
from pathlib import Path

from harness.agent import KEY, allow, assert_no_trace
from harness.waiting import PATIENCE

SAMPLE = Path(__file__).parents[1] / "fixtures/report-1.json"


def run_script(stile, script, *flags, **options):
    """Gives what stile printed, and its report."""
    result = stile.run("run", "--report", "report.json", *flags, "--", "sh", "-c", script, **options)
    return result.stderr, json.loads((stile.directory / "report.json").read_text())


def get(*urls):
    return "; ".join(f"curl -s -o /dev/null {url}" for url in urls) + "; true"


def test_the_summary_and_the_report_tell_what_happened(confined, origin):
    confined.write_rules("default deny", allow(origin))
    confined.set_secret("API_KEY", KEY, "--host", origin.target)
    post = f'-d hello -H "Authorization: Bearer $API_KEY" https://{origin.target}/'
    printed, report = run_script(confined, get(post, post, "https://b.test/") + "; exit 7", status=7)
    assert f"reached  {origin.target} 2 times, sent 10 B, got " in printed
    assert "secret   API_KEY used 2 times\n" in printed
    assert "refused  b.test once: no rule allows it\n" in printed
    assert "to allow it: stile allow b.test:443\n" in printed
    assert_no_trace(printed + json.dumps(report))

    logged = confined.logged(host="a.test")
    expected = json.loads(SAMPLE.read_text()) | {"session": logged["session"]}
    expected["hosts"][0] |= {"port": logged["port"], "bytes_down": 2 * logged["bytes_down"]}
    expected["refusals"][0]["fix"] = "stile allow b.test:443"
    assert report == expected


def test_a_run_with_no_traffic_is_silent_whatever_came_before(confined):
    confined.write_rules("default deny")
    run_script(confined, get("https://b.test/"))
    printed, report = run_script(confined, "true", "--fail-on-deny")
    assert printed == ""
    assert (report["hosts"], report["refusals"], report["refused"]) == ([], [], 0)


def test_fail_on_deny_spares_only_quiet_rules(confined):
    confined.write_rules("default deny", "deny noise.test quiet")
    printed, report = run_script(confined, get("https://noise.test/"), "--fail-on-deny")
    assert printed == "" and report["refused"] == 0
    assert confined.logged(host="noise.test")["quiet"]
    printed, report = run_script(confined, get("https://b.test/"), "--fail-on-deny", status=1)
    assert (report["refused"], report["exit_code"]) == (1, 0)


def test_the_summary_stays_short_and_the_report_whole(confined):
    confined.write_rules("default deny")
    printed, report = run_script(confined, get("'https://h[1-30].test/'"))
    assert printed.count("refused ") == 8 and "and 22 more" in printed
    assert [row["host"] for row in report["refusals"]] == [f"h{n}.test" for n in range(1, 31)]


def test_a_long_request_counts_once(confined, origin):
    confined.write_rules(allow(origin))
    hold = f"sleep 2.5 | openssl s_client -proxy 127.0.0.1:8877 -connect {origin.target} >/dev/null 2>&1"
    _, report = run_script(confined, hold)
    assert '"open":true' in confined.log_text()
    assert [row["count"] for row in report["hosts"]] == [1]


def test_learned_rules_are_enough_for_the_next_run(confined, origin, stranger):
    known = ["default deny", allow(origin), "resolve b.test 127.0.0.1", "deny c.test"]
    needed = get(f"https://{origin.target}/", f"https://{stranger.target}/", f"https://{stranger.target}/")
    confined.write_rules(*known)
    printed, report = run_script(
        confined, needed + "; " + get("https://c.test/ https://typo.test/"), "--learn"
    )
    pasted = printed.partition(f"{confined.rules_file}\n")[2].splitlines()
    assert pasted == report["learned"] == [f"allow {stranger.target}"]
    confined.write_rules(*known, *pasted)
    _, report = run_script(confined, needed, "--fail-on-deny")
    assert [(row["count"], row["failed"]) for row in report["hosts"]] == [(1, 0), (2, 0)]


def test_the_command_cannot_forge_the_report(confined):
    folder = confined.directory / "out"
    folder.mkdir()
    report = folder / "report.json"
    report.touch()
    (confined.directory / "alias").hardlink_to(report)
    script = (
        "seq 999 > alias; rm out/report.json; mv out old; mkdir out; echo forged > out/report.json; exit 7"
    )
    confined.shell(script, "--report", "out/report.json", status=7)
    assert json.loads(report.read_text())["exit_code"] == 7

    precious = confined.user_home / "report.json"
    precious.write_text("kept")
    (confined.directory / "planted").symlink_to(confined.user_home)
    assert "symbolic link" in confined.shell("true", "--report", "planted/report.json", status=2).stderr
    assert precious.read_text() == "kept"


def test_fail_on_deny_fails_if_the_log_lost_records(confined):
    confined.write_rules("default deny")
    script = "echo ready; read go; " + get("https://b.test/")
    # Python ignores SIGXFSZ, and so stile will: its writes fail as on a full disk.
    with confined.start("run", "--fail-on-deny", "--", "sh", "-c", script, restore_signals=False) as run:
        assert run.stdout.readline() == "ready\n"
        for child in Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split():
            confined.execute(["prlimit", "--fsize=0", "--pid", child])
        _, printed = run.communicate("\n", timeout=PATIENCE)
    assert '"host":"b.test"' not in confined.log_text()
    assert run.returncode == 1 and "log lost records" in printed
