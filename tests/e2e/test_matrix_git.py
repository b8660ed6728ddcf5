"""git against `git http-backend` and against sshd."""

import getpass
import os
import random
import shutil
import subprocess
import urllib.parse

import pytest

from harness.agent import KEY, allow
from harness.matrix import http_backend

pytestmark = pytest.mark.slow

# Above git's http.postBuffer, so that the push is chunked.
CONTENTS = random.Random(0).randbytes(2 << 20)
PUSH_AND_CLONE = """
git clone -q "$0" first && cp data first && git -C first add data &&
git -C first -c user.name=Test -c user.email=test@a.test commit -qm Add &&
git -C first push -q origin HEAD:main && git clone -q -b main "$0" second
"""


@pytest.fixture
def repository(proxy):
    path = proxy.root / "project.git"
    proxy.execute(["git", "init", "--bare", path]).check_returncode()
    (proxy.directory / "data").write_bytes(CONTENTS)
    return path


def test_git_pushes_and_clones_over_https(route, site, repository):
    site.handler = http_backend(repository.parent)
    proxy = route.proxy
    proxy.execute(["git", "config", "--global", "credential.helper", "store"]).check_returncode()
    store = proxy.root / "home/.git-credentials"
    if not route.inspected:
        store.write_text(f"https://x-access-token:{urllib.parse.quote(KEY, safe='')}@{route.target}\n")
    route.run("sh", "-c", PUSH_AND_CLONE, route.url("/project.git"))
    assert (proxy.directory / "second/data").read_bytes() == CONTENTS
    assert store.exists() != route.inspected


@pytest.fixture
def ssh(proxy, origin):
    """Makes `origin` an sshd, and gives a command that may log in to it."""
    folder = proxy.root / "ssh keys"
    folder.mkdir()
    for name in ("host", "user"):
        proxy.execute(["ssh-keygen", "-t", "ed25519", "-N", "", "-f", folder / name]).check_returncode()
    (proxy.root / "known_hosts").write_text(f"[a.test]:{origin.port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(
        f'HostKey "{folder}/host"\nAuthorizedKeysFile "{folder}/user.pub"\nStrictModes no\nPermitUserRC no\n'
    )
    if os.geteuid() == 0:
        # Root's sshd needs this empty folder, which its service would make.
        os.makedirs("/run/sshd", 0o755, exist_ok=True)
    command = [shutil.which("sshd", path="/usr/sbin:/usr/bin"), "-i", "-e", "-f", folder / "sshd_config"]
    origin.raw_handler = lambda peer: subprocess.run(command, stdin=peer.socket, stdout=peer.socket)
    return f"ssh -F none -o BatchMode=yes -o UserKnownHostsFile={proxy.root}/known_hosts -i '{folder}/user'"


@pytest.mark.parametrize("setting", ["GIT_SSH_COMMAND", "core.sshCommand"])
def test_git_pushes_and_clones_over_ssh_with_the_users_command(proxy, origin, repository, ssh, setting):
    if setting == "GIT_SSH_COMMAND":
        proxy.environment[setting] = ssh
    else:
        proxy.execute(["git", "config", "--global", setting, ssh]).check_returncode()
    proxy.serve(allow(origin, "raw"))
    url = f"ssh://{getpass.getuser()}@{origin.target}{repository}"
    result = proxy.agent("sh", "-c", PUSH_AND_CLONE, url, env={"STILE_HOME": str(proxy.root / "none")})
    assert result.returncode == 0, result.stderr
    assert (proxy.directory / "second/data").read_bytes() == CONTENTS
    proxy.logged(host="a.test", verdict="allow")
