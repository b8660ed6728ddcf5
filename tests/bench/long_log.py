"""How long `stile log --denied` takes over a million records, and in how much memory."""

import json
import subprocess
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

from stage import Stage

RECORDS = 1_000_000
PART_RECORDS = 40_000
SESSIONS = 2  # their records alternate in time, which is the most work for the reader
SAMPLES = Path(__file__).resolve().parents[1] / "fixtures/log-1"


def template(verdict: str) -> str:
    """A real record, with a hole for each member that varies."""
    records = (
        json.loads(line) for path in sorted(SAMPLES.iterdir()) for line in path.read_text().splitlines()
    )
    record = next(each for each in records if each.get("verdict") == verdict and each["event"] == "request")
    record |= {"seq": "#", "time": "%(time)s", "session": "%(session)s", "id": "#", "host": "%(host)s"}
    return json.dumps(record, separators=(",", ":")).replace('"#"', "%(seq)d") + "\n"


def write_log(folder: Path, one_in: int) -> None:
    """No two denials are alike, so none folds. `log` does not check the chain, so the links are not real."""
    allowed, denied = template("allow"), template("deny")
    folder.mkdir()
    for session in range(SESSIONS):
        for part, start in enumerate(range(0, RECORDS // SESSIONS, PART_RECORDS), 1):
            with (folder / f"s{session}.{part:04}.jsonl").open("w") as file:
                for seq in range(start, min(start + PART_RECORDS, RECORDS // SESSIONS)):
                    when = datetime(2027, 1, 31) + timedelta(milliseconds=seq * SESSIONS + session)
                    members = {"seq": seq + 1, "session": f"s{session}", "host": f"h{session}-{seq}.test"}
                    members["time"] = when.isoformat(timespec="milliseconds") + "Z"
                    file.write((allowed if seq % one_in else denied) % members)


def read_log(stage: Stage, home: str, expected: int) -> tuple[float, float]:
    """Seconds, and the peak in MiB. `time` starts it, or Python's memory would count too."""
    with tempfile.TemporaryFile(dir=home) as output:
        began = time.monotonic()
        result = subprocess.run(
            ["time", "--format", "%M", stage.build / "stile", "log", "--denied"],
            env=stage.environment | {"STILE_HOME": home},
            stdout=output,
            stderr=subprocess.PIPE,
            check=True,
        )
        seconds = time.monotonic() - began
        output.seek(0)
        if (shown := sum(1 for _ in output)) != expected:
            raise SystemExit(f"log --denied showed {shown} lines, not {expected}")
    return seconds, int(result.stderr) / 1024


def log_reading(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    lines = []
    for one_in in (1000, 10):
        with tempfile.TemporaryDirectory(dir=stage.folder) as home:
            write_log(Path(home, "log"), one_in)
            runs = [read_log(stage, home, RECORDS // one_in) for _ in range(rounds)]
        seconds, peak = (median(column) for column in zip(*runs))
        title = f"log --denied, a million records, 1 in {one_in} denied"
        lines += [(title, seconds, "s"), (f"{title}: peak memory", peak, "MiB")]
    return lines
