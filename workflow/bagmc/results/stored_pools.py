"""The folder of a report that keeps its pools, and the index to it."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from bagmc.learners.pool import Pool
from bagmc.results.table_files import read_index, write_index
from bagmc.stats.inputs import DatasetOutputs


@dataclass
class StoredDataset:
    """What the index says of a dataset. Its files are named relative to the folder."""

    classes: list[str]
    lines: str
    """The file that holds each row's line in the data."""
    pools: dict[str, Pool]


def read_pool_index(folder: Path) -> dict[str, StoredDataset]:
    return msgspec.convert(read_index(folder)["datasets"], dict[str, StoredDataset])


class PoolWriter:
    """Copies pools under numbers, because users' names need not be valid file names."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._folder = folder
        self._datasets: dict[str, StoredDataset] = {}

    def add(self, outputs: DatasetOutputs, classes: list[str], lines: np.ndarray) -> None:
        number = len(self._datasets)
        stored = StoredDataset(classes, f"{number}-lines.npy", {})
        np.save(self._folder / stored.lines, lines)
        for place, (recipe, files) in enumerate(outputs.recipes.items()):
            names = [f"{number}-{place}-{block}.npz" for block in range(len(files.pool.files))]
            for source, name in zip(files.pool.files, names, strict=True):
                shutil.copyfile(source, self._folder / name)
            stored.pools[recipe] = replace(files.pool, files=names)
        self._datasets[outputs.dataset.name] = stored

    def finish(self) -> None:
        write_index(self._folder, {"datasets": self._datasets})
