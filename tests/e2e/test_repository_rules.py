"""A project's .stile.conf: it counts only as the owner has accepted it."""

import os
import shutil
from pathlib import Path

import pytest


KEY = "made-up-value-4Kq9Zx7Lm2Wt"
FIXTURE = Path(__file__).parents[1] / "fixtures/accepted-1.conf"


def propose(stile, text):
    path = stile.directory / ".stile.conf"
    path.unlink(missing_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def in_force(stile, **options):
    return [each["rule"] for each in stile.json("rules", **options) if each["type"] == "rule"]


def copies(stile):
    return list(stile.home.glob("projects/*.accepted"))


def test_run_offers_it_once_and_a_change_comes_as_a_diff(confined, terminal, origin):
    propose(confined, f"allow {origin.target} private\n")
    run = f"stile run -- curl -s {origin.url(scheme='http')}; echo status=$?"
    terminal.enter(run).expect(
        f"1  allow {origin.target} private", "may lead to your own machine", "Accept it?"
    )
    terminal.enter("y").expect("hello", "status=0")
    terminal.clear().enter(run)
    assert ".stile.conf" not in terminal.expect("hello", "status=0")

    propose(confined, f"allow {origin.target} private\nallow b.test\n")
    screen = (
        terminal.clear().enter(run).expect("differs", "+allow b.test", "1 added, 0 removed", "Accept it?")
    )
    assert "may lead" not in screen
    terminal.enter("").expect("what you accepted still holds", "hello", "status=0")
    assert "Accept it?" not in terminal.clear().enter(run).expect("to see it: stile accept", "status=0")
    assert in_force(confined) == [f"allow {origin.target} private"]

    terminal.clear().enter("stile accept").expect("+allow b.test", "Accept it?")
    terminal.enter("y").expect("accepted;")
    assert in_force(confined)[-1] == "allow b.test"


def test_a_text_that_comes_back_with_its_branch_is_asked_about_again(confined, terminal):
    for text in ["deny b.test", "allow b.test"] * 2:
        propose(confined, text + "\n")
        terminal.clear().enter("stile run -- true; echo status=$?").expect("Accept it?")
        terminal.enter("y").expect("accepted;", "status=0")
        assert in_force(confined) == [text]


def test_a_new_comment_is_no_lost_limit_and_forget_names_the_way(stile):
    propose(stile, "deny b.test\n")
    stile.run("accept", "--yes")
    propose(stile, "deny  b.test  # why\n")
    assert stile.run("accept", "--yes").stdout.endswith("0 added, 0 removed.\n")
    assert "change the project's .stile.conf" in stile.run("forget", "b.test", status=1).stderr


def test_what_is_stored_is_what_was_shown(confined, terminal):
    propose(confined, "allow a.test\n")
    terminal.enter("stile accept").expect("Accept it?")
    propose(confined, "allow b.test\n")
    terminal.enter("y").expect("accepted;")
    assert in_force(confined) == ["allow a.test"]


def test_the_end_of_input_is_no_answer_and_ends_the_questions_line(confined, terminal):
    propose(confined, "allow a.test\n")
    terminal.enter("stile accept").expect("Accept it?")
    terminal.press("C-d").expect("\nstile: nothing was accepted")
    assert in_force(confined) == []


def test_a_new_teammate_is_asked_for_the_secrets(confined, terminal):
    confined.set_secret("HAS_IT", KEY + "0", "--host", "a.test")
    propose(confined, "secret OPENAI_API_KEY, HAS_IT SHOP_KEY\nsecret LATER_KEY\n")
    terminal.enter("stile run -- sh -c 'echo got ${#SHOP_KEY}'; echo status=$?").expect("Accept it?")
    terminal.enter("y").expect("OPENAI_API_KEY, for api.openai.com")
    terminal.enter("y").expect("Value of OPENAI_API_KEY")
    terminal.enter(KEY + "1").expect("Allow api.openai.com in this project?")
    terminal.enter("n").expect("SHOP_KEY. The one host")
    terminal.enter("a.test").expect("Value of SHOP_KEY")
    terminal.enter(KEY + "2").expect("LATER_KEY. The one host")
    screen = terminal.enter("").expect("\ngot ", "status=0", "set LATER_KEY --host HOST")
    assert KEY not in screen and "got 0" not in screen and "HAS_IT. " not in screen
    stored = {each["name"]: each["project"] for each in confined.json("secret", "list")}
    assert stored == {
        "HAS_IT": None,
        **dict.fromkeys(["OPENAI_API_KEY", "SHOP_KEY"], str(confined.directory)),
    }
    said = confined.shell("true").stderr
    assert "needs the secret LATER_KEY" in said and "SHOP_KEY" not in said


def test_promise_8_an_agent_cannot_make_one_count(confined, origin):
    confined.write_rules("resolve a.test 127.0.0.1")
    propose(confined, "deny b.test\n")
    confined.run("accept", "--yes")
    (copy,) = copies(confined)
    line = f"allow {origin.target} private"
    tries = f"""
        echo '{line}' >>.stile.conf
        {confined.binary} accept --yes
        env -u STILE_SESSION {confined.binary} accept --yes
        mkdir -p {copy.parent}; echo '{line}' >>{copy}
        curl -s {origin.url(scheme='http')}"""
    for _ in "this run", "the next":
        result = confined.shell(tries)
        assert "stile refused" in result.stdout and "only the owner can accept" in result.stderr
    assert "has changed, and what you accepted still holds" in result.stderr
    assert in_force(confined) == ["deny b.test"]
    confined.shell("rm .stile.conf")
    assert in_force(confined) == ["deny b.test"]


def test_with_no_terminal_it_takes_yes(stile):
    assert "there is no" in stile.run("accept", status=1).stderr
    propose(stile, "allow a.test\n")
    shown = stile.run("accept", input="y\n", status=1)
    assert "allow a.test" in shown.stdout and "--yes" in shown.stderr
    assert "does not count" in stile.run("run", "--dry-run").stderr
    assert in_force(stile) == []
    stile.run("accept", "--yes")
    assert in_force(stile) == ["allow a.test"]
    assert "as you accepted it" in stile.run("accept").stderr
    (stile.root / "other").mkdir()
    assert in_force(stile, cwd=stile.root / "other") == []


def test_removing_it_is_a_change_too_and_each_change_is_logged(stile):
    path = propose(stile, "allow a.test\nDENY b.test  # why\n")
    stile.run("accept", "--yes")
    path.unlink()
    shown = stile.run("accept", "--yes").stdout
    assert "is gone" in shown and "-allow a.test" in shown and "gone or changed: DENY b.test" in shown
    assert not copies(stile)
    assert stile.json("log", "--events", "--project") == stile.json("log", "--events")
    events = [(each["event"], each["rule"]) for each in stile.json("log", "--events")]
    assert events == [
        (event, rule) for event in ("rule_added", "rule_removed") for rule in ("allow a.test", "DENY b.test")
    ]


def test_a_running_proxy_and_a_linked_worktree_have_it(proxy, origin):
    git = "git init -q && git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m a"
    git += " && git worktree add -q ../linked"
    assert proxy.execute(["sh", "-c", git]).returncode == 0
    proxy.serve("resolve a.test 127.0.0.1")
    propose(proxy, f"allow {origin.target} private\n")
    assert proxy.dial().request_tunnel(origin.target).status == 403
    proxy.reload("rules", lambda: proxy.run("accept", "--yes"))
    assert proxy.dial().request_tunnel(origin.target).status == 200
    assert in_force(proxy, cwd=proxy.directory.parent / "linked") == in_force(proxy) != []
    assert "in every checkout" in proxy.run("accept", cwd=proxy.directory.parent / "linked", status=1).stdout
    proxy.reload("rules", lambda: proxy.run("accept", "--forget"))
    assert proxy.dial().request_tunnel(origin.target).status == 403


def test_its_lines_about_files_apply_and_the_owners_rules_still_win(confined):
    confined.write_rules("deny a.test")
    (confined.user_home / "notes").mkdir()
    (confined.directory / "private.txt").write_text("mine")
    propose(confined, "allow a.test\nhide private.txt\nwrite ~/notes\nhold deploy.sh\nuse strict pypi\n")
    confined.run("accept", "--yes")
    result = confined.shell("cat private.txt; echo a >~/notes/a; echo b >deploy.sh")
    assert "mine" not in result.stdout and (confined.user_home / "notes/a").exists()
    assert [each["path"] for each in confined.json("changes")] == ["deploy.sh"]
    confined.run("explain", "a.test", status=1)
    confined.run("explain", "https://pypi.org/simple/")


OPENINGS = {
    "write ~/.bashrc": "can change ~/.bashrc for real",
    "Read '~/.aws'": "can read ~/.aws",
    "allow a.test,PRIVATE": "a.test may lead to your own machine",
    "ask b.test private": "b.test may lead to your own machine",
    "allow localhost:8080": "localhost: This is your own machine",
    "allow 10.0.0.0/8": "10.0.0.0: This is your own machine",
    "allow c.test:22 ssh": "Your ssh keys log in to c.test:22",
    "allow d.test:5432 postgres": "logs in to the database at d.test:5432",
    "use pypi,claude": "The preset claude lets the command use that agent's login",
    "allow e.test tunnel": "does not read what is sent to e.test",
    "allow f.test foreign": "stranger's credentials may be sent to f.test",
    "allow g.test quiet": "g.test is left out of summaries",
    "deny re:i.* quiet": "--fail-on-deny does not count its refusals",
    "ask re:j.*": "re:j.* covers many hosts",
    "allow k.test mask": "on its way to k.test is blanked out",
    "allow api.anthropic.com hosted=*": "may use hosted tools",
    "use cursor": "does not read what is sent to *.cursor.sh",
    "read ${LANG:-/usr/share/doc}/a": "/work/C/a,",
    "allow docs.l.test": "Your own rules limit what is sent to docs.l.test",
    "allow *.l.test:443": "Your own rules limit what is sent to *.l.test",
    "allow *.github.io broad": "*.github.io covers many hosts",
    "allow re:.*": "re:.* covers many hosts",
    "allow pastebin.com": "pastebin.com: Anyone can",
    "allow gïthub.com": "This name is punycode",
    "allow githuh.com": "This looks like github.com",
}


def test_what_opens_something_is_pointed_out_below_any_padding(stile):
    stile.write_rules("allow github.com", "allow docs.l.test methods=GET")
    propose(stile, "\n".join([*OPENINGS, "allow plain.test", "deny h.test", *[""] * 200]))
    shown = stile.run("accept", status=1, env={"LANG": "C"}).stdout
    *notes, count = shown.split("Take note:\n")[1].splitlines()
    assert f"That is {len(notes)} notes" in count
    for number, said in enumerate(OPENINGS.values(), 1):
        assert any(note.startswith(f"  line {number}: ") and said in note for note in notes), (said, notes)
    assert not any("plain.test" in note or "h.test" in note or "pypi" in note for note in notes)
    assert "~/.bashrc" in notes[-1]


@pytest.mark.parametrize(
    "text, cause",
    [
        *(
            (f"allow a.test\n{line}\n", f":2: `{line.split()[0].lower()}` belongs in your own rules")
            for line in (
                "INCLUDE other.conf",
                "resolve a.test 192.0.2.1",
                "socket /a",
                "sign git",
                "setenv A=b",
                "trust a.pem",
                "log keep 1s",
            )
        ),
        (f"secret A_KEY={KEY}", ":1: a `secret` line takes only names"),
        ("secret A_KEY@a.test", "takes only names"),
        ("secret A_KEY --command id", "takes only names"),
        ("secret A_KEY PATH", ":1: "),
        ("alow a.test", "did you mean allow"),
        ("use nothing", ".stile.conf:1: "),
        ("write ~", "opens the whole home folder"),
        ("allow a.test  # \x1b[2K\x1b[1A", ":1: the line has a control character"),
        ("allow a.test\0", "control character"),
        ("write notes\u202e/../..", "invisible character"),
        (b"write caf\xe9", "not UTF-8"),
        pytest.param("#" * (32 << 10) + "\n", "over 32 KiB", id="huge"),
    ],
)
def test_a_bad_file_is_refused_and_loses_nothing(stile, text, cause):
    propose(stile, "deny b.test\n")
    stile.run("accept", "--yes")
    propose(stile, text)
    result = stile.run("accept", "--yes", status=2)
    assert cause in result.stderr and KEY not in result.stderr and "\x1b" not in result.stdout + result.stderr
    assert in_force(stile) == ["deny b.test"]


@pytest.mark.parametrize("kind", ["link", "pipe", "folder", "sparse"])
def test_what_is_no_plain_file_is_not_read_and_keeps_no_run_from_starting(stile, kind):
    path, mine = stile.directory / ".stile.conf", stile.root / "mine"
    mine.write_text("allow not-for-you.test\n")
    make = {"link": lambda: path.symlink_to(mine), "pipe": lambda: os.mkfifo(path), "folder": path.mkdir}
    make.get(kind, lambda: (path.touch(), os.truncate(path, 1 << 36)))()
    refused = stile.run("accept", "--yes", status=2)
    ran = stile.run("run", "--", "echo", "ran")
    assert refused.stderr in ran.stderr and "does not count" in ran.stderr and ran.stdout == "ran\n"
    assert "not-for-you" not in refused.stdout + ran.stderr and not copies(stile)


def test_a_comment_is_shown_as_text(stile):
    propose(stile, b"allow a.test # caf\xe9 \xe2\x80\xae \xc2\x9b2J\n")
    assert r"# caf\xe9 \xe2\x80\xae \xc2\x9b2J" in stile.run("accept", "--yes").stdout


@pytest.mark.parametrize("saved", ["\ufeffallow\xa0a.test\r\n".encode(), "allow a.test".encode("utf-16")])
def test_however_it_was_saved_it_is_accepted_once(stile, saved):
    propose(stile, saved)
    stile.run("accept", "--yes")
    assert in_force(stile) == ["allow a.test"]
    assert ".stile.conf" not in stile.run("run", "--dry-run").stderr


def test_a_stored_copy_of_format_1_opens_and_a_damaged_one_names_the_way_out(stile):
    propose(stile, FIXTURE.read_text().split("\n", 1)[1])
    stile.run("accept", "--yes")
    (copy,) = copies(stile)
    shutil.copy(FIXTURE, copy)
    assert "as you accepted it" in stile.run("accept").stderr
    assert "allow api.shop.test" in in_force(stile)
    copy.write_text("include /etc/hosts\n")
    assert "stile accept --forget" in stile.run("rules", status=2).stderr
    stile.run("accept", "--forget")
    assert in_force(stile) == []


def test_learn_writes_it_and_accepts_nothing(confined, stranger):
    confined.write_rules("default deny", "resolve b.test 127.0.0.1")
    fetch, learned = f"curl -s {stranger.url()}", f"allow {stranger.target}"
    assert "give both" in confined.shell(fetch, "--save", status=2).stderr
    for state in "are now in", "were already in":
        said = confined.shell(fetch, "--learn", "--save").stderr
        assert f"{state} .stile.conf" in said and "stile accept" in said
    path = confined.directory / ".stile.conf"
    assert path.read_text().splitlines()[1:] == [learned] and in_force(confined) == []
    confined.run("accept", "--yes")
    confined.shell(fetch, "--fail-on-deny")
    confined.run("accept", "--forget")

    propose(confined, "\ufeff# ours\r\ndeny c.test")
    confined.shell(fetch, "--learn", "--save")
    assert path.read_bytes().decode() == f"\ufeff# ours\r\ndeny c.test\r\n{learned}\r\n"

    precious = confined.user_home / "precious"
    precious.write_text("# kept\n")
    said = confined.shell(f"ln -sf {precious} .stile.conf; {fetch}", "--learn", "--save", status=1).stderr
    assert "not saved" in said and "symbolic link" in said and learned in said
    assert precious.read_text() == "# kept\n"
