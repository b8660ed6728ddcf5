"""Checks that the C files that it is given include only what cmake/folders.cmake allows, and in no cycle."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath

TABLE = "cmake/folders.cmake"
ROW = re.compile(r"^stile_folder\((.+?)\)", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r'#include "(.+/.+\.[ch])"')
ABOVE_ALL = ("cli/", "cmake/", "tests/")  # these may include any folder of the table, and themselves
MODULES_MAX = 24

Graph = dict[str, set[str]]


def folder_of(path: str) -> str:
    return str(PurePosixPath(path).parent)


def read_table() -> Graph:
    rows = (row.split() for row in ROW.findall(Path(TABLE).read_text(encoding="utf-8")))
    return {folder: {use for use in uses if "::" not in use} for folder, *uses in rows}


def cycles(graph: Graph) -> Iterator[str]:
    """Each cycle that is left once those before it have been cut."""
    rest = {node: set(uses) for node, uses in graph.items()}
    while True:
        try:
            TopologicalSorter(rest).prepare()
            return
        except CycleError as error:
            ring = error.args[1][::-1]
            rest[ring[0]].remove(ring[1])
            yield " -> ".join(ring)


def reach(table: Graph, folder: str) -> set[str]:
    return {folder}.union(*(reach(table, use) for use in table[folder]))


def findings(paths: list[str]) -> Iterator[str]:
    table = read_table()
    if rings := list(cycles(table)):
        yield from (f"{TABLE}: these folders form a cycle: {ring}" for ring in rings)
        return
    allowed = {folder: reach(table, folder) for folder in table}
    modules: Graph = {}  # a module is a .c file with its header
    for path in paths:
        folder, uses = folder_of(path), modules.setdefault(path[:-2], set())
        if folder not in table and not path.startswith(ABOVE_ALL):
            yield f"{path}: {folder} has no row in {TABLE}"
        for number, line in enumerate(Path(path).read_text(encoding="utf-8").split("\n"), 1):
            if match := INCLUDE.match(line):
                uses |= {match[1][:-2]} - {path[:-2]}
                if folder in table and folder_of(match[1]) not in allowed[folder]:
                    yield f"{path}:{number}: {folder} may not include {match[1]}; see {TABLE}"
    yield from (f"these modules include each other: {ring}" for ring in cycles(modules))
    for folder, count in Counter(map(folder_of, modules)).items():
        if folder in table and count > MODULES_MAX:
            yield f"{folder} has {count} modules; split it by job"


def main() -> int:
    found = list(findings(sys.argv[1:]))
    for finding in found:
        print(finding, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
