"""Gather a study's tables and pools, and the lines that the terminal prints at the end."""

from pathlib import Path

from bagmc.analysis.aggregation import aggregate


def run(output: Path, threads: int, study: dict, datasets: list[dict]) -> None:
    aggregate(output, study, datasets, threads)
