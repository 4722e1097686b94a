"""Gather a study's tables and pools."""

from pathlib import Path

from bagmc.config.study import Study
from bagmc.results.aggregation import aggregate
from bagmc.results.experiment_tables import experiment_tables
from bagmc.stats.inputs import DatasetOutputs


def run(output: Path, threads: int, study: Study, datasets: list[DatasetOutputs]) -> None:
    aggregate(output, study, datasets, experiment_tables(datasets), threads)
