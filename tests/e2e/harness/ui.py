"""Runs `stile ui`, and calls it as its page does."""

import contextlib
import http.client
import os
import re
import shutil
import subprocess

from harness.waiting import PATIENCE


class Ui:
    def __init__(self, address):
        self.address = address
        port, self.token = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/#([a-z0-9]{32})", address).groups()
        self.port = int(port)

    def call(self, path, method="GET", body=None, **fields):
        """Gives the response, unread. A field that is None is left out."""
        fields = {"Authorization": f"Bearer {self.token}", "Connection": "close", **fields}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, body, {name: value for name, value in fields.items() if value})
        return connection.getresponse()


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
        yield Ui(process.stdout.readline().strip())
        process.terminate()
        errors = process.communicate(timeout=PATIENCE)[1]
        assert process.returncode == 0 and len(errors.splitlines()) == 1, errors
    finally:
        process.kill()
        process.wait()


def chromium():
    # Imported here, since only the slow tests need it installed.
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        " --disable-component-update --disable-sync --no-proxy-server --window-size=1280,1400"
    ).split():
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def ask(proxy, target, path="/", method="GET"):
    """Sends a plain request through the proxy, and leaves its response to be read."""
    connection = http.client.HTTPConnection(*proxy.address, timeout=3 * PATIENCE)
    connection.request(method, f"http://{target}{path}")
    return connection
