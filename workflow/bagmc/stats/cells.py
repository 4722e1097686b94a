"""The theory and both runs of one dataset under one recipe: a *cell* of the study."""

from dataclasses import dataclass

import numpy as np

from bagmc.experiments.protocol import Measures, read_measures
from bagmc.stats.inputs import DatasetOutputs


@dataclass
class Cell:
    """Each measure has the split as its first axis."""

    dataset: str
    recipe: str
    full: bool
    theory: Measures
    bagging: Measures
    ampmc: Measures

    @property
    def sizes(self) -> np.ndarray:
        return self.bagging["hypotheses"][0]

    @property
    def shown_sizes(self) -> np.ndarray:
        return self.theory["shown_sizes"][0]

    @property
    def tested_sizes(self) -> np.ndarray:
        return self.theory["tested_sizes"][0]

    @property
    def members(self) -> int:
        return int(self.theory["members"][0])

    @property
    def out_of_sample(self) -> bool:
        return bool(self.theory["out_of_sample"][0])


def read_cells(datasets: list[DatasetOutputs]) -> list[Cell]:
    return [
        Cell(
            outputs.dataset.name,
            recipe,
            files.pool.full,
            *map(read_measures, (files.theory, files.bagging, files.ampmc)),
        )
        for outputs in datasets
        for recipe, files in outputs.recipes.items()
    ]
