"""Chromium and Firefox, which reach nothing but 127.0.0.1, and the page of `stile ui` in one of them.

Selenium is imported where it is used, since only the slow tests need it installed.
"""

import contextlib
import os
import shutil
import socket

from harness.matrix import CLIENTS, MODULES
from harness.waiting import wait_for

GECKODRIVER = CLIENTS.parents[2] / "build-clients/geckodriver/bin/geckodriver"
DESKTOP, PHONE = (1280, 900), (390, 844)


def _installed(program):
    """Given no path to a driver, selenium would fetch one."""
    path = shutil.which(program)
    assert path, f"{program} is missing; `scripts/test --all` installs it"
    return path


def chromium(home):
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = _installed("chromium")
    for flag in (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        " --disable-component-update --disable-sync --no-proxy-server"
    ).split():
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = Service(_installed("chromedriver"), env={"HOME": str(home), "PATH": os.defpath})
    return webdriver.Chrome(service=service, options=options)


@contextlib.contextmanager
def firefox(home):
    from selenium import webdriver
    from selenium.webdriver.firefox.service import Service

    options = webdriver.FirefoxOptions()
    options.binary_location = _installed("firefox-esr")
    # Its window is otherwise never as narrow as a phone.
    (home / "profile/chrome").mkdir(parents=True)
    (home / "profile/chrome/userChrome.css").write_text(":root, :root * { min-width: 0 !important; }")
    for word in ("--headless", "--profile", str(home / "profile")):
        options.add_argument(word)
    # All but loopback goes to a proxy at a port that is held, and not listened on.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        preferences = {
            "toolkit.legacyUserProfileCustomizations.stylesheets": True,
            "network.proxy.type": 1,
            "network.proxy.failover_direct": False,
            "network.proxy.allow_bypass": False,
            "network.dns.disabled": True,
            "network.trr.mode": 5,
            "network.captive-portal-service.enabled": False,
            "network.connectivity-service.enabled": False,
        }
        for scheme in ("http", "ssl"):
            preferences[f"network.proxy.{scheme}"] = "127.0.0.1"
            preferences[f"network.proxy.{scheme}_port"] = closed.getsockname()[1]
        for name, value in preferences.items():
            options.set_preference(name, value)
        environment = {"HOME": str(home), "PATH": os.defpath}
        service = Service(_installed(GECKODRIVER), log_path=str(home / "geckodriver.log"), env=environment)
        with webdriver.Firefox(service=service, options=options) as driver:
            yield driver


NOTE_FAULTS = """
window.faults = [];
for (const type of ["error", "unhandledrejection", "securitypolicyviolation"])
  addEventListener(type, (got) => faults.push(`${type}: ${got.message ?? got.reason ?? got.blockedURI}`));
"""

# A running Firefox cannot be told to prefer another scheme, so the page's own rule for it is switched.
SET_SCHEME = """
const rules = [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules]);
window.darkRule ??= rules.find((rule) => rule.media?.mediaText.includes("dark"));
darkRule.media.mediaText = arguments[0] === "dark" ? "all" : "not all";
document.documentElement.style.colorScheme = arguments[0];
"""

RUN_AXE = """
for (const animation of document.getAnimations()) animation.finish();
return axe.run({ preload: false, resultTypes: ["violations"] }).then(({ violations }) =>
  violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)));
"""


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.run = browser.execute_script

    @contextlib.contextmanager
    def visiting(self, address):
        """Fails on a script's error or a breach of the page's policy."""
        self.resize(DESKTOP)
        try:
            self.browser.get(address)
            self.run(NOTE_FAULTS)
            yield self
            assert not self.run("return window.faults")
        finally:
            self.browser.get("about:blank")
            logged = self.browser.get_log("browser") if self.browser.name == "chrome" else []
        assert [entry for entry in logged if entry["source"] != "network"] == []

    def reload(self):
        assert self.run("return window.faults") == []
        self.browser.refresh()
        self.run(NOTE_FAULTS)

    def resize(self, size):
        width, height = size
        if self.browser.name == "chrome":
            metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        else:
            self.browser.set_window_size(width, height + self.run("return outerHeight - innerHeight"))
        wait_for(lambda: self.run("return innerWidth") == width, lambda: self.run("return innerWidth"))

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def click(self, selector):
        self.shows(selector)
        self.find(selector).click()

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].filter(n => n.checkVisibility())"
        return self.run(script + ".map(n => n.innerText)", selector)

    def _wait(self, selector, test, what):
        wait_for(
            lambda: test(self.texts(selector)), lambda: f"{what!r} at {selector} in {self.texts('body')}"
        )

    def shows(self, selector, text=""):
        self._wait(selector, lambda texts: any(text in each for each in texts), text)

    def lists(self, selector, wanted):
        self._wait(selector, lambda texts: texts == wanted, wanted)

    def has(self, selector, count):
        self._wait(selector, lambda texts: len(texts) == count, count)

    def actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.browser, duration=0)

    def press(self, keys):
        self.actions().send_keys(keys).perform()

    def settles(self, host):
        self.shows(".card.selected:has([aria-disabled=false]) .host", host)

    def watches(self, proxy, *rules):
        proxy.serve(*rules)
        self.shows("#link", "1 proxy")

    def set_scheme(self, scheme):
        self.run(SET_SCHEME, scheme)

    def violations(self):
        """What axe-core finds, in light and in dark."""
        if not self.run("return 'axe' in window"):
            self.run((MODULES / "axe-core/axe.min.js").read_text())
        found = []
        for scheme in ("dark", "light"):
            self.set_scheme(scheme)
            found += [f"{scheme}: {each}" for each in self.run(RUN_AXE)]
        return found
