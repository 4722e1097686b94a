"""Run AmpMC on each pool of a dataset: members are drawn afresh for each row."""

from pathlib import Path

from bagmc.theory.protocol import measure_pools
from bagmc.theory.runs import measure_ampmc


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
        output, measure_ampmc, "ampmc", threads, dataset, seed, max_size, repetitions, pools
    )
