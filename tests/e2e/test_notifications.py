"""Questions as desktop notifications, on a private bus."""

import signal
from xml.etree import ElementTree

import pytest

from harness import processes
from harness.approvers import NotificationService, ask, count_approvers, outcome, wait_for_approvers
from harness.desktop import Desktop
from harness.waiting import wait_for
from harness.wire import head

RULES = ["resolve a.test 127.0.0.1", "resolve b.test 127.0.0.1"]


@pytest.fixture
def start_service(proxy):
    desktop, services = Desktop(proxy), []
    yield lambda *capabilities: services.append(NotificationService(proxy, *capabilities)) or services[-1]
    for each in (*services, desktop):
        each.close()


@pytest.fixture
def service(proxy, start_service):
    running = start_service("actions", "body", "body-markup")
    proxy.serve(*RULES)
    wait_for_approvers(proxy, 1)
    return running


def notifiers(proxy):
    children = processes.children(proxy.server.pid)
    return [pid for pid in children if processes.command_line(pid).startswith(b"stile-notifier")]


@pytest.mark.parametrize("action, status", [("allow", 200), ("deny", 403)])
def test_a_button_answers_for_the_session(proxy, origin, service, action, status):
    peers = [ask(proxy, origin.target) for _ in range(3)]
    shown = service.calls("Notify")[0]
    assert shown["body"].startswith(origin.target) and shown["actions"] == ["deny", "Deny", "allow", "Allow"]
    service.send("ActionInvoked", shown["id"], action)
    assert [outcome(peer) for peer in (*peers, ask(proxy, origin.target))] == [status] * 4
    assert service.calls("CloseNotification")[0]["id"] == shown["id"]
    assert len(service.calls("Notify")) == 1


def test_nothing_but_the_button_allows(proxy, origin, service, start_service):
    peer = ask(proxy, origin.target)
    number = service.calls("Notify")[0]["id"]
    start_service("bystander").send("ActionInvoked", number, "allow")
    service.send("ActionInvoked", number, "default")
    service.send("ActionInvoked", number + 1, "allow")
    service.send("ActionInvoked", number, "deny")
    assert outcome(peer) == 403


def test_the_number_of_a_dismissed_notification_means_nothing(proxy, origin, stranger, service):
    first = ask(proxy, origin.target)
    service.calls("Notify")
    second = ask(proxy, stranger.target)
    service.calls("Notify", 2)
    service.send("NotificationClosed", 1, 2)
    service.send("ActionInvoked", 1, "allow")
    service.send("ActionInvoked", 2, "allow")
    assert outcome(second) == 200
    proxy.run("reject", "a.test")
    assert outcome(first) == 403


def test_it_is_withdrawn_when_answered_elsewhere(proxy, origin, service):
    peer = ask(proxy, origin.target)
    number = service.calls("Notify")[0]["id"]
    proxy.run("approve", "a.test")
    assert service.calls("CloseNotification")[0]["id"] == number
    assert outcome(peer) == 200


def test_what_the_agent_sent_is_not_markup(proxy, service):
    peer = proxy.dial()
    peer.send(head("GET http://x.ngrok.io/<b>&amp;</b> HTTP/1.1", {"Host": "x.ngrok.io"}))
    body = ElementTree.fromstring(f"<body>{service.calls('Notify')[0]['body']}</body>")
    assert len(body) == 0 and "GET /<b>&amp;</b>" in body.text and "Warning: " in body.text


def test_it_approves_only_while_a_service_has_buttons(proxy, origin, start_service):
    proxy.serve(*RULES)
    plain = start_service("body")
    plain.calls("GetCapabilities")
    assert outcome(ask(proxy, origin.target)) == 403
    assert count_approvers(proxy) == 0 and not plain.calls("Notify", 0)
    plain.close()
    capable = start_service("actions")
    assert origin.target in capable.calls("Notify")[0]["body"]
    assert count_approvers(proxy) == 1
    capable.close()
    wait_for_approvers(proxy, 0)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_it_ends_with_the_proxy_and_withdraws_its_questions(proxy, origin, service, ending):
    (notifier,) = notifiers(proxy)
    peer = ask(proxy, origin.target)
    service.calls("Notify")
    proxy.server.worker = None  # so that the harness expects no clean exit
    proxy.server.process.send_signal(ending)
    service.calls("CloseNotification")
    wait_for(lambda: not processes.is_alive(notifier), "the notifier to end")
    peer.close()


def test_it_can_be_turned_off(proxy, start_service):
    start_service("actions")
    proxy.serve(*RULES, env={"STILE_NOTIFY": "0"})
    assert not notifiers(proxy)


@pytest.mark.parametrize("address", [None, "autolaunch:", "unix:path={root}/no-bus"])
def test_no_bus_means_no_process(proxy, address):
    proxy.serve(*RULES, env={"DBUS_SESSION_BUS_ADDRESS": address and address.format(root=proxy.root)})
    assert processes.children(proxy.server.pid) == [proxy.server.worker]
