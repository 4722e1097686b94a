"""Compute the exact results for a pool."""

from pathlib import Path

from bagmc.experiments.measures import measure_theory
from bagmc.experiments.protocol import measure_pool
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
        output, measure_theory, "theory", threads, dataset, seed, max_size, repetitions, pool
    )
