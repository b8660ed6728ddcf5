"""Whether the cost of a run under review, and of listing its changes, grows with the project."""

import tempfile
from pathlib import Path

from confinement import clock_times
from peers import stile_home
from stage import Stage
from starts import STARTS

SIZES = (100, 200_000)
FILES_IN_A_FOLDER = 100
CHANGES = "for n in 0 1 2 3 4 5 6 7 8 9; do echo changed > 0/$n; done; git status --short >/dev/null"


def make_project(stage: Stage, folder: Path, files: int) -> None:
    for number in range(files):
        path = folder / str(number // FILES_IN_A_FOLDER) / str(number % FILES_IN_A_FOLDER)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{number % FILES_IN_A_FOLDER}\n")
    commit = "git init -q; git add -A; git -c user.name=a -c user.email=a@a.test commit -qm first; sync"
    stage.run(["env", f"--chdir={folder}", "sh", "-ec", commit])


def review_costs(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    with stile_home(stage, False) as variables, tempfile.TemporaryDirectory(dir=stage.folder) as top:
        projects = [Path(top, str(files)) for files in SIZES]
        for project, files in zip(projects, SIZES):
            make_project(stage, project, files)

        def in_each(*arguments: str) -> list[list[str]]:
            return [["env", f"--chdir={each}", str(stage.build / "stile"), *arguments] for each in projects]

        def compare(title: str, *arguments: str) -> list[tuple[str, float, str]]:
            small, large = clock_times(stage, Path(top), in_each(*arguments), rounds * STARTS, **variables)
            return [
                (f"{title}, among {SIZES[0]} files", small, "ms"),
                (f"{title}, among {SIZES[1]:,} over that", large / small, "times"),
            ]

        rows = compare("`stile run --review -- true`", "run", "--review", "--", "true")
        for command in in_each("run", "--review", "--", "sh", "-ec", CHANGES):
            stage.run(command, **variables)
        for command in in_each("changes", "--json"):
            if len(stage.run(command, **variables).splitlines()) != 10:
                raise SystemExit("`stile changes` does not list the ten changes")
        return rows + compare("`stile changes` with ten changes", "changes")
