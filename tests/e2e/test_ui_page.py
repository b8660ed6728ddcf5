"""The page of `stile ui`, in Chromium."""

import pytest

from harness.agent import KEY, allow, bearer, fetch
from harness.stile import Serve
from harness.ui import ask, chromium, running_ui
from harness.waiting import wait_for

pytestmark = pytest.mark.slow

RESOLVE = ("resolve a.test 127.0.0.1", "resolve b.test 127.0.0.1")


class Page:
    def __init__(self, browser):
        self.browser = browser

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].filter(n => n.checkVisibility())"
        return self.browser.execute_script(script + ".map(n => n.innerText)", selector)

    def shows(self, selector, text=""):
        wait_for(
            lambda: any(text in each for each in self.texts(selector)),
            lambda: f"{text!r} in {self.texts('body')}",
        )

    def has(self, selector, count):
        wait_for(
            lambda: len(self.texts(selector)) == count, lambda: f"{count} {selector} in {self.texts('body')}"
        )

    def press(self, keys):
        self.browser.switch_to.active_element.send_keys(keys)

    def settles(self, host):
        self.shows(".card.selected:has([aria-disabled=false]) .host", host)

    def watches(self, proxy, *rules):
        proxy.serve(*rules)
        self.shows("#link", "1 proxy")


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture
def page(browser, proxy):
    """An open page. The test fails on a script's error or a breach of the page's policy."""
    with running_ui(proxy) as ui:
        browser.get_log("browser")
        browser.get(ui.address)
        yield Page(browser)
        browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_it_follows_proxies_as_they_start_and_stop(page, proxy, origin):
    page.shows("#no-proxy", "stile serve")
    page.watches(proxy, *RESOLVE)
    second = Serve([proxy.binary, "serve", "--listen", "127.0.0.1:0"], proxy.environment, proxy.root, 1)
    try:
        second.wait_until_ready()
        page.shows("#link", "2 proxies")
        with ask(proxy, origin.target).sock:
            page.has(".card", 1)
            proxy.stop()
        page.has(".card", 0)
    finally:
        second.stop()
    page.shows("#no-proxy")


def test_the_token_leaves_the_address_and_survives_a_reload(page):
    page.shows("#no-proxy")
    assert "#" not in page.browser.current_url and page.browser.get_cookies() == []
    page.browser.refresh()
    page.shows("#no-proxy")
    page.browser.get(page.browser.current_url + "#wrong")
    page.shows("#locked", "needs its token")


def test_a_click_releases_a_connection_and_the_exception_is_revoked(page, proxy, origin):
    page.watches(proxy, *RESOLVE)
    held = ask(proxy, origin.target, "/docs")
    page.settles(origin.target)
    page.shows(".card", "GET /docs")
    page.find(".spans label:has([value=time])").click()
    page.shows(".meaning", "Ends")
    page.find(".card .allow").click()
    assert held.getresponse().read() == b"hello"
    page.press("u")
    page.shows("#exception-list", origin.target)
    page.find("#exception-list button").click()
    page.find("#confirm .danger").click()
    page.shows("#exception-list", "None")


def test_keys_write_a_rule_that_can_be_revoked(page, proxy, origin):
    page.watches(proxy, *RESOLVE)
    held = ask(proxy, origin.target)
    page.settles(origin.target)
    page.press("5r")
    assert held.getresponse().status == 200
    assert f"allow {origin.target} methods=GET,HEAD" in proxy.rules_file.read_text()
    page.press("u")
    page.shows("#rule-list", origin.target)
    page.find("#rule-list button").click()
    page.find("#confirm .danger").click()
    page.shows("#rule-list", "No rules")
    assert origin.target not in proxy.rules_file.read_text()


# Acts in the instant after the first question goes, as a finger already on its way would.
LATE_PRESSES = """
new MutationObserver((_, observer) => {
  observer.disconnect();
  for (const key of "5a") document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  document.querySelector(".card .allow").click();
}).observe(document.getElementById("questions"), { childList: true });
"""


