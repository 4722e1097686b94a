"""Run AmpMC on a pool: members are drawn afresh for each row."""

from pathlib import Path

from bagmc.experiments.protocol import measure_pool
from bagmc.experiments.runs import measure_ampmc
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
        output, measure_ampmc, "ampmc", threads, dataset, seed, max_size, repetitions, pool
    )
