"""A finished study in Python: its tables as DataFrames and its pools as Monte Carlo matrices."""

import os
import shutil
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bagmc.errors import InputError, suggestion
from bagmc.learners.pool import Pool
from bagmc.results.table_files import INDEX, read_index, read_table, write_index
from bagmc.stats.inputs import DatasetOutputs

if TYPE_CHECKING:
    from bagmc.results.stored_matrix import StoredMatrix


def load(folder: str | os.PathLike) -> "Results":
    """Open a report's folder, such as ``reports/paper``.

    >>> results = bagmc.load("reports/paper")  # doctest: +SKIP
    >>> results.summary  # doctest: +SKIP
    >>> results.matrix("pima", "tree").curve([1, 11, 101])  # doctest: +SKIP
    """
    path = Path(folder).expanduser()
    if path.name == "report.html":
        path = path.parent
    if (path / "tables").is_dir():
        return Results(path)
    indexes = [*path.glob(f"*/tables/{INDEX}"), *path.parent.glob(f"*/tables/{INDEX}")]
    nearby = sorted(str(index.parents[1]) for index in indexes)
    cure = suggestion(str(path), nearby) if nearby else "Give a folder such as reports/paper."
    raise InputError(f"{path} is not the folder of a finished report. {cure}")


class Results:
    """The results of one study. Each table is an attribute and an item: ``results.curves``."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._entries = read_index(folder / "tables")["tables"]
        self._loaded: dict[str, pd.DataFrame] = {}

    @property
    def tables(self) -> list[str]:
        """The names of this study's tables."""
        return list(self._entries)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._loaded:
            self._require("table", name, self._entries)
            self._loaded[name] = read_table(self.folder / "tables", self._entries[name])
        return self._loaded[name]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self:
            raise AttributeError(f"There is no table {name!r}. {suggestion(name, self.tables)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"<Results of {self.folder}: {', '.join(self.tables)}>"

    def records(self, table: str, **equal: object) -> list[dict]:
        """Return the rows that have the given values, as dicts; none if there is no such table."""
        if table not in self:
            return []
        rows = self[table]
        for column, value in equal.items():
            rows = rows[rows[column] == value]
        return rows.to_dict("records")

    def matrix(self, dataset: str, recipe: str | None = None, split: int = 0) -> "StoredMatrix":
        """Return a pool on the test rows of one split, as a MonteCarloMatrix.

        It also has `votes` and `labels`, as the real class labels, and the rows' `lines`.
        `recipe` may be left out where the dataset has only one, as artificial datasets do.
        """
        from bagmc.results.stored_matrix import StoredMatrix

        datasets = read_index(self.folder / "pools")["datasets"]
        self._require("dataset", dataset, datasets)
        entry = datasets[dataset]
        reference = self._reference(dataset, entry["pools"], recipe)
        if split not in range(reference["splits"]):
            last = reference["splits"] - 1
            raise InputError(f"{dataset!r} has no split {split!r}: choose from 0 to {last}.")
        lines, *blocks = map(self._pool_file, [entry["lines"], *reference["files"]])
        content = replace(Pool(**reference), files=blocks).split(int(split))
        return StoredMatrix(content, entry["classes"], np.load(lines))

    def _reference(self, dataset: str, pools: dict[str, dict], recipe: str | None) -> dict:
        if recipe is None and len(pools) > 1:
            raise InputError(f"Name a recipe of {dataset!r}: {', '.join(map(repr, pools))}.")
        recipe = next(iter(pools)) if recipe is None else recipe
        self._require(f"recipe for {dataset!r} named", recipe, pools)
        return pools[recipe]

    def _pool_file(self, name: str) -> str:
        if not (path := self.folder / "pools" / name).is_file():
            raise InputError(f"{path} is missing. Run the study again to restore it.")
        return str(path)

    def _require(self, kind: str, name: str, choices: Collection[str]) -> None:
        if name not in choices:
            cure = suggestion(str(name), choices)
            raise InputError(f"{self.folder} has no {kind} {name!r}. {cure}")


class PoolWriter:
    """Copies pools under numbers, because users' names need not be valid file names."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._folder = folder
        self._datasets: dict[str, dict] = {}

    def add(self, outputs: DatasetOutputs, classes: list[str], lines: np.ndarray) -> None:
        number, pools = len(self._datasets), {}
        for place, (recipe, files) in enumerate(outputs.recipes.items()):
            reference = asdict(files.pool)
            names = [f"{number}-{place}-{block}.npz" for block in range(len(reference["files"]))]
            for source, name in zip(reference["files"], names, strict=True):
                shutil.copyfile(source, self._folder / name)
            pools[recipe] = reference | {"files": names}
        entry = {"classes": classes, "lines": f"{number}-lines.npy", "pools": pools}
        np.save(self._folder / f"{number}-lines.npy", lines)
        self._datasets[outputs.dataset.name] = entry

    def finish(self) -> None:
        write_index(self._folder, {"datasets": self._datasets})