def test_a_question_that_has_just_moved_takes_no_answer(page, proxy, origin, stranger):
    page.watches(proxy, *RESOLVE)
    first = ask(proxy, origin.target)
    page.has(".card", 1)
    second = ask(proxy, stranger.target)
    page.has(".card .allow[aria-disabled=false]", 2)
    page.browser.execute_script(LATE_PRESSES)
    page.press("a")
    assert first.getresponse().status == 200
    page.settles(stranger.target)
    assert page.texts(".spans label:has(:checked)") == ["Session"]
    page.press("d")
    assert second.getresponse().status == 403
    assert stranger.connections == 0


def test_typing_in_the_filter_answers_nothing(page, proxy, origin):
    page.watches(proxy, *RESOLVE)
    held = ask(proxy, origin.target)
    page.settles(origin.target)
    page.press("/")
    page.press("a.test")
    assert page.find("#search").get_property("value") == "a.test"
    page.find(".card .deny").click()
    assert held.getresponse().status == 403


def test_what_an_agent_sent_stays_text(page, proxy, origin):
    markup = "/<b>bold</b><img/src=x>"
    page.watches(proxy, f"ask {origin.target} path=/**", "deny b.test  # left\u202eright", *RESOLVE)
    with ask(proxy, origin.target, markup).sock:
        page.shows(".card", markup)
        assert page.texts(".card b, .card img") == []
        assert page.texts(".spans label") == ["Once", "Session", "A time"]
    page.press("u")
    page.shows("#rule-list", r"left\u{202E}right")


def test_each_piece_of_traffic_is_listed_once(page, proxy, origin):
    page.watches(proxy, allow(origin))
    for path in ("/1", "/2", "/3"):
        fetch(proxy, "plain", origin.target, path)
    tunnel = proxy.connect_tls(origin.target)
    page.shows(".outcome", "open")
    tunnel.close()
    wait_for(lambda: "open" not in page.texts(".outcome"), "the tunnel's end")
    proxy.stop()
    page.shows("#no-proxy")
    page.watches(proxy)  # a new proxy makes the page read the log again
    fetch(proxy, "plain", origin.target, "/4")
    page.shows(".record", "/4")
    assert page.texts(".record code") == ["GET /4", "tunnel", "GET /3", "GET /2", "GET /1"]


def test_traffic_and_secrets(page, proxy, origin, stranger):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    page.watches(proxy, allow(origin), "deny b.test")
    fetch(proxy, "tls", stranger.target)
    proxy.logged(host="b.test")
    page.browser.refresh()
    page.shows(".record", "b.test")
    fields = bearer(proxy.variables["API_KEY"])
    fetch(proxy, "tls", origin.target, "/v1/chat", method="POST", body="x" * 5000, fields=fields)
    page.shows(".record", "POST /v1/chat")
    page.shows("#chart", "5.0 kB")
    page.has(".record", 2)
    page.find("#verdict [value=deny]").click()
    page.has(".record", 1)
    page.find("#search").send_keys("chat")
    page.shows("#records", "Nothing matches")
    page.find("#secrets-tab").click()
    for text in ("API_KEY", origin.target, "Last used"):
        page.shows("#secret-list", text)
    assert KEY not in page.browser.page_source


def test_it_says_when_its_server_has_stopped(browser, proxy, origin):
    page = Page(browser)
    with running_ui(proxy) as ui:
        browser.get(ui.address)
        page.watches(proxy, *RESOLVE)
        held = ask(proxy, origin.target)
        page.has(".card", 1)
    page.shows("#offline", "Not connected")
    assert page.texts(".card") == [] and origin.connections == 0
    browser.get("about:blank")
    held.close()


def test_it_shows_held_changes_and_applies_or_discards_them(page, proxy):
    page.shows("#no-proxy")
    page.press("c")
    page.shows("#changes", "Nothing is held")
    script = "echo '<img src=x onerror=alert(1)>' | tee a b '<b>c'; chmod +x b"
    proxy.run("run", "--review", "--", "sh", "-c", script)
    page.find("#changes .reload").click()
    page.has(".change", 3)
    assert page.texts(".change .path") == ["b", "<b>c", "a"] and page.texts(".marked") == ["a new executable"]
    page.shows(".diff .plus", "+<img src=x onerror=alert(1)>")
    page.find(".change .discard").click()
    page.find("#discarding .danger").click()
    page.has(".change", 2)
    page.find("#changes .caption .apply").click()
    page.shows("#changes", "Nothing is held")
    assert sorted(path.name for path in proxy.directory.iterdir()) == ["<b>c", "a"]
