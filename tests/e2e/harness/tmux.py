"""An owner's shell in a real terminal: a tmux server of the test's own."""

import os
import signal

from harness import processes
from harness.stile import SANITIZER_REPORT
from harness.waiting import wait_for

PROMPT = "owner>"


class Tmux:
    def __init__(self, stile):
        self._stile = stile
        stile.decline_strict()
        self._socket = stile.root / "tmux.sock"
        shell = [
            "env",
            "HISTFILE=",
            f"PS1={PROMPT} ",
            f"PATH={stile.binary.parent}:/usr/bin:/bin",
            "bash",
            "--norc",
            "-b",
        ]
        self.call("-f", "/dev/null", "new-session", "-d", "-x", 100, "-y", 30, *shell)
        self.shell = int(self.show("pane_pid"))
        self.expect(PROMPT)

    def call(self, *words):
        result = self._stile.execute(["tmux", "-u", "-S", self._socket, *words])
        assert result.returncode == 0, result.stderr
        return result.stdout

    def show(self, *variables):
        return self.call("display-message", "-p", " ".join(f"#{{{name}}}" for name in variables)).strip()

    @property
    def text(self):
        return self.call("capture-pane", "-p").rstrip()

    def expect(self, *texts):
        """Waits until all are on the screen at once, and gives the screen."""

        def shown():
            screen = self.text
            return all(text in screen for text in texts) and screen

        return wait_for(shown, lambda: f"{texts} in:\n{self.text}")

    def expect_prompt(self):
        wait_for(lambda: self.text.endswith(PROMPT), lambda: f"an empty prompt in:\n{self.text}")

    def clear(self):
        self.enter("clear")
        wait_for(lambda: self.text == PROMPT, "an empty screen")
        return self

    def press(self, *keys):
        self.call("send-keys", *keys)
        return self

    def enter(self, line):
        self.call("send-keys", "-l", line)
        return self.press("Enter")

    def job(self):
        """The pid of the shell's only child."""
        (pid,) = processes.children(self.shell)
        return pid

    def close(self):
        history = self.call("capture-pane", "-p", "-S", "-")
        jobs = processes.descendants(self.shell)
        self.call("kill-server")
        try:
            wait_for(lambda: not any(map(processes.is_alive, jobs)), "the jobs to end at the hang-up")
        finally:
            for pid in filter(processes.is_alive, jobs):
                os.kill(pid, signal.SIGKILL)
        assert not SANITIZER_REPORT.search(history), history
