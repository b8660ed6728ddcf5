"""The terminal under `stile run`: job control as without stile, and questions that only the owner answers."""

import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import processes
from harness.approvers import READY
from harness.tmux import PROMPT
from harness.waiting import wait_for

QUESTION = "stile has a question"
MODES = ("alternate_on", "cursor_flag", "mouse_any_flag", "wrap_flag", "scroll_region_lower")


@pytest.fixture
def script(confined):
    """Writes a script for the agent, and gives the command line that runs it."""

    def write(text, interpreter="sh"):
        (confined.directory / "agent").write_text(text)
        return f"stile run -- {interpreter} agent"

    return write


@pytest.fixture
def fetch(origin):
    return f"curl -s -o /dev/null -w 'got %{{http_code}}\\n' {origin.url(scheme='http')}"


@pytest.fixture
def editor(confined, terminal, origin):
    """Starts the full-screen program."""

    def start():
        shutil.copy(Path(__file__).with_name("clients") / "full_screen.py", confined.directory)
        terminal.enter(f"stile run -- python3 full_screen.py {origin.url(scheme='http')}")
        return terminal.expect("editor 100x30", "┘")

    return start


def expect_status(terminal, status):
    terminal.expect_prompt()
    terminal.enter("echo status=$?").expect(f"status={status}\n")


def test_the_command_has_a_terminal_like_the_owners_and_the_owner_gets_theirs_back(confined, terminal):
    terminal.enter("stty erase ^H -ixon; stty -a >before; stile run -- sh -c 'stty -a >inside; exit 7'")
    expect_status(terminal, 7)
    terminal.enter("stty -a >after; echo done$?").expect("done0")
    before, inside, after = (
        (confined.directory / name).read_text() for name in ("before", "inside", "after")
    )
    assert "erase = ^H" in before and "rows 30; columns 100" in before
    assert before == inside == after


def test_the_command_holds_nothing_of_the_owners_terminal(terminal, script):
    agent = """
import os
held = [n for n in range(256) if os.path.exists(f"/proc/self/fd/{n}")]
print("held", held, "on", {os.fstat(n).st_dev for n in held} == {os.stat("/dev/pts").st_dev})
print("devices", os.fstat(0).st_dev, "end")
"""
    terminal.enter(script(agent, "python3") + " 7<&0 8</dev/null")
    screen = terminal.expect("held [0, 1, 2] on True", " end")
    assert int(re.search(r"devices (\d+)", screen)[1]) != os.stat(terminal.show("pane_tty")).st_dev


def test_the_command_cannot_type_into_the_owners_shell(confined, terminal, script):
    agent = r"""
import contextlib, fcntl, os, termios
for byte in b"touch typed\n":
    with contextlib.suppress(OSError):
        fcntl.ioctl(os.open("/dev/tty", os.O_RDWR), termios.TIOCSTI, bytes([byte]))
os.write(1, b"\x1b[c\x1b[6n\x1b[>q" * 50 + b"finished\n")
os._exit(0)
"""
    terminal.enter(script(agent, "python3")).expect("finished")
    expect_status(terminal, 0)
    assert not (confined.directory / "typed").exists()


def test_a_background_job_cannot_query_the_terminal(terminal, script):
    terminal.enter(script(r"printf '\033[c\033[6n\033[1mbold\033[m\n'") + " & wait").expect("bold", "Done")
    expect_status(terminal, 0)


@pytest.mark.parametrize(
    "command, status, message",
    [("no-such-thing", 127, "no-such-thing: command not found"), ("./plain", 126, "Permission denied")],
)
def test_a_command_that_cannot_start(confined, command, status, message):
    (confined.directory / "plain").write_text("")
    assert message in confined.run("run", "--", command, status=status).stderr


def test_pipes_and_a_fatal_signal_pass_through(confined):
    result = confined.run(
        "run", "--", "sh", "-c", "cat; kill $$", input="a\r\n\x1b[c", status=-signal.SIGTERM
    )
    assert result.stdout == "a\n\x1b[c"


def test_a_file_given_as_input_is_read_and_cannot_be_changed(confined):
    notes = confined.user_home / "notes"
    notes.write_text("one\ntwo\nthree\n")
    inside = 'read line; echo "inside $line"; echo planted >>/dev/stdin; chmod 777 /dev/stdin'
    script = '{ read first; "$0" run -- sh -c "$1"; cat; } <"$HOME/notes"'
    command = ["sh", "-c", script, confined.binary, inside]
    mode = notes.stat().st_mode
    assert confined.execute(command).stdout == "inside two\nthree\n"
    assert (notes.read_text(), notes.stat().st_mode) == ("one\ntwo\nthree\n", mode)

    with notes.open("w") as large:
        large.truncate(65 << 20)
    result = confined.execute(command[:2] + ['"$0" run -- echo ran <"$HOME/notes"', confined.binary])
    assert (result.returncode, result.stdout) == (2, "")
    assert "pipe it in" in result.stderr and "--unconfined" not in result.stderr


