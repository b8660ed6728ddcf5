"""`stile watch`, in a pseudo-terminal and in a pipe."""

import json
import os
import re
import signal
import sys

import pytest

from harness.agent import fetch
from harness.approvers import READY, Printer, Screen, ask, count_approvers, outcome, wait_for_approvers
from harness.waiting import PATIENCE, wait_for
from harness.wire import head

LONG_NAME = "api.github.com." + "a-long-label." * 5 + "the-true-end.test"


@pytest.fixture
def site(proxy, make_origin):
    origin = make_origin("www.shop.test")
    names = ["www.shop.test", "cdn.shop.test", "b.test"]
    proxy.serve("allow github.com", "ask c.test", *(f"resolve {name} 127.0.0.1" for name in names))
    return origin


@pytest.fixture
def started(proxy, site):
    """Closes what it is given, when the test ends."""
    running = []
    yield lambda each: running.append(each) or each
    for each in running:
        each.close()


@pytest.fixture
def watch(proxy, started):
    return lambda **options: started(Screen(proxy, [proxy.binary, "watch"], **options)).expect("Watching")


def pending_hosts(proxy):
    return [question["host"] for question in proxy.json("pending")]


@pytest.mark.parametrize("key, status, logged", [("y", 200, "allow"), ("n", 403, "deny")])
def test_one_key_answers_and_the_traffic_is_shown(proxy, site, watch, key, status, logged):
    screen, peer = watch(), ask(proxy, site.target)
    screen.expect(f"(pid {os.getpid()})", f"Allow {site.target} for this session?", READY).press(key)
    assert outcome(peer) == status
    peer.close()
    screen.expect("No open questions")
    wait_for(lambda: re.search(rf":\d\d  {logged} +{site.target}", screen.text), lambda: screen.text)
    assert "shop" not in re.sub("resolve.*", "", proxy.rules_file.read_text())


@pytest.mark.parametrize(
    "keys, sentence, rule",
    [
        ("a", "always?", r"allow www\.shop\.test:\d+"),
        ("p", "for this project?", r"allow www\.shop\.test:\d+"),
        ("aw", "and all of shop.test always?", r"allow \*\.shop\.test"),
    ],
)
def test_a_lasting_answer_writes_a_rule(proxy, site, watch, keys, sentence, rule):
    screen, peer = watch(), ask(proxy, site.target)
    screen.expect(READY).press(keys).expect(sentence).press("y")
    assert outcome(peer) == 200
    assert re.search(rule, proxy.run("rules").stdout)
    assert bool(re.search("allow.*shop", proxy.rules_file.read_text())) == (keys != "p")


def test_once_and_for_a_time(proxy, site, watch):
    screen, peer = watch(), ask(proxy, site.target)
    screen.expect(READY).press("wo").expect(f"{site.target} once?").press("y")
    assert outcome(peer) == 200
    peer = ask(proxy, site.target)
    screen.expect("for this session?", READY).press("t").expect("for 1h?").press("t").expect("for 8h?")
    screen.press("y").expect("(8h)")
    assert outcome(peer) == 200


def test_once_counts_though_it_comes_right_after_an_answer(proxy, site, watch):
    screen, first = watch(), ask(proxy, "b.test:443")
    screen.expect("b.test:443", READY)
    second = ask(proxy, site.target)
    screen.expect("1 more").press("no").expect(f"{site.target} once?", READY).press("y").expect("(once)")
    assert (outcome(first), outcome(second)) == (403, 200)


def test_reading_only(proxy, site, watch):
    screen, peer = watch(), ask(proxy, site.target)
    screen.expect(READY).press("r")
    assert outcome(peer) == 200
    assert fetch(proxy, "tls", site.target).status == 200


def test_what_is_not_offered_is_not_shown(proxy, watch):
    screen, peer = watch(), ask(proxy, "c.test:443")
    screen.expect("c.test:443", READY).press("a")
    assert "y allow" not in screen.expect("Deny c.test:443 always?", READY).text
    screen.press("y").expect("one moment").expect(READY).press("sn")
    assert outcome(peer) == 403


@pytest.mark.parametrize("typed", ["\x1b[?1;2$y", "\x1by", "\x1b[200~y\x1b[201~", "\x1b]0;y\a", "hey"])
def test_a_y_that_is_not_an_answer(proxy, site, watch, typed):
    screen, peer = watch(), ask(proxy, site.target)
    screen.expect(READY).press(typed + "x").expect("one moment").expect(READY).press("n")
    assert outcome(peer) == 403


def test_a_key_typed_early_does_not_answer(proxy, site, watch):
    screen = watch()
    screen.press("y")
    peer = ask(proxy, site.target)
    screen.expect(READY).press("n")
    assert outcome(peer) == 403


@pytest.fixture
def two_questions(proxy, site, watch):
    screen, first = watch(), ask(proxy, site.target)
    screen.expect(READY)
    second = ask(proxy, f"b.test:{site.port}")
    return screen.expect("1 more"), first, second


def test_a_doubled_key_answers_one_question(two_questions):
    screen, first, second = two_questions
    screen.press("yy").expect("Allow b.test", READY).press("n")
    assert (outcome(first), outcome(second)) == (200, 403)


def test_a_key_for_a_question_that_has_gone(proxy, two_questions):
    screen, first, second = two_questions
    # Stopped, it meets the key and the news together, however slow the machine is.
    screen.process.send_signal(signal.SIGSTOP)
    proxy.run("reject", "www.shop.test")
    screen.press("y").process.send_signal(signal.SIGCONT)
    screen.expect("was denied", "Allow b.test", READY).press("n")
    assert (outcome(first), outcome(second)) == (403, 403)
    first_showing = screen.raw.partition(b"b.test")[2].partition(b"\x1b[J")[0]
    assert b"one moment" in first_showing


