"""The page of `stile ui`, in Chromium and in Firefox. A browser is dear, so each test is a long scenario."""

import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import browsers
from harness.agent import KEY, allow, basic, bearer, fetch
from harness.browsers import PHONE, Page
from harness.stile import Serve
from harness.ui import ask, running_ui, write_log
from harness.waiting import wait_for

pytestmark = pytest.mark.slow

RESOLVE = ("resolve a.test 127.0.0.1", "resolve b.test 127.0.0.1")
TABS = ("traffic", "runs", "rules", "secrets", "changes")
ESCAPE = "\ue00c"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("browser")) as driver:
        yield driver


@pytest.fixture
def page(browser, proxy):
    with running_ui(proxy) as ui, Page(browser).visiting(ui.address) as opened:
        opened.shows("#no-proxy", "stile serve")
        yield opened


def search(page, words):
    page.run("arguments[0].focus(); arguments[0].select()", page.find("#search"))
    page.press(words)


def revoke(page, selector):
    page.click(selector)
    page.click("#confirm .danger")


def test_it_follows_proxies_and_claims_nothing_without_its_server(browser, proxy, origin):
    with running_ui(proxy) as ui, Page(browser).visiting(ui.address) as page:
        page.shows("#no-proxy")
        assert "#" not in browser.current_url and browser.get_cookies() == []
        page.reload()
        page.watches(proxy, *RESOLVE)
        second = Serve([proxy.binary, "serve", "--listen", "127.0.0.1:0"], proxy.environment, proxy.root, 1)
        try:
            second.wait_until_ready()
            page.shows("#link", "2 proxies")
            with ask(proxy, origin.target).sock:
                page.has(".card", 1)
                proxy.stop()
            page.has(".card", 0)
            os.kill(second.pid, signal.SIGSTOP)
            page.reload()
            page.press("u")
            page.shows("#exception-list", proxy.root.name)
            assert "None" not in page.texts("#rules")[0] and "No rules" not in page.texts("#rules")[0]
            os.kill(second.pid, signal.SIGCONT)
            page.shows("#exception-list", "None are in force")
        finally:
            os.kill(second.pid, signal.SIGCONT)
            second.stop()
        page.shows("#no-proxy")

        page.watches(proxy, *RESOLVE, "timeout ask 1s")
        assert ask(proxy, "b.test").getresponse().status == 403
        page.shows("#link", "Away")
        page.click("#traffic-tab")
        page.shows("#link", "1 proxy")
        proxy.stop()
        page.shows("#no-proxy")

        page.watches(proxy, *RESOLVE)
        with ask(proxy, origin.target).sock:
            page.has(".card", 1)
            ui.stop()
            page.shows("#offline", "Not connected")
        assert page.texts(".card") == [] and origin.connections == 0
        for tab in TABS:
            page.click(f"#{tab}-tab")
            assert page.texts(".panels > :not(.tabs, .unseen, :empty)") == [
                "Not connected, so nothing here is known."
            ]
        with running_ui(proxy, "--port", str(ui.port)):
            page.shows("#locked", "needs its token")


