"""Libraries that make new system calls, kernels that lack a feature, and other versions of bubblewrap."""

import errno
import json
import re
import shutil
import signal
from pathlib import Path

import pytest
import seccomp

from harness.agent import KEY, allow, assert_no_trace, assert_refused, fetch
from harness.faults import preload
from harness.waiting import wait_for

# Runs a program as if the kernel lacked some calls.
LACKING = """#!/usr/bin/python3
import errno, os, seccomp, sys
rules = seccomp.SyscallFilter(seccomp.ALLOW)
for call in {calls!r}:
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), call)
    if call == "seccomp":
        rules.add_rule(seccomp.ERRNO(errno.EINVAL), "prctl", seccomp.Arg(0, seccomp.EQ, 22))  # PR_SET_SECCOMP
rules.load()
os.execv({program!r}, [{program!r}, *sys.argv[1:]])
"""
PACKAGE_MANAGER = """#!/bin/bash
case $1 in
--query | --deptest) [[ ${{*: -1}} != {missing} ]] ;;
*) echo "${{0##*/}} $*" && exit 1 ;;
esac
"""
APPARMOR_LIMITS = (
    "mount -t tmpfs none /proc/sys/kernel; echo 65534 >/proc/sys/kernel/overflowuid;"
    "echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
)


def number_of(call):
    return seccomp.resolve_syscall(seccomp.Arch.NATIVE, call)


def take_away(stile, *calls):
    wrapper = stile.root / "lacking"
    wrapper.write_text(LACKING.format(calls=calls, program=str(stile.binary)))
    wrapper.chmod(0o755)
    stile.binary = wrapper


def after(stile, script, *arguments):
    return stile.run_after(f"ip link set lo up; {script}", *arguments)


def replace_bubblewrap(stile, version, script):
    """Shell commands that put a script in bubblewrap's place. It can run the real one as $real."""
    real, fake = shutil.copy("/usr/bin/bwrap", stile.root / "real"), stile.root / "fake"
    fake.write_text(f'#!/bin/sh\nreal={real}\n[ "$1" != --version ] || exec echo {version}\n{script}\n')
    fake.chmod(0o755)
    return f"mount --bind {fake} /usr/bin/bwrap"


@pytest.mark.release
def test_a_library_gets_no_ring_in_the_worker(proxy, origin):
    faults, variables = preload(proxy)
    proxy.serve(allow(origin), env=variables)
    assert fetch(proxy, "tls", origin.target).status == 200
    assert faults.ring_error == errno.ENOSYS


@pytest.mark.release
@pytest.mark.parametrize("call", ["uname", "sched_getaffinity", "io_uring_setup"])
def test_the_worker_outlives_a_call_that_is_not_listed(proxy, origin, call):
    faults, variables = preload(proxy)
    proxy.serve(allow(origin, "inspect"), env=variables)
    faults.call = number_of(call)
    assert fetch(proxy, "tls", origin.target).status == 200
    assert faults.call_error == errno.ENOSYS


@pytest.mark.release
@pytest.mark.parametrize("call", ["ptrace", "io_uring_enter"])
def test_the_call_that_ends_a_worker_is_named(proxy, origin, call):
    faults, variables = preload(proxy)
    server = proxy.serve(allow(origin), env=variables)
    faults.call = number_of(call)
    assert proxy.dial().read_to_end() == b""
    server.wait_for_output(f"stile: the worker died (its sandbox forbids the system call {call});")
    server.worker = wait_for(server.find_worker, "a new worker")
    assert fetch(proxy, "tls", origin.target).status == 200
    (died,) = (each for each in proxy.json("log", "--events") if each["event"] == "worker_died")
    assert (died["call"], died["signal"]) == (call, signal.SIGSYS)


@pytest.mark.release
def test_a_worker_that_dies_as_it_starts_names_the_call(proxy):
    faults, variables = preload(proxy)
    faults.call = number_of("execve")
    result = proxy.run("serve", "--listen", "127.0.0.1:0", env=variables, status=1)
    assert "the worker died (its sandbox forbids the system call execve)" in result.stderr


@pytest.mark.release
@pytest.mark.parametrize("call", ["uname", "ptrace"])
def test_a_pac_file_has_the_same_filter(proxy, origin, call):
    faults, variables = preload(proxy)
    (proxy.home / "company.pac").write_text('function FindProxyForURL() { return "DIRECT" }')
    proxy.serve("upstream pac company.pac", allow(origin), env={**variables, "LD_STILE_CALLER": "stile-pac"})
    faults.call = number_of(call)
    response = fetch(proxy, "tls", origin.target)
    if call == "uname":
        assert (response.status, faults.call_error) == (200, errno.ENOSYS)
    else:
        assert_refused(response, 502)
        assert "its sandbox forbids the system call ptrace" in response.text


@pytest.mark.parametrize(
    "command", ["serve --listen 127.0.0.1:0", "run -- touch ran", "run --unconfined -- touch ran", "doctor"]
)
def test_without_seccomp_nothing_starts(stile, command):
    take_away(stile, "seccomp")
    result = stile.run(*command.split(), status=1)
    said = result.stdout + result.stderr
    assert "no seccomp filter" in said and "CONFIG_SECCOMP_FILTER" in said
    assert "listening" not in said and not (stile.directory / "ran").exists()


