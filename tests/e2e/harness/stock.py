"""A machine as it comes: no file of the system's names a registry. It needs root, for its mounts."""

import os
import shutil
import stat
from pathlib import Path

from harness.confined import ORDINARY_ID
from harness.files import put

SYSTEM_SETTINGS = (
    "/etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc /etc/conda/.condarc /etc/conda/condarc /etc/pip.conf"
)


def mount(confined, pairs):
    """From now on, each command sees the first of each pair at the path that is the second."""
    script = "".join(f"mount --bind {source} {place}; " for source, place in pairs)
    confined.prefix[:0] = ["unshare", "--mount", "sh", "-ec", f'{script}exec "$@"', "sh"]


def _is_lasting(path):
    """A file with the sticky bit is the placeholder of another test's run, and goes when that ends."""
    try:
        return not os.stat(path).st_mode & stat.S_ISVTX
    except FileNotFoundError:
        return False


def hide_system_settings(confined, programs=()):
    """Also takes these programs away, and gives the account an entry, where Java looks for its home."""
    found = (
        shutil.which(name, path=folder) for name in programs for folder in ("/usr/bin", "/usr/local/bin")
    )
    paths = [path for path in (*SYSTEM_SETTINGS.split(), *found) if path and _is_lasting(path)]
    entry = f"someone:x:{ORDINARY_ID}:{ORDINARY_ID}::{confined.user_home}:/bin/sh\n"
    accounts = put(confined.root / "passwd", Path("/etc/passwd").read_text() + entry)
    empty = put(confined.root / "empty", "")
    mount(confined, [(accounts, "/etc/passwd"), *((empty, path) for path in paths)])