def test_tab_shows_the_next_and_forgets_what_was_chosen(proxy, two_questions):
    screen, _, second = two_questions
    screen.press("a\t").expect("Allow b.test", "for this session?", READY).press("y")
    assert outcome(second) == 200
    assert pending_hosts(proxy) == ["www.shop.test"]


def test_a_narrow_terminal_shows_the_whole_name(proxy, watch):
    screen, peer = watch(columns=30), ask(proxy, f"{LONG_NAME}:443")
    screen.expect(f"{LONG_NAME}:443", "Warning: This looks like github.com", READY)
    screen.resize(24)
    screen.expect(f"{LONG_NAME}:443", READY)
    assert screen.text.count("From:") == 1
    peer.close()


AGENT = r"""
import socket, sys
open("/proc/self/comm", "wb").write(b"\x1b]0;x\a\r\n\xc2\x9b2J")
peer = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
peer.sendall(b"GET http://b.test/\xc2\x9b2J\xe2\x80\xae%1b HTTP/1.1\r\nHost: b.test\r\n\r\n")
print(peer.recv(12).decode(), flush=True)
"""


def test_no_control_character_from_the_agent_reaches_the_terminal(proxy, watch, started):
    screen = watch(env={"NO_COLOR": "1"})
    agent = started(Printer(proxy, sys.executable, "-c", AGENT, str(proxy.address[1])))
    screen.expect(r"\x1b]0;x\x07\x0d\x0a\xc2\x9b2J", r"GET /\xc2\x9b2J\xe2\x80\xae%1b", READY).press("n")
    agent.expect("403")
    screen.expect("deny GET b.test")
    without_own = re.sub(rb"\x1b\[(J|\d+A|\?25l|\?2004h)|[\r\n\a]", b"", screen.raw)
    assert without_own.decode().isprintable()


@pytest.mark.parametrize("how", ["q", "\x03", "\x04", "\x1c", signal.SIGTERM, signal.SIGHUP])
def test_leaving_restores_the_terminal_and_allows_nothing(proxy, site, watch, how):
    screen, peer = watch(), ask(proxy, site.target)
    screen.expect(READY)
    assert screen.settings() != screen.usual_settings
    (screen.press if isinstance(how, str) else screen.process.send_signal)(how)
    assert screen.process.wait(PATIENCE) == 0
    assert READY not in screen.text and not screen.emulator.cursor.hidden
    assert screen.settings() == screen.usual_settings
    wait_for_approvers(proxy, 0)
    assert pending_hosts(proxy) == ["www.shop.test"] and site.connections == 0
    peer.close()


def test_ctrl_z_gives_the_terminal_back(proxy, site, started):
    screen = started(Screen(proxy, ["sh", "-mc", '"$0" watch; echo paused; read line; fg', proxy.binary]))
    screen.expect("Watching").press("\x1a").expect("paused")
    assert screen.settings() == screen.usual_settings and not screen.emulator.cursor.hidden
    wait_for_approvers(proxy, 0)
    screen.press("\n")
    wait_for_approvers(proxy, 1)
    peer = ask(proxy, site.target)
    screen.expect(READY).press("y")
    assert outcome(peer) == 200
    assert screen.press("q").process.wait(PATIENCE) == 0


def test_it_outlives_a_proxy_and_finds_the_next(proxy, site, watch):
    screen, peer = watch(), ask(proxy, site.target)
    screen.expect(READY)
    proxy.stop()
    screen.expect("No proxy is running")
    proxy.serve()
    wait_for_approvers(proxy, 1)
    peer = ask(proxy, site.target)
    screen.expect(READY).press("y")
    assert outcome(peer) == 200


def test_json_prints_each_question_once_and_makes_it_wait(proxy, site, started):
    printer = started(Printer(proxy, proxy.binary, "watch", "--json"))
    wait_for_approvers(proxy, 1)
    peers = [ask(proxy, site.target) for _ in range(3)]
    wait_for(lambda: [each["waiting"] for each in proxy.json("pending")] == [3], "three to wait")
    proxy.run("approve", json.loads(printer.expect("shop")[0])["id"])
    assert [outcome(peer) for peer in peers] == [200] * 3
    peers.append(ask(proxy, "b.test:443"))
    printer.expect("b.test")
    assert [json.loads(line)["host"] for line in printer.lines] == ["www.shop.test", "b.test"]
    printer.process.stdout.close()
    assert printer.process.wait(PATIENCE) == 0


def test_without_a_terminal_it_only_shows(proxy, site, started):
    printer = started(Printer(proxy, proxy.binary, "watch"))
    printer.expect("Watching")
    assert count_approvers(proxy) == 0
    assert outcome(ask(proxy, site.target)) == 403
    printer.expect(f"asks for {site.target}")
    printer.expect(f"deny   {site.target}")


def test_a_question_about_one_request_says_so(proxy, site, watch):
    screen = watch()
    proxy.change_rules(
        f"allow {site.target}", f"ask {site.target} methods=POST", "resolve www.shop.test 127.0.0.1"
    )
    peer = proxy.connect_tls(site.target)
    peer.send(head("POST /orders HTTP/1.1", {"Host": site.target, "Content-Length": 0}))
    screen.expect("Request: POST /orders", f"Allow this request to {site.target}", READY).press("y")
    assert peer.read_response().status == 200
