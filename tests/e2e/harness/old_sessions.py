"""Sessions in the log that ended long ago."""

import json
import os
import time
from pathlib import Path

HOUR, DAY = 3600, 86400
THIS_BOOT = Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def plant_session(stile, age, letters="aaaaaa", stopped=True, parts=1, **start):
    """A session that began long ago and was last written `age` seconds ago. Its records have no chain."""
    session, then = f"20200101-000000-{letters}", time.time() - age
    head = {"v": 1, "time": time.strftime("%FT%T.000Z", time.gmtime(then)), "session": session}
    start = {"event": "start", "kind": "run", "boot": THIS_BOOT, **start}
    texts = [{name: value for name, value in start.items() if value}]
    texts += [{"event": "reload"}] * (parts - 1)
    (stile.home / "log").mkdir(exist_ok=True)
    for part, record in enumerate(texts, 1):
        records = [record, {"event": "stop"}][: 1 + (stopped and part == parts)]
        file = stile.home / f"log/{session}.{part:04}.jsonl"
        file.write_text("".join(json.dumps(head | each, separators=(",", ":")) + "\n" for each in records))
        os.utime(file, (then, then))
    return session
