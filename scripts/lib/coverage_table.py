"""Sums gcovr's JSON summary for each folder, as a Markdown table."""

import json
import sys
from collections import Counter
from pathlib import Path

covered: Counter[str] = Counter()
total: Counter[str] = Counter()
for file in json.loads(Path(sys.argv[1]).read_text())["files"]:
    parts = Path(file["filename"]).parts
    folder = "/".join(parts[: 2 if parts[0] == "proxy" else 1])
    covered[folder] += file["line_covered"]
    total[folder] += file["line_total"]

print("| Folder | Lines | Covered |\n|---|---|---|")
for folder in sorted(+total):
    print(f"| `{folder}` | {total[folder]} | {covered[folder] / total[folder]:.1%} |")
