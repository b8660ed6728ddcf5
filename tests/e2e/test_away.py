"""An owner who is not there: the bell, tries that do not wait, and the list at a run's end."""

import json
import signal

import pytest

from harness.approvers import READY, Printer, Screen, ask, outcome, wait_for_approvers
from harness.control import Control
from harness.waiting import PATIENCE, wait_for

AWAY = "the owner is away; the question is kept for them, so go on with other work"
LOOPBACK = "resolve a.test 127.0.0.1"


@pytest.fixture
def control(proxy):
    proxy.serve(LOOPBACK)
    return Control(proxy)


def start(confined, terminal, script, *flags):
    (confined.directory / "agent").write_text(script)
    return terminal.enter(f"stile run {' '.join(flags)} -- sh agent; echo status=$?")


def project_rules(stile):
    return [line for path in stile.home.glob("projects/*.conf") for line in path.read_text().splitlines()]


def time_out(proxy):
    """Lets one question time out. A try that waited after this would outlast the test."""
    proxy.change_rules("timeout ask 2s")
    said = ask(proxy, "a.test:443").read_response("CONNECT").line
    assert "has not answered yet" in said and "go on with other work" in said
    proxy.change_rules("timeout ask 1h")


def test_a_question_under_run_rings_the_bell(confined, terminal, origin):
    terminal.call("set-hook", "-g", "alert-bell", "set -g @rang yes")
    start(confined, terminal, f"echo ready; read go; curl -s {origin.url(scheme='http')}").expect("ready")
    assert terminal.show("@rang") == ""
    terminal.enter("").expect(READY)
    assert terminal.show("@rang") == "yes"


def test_watch_rings_for_a_question_behind_one_that_nobody_waits_on(proxy, control):
    assert outcome(ask(proxy, "a.test:443")) == 403
    screen = Screen(proxy, [proxy.binary, "watch"]).expect("a.test:443", READY)
    assert screen.raw.count(b"\a") == 1
    with ask(proxy, "b.test:443").socket:
        screen.expect("1 more")
    assert screen.raw.count(b"\a") == 2
    screen.close()


@pytest.mark.parametrize("sign", ["an answer", "a key", "a new approver"])
def test_after_a_time_out_nothing_waits_until_the_owner_gives_a_sign(proxy, control, sign):
    screen = Screen(proxy, [proxy.binary, "watch"])
    wait_for_approvers(proxy, 1)
    events = control.subscribe("")
    time_out(proxy)
    assert events.next("away")["away"]
    screen.expect("until you press a key")
    for target in "a.test:443", "b.test:443":
        assert AWAY in ask(proxy, target).read_response("CONNECT").line
    assert [question["host"] for question in control.questions()] == ["a.test", "b.test"]

    if sign == "an answer":
        proxy.run("reject", "b.test")
    elif sign == "a key":
        screen.press(" ")
    else:
        control.subscribe("approver=1&person=1").close()
    assert not events.next("away")["away"]
    with ask(proxy, "a.test:443").socket:
        control.question(host="a.test", waiting=1)
    screen.close()


def test_waits_that_a_client_gives_up_add_up(proxy, control):
    proxy.change_rules("timeout ask 4s")
    person = control.subscribe("approver=1&person=1")
    impatient = ["curl", "-sv", "--max-time", "0.5", "--proxy", "%s:%d" % proxy.address, "https://a.test/"]
    assert "timed out" in proxy.execute(impatient).stderr
    wait_for(lambda: AWAY in proxy.execute(impatient).stderr, "a try that is refused at once")
    person.close()


def test_a_program_that_approves_is_waited_for_though_it_left_one_question(proxy, control):
    person = control.subscribe("approver=1&person=1")
    script = Printer(proxy, proxy.binary, "watch", "--json")
    wait_for_approvers(proxy, 2)
    time_out(proxy)
    with ask(proxy, "b.test:443").socket:
        control.question(host="b.test", waiting=1)
    script.close()
    person.close()


def test_under_run_a_key_brings_the_owner_back_and_a_reply_of_the_terminal_does_not(
    confined, terminal, origin
):
    confined.write_rules("timeout ask 2s")
    fetch = f"curl -s {origin.url(scheme='http')} | head -1"
    query = r"stty raw -echo; printf '\033[6n'; head -c 3 >/dev/null; stty sane"
    start(confined, terminal, f"{fetch}; {query}; {fetch}; read go; {fetch}")
    terminal.expect("has not answered yet", "the owner is away")
    confined.write_rules("timeout ask 1h")
    Control(confined).call("POST", "/v1/reload")
    terminal.enter("").expect(READY)
    terminal.press("n").expect("status=0")


