"""What `stile run` costs: its calls on files, and its traffic beside `stile serve`'s."""

import contextlib
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from measure import ROWS, cpu_per_request
from peers import Proxy, stile, stile_home
from stage import Command, Stage

SECONDS = 2
PORT_INSIDE = 8877


def time_in_turns(commands: list[list[str]], turns: int) -> list[float]:
    """The median of each command's time, in milliseconds. A first turn warms up."""

    def elapsed(command: list[str]) -> float:
        start = time.monotonic()
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
        return (time.monotonic() - start) * 1e3

    times = [[elapsed(command) for command in commands] for _ in range(turns + 1)]
    return [median(column) for column in zip(*times[1:])]


def clock_times(
    stage: Stage, folder: Path, commands: Sequence[Command], turns: int, **variables: str
) -> list[float]:
    """`time_in_turns`, in `folder` and with no variables but the stage's and these."""
    timer = ["env", f"--chdir={folder}", sys.executable, __file__, str(turns)]
    return list(json.loads(stage.run(timer, json.dumps(commands, default=str), **variables)))


def file_costs(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    """Of calls that the monitor sees."""
    run = [str(stage.build / "stile"), "run", "--"]
    churn = ["sh", "-c", "mkdir a; cd a; seq 20000 | xargs touch; cd ..; cp -r a b; rm -r a b"]
    with stile_home(stage, False) as variables, tempfile.TemporaryDirectory(dir=stage.folder) as workspace:
        commands = [churn, run + churn, run + ["true"]]
        outside, inside, empty = clock_times(stage, Path(workspace), commands, rounds, **variables)
    title = "making, copying and removing 20,000 files, inside over outside"
    return [(title, (inside - empty) / outside, "times")]


class Inside(Stage):
    """The stage as a confined shell sees it: `run` has that shell run the command."""

    def __init__(self, outside: Stage, workspace: Path, shell: "subprocess.Popen[str]") -> None:
        vars(self).update(vars(outside), folder=workspace, build=workspace)
        self.shell = shell

    def run(self, command: Command, text: str = "", **variables: str) -> str:
        assert self.shell.stdin and self.shell.stdout
        # It prints once the command is gone, so that the command is never counted as one of stile's.
        script = f'said=$({shlex.join(map(str, command))} </dev/null); echo "$said"'
        print(script, file=self.shell.stdin, flush=True)
        if not (line := self.shell.stdout.readline()):
            raise SystemExit(f"{command[0]} failed under `stile run`")
        return line.strip()


@contextlib.contextmanager
def confined(stage: Stage, inspect: bool) -> Iterator[tuple[Inside, Proxy]]:
    with stile_home(stage, inspect) as variables, tempfile.TemporaryDirectory(dir=stage.folder) as folder:
        workspace = Path(folder)
        (workspace / "tests/bench").mkdir(parents=True)
        shutil.copy(stage.build / "tests/bench/load", workspace / "tests/bench")
        for name in ("small", "ca.pem"):
            shutil.copy(stage.folder / name, workspace)
        with subprocess.Popen(
            ["taskset", "--cpu-list", str(stage.proxy_core), stage.build / "stile", "run", "--", "sh", "-e"],
            env=stage.environment | variables,
            cwd=workspace,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as shell:
            inside = Inside(stage, workspace, shell)
            roots = Path(inside.run(["printenv", "SSL_CERT_FILE"])) if inspect else workspace / "ca.pem"
            token = inside.run(["printenv", "KEY_0"]) if inspect else stage.key
            yield inside, Proxy(shell.pid, PORT_INSIDE, True, roots, token)


def cost_through_run(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    lines = []
    with stage.origin():
        for row in (ROWS["tunnel-connect"], ROWS["inspect-request"]):
            served, ran = [], []
            for _ in range(rounds):
                with stile(stage, row.inspect) as proxy:
                    served.append(cpu_per_request(stage, proxy, row, SECONDS).cost)
                with confined(stage, row.inspect) as (inside, proxy):
                    ran.append(cpu_per_request(inside, proxy, row, SECONDS).cost)
            lines += [
                (f"{row.title}: through `serve`", median(served), row.unit),
                (f"{row.title}: through `run`", median(ran), row.unit),
            ]
    return lines


if __name__ == "__main__":
    print(json.dumps(time_in_turns(json.load(sys.stdin), int(sys.argv[1]))))
