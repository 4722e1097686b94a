"""Run bagging on a pool: the same members vote on every row."""

from pathlib import Path

from bagmc.experiments.protocol import measure_pool
from bagmc.experiments.runs import measure_bagging
from bagmc.learners.pool import Pool


def run(
    output: Path,
    threads: int,
    dataset: str,
    seed: int,
    max_size: int,
    repetitions: int,
    pool: Pool,
) -> None:
    measure_pool(
        output, measure_bagging, "bagging", threads, dataset, seed, max_size, repetitions, pool
    )