def test_a_folder_is_refused_as_a_stream(confined):
    result = confined.execute(["sh", "-c", '"$0" run -- touch ran <"$HOME"', confined.binary])
    assert result.returncode and "standard input is a folder" in result.stderr
    assert not (confined.directory / "ran").exists()


def test_the_last_output_is_shown(terminal):
    terminal.enter("stile run -- seq 50000").expect("49999\n50000\n")


def test_end_of_input(terminal, script):
    terminal.enter(script("echo reading; wc -l")).expect("reading")
    terminal.enter("one").enter("two").press("C-d").expect("one\ntwo\n2\n")
    expect_status(terminal, 0)


def test_ctrl_c_ends_the_command_and_the_script_around_it(terminal, script):
    terminal.enter(f"bash -c '{script('echo waiting; exec sleep 60')}; echo went on$?'").expect("waiting")
    expect_status(terminal.press("C-c"), 130)
    assert "went on1" not in terminal.text


@pytest.mark.parametrize("name", ["TERM", "HUP"])
def test_a_signal_reaches_the_command(terminal, script, name):
    terminal.enter(script(f"trap 'exit 9' {name}; echo waiting; sleep 60 & wait")).expect("waiting")
    os.kill(terminal.job(), signal.Signals["SIG" + name])
    expect_status(terminal, 9)


def test_ctrl_z_bg_and_fg(confined, terminal, script):
    agent = "echo waiting; until [ -e go ]; do sleep 0.05; done; echo behind; read line; echo read $line"
    terminal.enter(script(agent, "bash")).expect("waiting")
    terminal.press("C-z").expect("Stopped")
    (confined.directory / "go").touch()
    terminal.enter("clear; bg").expect("behind", "Stopped")
    terminal.enter("fg")
    wait_for(lambda: not processes.is_stopped(terminal.job()), "the job to continue")
    terminal.enter("this").expect("read this")
    expect_status(terminal, 0)


def test_a_job_started_in_the_background_gets_the_keyboard_with_fg(terminal, script):
    terminal.enter(script("read line; echo read $line") + " &").expect("Stopped")
    terminal.enter("fg")
    wait_for(lambda: not processes.is_stopped(terminal.job()), "the job to continue")
    terminal.enter("this").expect("read this")


def test_a_pager_keeps_the_keyboard(terminal, script):
    terminal.enter(f"seq 500 | {script('sed s/^/line/; exec sleep 60')} | less").expect("line1\n")
    terminal.press("Space").expect("line58\n")
    terminal.press("Space").expect("line87\n")


@pytest.mark.parametrize("wait", ["", "select.select([0], [], [])"])
def test_a_command_in_a_pipeline_gets_the_keyboard_when_it_wants_it(terminal, script, wait):
    # The echo comes through stile and the greeting through cat, in either order.
    agent = f"import select\nprint('name?', flush=True)\n{wait}\nprint('\\nhello', input())"
    terminal.enter(script(agent, "python3") + " | cat").expect("name?")
    terminal.enter("you").expect("\nhello you\n")
    expect_status(terminal, 0)


def test_a_full_screen_program_is_resized_stopped_and_continued(terminal, editor):
    editor()
    terminal.call("resize-window", "-x", 90, "-y", 20)
    terminal.expect("editor 90x20")
    terminal.press("C-z").expect("Stopped")
    terminal.enter("fg").expect("editor 90x20")
    terminal.press("x").expect("keys=[x]")
    expect_status(terminal.press("q"), 0)


@pytest.mark.parametrize("key, result", [("y", "got 200"), ("n", "got 403")])
def test_a_key_answers_and_the_screen_comes_back(terminal, script, origin, fetch, key, result):
    terminal.enter(script(f"printf 'so far: '; {fetch}")).expect(QUESTION, origin.target, READY)
    screen = terminal.press(key).expect(f"so far: {result}")
    assert screen.startswith(f"{PROMPT} stile run") and QUESTION not in screen


def test_a_question_under_a_full_screen_program(terminal, editor):
    before, modes = editor(), terminal.show(*MODES)
    assert "editor" not in terminal.press("g").expect(QUESTION, READY)
    assert terminal.show("mouse_any_flag") == "0"
    terminal.press("y").expect("result=200")
    wait_for(lambda: terminal.text == before.replace("none", "200 "), lambda: terminal.text)
    assert terminal.show(*MODES) == modes