def test_answers_are_listed_and_only_what_can_be_revoked_offers_it(page, proxy, origin, stranger):
    token = proxy.run("client", "add", "ci").stdout.strip()
    (proxy.home / "more.conf").write_text("deny included.test  # left\u202eright\n")
    (proxy.root / "home/.npmrc").write_text("registry=https://mirror.test/\n")
    rules = ("use pypi", "registry npm", f"include {proxy.home}/more.conf", *RESOLVE)
    page.watches(proxy, *rules)
    page.press("u")
    page.shows("#rule-list", r"left\u{202E}right")
    assert "preset pypi" in page.texts("#rule-list")[0] and "stile.conf:2" in page.texts("#rule-list")[0]
    assert page.texts("#rule-list button") == []

    held = ask(proxy, origin.target, "/docs")
    page.settles(origin.target)
    page.shows(".card", "GET /docs")
    page.click(".spans label:has([value=time])")
    page.find(".meaning select").send_keys("15")
    assert page.texts(".spans label:has(:checked)") == ["A time"]
    page.settles(origin.target)
    page.click(".card .allow")
    assert held.getresponse().read() == b"hello"
    page.shows("#toast", f"For 15 minutes: allow {origin.target}")
    revoke(page, "#exception-list button")
    page.shows("#exception-list", "None")

    held = ask(proxy, stranger.target, fields={"Proxy-Authorization": basic(f"ci:{token}")})
    page.settles(stranger.target)
    page.shows(".card .facts", "Client\nci")
    assert "Project" not in page.texts(".spans label")
    page.press("5")
    page.shows(".meaning", "a rule for the client ci")
    page.press("a")
    assert held.getresponse().status == 200
    page.shows("#toast", "Always, for the client ci")
    page.shows("#rule-list li:has(button)", "only for the client ci")
    page.has("#rule-list button", 1)
    revoke(page, "#rule-list button")
    page.has("#rule-list button", 0)
    (proxy.home / "clients/ci.conf").write_text((proxy.home / "clients/ci.conf").read_text() + "nonsense\n")
    page.shows("#problems", "ci.conf:1")
    (proxy.home / "clients/ci.conf").unlink()

    held = ask(proxy, origin.target)
    page.settles(origin.target)
    page.press("5r")
    assert held.getresponse().status == 200
    page.has("#rule-list button", 1)
    good = proxy.rules_file.read_text()
    assert f"allow {origin.target} methods=GET,HEAD" in good
    proxy.rules_file.write_text("alow x.test\n" + good)
    page.shows("#problems", "stile.conf:1")
    page.shows("#problems", "the old ones stay in force")
    page.has("#rule-list button", 0)
    proxy.rules_file.write_text(good)
    page.has("#problems > *", 0)
    revoke(page, "#rule-list button")
    page.has("#rule-list button", 0)
    assert origin.target not in proxy.rules_file.read_text()


PRESS = """
const press = (keys) => {
  for (const key of keys) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
};
"""

# Acts in the instant after a question goes, as a finger already on its way would.
LATE_PRESSES = (
    PRESS
    + """
new MutationObserver((_, observer) => {
  observer.disconnect();
  press(arguments[0]);
  for (const selector of arguments[1]) document.querySelector(`.card.selected ${selector}`).click();
}).observe(document.getElementById("questions"), { childList: true });
"""
)

IS_IN_VIEW = """
const { x, y, width, height } = arguments[0].getBoundingClientRect();
return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2));
"""


