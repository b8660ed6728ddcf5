"""Runs the real binary as its owner would, in a home of its own."""

import json
import os
import re
import signal
import ssl
import subprocess
import threading

from harness import processes
from harness.waiting import PATIENCE, wait_for
from harness.wire import Peer

SANITIZER_REPORT = re.compile(r"(Address|Leak|UndefinedBehavior)Sanitizer|runtime error:")
LISTENING = re.compile(r"^stile: listening on (?:tls:)?\[?(\S+?)\]?:(\d+)$", re.MULTILINE)


class Serve:
    """One `stile serve`. What it prints goes through a pipe, which no limit on file size can break."""

    def __init__(self, command, environment, directory, listeners):
        self.output = ""
        self.process = subprocess.Popen(
            command,
            env=environment,
            cwd=directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self.pid = self.process.pid
        self.worker = None
        self._listeners = listeners
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self.output += line.decode(errors="replace")

    def wait_until_ready(self):
        self.wait_for_output("stile: listening on ", times=self._listeners)
        self.addresses = [(host, int(port)) for host, port in LISTENING.findall(self.output)]
        self.worker = wait_for(self.find_worker, "the worker to start")

    def wait_for_output(self, text, times=1):
        wait_for(
            lambda: self.output.count(text) >= times or not self._reader.is_alive(),
            lambda: f"{text!r} in:\n{self.output}",
        )
        assert self.output.count(text) >= times, f"stile ended before it said {text!r}:\n{self.output}"

    def find_worker(self):
        for pid in processes.children(self.pid):
            if processes.command_line(pid).startswith(b"stile-worker"):
                return pid
        return None

    def kill_worker(self):
        """The one way for a worker to die without failing the test. Returns once it has a successor."""
        os.kill(self.worker, signal.SIGKILL)
        self.worker = wait_for(lambda: (pid := self.find_worker()) != self.worker and pid, "a new worker")

    def memory(self, field="VmRSS"):
        """In KiB, for both processes."""
        return sum(processes.kibibytes(pid, field) for pid in (self.pid, self.worker))

    def stop(self):
        worker = self.find_worker()
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            self.process.wait()
        self._reader.join(PATIENCE)
        assert not SANITIZER_REPORT.search(self.output), self.output
        if self.worker:
            assert worker == self.worker, f"the worker died:\n{self.output}"
            assert self.process.returncode == 0, self.output


class Stile:
    def __init__(self, binary, root):
        self.binary = binary
        self.root = root
        self.home = root / "stile"
        self.directory = root / "work"
        self.rules_file = self.home / "stile.conf"
        for folder in (self.home, self.directory, root / "home"):
            folder.mkdir(mode=0o700)
        self.environment = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(root / "home"),
            "STILE_HOME": str(self.home),
            "STILE_KEY_SOURCE": "file",
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={root}/no-bus",
            "UBSAN_OPTIONS": "print_stacktrace=1",
        }
        for name in {"LSAN_STILE_WORKER", "LD_LIBRARY_PATH"} & os.environ.keys():
            self.environment[name] = os.environ[name]
        # Lines that `write_rules` puts after a test's own.
        self.settings = []
        self.server = None
        self._variables = None
        # The roots that the owner had before stile, as `stile env` finds them.
        self.user_roots = None

    def _environment(self, changes):
        merged = {**self.environment, **(changes or {})}
        return {name: value for name, value in merged.items() if value is not None}

    def execute(self, command, input="", env=None, cwd=None):
        """Runs any program in the clean environment, with no terminal. In `env`, None unsets a variable."""
        return subprocess.run(
            [str(word) for word in command],
            input=input,
            env=self._environment(env),
            cwd=cwd or self.directory,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=3 * PATIENCE,
            start_new_session=True,
        )

    def run(self, *arguments, status=0, **options):
        """Runs one stile command, which must exit with `status` unless that is None."""
        result = self.execute([self.binary, *arguments], **options)
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        assert status in (None, result.returncode), f"exit {result.returncode}: {result.stderr}"
        return result

    def run_after(self, script, *arguments, **options):
        """One stile command, in namespaces of its own that `script` has prepared."""
        isolated = ["unshare", "--map-root-user", "--net", "--mount"]
        return self.execute(
            [*isolated, "sh", "-ec", f'{script}; exec "$@"', "sh", self.binary, *arguments], **options
        )

    def json(self, *arguments, **options):
        """The objects of a listing."""
        return [json.loads(line) for line in self.run(*arguments, "--json", **options).stdout.splitlines()]

    def write_rules(self, *lines):
        draft = self.root / "draft.conf"
        draft.write_text("".join(f"{line}\n" for line in (*lines, *self.settings)))
        draft.replace(self.rules_file)

    def decline_strict(self):
        """As if the first run's offer had been answered, so that a run on a terminal starts at once."""
        (self.home / "offered").mkdir(exist_ok=True)
        (self.home / "offered/strict").touch()

    def set_secret(self, name, value, *options):
        self._variables = None
        return self.run("secret", "set", name, *options, input=value + "\n")

    def serve(self, *rules, listen=("127.0.0.1:0",), env=None):
        """Starts the proxy, with these rules if any are given."""
        assert not self.server
        if rules:
            self.write_rules(*rules)
        command = [self.binary, "serve", *(word for address in listen for word in ("--listen", address))]
        self.server = Serve(command, self._environment(env), self.directory, len(listen))
        self.server.wait_until_ready()
        self.address = self.server.addresses[0]
        return self.server

    def stop(self):
        server, self.server, self._variables = self.server, None, None
        if server:
            server.stop()

    def reload(self, what, change):
        """Calls `change`, and returns once the proxy has applied it. `what` is "rules" or "vault"."""
        notice = f"stile: {what} reloaded"
        before = self.server.output.count(notice)
        change()
        self.server.wait_for_output(notice, times=before + 1)

    def change_rules(self, *lines):
        self.reload("rules", lambda: self.write_rules(*lines))

    @property
    def variables(self):
        """What `stile env` gives an agent."""
        if not self._variables:
            self._variables = json.loads(
                self.run("env", "--format", "json", env={"SSL_CERT_FILE": self.user_roots}).stdout
            )
        return self._variables

    def agent(self, *command, env=None, **options):
        """Runs a client as an agent would."""
        return self.execute(command, env={**self.variables, **(env or {})}, **options)

    def curl(self, *arguments, **options):
        return self.agent("curl", "--silent", "--show-error", "--max-time", PATIENCE, *arguments, **options)

    def dial(self):
        return Peer.dial(self.address)

    def connect(self, target):
        """A connection on which CONNECT has succeeded."""
        peer = self.dial()
        response = peer.request_tunnel(target)
        assert response.status == 200, response
        return peer

    def tls_context(self):
        context = ssl.create_default_context(cafile=self.variables["SSL_CERT_FILE"])
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    def connect_tls(self, target):
        context = self.tls_context()
        return self.connect(target).start_tls(context, target.rpartition(":")[0].strip("[]"))

    def log_files(self):
        return sorted((self.home / "log").glob("*.jsonl"))

    def log_text(self):
        return "".join(path.read_text() for path in self.log_files())

    def logged(self, **fields):
        """Waits for a traffic record with these fields, and returns the last."""

        def matches():
            return [record for record in self.json("log") if fields.items() <= record.items()]

        return wait_for(matches, lambda: f"a record with {fields} in:\n{self.log_text()}")[-1]
