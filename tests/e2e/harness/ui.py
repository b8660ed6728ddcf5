"""Runs `stile ui`, and calls it as its page does."""

import contextlib
import http.client
import json
import re
import subprocess

from harness.waiting import PATIENCE


class Ui:
    def __init__(self, process):
        self._process = process
        self.address = address = process.stdout.readline().strip()
        port, self.token = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/#([a-z0-9]{32})", address).groups()
        self.port = int(port)

    def call(self, path, method="GET", body=None, **fields):
        """Gives the response, unread. A field that is None is left out."""
        fields = {"Authorization": f"Bearer {self.token}", "Connection": "close", **fields}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, body, {name: value for name, value in fields.items() if value})
        return connection.getresponse()

    def stop(self):
        if self._process.returncode is None:
            self._process.terminate()
            errors = self._process.communicate(timeout=PATIENCE)[1]
            assert self._process.returncode == 0 and len(errors.splitlines()) == 1, errors


@contextlib.contextmanager
def running_ui(stile, *arguments):
    process = subprocess.Popen(
        [stile.binary, "ui", *arguments],
        env=stile.environment,
        cwd=stile.directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        ui = Ui(process)
        yield ui
        ui.stop()
    finally:
        process.kill()
        process.wait()


def ask(proxy, target, path="/", method="GET", fields=None):
    """Sends a plain request through the proxy, and leaves its response to be read."""
    connection = http.client.HTTPConnection(*proxy.address, timeout=3 * PATIENCE)
    connection.request(method, f"http://{target}{path}", headers=fields or {})
    return connection


def write_log(stile, records):
    """The log of a session of long ago. Each record is a request, but for the members that it has."""
    session = "20200102-030405-abcd"
    (stile.home / "log").mkdir(mode=0o700, exist_ok=True)
    with open(stile.home / f"log/{session}.0001.jsonl", "w") as log:
        for number, record in enumerate(records, 1):
            time = f"2020-01-02T03:04:{number // 1000:02}.{number % 1000:03}Z"
            whole = dict(
                v=1, seq=number, time=time, session=session, event="request", id=number, verdict="allow"
            )
            whole.update(client="local", host="old.test", port=443, reason="allowed", duration_ms=1)
            whole.update({"method": "GET", "path": "/", "status": 200, **record, "mac": "0" * 32})
            print(json.dumps(whole, separators=(",", ":")), file=log)