def test_each_fault_of_a_proxy_is_shown_while_it_lasts(page, proxy, origin):
    def is_told(*texts):
        for text in texts:
            page.shows("#problems", text)
        page.has("#problems > *", 1)

    keys, vault = proxy.directory / "keys", proxy.home / "vault"
    keys.mkdir()
    proxy.set_secret("API_KEY", KEY, "--host", "a.test")
    page.watches(proxy, *RESOLVE, allow(origin), "guard keys")

    whole = vault.read_bytes()
    vault.write_bytes(whole[:-1])
    is_told("The vault does not load, so the old secrets stay in force")
    vault.write_bytes(whole)

    (keys / "a.env").write_text("".join(f"TOKEN_{line}=k{os.urandom(8).hex()}\n" for line in range(4097)))
    is_told("New requests are refused", "the guard is over a limit")
    assert fetch(proxy, "plain", origin.target).status == 503
    (keys / "a.env").write_text("")
    wait_for(lambda: fetch(proxy, "plain", origin.target).status == 200, "requests to be served again")

    limits = resource.prlimit(proxy.server.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(proxy.server.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    wait_for(lambda: fetch(proxy, "plain", origin.target).status == 503, "requests to be stopped")
    is_told("New requests are refused", "the audit log cannot be written")
    resource.prlimit(proxy.server.pid, resource.RLIMIT_FSIZE, limits)
    page.has("#problems > *", 0)


def test_no_press_answers_more_than_was_meant(page, proxy):
    def chosen():
        return page.texts(".card.selected .spans label:has(:checked)")

    def answers():
        return [
            (each["host"], each["answer"], each["for"])
            for each in proxy.json("log", "--events")
            if "for" in each
        ]

    write_log(proxy, [{"path": f"/{number}"} for number in range(50)])
    page.watches(proxy, *(f"resolve q{number}.test 127.0.0.1" for number in range(7)))
    page.has(".record", 50)
    page.run("scrollTo(0, document.body.scrollHeight)")
    held = []
    for number in range(7):
        held.append(ask(proxy, f"q{number}.test:{proxy.address[1]}"))  # the proxy refuses its own port
        page.has(".card", number + 1)
    assert page.run("return scrollY") > 500 and page.run(IS_IN_VIEW, page.find(".card .allow"))

    page.press("jjj")
    page.settles("q3.test")
    page.run(LATE_PRESSES, "1a", [".allow"])
    page.press("d")
    page.settles("q4.test")
    assert chosen() == ["Once"] and page.run(IS_IN_VIEW, page.find(".card.selected .allow"))
    page.run(LATE_PRESSES, "3", [])
    page.press("a")
    page.shows("#toast", "Once: allow q4.test")
    page.settles("q5.test")
    assert chosen() == []
    page.shows(".card.selected .meaning", "too early")
    page.press("a2")
    page.run(PRESS + "press('status')")
    page.settles("q5.test")
    page.press("/a.test")
    assert page.find("#search").get_property("value") == "a.test"
    page.press(ESCAPE)
    page.settles("q5.test")
    page.run(LATE_PRESSES, "", ["label:has([value=once])"])
    page.press("d")
    page.settles("q6.test")
    assert chosen() == ["Once"]

    (question,) = (each for each in proxy.json("pending") if each["host"] == "q6.test")
    proxy.run("reject", question["id"])
    page.has(".card", 3)
    page.has(".card .allow[aria-disabled=false]", 3)
    page.press("a")
    page.settles("q0.test")
    page.run(PRESS + "press('d1')")  # before the proxy can have answered
    page.settles("q1.test")
    assert chosen() == ["Once"]
    assert answers() == [
        ("q3.test", "deny", "session"),
        ("q4.test", "allow", "once"),
        ("q5.test", "deny", "session"),
        ("q6.test", "deny", "session"),
        ("q0.test", "deny", "session"),
    ]


def test_a_key_on_the_page_ends_being_away(page, proxy, origin):
    page.watches(proxy, "timeout ask 1s", *RESOLVE)
    assert b"has not answered yet" in ask(proxy, origin.target).getresponse().read()
    page.shows("#link", "Away")
    proxy.change_rules("timeout ask 1h", *RESOLVE)
    assert b"the owner is away" in ask(proxy, origin.target).getresponse().read()
    page.press("t")
    page.shows("#link", "Watching")
    with ask(proxy, origin.target).sock:
        page.shows(".card", "1 waiting")


def test_requests_that_were_logged_together_keep_their_order_in_a_timeline(page, proxy):
    together = {"time": "2020-01-02T03:04:05.163Z"}
    write_log(proxy, [{**together, "host": f"{number}.test", "duration_ms": number} for number in range(3)])
    read = "return import('./timeline.js').then((module) => module.readTimeline(arguments[0]))"
    steps = page.run(read, "20200102-030405-abcd")["records"]
    assert [step["host"] for step in steps] == ["0.test", "1.test", "2.test"]


NEXT_DAY = """
const Real = Date;
window.Date = class extends Real { constructor(time = Real.now() + 86400000) { super(time); } };
"""


def test_traffic_and_secrets_are_told_as_they_were(page, proxy, origin, stranger):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    page.watches(proxy, allow(origin), allow(stranger, "inspect"))
    page.press("s")
    page.shows("#secret-list", "Not used yet")
    page.press("t")
    fields = bearer(proxy.variables["API_KEY"])
    fetch(proxy, "tls", origin.target, "/v1/chat", method="POST", body="x" * 5000, fields=fields)
    page.shows("#chart", "5.0 kB")
    fetch(proxy, "tls", stranger.target, "/leak", fields=bearer(KEY))
    fetch(proxy, "tls", origin.target, "/own", fields=bearer(KEY))
    assert KEY not in stranger.requests[0]["Authorization"] and KEY in origin.requests[1]["Authorization"]
    page.lists(".record .badge.ask", ["real API_KEY exposed", "real API_KEY caught"])
    with proxy.dial().socket as client:
        client.sendall(f"GET http://{origin.target}/café HTTP/1.1\r\nHost: {origin.target}\r\n\r\n".encode())
        page.shows(".record", "GET /café")
    proxy.stop()
    page.shows("#no-proxy")

    page.watches(proxy, allow(origin), f"allow {stranger.target} private tunnel")
    ended, cut = proxy.connect_tls(stranger.target), proxy.connect_tls(stranger.target)
    wait_for(lambda: page.texts(".outcome").count("open") == 2, "two open tunnels")
    ended.close()
    wait_for(lambda: page.texts(".outcome").count("open") == 1, "a tunnel's end")
    page.press("s")
    for text in ("API_KEY", origin.target, "Last used"):
        page.shows("#secret-list", text)
    assert KEY not in page.browser.page_source
    page.press("t")
    wait_for(lambda: proxy.log_text().count('"event":"tunnel"') == 3, "the log")
    proxy.server.kill_worker()
    page.shows(".outcome", "no end recorded")
    cut.close()
    cut = proxy.connect_tls(stranger.target)
    wait_for(lambda: proxy.log_text().count('"event":"tunnel"') == 4, "the log")
    page.shows(".outcome", "open")
    server, proxy.server = proxy.server, None
    os.killpg(server.pid, signal.SIGKILL)
    server.process.wait()
    cut.close()
    wait_for(lambda: page.texts(".outcome").count("no end recorded") == 2, "the proxy's death")
    page.lists(".record code", [*["tunnel"] * 3, "GET /café", "GET /own", "GET /leak", "POST /v1/chat"])
    printed = proxy.run("log").stdout
    assert "/café" in printed and "the agent has the real value of API_KEY" in printed
    for words, paths in (
        ("api_key caught", ["GET /leak"]),
        ("exposed", ["GET /own"]),
        ("CAFé", ["GET /café"]),
    ):
        search(page, words)
        page.shows("#traffic-total", "1 record,")
        page.lists(".record code", paths)

    assert page.texts(".date") == []
    page.run(NEXT_DAY)
    page.has(".record .date", 1)


COUNT_TICKS = "return performance.getEntries().filter(({ name }) => name.endsWith('/v1/status')).length"


def test_a_long_log_is_searched_and_a_live_list_keeps_what_is_touched(page, proxy, origin):
    old = [
        {"host": "shop.test", "path": "/old", "status": 403, "bytes_up": 900},
        {"host": "myshop.test", "bytes_up": 800},
    ]
    write_log(proxy, old + [{"path": "/filler"}] * 2000)
    page.watches(proxy, allow(origin))
    page.shows("#traffic-total", "The latest 2,000 records, 0 denied. The log has older ones")
    assert len(page.texts(".record .date")) == 50
    search(page, "403")
    page.lists(".record code", ["GET /old"])
    page.click(".record")
    page.shows("details[open] .facts", "403")
    search(page, "shop")
    page.has(".chart-row", 2)
    page.click(".chart-row")
    page.shows("#traffic-total", "1 record,")
    assert page.texts(".record strong") == ["shop.test"]
    page.click("#host")
    page.has(".record", 2)
    page.find("#verdict [value=deny]").click()
    page.shows("#records", "Nothing matches")
    page.find("#verdict [value='']").click()
    search(page, "/live")

    client = proxy.dial()

    def send(*numbers):
        for number in numbers:
            client.request(origin.target, origin.url(f"/live{number}", scheme="http"))

    send(0)
    page.lists(".record code", ["GET /live0"])
    page.actions().click_and_hold(page.find(".record .badge")).perform()
    send(1)
    proxy.logged(path="/live1")
    before = page.run(COUNT_TICKS)
    wait_for(lambda: page.run(COUNT_TICKS) >= before + 2, "the page to have had its chance to redraw")
    page.actions().release().perform()
    page.shows("details[open]", "/live0")
    page.run("getSelection().selectAllChildren(document.querySelector('details[open] dd'))")
    send(*range(2, 60))
    page.shows("#traffic-total", "60 records")
    assert page.run("return String(getSelection())").strip() == "GET /live0"
    assert "/live0" in page.browser.switch_to.active_element.text

    page.click("#pause")
    send(60)
    proxy.logged(path="/live60")
    page.shows("#traffic-title", "paused")
    page.click("#pause")
    page.shows("#traffic-total", "61 records")


def test_it_shows_held_changes_and_applies_or_discards_them(page, proxy):
    page.press("c")
    page.shows("#changes", "Nothing is held")
    script = "echo '<img src=x onerror=alert(1)>' | tee a b '<b>c'; chmod +x b"
    proxy.run("run", "--review", "--", "sh", "-c", script)
    page.click("#changes .reload")
    page.has(".change", 3)
    assert page.texts(".change .path") == ["b", "<b>c", "a"] and page.texts(".marked") == ["a new executable"]
    page.shows(".diff .plus", "+<img src=x onerror=alert(1)>")
    revoke(page, ".change .discard")
    page.has(".change", 2)
    page.click("#changes .caption .apply")
    page.shows("#changes", "Nothing is held")
    assert sorted(path.name for path in proxy.directory.iterdir()) == ["<b>c", "a"]

    page.run("window.fetch = () => Promise.reject(new TypeError())")
    page.click("#changes .reload")
    page.shows("#changes", "could not be read")
    assert "Nothing is held" not in page.texts("#changes")[0]
    page.press("/x")
    page.shows("#records", "could not be searched")
    assert page.texts("#traffic-total") == [""] and "Nothing matches" not in page.texts("#records")[0]


def test_a_run_is_followed_from_its_start_to_its_held_changes(page, proxy, origin, stranger):
    page.press("n")
    page.shows("#run-list", "no runs")
    other = proxy.root / "other"
    other.mkdir()
    proxy.run("run", "--review", "--", "touch", "<b>elsewhere", cwd=other)
    page.shows(".run", "exit 0")
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    proxy.write_rules(allow(origin), "deny c.test")
    script = f"""
        for path in 1 2; do curl -H "Authorization: Bearer $API_KEY" {origin.url()}$path; done
        for try in 1 2 3; do curl http://c.test/; done
        echo new > file; curl http://{stranger.target}/asked; exit 3"""
    with ThreadPoolExecutor() as pool:
        running = pool.submit(proxy.run, "run", "--review", "--", "sh", "-c", script, status=3)
        page.shows(".run", "running")
        page.click(".run")
        page.shows("#run-facts", "So far 2 allowed at 1 host, 3 refused")
        page.shows("#run-changes", "Read them again")
        page.settles(stranger.target)
        page.press("1d")
        running.result()
    page.shows("#run-facts", "exit 3")
    for text in (
        "sh -c '",
        str(proxy.directory),
        "Ended",
        "Traffic\n2 allowed at 1 host, 4 refused",
        "API_KEY",
    ):
        assert text in page.texts("#run-facts")[0]
    assert [text.split("\n") for text in page.texts("#timeline .where")] == [
        [origin.target, "GET /1", "API_KEY"],
        ["c.test:80", "GET /", "3 times"],
        [stranger.target, "GET /asked"],
        [f"deny {stranger.target}", "Once, by ui"],
    ]
    page.click("#run-changes:not([inert]) .reload")
    page.click("#run-changes:not([inert]) .change .apply")
    page.shows("#run-changes", "Nothing is held")
    assert (proxy.directory / "file").read_text() == "new\n" and not list(other.iterdir())

    page.click("#run-traffic")
    page.shows("#traffic-total", "6 records, 4 denied")
    page.press("n")
    page.click("#run-back")
    page.lists(".run .badge", ["exit 3", "exit 0"])
    assert page.texts(".run code")[1] == "touch '<b>elsewhere'"


# Whatever is cut off or sticks out, and each control that is too small for a finger.
MISFITS = """
const shown = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
const isCut = (node) =>
  node.getBoundingClientRect().right > innerWidth ||
  (node.clientWidth && node.scrollWidth > node.clientWidth + 1) ||
  (node.matches(".meaning, button") && node.scrollHeight > node.clientHeight + 1);
const isSmall = (node) => node.getBoundingClientRect().height < 44;
const controls = shown("button, select, summary, label, [type=search]");
return [...shown("body *").filter(isCut), ...controls.filter(isSmall)].map((n) => n.cloneNode().outerHTML);
"""


def test_every_part_is_accessible_and_fits_a_phone(page, proxy, origin, stranger):
    markup = "/<b>bold</b><img/src=x>" + "/long" * 80
    proxy.set_secret("A_RATHER_LONG_NAME_FOR_AN_API_KEY", KEY, "--host", origin.target)
    proxy.run("run", "--review", "--", "sh", "-c", "echo new > file; chmod +x file")
    write_log(proxy, [{"verdict": "deny", "reason": "unsignable_request", "path": "/long" * 20}])
    page.watches(proxy, allow(origin), f"ask {stranger.target}", *RESOLVE)
    fetch(proxy, "tls", origin.target, "/v1/chat", method="POST", body="x", fields=bearer(KEY))
    page.shows("#chart")
    page.click(".record")
    with ask(proxy, stranger.target, markup).sock:
        page.settles(stranger.target)
        page.shows(".card", markup[:40])
        assert page.texts(".card b, .card img") == []
        page.press("5")
        page.shows(".objections", "No Allow or Read only: an ask rule would override the new rule")
        assert not page.find(".card .allow").is_enabled()
        proxy.rules_file.write_text("nonsense\n")
        page.shows("#problems", "nonsense")
        page.click("#runs-tab")
        page.shows(".run")
        assert page.violations() == []
        page.click(".run")
        filled = {
            "traffic": ".record",
            "runs": ".diff",
            "rules": ".action",
            "secrets": ".pins",
            "changes": ".diff",
        }
        for tab in TABS:
            page.click(f"#{tab}-tab")
            page.shows(f"#{tab} {filled[tab]}:not([inert] *)")
            assert page.violations() == []
        page.click("#show-keys")
        assert page.violations() == []
        page.resize(PHONE)
        assert page.run(MISFITS) == []
        page.press(ESCAPE)
        for tab in TABS:
            page.click(f"#{tab}-tab")
            page.shows(f"#{tab} {filled[tab]}:not([inert] *)")
            assert page.run(MISFITS) == []
        proxy.run("reject", proxy.json("pending")[0]["id"])
    page.click("#traffic-tab")
    page.has(".card", 0)
    page.run("scrollTo(0, document.body.scrollHeight)")
    with ask(proxy, "c.test").sock:
        page.shows(".card")
        assert page.run(IS_IN_VIEW, page.find(".card .host"))