def test_the_screen_comes_back_for_a_program_that_waits_on_a_slow_origin(terminal, editor, origin):
    origin.handler = lambda peer, request: (time.sleep(1), peer.respond("hello"))
    editor()
    terminal.press("g").expect(QUESTION, READY)
    terminal.press("y").expect("editor 100x30 keys=[] result=200", "┘")


def test_the_screen_comes_back_at_the_time_out(confined, terminal, editor):
    confined.write_rules("timeout ask 2s")
    editor()
    terminal.press("g").expect(QUESTION)
    terminal.expect("editor 100x30 keys=[] result=403", "┘")


def test_the_screen_comes_back_when_someone_else_answers(confined, terminal, editor):
    editor()
    terminal.press("g").expect(QUESTION)
    confined.run("approve", "a.test")
    terminal.expect("editor 100x30 keys=[] result=200", "┘")


def test_keys_typed_ahead_do_not_answer(confined, terminal, script, origin, fetch):
    terminal.enter(script(f"echo waiting; until [ -e go ]; do sleep 0.05; done; {fetch}")).expect("waiting")
    (confined.directory / "go").touch()
    wait_for(lambda: QUESTION in terminal.press("y", "y").text, "the question")
    terminal.expect(READY)
    terminal.press("n").expect("got 403")
    assert not origin.connections


def test_replies_and_a_hostile_screen_do_not_answer(terminal, script, origin, fetch):
    # Queries, stile's own kinds among them, in invisible line-drawing text, and always in mid-sequence.
    noise = r"n\033[5n\033[c\033[?1$p\033[>q\033[8m\033(0\033[2;3r\033[?7l\033[6"
    agent = f"stty -echo; while printf '{noise}'; do sleep 0.01; done &\n{fetch} >result; kill $!\n"
    terminal.enter(script(agent + r"printf '\033c'; cat result")).expect(QUESTION, origin.target, READY)
    assert "\x1b[8m" not in terminal.call("capture-pane", "-p", "-e")
    assert not origin.connections
    terminal.press("n").expect("got 403")


def test_output_is_held_and_not_lost(confined, terminal, script, fetch):
    agent = f"(until [ -e go ]; do sleep 0.05; done; echo meanwhile; touch said) &\n{fetch}"
    terminal.enter(script(agent)).expect(READY)
    (confined.directory / "go").touch()
    wait_for((confined.directory / "said").exists, "the agent to print")
    assert "meanwhile" not in terminal.press("o").expect("once?")
    terminal.press("y").expect("meanwhile\ngot 200")


def test_ctrl_z_and_ctrl_c_at_a_question(terminal, script, fetch):
    terminal.enter(script(fetch)).expect(READY)
    terminal.press("C-z").expect("Stopped")
    terminal.enter("fg").expect(READY)
    expect_status(terminal.press("C-c"), 130)
    assert terminal.show("alternate_on") == "0"


def test_a_background_job_announces_its_question_and_asks_after_fg(terminal, script, fetch):
    terminal.enter(script(fetch) + " &").expect("in the background", "stile approve")
    terminal.enter("fg").expect(READY)
    terminal.press("y").expect("got 200")


def test_no_question_is_shown_where_piped_output_could_draw_over_it(confined, terminal, script, fetch):
    terminal.enter(script(fetch) + " | cat").expect("cannot be held back", "`stile approve a.test`")
    confined.run("approve", "a.test")
    terminal.expect("got 200")


def test_a_terminal_that_never_replies_cannot_answer_and_stays_usable(confined, terminal, script, fetch):
    # The real terminal of stile is here one whose output nothing interprets.
    command = script(f"{fetch} & read line; echo read $line; wait")
    terminal.enter(f"script -qec '{command}' /dev/null | cat -v").expect("does not reply")
    terminal.enter("y").expect("read y")
    confined.run("approve", "a.test")
    terminal.expect("got 200")


def test_with_no_terminal_it_is_not_an_approver(confined, origin):
    confined.write_rules("resolve a.test 127.0.0.1", "timeout ask 10m")
    assert confined.shell(f"! curl -s -w '%{{http_connect}}' {origin.url()}").stdout == "403"


def test_a_notice_waits_until_the_command_ends(confined, terminal, script):
    terminal.enter(script("echo ready; read line; echo last")).expect("ready")
    confined.write_rules("alow a.test")
    wait_for(lambda: "reload_failed" in confined.log_text(), "the reload")
    assert "stay in force" not in terminal.text
    assert re.search("last\n.*stay in force", terminal.press("Enter").expect("stay in force"), re.S)
