"""Each process maps only the libraries that its role needs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.agent import KEY, allow, bearer, fetch

REPOSITORY = Path(__file__).resolve().parents[2]
LOADED_ON_NEED = {"libduktape", "libgio-2.0", "libglib-2.0", "libmicrohttpd", "libsecret-1"}
LOADED_BY_THE_WORKER = {"libbrotlidec", "libcares", "libidn2", "libpsl", "libz", "libzstd"}


def libraries_in(text):
    """Of a process's maps, or of what the loader prints under LD_DEBUG=files."""
    return set(re.findall(r"[=/](lib[^\s/]+?)\.so", text))


@pytest.mark.release
def test_a_command_that_needs_none_loads_none(stile):
    printed = stile.run("--version", env={"LD_DEBUG": "files"}).stderr
    # Debian 13's libcrypto needs zlib and zstd itself.
    brought = libraries_in("".join(re.findall(r"(file=\S+) \S+ +needed by \S+/libcrypto\.", printed)))
    mapped = libraries_in(printed) - brought
    assert "libcrypto" in mapped and not mapped & (LOADED_ON_NEED | LOADED_BY_THE_WORKER)


@pytest.mark.root  # to see the maps of a process that is undumpable
@pytest.mark.release
def test_the_worker_and_the_keeper_each_load_only_their_own(proxy, origin):
    proxy.set_secret("API_KEY", KEY, "--host", origin.target)
    server = proxy.serve(allow(origin))
    assert fetch(proxy, "tls", origin.target, fields=bearer(proxy.variables["API_KEY"])).status == 200
    keeper, worker = (
        libraries_in(Path(f"/proc/{pid}/maps").read_text()) for pid in (server.pid, server.worker)
    )
    assert LOADED_BY_THE_WORKER < worker and not worker & LOADED_ON_NEED
    assert keeper & LOADED_ON_NEED == {"libmicrohttpd"}


@pytest.mark.release
def test_a_library_that_is_missing_is_named(stile):
    # It lies beside the others. LD_LIBRARY_PATH would not override a build's RPATH.
    folder = re.search(r"=> (\S+)/libjansson", stile.execute(["ldd", stile.binary]).stdout)[1]
    spoil = f"mount --bind /dev/null {folder}/libmicrohttpd.so.12"
    result = stile.run_after(spoil, "serve", "--listen", "127.0.0.1:0")
    assert "cannot load libmicrohttpd.so.12" in result.stderr and "install the package" in result.stderr
    assert (result.returncode, stile.run_after(spoil, "secret", "list").returncode) == (1, 0)


@pytest.mark.parametrize(
    "files, finding",
    [
        ({"proxy/worker/main.c": "vault/store/vault.h"}, "proxy/worker may not include vault/store/vault.h"),
        ({"base/a.c": "base/b.h", "base/b.h": "base/a.h"}, "these modules include each other"),
        ({"proxy/new/a.c": "base/slice.h"}, "proxy/new has no row"),
        ({"proxy/worker/main.c": "vault/match/scan.h", "base/a.c": "base/b.h"}, None),
    ],
)
def test_the_linter_keeps_includes_in_one_direction(tmp_path, files, finding):
    (tmp_path / "cmake").symlink_to(REPOSITORY / "cmake")
    for name, included in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\n')
    command = [sys.executable, REPOSITORY / "scripts/lib/check_includes.py", *files]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == bool(finding) and (finding or "") in result.stderr
