"""What large sets of rules cost."""

from measure import ROWS
from peers import Setup
from scaling import ratios
from stage import Stage


def many_rules(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    few, many = (
        Setup(rules="".join(f"allow host{n}.test *.{n}.test\n" for n in range(count // 2)))
        for count in (10, 100_000)
    )
    [ratio] = ratios(stage, rounds, ROWS["tunnel-connect"], few, many)
    return [("CPU of a new tunnel, 100,000 rules over 10", ratio, "times")]