@pytest.mark.parametrize("approver", ["watch", "watch --json"])
def test_a_run_that_asks_at_once_waits_for_an_approver_that_was_open(stile, origin, approver):
    stile.write_rules(LOOPBACK)
    screen = Screen(stile, [stile.binary, *approver.split()])
    folder = f":{(wait_for(lambda: next(stile.home.glob('run'), None), 'the folder')).stat().st_ino} "
    wait_for(lambda: folder in open("/proc/locks").read(), "the approver to open")
    # Stopped, it attaches only after the question has been asked.
    screen.process.send_signal(signal.SIGSTOP)
    command = [stile.binary, "run", "--", "curl", "-s", origin.url(scheme="http")]
    running = Printer(stile, *command)
    wait_for(lambda: stile.run("pending", "--json").stdout, "the question")
    assert json.loads(stile.run("pending", "--json").stdout)["waiting"] == 1
    screen.process.send_signal(signal.SIGCONT)
    screen.expect("a.test")
    stile.run("reject", "a.test")
    running.expect("stile refused")
    running.close()
    screen.close()
    assert "nobody to ask" in stile.execute(command).stdout


def test_away_never_waits_and_its_questions_are_answered_together(confined, terminal):
    confined.write_rules("allow github.com", "timeout ask 1h", "ask d.test")
    hosts = "a.test", "b.test", "githuh.com", "c.test", "d.test", "e.test"
    script = "".join(f"curl -s http://{host}/x >>said\n" for host in hosts) + "exit 3"
    start(confined, terminal, script, "--away")
    screen = terminal.expect("left open", "Which?")
    assert (confined.directory / "said").read_text().count(AWAY) == len(hosts)
    assert "  1  allow a.test:80\n" in screen and "asked for GET /x" in screen
    assert "Warning: This looks like github.com" in screen and "under: ask d.test" in screen
    for typed, said in [
        ("9", '"9" is not `all`, or a number from 1 to 6'),
        ("1 deny 2", "put its word first"),
        ("Deny 2,  6 always", "for every project: deny e.test:80"),
        ("read 4", "for this project: allow c.test:80 methods=GET,HEAD no-body"),
        ("2", "2 is answered"),
        ("all", "`all` leaves out 3"),
    ]:
        terminal.enter(typed).expect(said)
        wait_for(lambda: terminal.text.endswith("the rest:"), "the next prompt")
    terminal.enter("").expect("no rule can give that answer to 5", "status=3")
    assert project_rules(confined) == ["allow c.test:80 methods=GET,HEAD no-body", "allow a.test:80"]
    assert confined.rules_file.read_text().splitlines()[-2:] == ["deny b.test:80", "deny e.test:80"]


@pytest.mark.parametrize("line", ["sh -c '{}; true'", "{} & wait"])
def test_the_end_of_a_run_stalls_no_script(confined, terminal, line):
    (confined.directory / "agent").write_text("curl -s http://a.test/ >/dev/null; echo a >.envrc")
    terminal.enter(line.format("stile run --away -- sh agent") + "; echo status=$?")
    terminal.expect("they are kept", "Add the rules that you trust", "\nallow a.test:80\n", "status=0")


def test_with_no_terminal_the_list_is_ready_to_paste(confined):
    confined.write_rules("timeout ask 1h", "ask b.test")
    script = r"curl -s --path-as-is 'http://a.test/%0aallow%20evil.test'; curl -s http://b.test/"
    said = confined.shell(script, "--away").stderr
    pasted = said.split("left open")[1].split("\n", 1)[1]
    confined.write_rules(pasted)
    assert [each["rule"] for each in confined.json("rules") if each["type"] == "rule"] == ["allow a.test:80"]


def test_a_question_can_be_answered_while_an_away_run_goes_on(confined, origin):
    confined.write_rules(LOOPBACK)
    fetch = f"curl -s {origin.url(scheme='http')} | tail -1"
    with confined.start("run", "--away", "--", "sh", "-c", f"{fetch}; read go; {fetch}") as running:
        advice = running.stdout.readline().split("stile ")[1].split()
        confined.run(*advice)
        said, errors = running.communicate("\n", PATIENCE)
    assert said == "hello" and "left open" not in errors
