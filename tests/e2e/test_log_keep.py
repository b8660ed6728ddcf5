"""`log keep`: which sessions a proxy removes from the log, and which it must leave."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from harness.old_sessions import DAY, HOUR, plant_session
from harness.stile import Serve
from harness.waiting import wait_for


def plant_many(stile, count):
    spell = str.maketrans("0123456789", "abcdefghij")
    return [plant_session(stile, 9 * DAY, f"{number:06}".translate(spell)) for number in range(count)]


def sessions(stile):
    return {path.name.partition(".")[0] for path in stile.log_files()}


def removals(stile):
    return [each["sessions"] for each in stile.json("log", "--events") if each["event"] == "log_removed"]


def run(stile, *rules):
    stile.write_rules(*rules)
    return stile.run("run", "--unconfined", "--", "true")


def test_a_file_that_is_tried_for_one_run_removes_nothing(stile):
    old = plant_session(stile, 3 * HOUR, "aaaaaa")
    (stile.root / "ci.conf").write_text("log keep 1h\n")
    stile.run("run", "--config", stile.root / "ci.conf", "--unconfined", "--", "true")
    assert old in sessions(stile)
    run(stile, "log keep 1h")
    assert old not in sessions(stile)


def test_only_sessions_that_ended_long_enough_ago_go(stile):
    old = [
        plant_session(stile, 3 * HOUR, "aaaaaa"),
        plant_session(stile, 3 * HOUR, "killed", stopped=False),
    ]
    old += [plant_session(stile, 2 * DAY, "silent", stopped=False, boot="another")]
    old += [plant_session(stile, 3 * HOUR, "wholly", parts=3)]
    kept = [
        plant_session(stile, HOUR, "recent"),
        plant_session(stile, 3 * HOUR, "asleep", stopped=False, boot="another"),
        plant_session(stile, 3 * HOUR, "legacy", stopped=False, boot=None),
        plant_session(stile, HOUR, "copied"),
    ]
    os.utime(stile.home / f"log/{kept[-1]}.0001.jsonl", (0, 0))
    stile.run("deny", "a.test")
    others = [stile.home / "log" / name for name in ("commands.0001.jsonl", "2020-notes.0001.jsonl")]
    for file in others:
        file.touch()
        os.utime(file, (0, 0))
    run(stile)
    assert sessions(stile) >= {*old, *kept} and removals(stile) == []
    run(stile, "log keep 2h")
    assert sessions(stile) & {*old, *kept} == set(kept) and removals(stile) == [old]
    assert all(file.exists() for file in others)
    assert f'log_removed  sessions=["{old[0]}"' in stile.run("log").stdout


def test_a_running_proxy_removes_sessions_as_they_expire_and_the_log_verifies(stile):
    stile.serve()
    (own,) = sessions(stile)
    stile.run("run", "--unconfined", "--", "true")
    (ended,) = sessions(stile) - {own}
    command = [stile.binary, "log", "--follow", "--events", "--json"]
    with subprocess.Popen(command, env=stile.environment, stdout=subprocess.PIPE) as follower:
        try:
            records = map(json.loads, follower.stdout)
            next(each for each in records if each["event"] == "stop")
            stile.change_rules("log keep 1s")
            assert next(each for each in records if each["event"] == "log_removed")["sessions"] == [ended]
            wait_for(lambda: sessions(stile) == {own}, "the run's file to go")
            stile.stop()
            assert next(records)["event"] == "stop"
        finally:
            follower.terminate()
    assert "all as they were written" in stile.run("log", "verify").stdout


def test_a_running_proxy_of_another_runtime_folder_is_kept(stile):
    stile.serve()
    (serving,) = sessions(stile)
    for file in (stile.home / "run").glob("*.json"):
        file.unlink()
    run(stile)
    (ended,) = sessions(stile) - {serving}
    (stile.root / "keep.conf").write_text("log keep 1s\n")
    command = [stile.binary, "serve", "--config", stile.root / "keep.conf", "--listen", "127.0.0.1:0"]
    sweeper = Serve(command, stile.environment, stile.directory, 1)
    try:
        wait_for(lambda: ended not in sessions(stile), "the later session to be removed")
    finally:
        sweeper.stop()
    assert serving in sessions(stile)


def test_a_backlog_goes_in_steps_among_two_proxies_and_their_readers(stile):
    planted = plant_many(stile, 400)
    run(stile, "log keep 7d")
    assert removals(stile)[0] == planted[:50]
    command = [stile.binary, "run", "--unconfined", "--", "cat"]
    options = {"env": stile.environment, "cwd": stile.directory, "stdin": subprocess.PIPE}
    with subprocess.Popen(command, **options) as one, subprocess.Popen(command, **options) as other:

        def read_all():
            stile.run("log", "--events")
            states = [each["state"] for each in stile.json("sessions") if each["session"] in planted]
            assert set(states) <= {"ended"}
            return not states

        wait_for(read_all, "the backlog to go")
    assert (one.returncode, other.returncode) == (0, 0)
    assert sorted(sum(removals(stile), [])) == planted
    stile.run("log", "verify")


def test_a_long_session_goes_over_several_steps_and_is_recorded_once(stile):
    session = plant_session(stile, 9 * DAY, parts=6)
    for file in stile.log_files()[:-1]:
        os.truncate(file, 16 << 20)
    stile.serve("log keep 7d")
    wait_for(lambda: session not in sessions(stile), "its files to go")
    assert removals(stile) == [[session]]


def test_the_longest_line_counts(stile):
    old, kept = plant_session(stile, 9 * DAY, "aaaaaa"), plant_session(stile, 3 * DAY, "bbbbbb")
    run(stile, "log keep 1d", "log keep 1w", "log keep 2d")
    assert sessions(stile) & {old, kept} == {kept}


@pytest.mark.parametrize("flags", [["--project"], ["--client", "ci"]])
def test_only_the_users_own_rules_may_say_it(stile, flags):
    source = Path(stile.json("deny", "a.test", *flags)[0]["source"])
    (stile.home / "more.conf").write_text("log keep 1d\n")
    for line in ("log keep 1d", f"include {stile.home}/more.conf"):
        source.write_text(f"{line}\n")
        said = stile.run("deny", "b.test", *flags, status=2).stderr
        assert "belongs in the user's" in said


@pytest.mark.parametrize(
    "value", ["", "0", "0d", "-1d", "30", "30 days", "1y", "5ms", "9" * 30 + "d", "36501d"]
)
def test_a_bad_duration_is_refused_with_a_next_step(stile, value):
    stile.write_rules(f"log keep {value}")
    said = stile.run("rules", status=2).stderr
    assert "stile.conf:1" in said and "like `log keep 90d`" in said and "remove the line" in said


def test_minutes_are_not_taken_for_months(stile):
    stile.write_rules("log keep 6m")
    assert "`log keep 0h6m`" in stile.run("rules", status=2).stderr
    stile.write_rules("log keep 0h6m")
    stile.run("rules")
