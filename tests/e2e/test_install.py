"""Installed from the package, the archive or a clone, stile does its main job for an ordinary user."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness.agent import KEY, allow, assert_no_trace

REPOSITORY = Path(__file__).resolve().parents[2]
INSTALLED = [
    "bin/stile",
    "share/man/man1/stile.1",
    "share/man/man5/stile.conf.5",
    "share/bash-completion/completions/stile",
    "share/zsh/vendor-completions/_stile",
    "share/fish/vendor_completions.d/stile.fish",
    "lib/systemd/user/stile.service",
    "share/doc/stile/conf/stile.conf",
    "share/doc/stile/conf/stile.apparmor",
    "share/doc/stile/docs/rules.md",
]

pytestmark = [pytest.mark.slow, pytest.mark.release, pytest.mark.timeout(900)]


def shell(script, *words, cwd):
    return subprocess.check_output(["sh", "-ec", script, "sh", *words], cwd=cwd, text=True)


def from_package(folder, build):
    shell('cpack --config "$1"/CPackConfig.cmake -B . && dpkg-deb --extract stile_*.deb .', build, cwd=folder)
    depends = shell("dpkg-deb --field stile_*.deb Depends", cwd=folder)
    assert {"bubblewrap", "libssl3", "libduktape207", "libc-ares2"} <= {
        each.split()[0] for each in depends.split(",")
    }
    return folder / "usr"


def from_archive(folder, build):
    subprocess.run([REPOSITORY / "scripts/package", "archive"], check=True)
    shell('tar -xf "$1"/build-package/stile-*.tar.gz --strip-components 1', REPOSITORY, cwd=folder)
    return folder


def from_clone(folder, build):
    ignored = shutil.ignore_patterns(".git", "build", "build-*", "node_modules")
    shutil.copytree(REPOSITORY, folder / "served", ignore=ignored)
    script = """git -C served init -q; git -C served add -A
        git -C served -c user.name=Test -c user.email=test@a.test commit -qm All
        git clone -q "file://$PWD/served" stile
        cmake -S stile -B build -G Ninja -DCMAKE_BUILD_TYPE=Debug; cmake --build build
        cmake --install build --prefix "$PWD/usr"; rm -rf served stile build"""
    shell(script, cwd=folder)
    return folder / "usr"


@pytest.mark.parametrize("confined", ["user"], indirect=True)
@pytest.mark.parametrize("install", [from_package, from_clone])
def test_the_main_job(confined, binary, origin, install):
    (confined.root / "installed").mkdir()
    prefix = install(confined.root / "installed", binary.parent)
    assert [name for name in INSTALLED if not (prefix / name).stat().st_size] == []
    confined.binary = prefix / "bin/stile"
    del confined.environment["STILE_HOME"]
    confined.set_secret("API_KEY", KEY, "--host", origin.target)
    confined.run(*allow(origin).split())
    with (confined.user_home / ".config/stile/stile.conf").open("a") as rules:
        rules.write("\n".join(confined.settings))
    origin.handler = lambda peer, request: peer.respond(f"welcome, {request['X-Api-Key']}")
    output = confined.shell(f'curl -sS -H "X-Api-Key: $API_KEY" {origin.url()} http://b.test/').stdout
    assert output.startswith("welcome, ") and "stile refused b.test" in output
    assert_no_trace(output)
    assert origin.requests[0]["X-Api-Key"] == KEY
    assert [each["verdict"] for each in confined.json("log") if "verdict" in each] == ["allow", "deny"]


@pytest.mark.parametrize("confined", ["user"], indirect=True)
def test_an_agent_cannot_change_an_archive_in_its_workspace(confined, binary):
    (confined.directory / "tool").mkdir()
    prefix = from_archive(confined.directory / "tool", binary.parent)
    assert [name for name in INSTALLED if not (prefix / name).stat().st_size] == []
    confined.binary = prefix / "bin/stile"
    tries = ["touch tool/notes", "touch tool/lib/stile/libc.so.6", "rm tool/lib/stile/roots.pem"]
    tries += ["mv tool/lib/stile tool/lib/old", "mv tool/lib tool/old", "mv tool/bin tool/old", "mv tool old"]
    tries += ["touch tool/bin/git", "touch tool/share/bash-completion/completions/stile"]
    assert [each for each in tries if not confined.shell(each, status=None).returncode] == tries[:1]
