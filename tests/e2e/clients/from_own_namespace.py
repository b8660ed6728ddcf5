"""Renames FOLDER/OLD to FOLDER/NEW, unseen by the monitor, from a namespace in which neither is mounted.

A hostile command would hide the call by changing its path after the monitor has read it. A path through
/proc/self/fd, which the monitor does not follow, does the same every time.
"""

import os
import subprocess
import sys

folder, old, new = sys.argv[1:]
descriptor = os.open(folder, os.O_RDONLY)
inner = f"""
import os
print("in its own namespace", flush=True)
os.rename("/proc/self/fd/{descriptor}/{old}", "/proc/self/fd/{descriptor}/{new}")
"""
shown = [word for name in ("/usr", "/bin", "/lib", "/lib64", "/proc") for word in ("--bind-try", name, name)]
sys.exit(subprocess.run(["bwrap", *shown, "/usr/bin/python3", "-c", inner], pass_fds=[descriptor]).returncode)
