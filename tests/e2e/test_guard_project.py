"""`use strict` guards the project's own .env values, and leaves alone those that are no secret."""

import hashlib

import pytest

from harness.agent import allow, fetch
from harness.waiting import wait_for

GIT = "git -c user.name=T -c user.email=t@a.test"


def key_of(name):
    return "k3Y" + hashlib.sha256(name.encode()).hexdigest()[:29]


def write_keys(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"API_KEY={key_of(name)}\n")


def shell(proxy, script):
    proxy.execute(["sh", "-ec", script.replace("git ", f"{GIT} ")]).check_returncode()


@pytest.fixture
def is_refused(proxy, origin):
    return lambda text: fetch(proxy, "tls", origin.target, method="POST", body=text).status == 403


@pytest.mark.parametrize("start", [".", "apps/web/src", "../linked"])
def test_the_usual_files_are_guarded_wherever_stile_starts(proxy, origin, is_refused, start):
    guarded = [".env", ".env.test", ".env.staging", ".envrc", "apps/web/.env.local", "apps/api/.dev.vars"]
    guarded += ["packages/a/b/c/.env", "deploy/prod.env"]
    others = [".env.example", "apps/web/.env.local.sample", ".dev.vars.example", "node_modules/a/.env"]
    top = proxy.directory
    write_keys(top, *guarded, *others)
    write_keys(proxy.root / "elsewhere", ".env.production")
    (top / "link").symlink_to(proxy.root / "elsewhere")
    shell(proxy, "git init -q && git commit -q --allow-empty -m One && git worktree add -q ../linked")
    proxy.directory = (top / start).resolve()
    proxy.directory.mkdir(exist_ok=True)
    proxy.serve(allow(origin), "use strict")
    assert [name for name in guarded + others + [".env.production"] if is_refused(key_of(name))] == guarded
    write_keys(proxy.directory, "new/.env")
    wait_for(lambda: is_refused(key_of("new/.env")), "the new file to be guarded")


def test_what_the_project_shares_already_is_not_guarded(proxy, origin, is_refused):
    top, default = proxy.directory, "Sw0rdfish9"
    write_keys(top, ".env.test", ".github/workflows/ci.yml", ".env.development")
    shell(proxy, "git init -q && git add . && git commit -qm One && git init -q --bare ../remote")
    shell(proxy, "git remote add origin ../remote && git push -q origin HEAD")
    # These have not been pushed, and may be mistakes.
    write_keys(top, ".env.staging", ".env.example", "local.yml")
    (top / "docker-compose.yml").write_text(f"POSTGRES_PASSWORD: {default}\n")
    shell(proxy, "git add .env.staging .env.example && git commit -qm Two")
    (top / ".env.development").write_text(f"API_KEY={key_of('edited')}\n")
    values = [default, *map(key_of, [".github/workflows/ci.yml", ".env.example", "local.yml"]), "Tr0ub4dor3"]
    (top / ".env").write_text("".join(f"PASSWORD_{at}={value}\n" for at, value in enumerate(values)))
    proxy.serve(allow(origin), "use strict")
    assert [is_refused(value) for value in values] == [False, False, True, True, True]
    assert [is_refused(key_of(name)) for name in (".env.test", ".env.staging", "edited")] == [
        False,
        True,
        True,
    ]

    # Copying a value into a template does not free it.
    (top / "docker-compose.yml").write_text("POSTGRES_PASSWORD: Tr0ub4dor3\n")
    (top / ".env").write_text(f"PASSWORD=Tr0ub4dor3\nAPI_KEY={key_of('later')}\n")
    wait_for(lambda: is_refused(key_of("later")), "the change to be seen")
    assert is_refused("Tr0ub4dor3")


@pytest.mark.parametrize(
    "then", ["git gc -q", "git init -q --bare ../r; git remote add r ../r; git push -q r one"]
)
def test_a_committed_env_file_stays_guarded(proxy, origin, is_refused, then):
    write_keys(proxy.directory, ".env")
    shell(proxy, "git init -q && git commit -q --allow-empty -m One && git branch one")
    shell(proxy, f"git add .env && git commit -qm Two; {then}")
    proxy.serve(allow(origin), "use strict")
    assert is_refused(key_of(".env"))


@pytest.mark.parametrize("line", ["guard .env", "guard preset=files"])
def test_a_line_of_the_owners_still_guards_a_default(proxy, origin, is_refused, line):
    (proxy.directory / ".env").write_text("DB_PASSWORD=postgres123\n")
    proxy.serve(allow(origin), "use strict", line)
    assert is_refused("postgres123")
