"""Run bagging on each pool of a dataset: the same members vote on every row."""

from pathlib import Path

from bagmc.theory.protocol import measure_pools
from bagmc.theory.runs import measure_bagging


def run(
    output: Path,
    threads: int,
    dataset: str,
    seed: int,
    max_size: int,
    repetitions: int,
    pools: dict[str, dict],
) -> None:
    measure_pools(
        output, measure_bagging, "bagging", threads, dataset, seed, max_size, repetitions, pools
    )
