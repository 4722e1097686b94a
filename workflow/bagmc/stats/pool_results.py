"""The theory and both methods' runs on one pool, which is one dataset under one recipe."""

from dataclasses import dataclass

from bagmc.experiments.bagging import BaggingRuns
from bagmc.experiments.predictions import TheoryResults
from bagmc.experiments.protocol import ExperimentDesign, Runs
from bagmc.experiments.storage import read_measures
from bagmc.stats.inputs import DatasetOutputs


@dataclass
class PoolResults:
    """Every array within has the split as its first axis."""

    dataset: str
    recipe: str
    full: bool
    """Whether every repetition of bagging has members of its own."""
    theory: TheoryResults
    bagging: BaggingRuns
    ampmc: Runs

    @property
    def design(self) -> ExperimentDesign:
        return self.theory.design


def read_pool_results(datasets: list[DatasetOutputs]) -> list[PoolResults]:
    return [
        PoolResults(
            outputs.dataset.name,
            recipe,
            files.pool.full,
            read_measures(files.theory, TheoryResults),
            read_measures(files.bagging, BaggingRuns),
            read_measures(files.ampmc, Runs),
        )
        for outputs in datasets
        for recipe, files in outputs.recipes.items()
    ]
