"""The places where an owner answers: a terminal, a script's pipe and a desktop."""

import contextlib
import fcntl
import json
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pyte

from harness.stile import SANITIZER_REPORT
from harness.waiting import PATIENCE, wait_for
from harness.wire import head

READY = "n deny"


def ask(proxy, target):
    """A connection whose CONNECT has been sent."""
    peer = proxy.dial()
    peer.send(head(f"CONNECT {target} HTTP/1.1", {"Host": target}))
    return peer


def outcome(peer):
    return peer.read_response("CONNECT").status


def count_approvers(proxy):
    (socket,) = (proxy.home / "run").glob("*.sock")
    reply = proxy.execute(["curl", "--silent", "--unix-socket", socket, "http://stile/v1/status"])
    return json.loads(reply.stdout)["approvers"]


def wait_for_approvers(proxy, count):
    wait_for(lambda: count_approvers(proxy) == count, f"{count} approvers")


class Screen:
    """A command in a pseudo-terminal, and what an emulator makes of its output."""

    def __init__(self, stile, command, columns=100, env=None):
        self.raw = b""
        self.emulator = pyte.Screen(columns, 40)
        self._stream = pyte.ByteStream(self.emulator)
        self._keyboard, self._device = pty.openpty()
        self.resize(columns)
        self.usual_settings = self.settings()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            env={**stile.environment, "TERM": "xterm", **(env or {})},
            cwd=stile.directory,
            stdin=self._device,
            stdout=self._device,
            stderr=self._device,
        )

    def resize(self, columns):
        self.emulator.resize(columns=columns)
        fcntl.ioctl(self._keyboard, termios.TIOCSWINSZ, struct.pack("HHHH", 40, columns, 0, 0))

    def settings(self):
        return termios.tcgetattr(self._device)

    @property
    def text(self):
        while select.select([self._keyboard], [], [], 0)[0]:
            data = os.read(self._keyboard, 65536)
            self.raw += data
            self._stream.feed(data)
        return "\n".join(row.rstrip() for row in self.emulator.display).rstrip()

    def expect(self, *texts):
        """Waits until all are on the screen at once, however they are wrapped."""

        def shown():
            screen = "".join(self.text.split())
            return all("".join(text.split()) in screen for text in texts)

        wait_for(shown, lambda: f"{texts} in:\n{self.text}")
        return self

    def press(self, keys):
        os.write(self._keyboard, keys.encode())
        return self

    def close(self):
        """Returns once nothing has the terminal open. A shell ends sooner than the run that it started."""
        self.process.send_signal(signal.SIGHUP)
        self.process.wait(PATIENCE)
        shown = self.text
        os.close(self._device)
        with contextlib.suppress(OSError):  # which is how a terminal tells of its last close
            while select.select([self._keyboard], [], [], PATIENCE)[0]:
                self.raw += os.read(self._keyboard, 65536)
            raise AssertionError(f"something still has the terminal open:\n{shown}")
        os.close(self._keyboard)
        assert not SANITIZER_REPORT.search(shown + self.raw.decode(errors="replace")), self.raw


class Printer:
    """A command whose output is read as it comes."""

    def __init__(self, stile, *command):
        self._printed = b""
        self.process = subprocess.Popen(
            command, env=stile.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        os.set_blocking(self.process.stdout.fileno(), False)

    @property
    def lines(self):
        self._printed += self.process.stdout.read() or b""
        return self._printed.decode().split("\n")[:-1]

    def expect(self, text):
        return wait_for(
            lambda: [line for line in self.lines if text in line], lambda: f"{text} in {self.lines}"
        )

    def close(self):
        self.process.terminate()
        self.process.wait(PATIENCE)
        self.process.stdin.close()
        self.process.stdout.close()


class NotificationService(Printer):
    def __init__(self, stile, *capabilities):
        super().__init__(
            stile, sys.executable, Path(__file__).with_name("notification_service.py"), *capabilities
        )
        self.calls("started")

    def calls(self, name, least=1):
        def seen():
            return [call for call in map(json.loads, self.lines) if call["call"] == name]

        wait_for(lambda: len(seen()) >= least, lambda: f"{least} of {name} in {self.lines}")
        return seen()

    def send(self, *signal_and_arguments):
        before = len(self.calls("sent", 0))
        self.process.stdin.write(json.dumps(signal_and_arguments).encode() + b"\n")
        self.calls("sent", before + 1)
