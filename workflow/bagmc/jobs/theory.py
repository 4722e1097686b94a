"""Compute the exact results for each pool of a dataset."""

from pathlib import Path

from bagmc.theory.measures import measure_theory
from bagmc.theory.protocol import measure_pools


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
        output, measure_theory, "theory", threads, dataset, seed, max_size, repetitions, pools
    )
