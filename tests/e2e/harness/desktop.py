"""What a person's session has, private to the test: a D-Bus with a keyring on it, and a terminal."""

import os
import pty
import select
import subprocess
import termios

from harness.waiting import PATIENCE, wait_for

# It names no service folder, so the bus starts nothing by itself.
BUS_CONFIGURATION = """<busconfig>
  <type>session</type>
  <listen>unix:path={socket}</listen>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""


class Desktop:
    def __init__(self, stile):
        self.stile = stile
        socket, configuration = stile.root / "bus", stile.root / "bus.conf"
        configuration.write_text(BUS_CONFIGURATION.format(socket=socket))
        stile.environment["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={socket}"
        stile.environment["XDG_RUNTIME_DIR"] = str(stile.root)
        self.daemons = []
        self._start("dbus-daemon", "--nofork", f"--config-file={configuration}")
        wait_for(lambda: self._names(), "the bus")

    def _start(self, *command, input=b""):
        daemon = subprocess.Popen(command, env=self.stile.environment, stdin=subprocess.PIPE)
        self.daemons.append(daemon)
        with daemon.stdin:
            daemon.stdin.write(input)

    def _call(self, service, path, method, *arguments):
        command = ["dbus-send", "--session", "--print-reply", f"--dest={service}", path, method, *arguments]
        return self.stile.execute(command).stdout

    def _names(self):
        return self._call("org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames")

    def start_keyring(self, with_collection=True):
        unlock = ["--unlock"] if with_collection else []
        self._start("gnome-keyring-daemon", "--foreground", "--components=secrets", *unlock, input=b"login")
        wait_for(lambda: "org.freedesktop.secrets" in self._names(), "the keyring")

    def lock_keyring(self):
        assert self._call(
            "org.freedesktop.secrets",
            "/org/freedesktop/secrets",
            "org.freedesktop.Secret.Service.Lock",
            "array:objpath:/org/freedesktop/secrets/collection/login",
        )

    def close(self):
        for daemon in reversed(self.daemons):
            daemon.kill()
            daemon.wait()


class Terminal:
    """One stile command, with a pseudo-terminal as its controlling terminal and all three streams."""

    def __init__(self, stile, *arguments):
        self.screen = ""
        self._keyboard, self._device = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", stile.binary, *arguments],
            env=stile.environment,
            cwd=stile.directory,
            stdin=self._device,
            stdout=self._device,
            stderr=self._device,
        )

    def _refresh(self):
        while select.select([self._keyboard], [], [], 0)[0]:
            self.screen += os.read(self._keyboard, 4096).decode()
        return self.screen

    def answer(self, question, keys):
        wait_for(lambda: question in self._refresh(), lambda: f"{question!r} in {self.screen!r}")
        os.write(self._keyboard, keys.encode())
        return self

    def finish(self):
        """The exit status. The terminal must echo again."""
        try:
            status = self.process.wait(PATIENCE)
            self._refresh()
            assert termios.tcgetattr(self._device)[3] & termios.ECHO
            return status
        finally:
            self.process.kill()
            os.close(self._keyboard)
            os.close(self._device)
