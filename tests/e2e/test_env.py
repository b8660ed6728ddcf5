"""How `stile env` joins its settings to the user's."""

import json
import shutil

import pytest

from harness.agent import KEY

USERS = {
    "JAVA_TOOL_OPTIONS": "-Xmx64m -Dnote='a -Dhttp.proxyHost=b' -Dhttps.proxyHost=old.test",
    "GIT_SSH_COMMAND": "ssh -i 'my key'",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "credential.helper",
    "GIT_CONFIG_VALUE_0": "!echo username=me; echo password=mine #",
}


def variables(proxy, env):
    return json.loads(proxy.run("env", "--format", "json", env=env).stdout)


@pytest.mark.parametrize("users", [{}, USERS], ids=["alone", "with the user's"])
def test_a_second_evaluation_changes_nothing(proxy, standin, users):
    first = variables(proxy, users)
    assert variables(proxy, {**users, **first}) == first


def test_the_users_settings_are_kept(proxy, standin):
    (proxy.root / "wgetrc").write_text("tries = 7\n")
    given = variables(proxy, {**USERS, "SYSTEM_WGETRC": str(proxy.root / "wgetrc")})
    assert given["JAVA_TOOL_OPTIONS"].startswith("-Xmx64m -Dnote='a -Dhttp.proxyHost=b' -D")
    assert "old.test" not in given["JAVA_TOOL_OPTIONS"]
    assert given["GIT_SSH_COMMAND"].startswith("ssh -i 'my key' -o ")
    assert "tries = 7\n" in (proxy.root / given["SYSTEM_WGETRC"]).read_text()


def test_git_is_offered_the_stand_in_of_the_closest_pin(proxy):
    proxy.set_secret("A_PATH", KEY + "a", "--host", "x.a.test", "--path", "/acme/**")
    proxy.set_secret("B_HOST", KEY + "b", "--host", "x.a.test", "--host", "[::1]:8443")
    proxy.set_secret("C_WILD", KEY + "c", "--host", "*.a.test")
    proxy.serve()
    given = variables(proxy, USERS)
    expected = {
        "https://x.a.test/acme/app.git": ("x-access-token", given["A_PATH"]),
        "https://x.a.test/acme2/app.git": ("x-access-token", given["B_HOST"]),
        "https://you@x.a.test/": ("you", given["B_HOST"]),
        "https://[::1]:8443/": ("x-access-token", given["B_HOST"]),
        "https://y.z.a.test/": ("x-access-token", given["C_WILD"]),
        "https://a.test/": ("me", "mine"),
        "https://x.a.test:444/": ("me", "mine"),
        "http://x.a.test/": ("me", "mine"),
    }
    for url, login in expected.items():
        result = proxy.execute(["git", "credential", "fill"], input=f"url={url}\n", env=given)
        assert "username=%s\npassword=%s\n" % login in result.stdout, url


@pytest.mark.parametrize("count", ["many", "3"])
def test_broken_git_variables_are_named(proxy, standin, count):
    assert "GIT_CONFIG_COUNT" in proxy.run("env", env={"GIT_CONFIG_COUNT": count}, status=2).stderr


@pytest.mark.slow
def test_awkward_paths_survive_java_and_ssh(proxy, origin):
    folder = proxy.root / 'it\'s 100%h "odd"'
    folder.mkdir()
    proxy.binary = shutil.copy(proxy.binary, folder)
    proxy.environment["STILE_HOME"] = str(folder)
    proxy.rules_file = folder / "stile.conf"
    proxy.serve("default deny")
    assert variables(proxy, proxy.variables) == proxy.variables
    assert (
        f"trustStore = {folder}/trust/" in proxy.agent("java", "-XshowSettings:properties", "-version").stderr
    )
    assert "stile refused" in proxy.agent("git", "ls-remote", f"ssh://{origin.target}/project.git").stderr
