"""Gather a study's tables and pools."""

from pathlib import Path

from bagmc.config.study import Study
from bagmc.report.claims import claims_table
from bagmc.results.aggregation import aggregate
from bagmc.stats.inputs import DatasetOutputs
from bagmc.stats.pool_results import read_pool_results


def run(output: Path, threads: int, study: Study, datasets: list[DatasetOutputs]) -> None:
    experiments = read_pool_results(datasets)
    aggregate(output, study, datasets, experiments, claims_table(experiments), threads)