@pytest.mark.parametrize("confined", ["user"], indirect=True)
@pytest.mark.parametrize(
    "calls",
    [
        "landlock_create_ruleset landlock_add_rule landlock_restrict_self",
        "io_uring_setup io_uring_enter io_uring_register",
    ],
)
def test_the_main_job_needs_neither_landlock_nor_rings(confined, origin, calls):
    take_away(confined, *calls.split())
    confined.set_secret("API_KEY", KEY, "--host", origin.target)
    confined.write_rules(allow(origin))
    origin.handler = lambda peer, request: peer.respond(f"welcome, {request['X-Api-Key']}")
    output = confined.shell(f'curl -sS -H "X-Api-Key: $API_KEY" {origin.url()}').stdout
    assert output.startswith("welcome, ") and origin.requests[0]["X-Api-Key"] == KEY
    assert_no_trace(output)
    confined.run("doctor")


def test_without_user_namespaces_run_refuses_and_names_the_switch(stile):
    result = after(stile, "echo 0 >/proc/sys/user/max_user_namespaces", "run", "--", "touch", "ran")
    assert result.returncode == 1 and not (stile.directory / "ran").exists()
    assert "user namespaces are off" in result.stderr and "sysctl user.max_user_namespaces=" in result.stderr


@pytest.mark.parametrize("version", ["bubblewrap 0.4.0", "bubblewrap 0.3.12", "something else"])
def test_a_bubblewrap_that_is_too_old_is_named(stile, version):
    result = after(stile, replace_bubblewrap(stile, version, 'exec $real "$@"'), "run", "--", "touch", "ran")
    assert result.returncode == 1 and not (stile.directory / "ran").exists()
    assert "needs bubblewrap 0.4.1 or later" in result.stderr and f'says "{version}"' in result.stderr


@pytest.mark.parametrize("version, has_modes", [("0.4.1", False), ("0.5.0", True), ("0.11.0", True)])
def test_bubblewrap_is_given_only_options_that_it_knows(stile, version, has_modes):
    script = replace_bubblewrap(stile, f"bubblewrap {version}", f'printf "%s\\n" "$@" >{stile.root}/given')
    after(stile, script, "run", "--", "true")
    given = (stile.root / "given").read_text().splitlines()
    assert "--tmpfs" in given and ("--perms" in given) == has_modes


def test_where_apparmor_is_the_cause_the_doctor_prints_a_profile(stile):
    refuses = replace_bubblewrap(
        stile, "bubblewrap 0.9.0", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    )
    profile = stile.run("doctor", "--apparmor").stdout
    assert f'profile stile "{stile.binary}" flags=(unconfined) {{\n  userns,\n}}' in profile
    result = after(stile, f"{refuses}; {APPARMOR_LIMITS}", "doctor")
    assert result.returncode == 1 and result.stdout.endswith(profile)
    assert f"`{stile.binary} doctor --apparmor | sudo tee /etc/apparmor.d/stile && sudo" in result.stdout
    listed = after(stile, f"{refuses}; {APPARMOR_LIMITS}", "doctor", "--json").stdout.splitlines()
    assert [row["check"] for row in map(json.loads, listed) if row["result"] == "failed"] == ["confinement"]
    assert "userns," not in after(stile, refuses, "doctor").stdout


def test_a_path_stays_text_in_a_profile(stile):
    folder = stile.root / 'a b"{c,*}\n@{HOME}\\é'
    folder.mkdir()
    stile.binary = shutil.copy(stile.binary, folder)
    (written,) = re.findall(
        r'^profile stile "([\w/. \\-]+)" flags', stile.run("doctor", "--apparmor").stdout, re.M
    )
    assert written.encode().decode("unicode_escape").encode("latin-1").decode() == stile.binary


@pytest.mark.parametrize(
    "system, query, install, package",
    [
        ("ID=fedora", "rpm", "dnf install --assumeyes", "libuv-devel"),
        ('ID="rocky"\nID_LIKE="rhel centos fedora"', "rpm", "dnf install --assumeyes", "libuv-devel"),
        ("ID=arch", "pacman", "pacman --sync --needed --noconfirm", "libuv"),
    ],
)
def test_the_demonstration_asks_each_system_for_its_own_packages(stile, system, query, install, package):
    """The package manager is a stand-in, which has all but one package and then fails to install it."""
    (stile.root / "os-release").write_text(system + "\n")
    for name in (query, install.split()[0]):
        (stile.root / name).write_text(PACKAGE_MANAGER.format(missing=package))
        (stile.root / name).chmod(0o755)
    stile.binary = Path(__file__).parents[2] / "scripts/demo"
    result = after(stile, f"mount --bind {stile.root}/os-release /etc/os-release; PATH={stile.root}:$PATH")
    assert result.returncode == 1 and f"\n{install} {package}\n" in result.stderr
