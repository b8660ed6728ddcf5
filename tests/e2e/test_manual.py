"""--help, the manual pages, the completions and the docs must agree with the program."""

import re
import shlex
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
PAGES = [REPOSITORY / "README.md", REPOSITORY / "SECURITY.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
FLAG = re.compile(r"^\s+(--[a-z-]+)", re.MULTILINE)

pytestmark = pytest.mark.release  # It starts stile some hundreds of times.


@pytest.fixture
def flags(stile):
    """By command."""
    names = re.findall(r"^  (\w+(?: \w+)?) +[A-Z]", stile.run("--help").stdout, re.MULTILINE)
    assert len(names) > 30
    return {name: set(FLAG.findall(stile.run(*name.split(), "--help").stdout)) for name in names}


def render(stile, roff):
    result = stile.execute(["man", "--warnings", "-l", "-"], input=roff, env={"MANWIDTH": "200"})
    assert result.stderr == ""
    return result.stdout


@pytest.mark.slow
def test_the_manual_has_each_command_and_flag(stile, flags):
    commands = (
        render(stile, stile.run("manual").stdout).partition("\nCOMMANDS\n")[2].partition("\nENVIRONMENT\n")[0]
    )
    sections = re.findall(
        r"^   stile ([a-z]+(?: [a-z]+(?=\s))?).*\n((?:(?: {7}.*)?\n)*)", commands, re.MULTILINE
    )
    own = {name: set(re.findall(r"^ {7}(--[a-z-]+)", text, re.MULTILINE)) for name, text in sections}
    assert own == {name: each - {"--config", "--help"} for name, each in flags.items()}


def test_the_docs_name_every_command_and_no_flag_that_is_not_there(flags):
    text = "\n".join(page.read_text() for page in PAGES)
    assert [name for name in flags if not re.search(rf"(stile |`){name}\b", text)] == []
    uses = re.findall(
        r"(?:^|`|\$\(|\$ |&& )stile ([a-z][^`\n|&;)#]*)",
        re.sub(r"(?m)^stile (?=[a-z]+ [^-]*$)", "", text),
        re.MULTILINE,
    )
    assert len(uses) > 80
    for use in uses:
        words = use.partition(" -- ")[0].split()
        name = " ".join(words[:2]) if " ".join(words[:2]) in flags else words[0]
        assert {word for word in words if word.startswith("--")} <= flags.get(name, set()), use


def test_each_directive_and_option_is_in_the_manual_and_the_docs(stile):
    def table(file):
        return set(
            re.findall(r'^    \{"([a-z-]+)",', (REPOSITORY / "proxy/policy" / file).read_text(), re.MULTILINE)
        )

    manual = (REPOSITORY / "conf/stile.conf.5").read_text().replace("\\-", "-")
    options, settings = (
        set(
            re.findall(r"^\.B ([\w-]+)", manual.partition(f".SH {name}")[2].partition(".SH")[0], re.MULTILINE)
        )
        for name in ("OPTIONS", "SETTINGS")
    )
    assert (options, settings) == (table("rule_options.c"), table("directives.c"))
    page, helped = (REPOSITORY / "docs/rules.md").read_text(), stile.run("allow", "--help").stdout
    assert [word for word in options | settings if f"`{word}" not in page] == []
    assert [word for word in options if word not in helped] == []


def test_the_rules_in_the_docs_parse(stile):
    examples = [(REPOSITORY / "conf/stile.conf").read_text()]
    examples += re.findall(
        r"^\.EX\n(.*?)^\.EE", (REPOSITORY / "conf/stile.conf.5").read_text(), re.MULTILINE | re.DOTALL
    )
    for page in PAGES:
        blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        examples += [
            re.sub(r"(?m)^(forbid|require) .*", "", text) if kind == "managed" else text
            for kind, text in blocks
            if kind in ("", "managed")
        ]
    assert len(examples) > 6
    for text in examples:
        stile.rules_file.write_text(text)
        stile.run("rules")


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / path if path else page
            assert linked.exists(), (page.name, path)
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ], (page.name, anchor)


ASKING = {
    "bash": "source ./script; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); "
    '_stile; echo "${{COMPREPLY[@]}}"',
    "zsh": "compadd() {{ print -l -- ${{(M)@:#$words[-1]*}} }}; words=({line}); "
    "CURRENT=$#words; source ./script",
    "fish": "source ./script; complete -C {quoted} | cut -f1",
}


@pytest.mark.slow
@pytest.mark.parametrize("shell", ASKING)
def test_completions(stile, shell):
    (stile.directory / "script").write_text(stile.run("completions", shell).stdout)
    for line, expected in [
        ("stile pen", "pending"),
        ("stile secret rek", "rekey"),
        ("stile log --foll", "--follow"),
        ("stile use hugg", "huggingface"),
    ]:
        result = stile.execute([shell, "-c", ASKING[shell].format(line=line, quoted=shlex.quote(line))])
        assert (result.stdout.split(), result.stderr) == ([expected], "")


@pytest.mark.parametrize(
    "words, changes, advice",
    [
        ("alow a.test", {}, "did you mean `stile allow`?"),
        ("secret lst", {}, "did you mean `stile secret list`?"),
        ("log --folow", {}, "did you mean --follow?"),
        ("rules", {"HOME": None, "STILE_HOME": None}, "STILE_HOME"),
        ("allow a.test", {"STILE_HOME": "/proc/stile"}, "STILE_HOME"),
        ("serve --listen 127.0.0.1:0", {"STILE_HOME": "/proc/stile"}, "STILE_HOME"),
    ],
)
def test_a_mistake_gets_its_fix(stile, words, changes, advice):
    result = stile.run(*words.split(), env=changes, status=None)
    assert advice in result.stderr and result.returncode == (1 if "/proc" in str(changes) else 2)
