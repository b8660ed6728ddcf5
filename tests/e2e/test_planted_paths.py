"""A path that stile opens, and that an agent could have linked or renamed, leads nowhere else."""

import json
import os

import pytest

from harness.agent import KEY, allow, assert_refused, fetch
from harness.steps import Steps
from harness.waiting import PATIENCE, wait_for

PASSWORD = "q7Lm2Xw9Rt4Kp8Vb3Nc6Hd1Gf5Js0YeZ"
PLANTED = "is a symbolic link, which an agent may have made"
as_user = pytest.mark.parametrize("confined", ["user"], indirect=True)


def put(path, text=f"DB_PASSWORD={PASSWORD}\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def vault_key(stile):
    return (stile.home / "vault.key").read_text().strip()


def post(proxy, origin, body):
    return fetch(proxy, "tls", origin.target, method="POST", body=body)


@pytest.mark.parametrize(
    "line, link, to",
    [
        ("preset=files", ".env.local", "vault.key"),
        ("conf/*.key", "conf", "."),
        ("conf/vault.key", "conf", "."),
        ("conf", "conf", "."),
    ],
)
@pytest.mark.parametrize("home", ["outside the project", "inside it"])
def test_promise_8_a_guarded_path_does_not_lead_to_the_vaults_key(proxy, origin, line, link, to, home):
    if home == "inside it":
        proxy.home = proxy.home.rename(proxy.directory / "stile")
        proxy.rules_file, proxy.environment["STILE_HOME"] = proxy.home / "stile.conf", str(proxy.home)
    proxy.serve(allow(origin), f"guard {line} later.env")
    (proxy.directory / link).symlink_to(proxy.home / to)
    put(proxy.directory / "later.env")
    wait_for(lambda: post(proxy, origin, PASSWORD).status == 403, "the files to be read")
    # A refusal would tell the agent that its guess was right.
    assert post(proxy, origin, vault_key(proxy)).status == 200
    proxy.server.wait_for_output("leads to stile's own files; remove it")
    assert "is not guarded" in proxy.server.output


def test_promise_8_the_vaults_key_is_not_guarded_by_any_name(proxy, origin):
    proxy.set_secret("API_KEY", KEY, "--host", "elsewhere.test")
    (proxy.root / "home/.netrc").symlink_to(proxy.home / "vault.key")
    os.link(proxy.home / "vault.key", proxy.directory / ".env")
    proxy.serve(allow(origin), f"guard preset=files {proxy.home}/vault.key")
    proxy.server.wait_for_output("opens the vault", times=3)
    assert post(proxy, origin, vault_key(proxy)).status == 200


def test_a_guarded_link_is_followed_only_within_its_project(proxy, origin):
    outside = put(proxy.root / "other/.env", f"TOKEN={PASSWORD[::-1]}\n")
    put(proxy.root / "home/dotfiles/netrc", "machine a.test login me password Hd1Gf5Js0YeZq7Lm2Xw9\n")
    (proxy.root / "home/.netrc").symlink_to("dotfiles/netrc")
    (proxy.directory / ".env").symlink_to(put(proxy.directory / "conf/dev.env"))
    (proxy.directory / ".env.local").symlink_to("../other/.env")
    # A `write` path that is itself a link widens nothing.
    (proxy.directory / "out").symlink_to(proxy.root / "other")
    proxy.serve(allow(origin), "guard preset=files", "write out")
    assert_refused(post(proxy, origin, PASSWORD))
    assert_refused(post(proxy, origin, "Hd1Gf5Js0YeZq7Lm2Xw9"))
    assert post(proxy, origin, PASSWORD[::-1]).status == 200
    assert f"if you mean {outside}, write that" in proxy.server.output
    proxy.change_rules(allow(origin), f"guard preset=files {outside}")
    assert_refused(post(proxy, origin, PASSWORD[::-1]))


@pytest.mark.parametrize("folder", ["work", "shared"], ids=["the project", "a write path"])
@pytest.mark.parametrize(
    "command, text",
    [("secret import", f"OPENAI_API_KEY=sk-{PASSWORD}\n"), ("import", "a.test\n")],
    ids=["secret import", "import"],
)
def test_an_import_is_not_led_out(stile, command, text, folder):
    (stile.root / "shared").mkdir()
    stile.write_rules(f"write {stile.root}/shared")
    outside, link = put(stile.root / "other/file", text), stile.root / folder / "file"
    link.symlink_to(outside)
    assert f"if you mean {outside}, write that" in stile.run(*command.split(), link, status=2).stderr
    assert stile.json("secret", "list") == [] and "a.test" not in stile.rules_file.read_text()
    stile.run(*command.split(), outside)


@pytest.mark.parametrize("to", ["../other", ".git/hooks"])
@pytest.mark.parametrize(
    "command",
    ["secret backup out/file --passphrase-file phrase", "run --unconfined --report out/file -- true"],
    ids=["backup", "report"],
)
def test_what_stile_writes_is_not_led_elsewhere(stile, command, to):
    stile.set_secret("API_KEY", KEY, "--host", "a.test")
    put(stile.directory / "phrase", "open sesame\n")
    (stile.directory / to).mkdir(parents=True)
    (stile.directory / "out").symlink_to(to)
    assert PLANTED in stile.run(*command.split(), status=2).stderr
    assert list((stile.directory / to).iterdir()) == []


def test_a_mistake_in_the_rules_does_not_stop_a_backup_through_the_owners_link(stile):
    stile.set_secret("API_KEY", KEY, "--host", "a.test")
    stile.write_rules("bogus line")
    (stile.root / "home/link").symlink_to(put(stile.root / "backups/phrase", "open sesame\n").parent)
    phrase = ["--passphrase-file", stile.root / "backups/phrase"]
    stile.run("secret", "backup", stile.root / "home/link/saved", *phrase)
    assert (stile.root / "backups/saved").exists()


def test_a_backup_to_restore_is_not_led_out(stile):
    stile.set_secret("API_KEY", KEY, "--host", "a.test")
    phrase = ["--passphrase-file", put(stile.root / "phrase", "open sesame\n")]
    stile.run("secret", "backup", stile.root / "old.backup", *phrase)
    (stile.directory / "backup").symlink_to("../old.backup")
    assert PLANTED in stile.run("secret", "restore", "backup", *phrase, status=2).stderr


def test_a_socket_is_removed_only_if_it_is_still_stiles(stile):
    (stile.directory / "box").mkdir()
    victim = put(stile.root / "other/proxy.sock")
    stile.serve(listen=["127.0.0.1:0", f"unix:{stile.directory}/box/proxy.sock"])
    (stile.directory / "box").rename(stile.directory / "moved")
    (stile.directory / "box").symlink_to(victim.parent)
    stile.stop()
    assert victim.exists()


@as_user
def test_settings_that_a_variable_names_are_not_led_to_what_is_hidden(confined):
    (confined.directory / "wgetrc").symlink_to(put(confined.directory / "hidden/keys"))
    confined.write_rules("hide hidden")
    result = confined.shell("cat $SYSTEM_WGETRC", env={"SYSTEM_WGETRC": str(confined.directory / "wgetrc")})
    assert PASSWORD not in result.stdout and PLANTED in result.stderr


@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
@as_user
def test_promise_10_a_link_leads_no_certificate_into_the_bundle(confined, name):
    certificate = open(confined.user_roots).read()
    (confined.directory / "roots.pem").symlink_to(put(confined.user_home / "other.pem", certificate))
    variables = {"SSL_CERT_FILE": None, name: str(confined.directory / "roots.pem")}
    confined.serve()
    result = confined.run("env", "--format", "json", env=variables)
    bundle = open(json.loads(result.stdout)["SSL_CERT_FILE"]).read()
    assert PLANTED in result.stderr and certificate.splitlines()[1] not in bundle


def test_promise_8_the_roots_do_not_lead_to_the_vaults_key(proxy, origin):
    proxy.set_secret("API_KEY", KEY, "--host", "elsewhere.test")
    (proxy.directory / "roots.pem").symlink_to(proxy.home / "vault.key")
    proxy.settings = [line for line in proxy.settings if not line.startswith("trust")]
    proxy.serve(allow(origin, "inspect"), env={"SSL_CERT_FILE": str(proxy.directory / "roots.pem")})
    assert fetch(proxy, "tls", origin.target).status == 502
    proxy.server.wait_for_output(PLANTED)


@as_user
def test_roots_in_the_project_cannot_be_changed(confined):
    roots = put(confined.directory / "certs/roots.pem", open(confined.user_roots).read())
    script = "echo x >> certs/roots.pem || mv certs old || echo held"
    assert confined.shell(script, env={"SSL_CERT_FILE": str(roots)}).stdout == "held\n"


@as_user
@pytest.mark.parametrize("line", ["private {}/link/new/", "private {}/link/keys"], ids=["folder", "file"])
def test_a_private_line_is_not_led_elsewhere(confined, line):
    other = put(confined.user_home / "other/keys").parent
    (confined.directory / "link").symlink_to(other)
    confined.write_rules(line.format(confined.directory))
    assert PLANTED in confined.inside("true", status=2).stderr
    assert [path.name for path in other.iterdir()] == ["keys"]


@as_user
def test_a_login_is_not_led_to_another_file(confined):
    login = {"claudeAiOauth": {"accessToken": f"sk-ant-oat01-{PASSWORD}", "refreshToken": f"sk-{PASSWORD}"}}
    (confined.directory / "login.json").symlink_to(put(confined.root / "other.json", json.dumps(login)))
    confined.write_rules(f"login CLAUDE_LOGIN {confined.directory}/login.json")
    result = confined.shell("cat login.json; printenv CLAUDE_LOGIN; true")
    assert result.stdout == "" and PLANTED in result.stderr


@as_user
@pytest.mark.parametrize("name", [".git/config", ".git/commondir"])
def test_promise_8_gits_files_do_not_lead_to_the_vaults_key(confined, name):
    confined.set_secret("API_KEY", KEY, "--host", "a.test")
    confined.execute(["git", "init", "-q"])
    (confined.directory / name).unlink(missing_ok=True)
    (confined.directory / name).symlink_to(confined.home / "vault.key")
    result = confined.shell("ls -A .git", status=2)
    assert "opens the vault" in result.stderr and vault_key(confined) not in result.stdout + result.stderr


def swap_for_link(folder, to):
    folder.rename(f"{folder}.old")
    folder.symlink_to(to)


@as_user
@pytest.mark.release
def test_a_folder_that_becomes_a_link_while_a_run_starts_opens_nothing(confined):
    other, shared = put(confined.user_home / "other/keys").parent, confined.directory.parent / "shared"
    (other / ".vscode").mkdir()  # or bubblewrap would stop for want of the placeholder
    shared.mkdir()
    confined.write_rules(f"write {shared}")
    confined.inside("true")
    before = sorted(other.iterdir())
    steps = Steps(confined)
    run = steps.start_up_to_bubblewrap("run", "--", "touch", shared / "planted")
    swap_for_link(shared, "home/other")
    steps.resume()
    errors = run.communicate(timeout=PATIENCE)[1]
    assert run.returncode == 1 and f"{shared} was moved or replaced" in errors
    assert sorted(other.iterdir()) == before


@as_user
@pytest.mark.release
def test_an_env_file_that_becomes_a_link_while_a_run_starts_shows_nothing(confined):
    confined.set_secret("API_KEY", KEY, "--host", "a.test")
    hidden = put(confined.user_home / ".aws/.env", f"API_KEY={KEY}\nDB_PASSWORD={PASSWORD}\n")
    own = put(confined.directory / ".env", f"API_KEY={KEY}\n")
    steps = Steps(confined)
    run = steps.start(1, "run", "--", "cat", ".env", only="access", at=own)
    own.unlink()
    own.symlink_to(hidden)
    steps.resume()
    output, errors = run.communicate(timeout=PATIENCE)
    assert PASSWORD not in output and f"cannot read {own}" in errors
