"""Runs a command under a seccomp filter that already has a listener, as some containers have."""

import os
import sys

import seccomp

outer = seccomp.SyscallFilter(seccomp.ALLOW)
outer.add_rule(seccomp.NOTIFY, "acct")
outer.load()
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
os.execvp(sys.argv[1], sys.argv[1:])
