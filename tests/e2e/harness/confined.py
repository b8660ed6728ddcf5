"""`stile run`, started by root or by an ordinary user, whoever runs the tests."""

import os
import pwd
import shutil
import subprocess

from harness import processes
from harness.matrix import CLIENTS
from harness.stile import Stile
from harness.waiting import wait_for

ORDINARY_ID = 54321


class Confined(Stile):
    """Every command runs as `account`, "root" or "user", which is first given all that is under `root`."""

    def __init__(self, binary, root, account):
        super().__init__(root / "bin/stile", root)
        self.account = account
        self.user_home = root / "home"
        # A copy, since the build folder may be closed to the ordinary user, and tests try to overwrite it.
        self.binary.parent.mkdir()
        shutil.copy(binary, self.binary)
        self._changes_id = account == "user" and os.geteuid() == 0
        # The words that start a program as the account.
        self.prefix = []
        self._id = ORDINARY_ID
        if self._changes_id:
            self.prefix = ["setpriv", f"--reuid={ORDINARY_ID}", f"--regid={ORDINARY_ID}", "--clear-groups"]
        elif account == "root" and os.geteuid() != 0:
            self.prefix = ["unshare", "--map-root-user"]

    def have_a_name(self):
        """For a program that looks its user up. Call it before anything is run."""
        if self._changes_id:
            self._id = pwd.getpwnam("www-data").pw_uid
            self.prefix[1:3] = f"--reuid={self._id}", f"--regid={self._id}"

    def hand_over(self, folder=None):
        """Gives the account what the test has made. Call it before using `prefix` directly."""
        if self._changes_id:
            owner = f"{self._id}:{self._id}"
            # A running stile's files come and go, so chown may miss some. They are the account's already.
            subprocess.run(["chown", "-fhR", f"--from={os.geteuid()}", owner, folder or self.root])

    def execute(self, command, **options):
        self.hand_over()
        return super().execute([*self.prefix, *command], **options)

    def inside(self, *command, flags=(), **options):
        """`stile run FLAGS -- COMMAND`, to its end. Takes the options of `run`."""
        return self.run("run", *flags, "--", *command, **options)

    def shell(self, script, *flags, **options):
        return self.inside("sh", "-c", script, flags=flags, **options)

    def shell_after_mounts(self, mounts, script, **options):
        """Root runs `mounts` in a mount namespace of its own, and the account then starts the run there."""
        self.hand_over()
        prepare = ["unshare", "--mount", "sh", "-ec", f'{mounts}; exec "$@"', "sh", *self.prefix]
        return super().execute([*prepare, self.binary, "run", "--", "sh", "-ec", script], **options)

    def hold_nothing(self):
        """From now on no path can be held, as in a container that takes seccomp's notifications itself."""
        self.prefix += ["/usr/bin/python3", shutil.copy(CLIENTS / "with_listener.py", self.binary.parent)]

    def have_no_private_home(self):
        """From now on the stores lie on a file system that cannot take an overlay. It needs root."""
        (self.home / "homes").mkdir()
        script = 'mount -t ramfs -o mode=777 none "$0"; exec "$@"'
        self.prefix[:0] = ["unshare", "--mount", "sh", "-ec", script, self.home / "homes"]

    def make_way_for(self, socket, *flags):
        """If bubblewrap cannot mount over a socket in view, expects the refusal and does as it says."""
        if self.execute(["bwrap", "--version"]).stdout.startswith("bubblewrap 0.4."):
            said = self.shell("true", *flags, status=1).stderr
            assert str(socket) in said and "put the socket's folder in a `hide` line" in said
            with self.rules_file.open("a") as rules:
                rules.write(f"hide {socket.parent}\n")

    def start(self, *arguments, env=None, cwd=None, **options):
        """Starts one stile command with a pipe on each stream. The caller ends it."""
        self.hand_over()
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        return subprocess.Popen(
            [str(word) for word in (*self.prefix, self.binary, *arguments)],
            env=self._environment(env),
            cwd=cwd or self.directory,
            **{**pipes, "text": True, "start_new_session": True, **options},
        )

    def wait_for_every_process(self):
        """When `stile run` is killed, its proxy and the sandbox's parent outlive it, to clear up."""
        wait_for(
            lambda: not processes.started_as(self.binary),
            lambda: f"the end of {processes.started_as(self.binary)}",
        )
