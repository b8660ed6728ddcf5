"""`stile connect`."""

import socket
import subprocess

import pytest

from harness.agent import allow, basic
from harness.waiting import PATIENCE, wait_for


@pytest.fixture
def session(proxy, origin):
    """Starts the command on pipes, once the test has chosen a handler."""
    processes = []

    def start():
        command = [proxy.binary, "connect", origin.name, str(origin.port)]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        processes.append(subprocess.Popen(command, env=proxy.environment, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


def test_the_reply_arrives_after_the_input_has_ended(proxy, origin):
    origin.raw_handler = lambda peer: peer.send(peer.read_to_end().upper() * 100000)
    proxy.serve(allow(origin, "raw"))
    assert proxy.run("connect", origin.name, origin.port, input="\0abc").stdout.count("\0ABC") == 100000


def test_input_still_flows_after_the_server_has_finished(proxy, origin, session):
    received = []

    def greet_and_listen(peer):
        peer.send("greeting")
        peer.socket.shutdown(socket.SHUT_WR)
        received.append(peer.read_to_end())

    origin.raw_handler = greet_and_listen
    proxy.serve(allow(origin, "raw"))
    process = session()
    assert process.stdout.read() == b"greeting"
    process.stdin.write(b"\0late")
    process.stdin.close()
    assert process.wait(PATIENCE) == 0
    assert wait_for(lambda: received, "the server to read") == [b"\0late"]


def test_unread_output_does_not_stop_the_input(proxy, origin, session):
    size = 32 << 20

    def talk_and_listen(peer):
        peer.send(bytes(256 << 10))
        peer.send(b"%d" % len(peer.read_to_end()))

    origin.raw_handler = talk_and_listen
    proxy.serve(allow(origin, "raw"))
    process = session()
    process.stdin.write(bytes(size))
    process.stdin.close()
    assert process.stdout.read().lstrip(b"\0") == b"%d" % size


def test_a_refusal_names_the_fix(proxy, origin):
    proxy.serve("default deny")
    result = proxy.run("connect", origin.name, origin.port, status=1)
    assert result.stdout == "" and "403" in result.stderr and f"stile allow {origin.target}" in result.stderr


def test_a_rule_without_raw_is_explained(proxy, origin, session):
    proxy.serve(allow(origin))
    process = session()
    process.stdin.write(b"SSH-2.0-test\r\n")
    process.stdin.flush()
    assert process.wait(PATIENCE) == 1
    assert b"raw" in process.stderr.read()


@pytest.mark.parametrize("login", ["me:a%40b", "me:a@b"])
def test_the_proxy_in_the_environment_is_used_and_its_words_stay_text(stile, origin, login):
    origin.handler = lambda peer, request: peer.respond("\x1b[2Jno", status="403 Forbidden")
    url = f"http://{login}@127.0.0.1:{origin.port}/"
    result = stile.run("connect", "::1", 22, env={"HTTPS_PROXY": url}, status=1)
    assert "\\x1b[2Jno" in result.stderr
    (request,) = origin.requests
    assert (request.path, request["Proxy-Authorization"]) == ("[::1]:22", basic("me:a@b"))


@pytest.mark.parametrize(
    "host, port, scheme",
    [("a.test\r\nX: y", "22", "http"), ("a.test", "0", "http"), ("a.test", "22", "socks5")],
)
def test_bad_input_is_a_usage_error(stile, origin, host, port, scheme):
    url = f"{scheme}://me:hidden@127.0.0.1:{origin.port}"
    assert "hidden" not in stile.run("connect", host, port, env={"HTTPS_PROXY": url}, status=2).stderr
    assert origin.connections == 0
