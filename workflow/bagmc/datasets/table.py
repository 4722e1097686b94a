"""A dataset as read: typed columns and labels, before anything is fitted."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from bagmc.archive import Archive, ArchiveWriter
from bagmc.io.column import Column

_ROW_ARRAYS = ("labels", "lines", "is_test", "groups", "times", "replicates")


@dataclass
class Table:
    """The usable rows and predictors of a dataset.

    Classes are numbered in order of first appearance, so renaming them changes no result.
    """

    columns: list[Column]
    target: str
    classes: list[str]
    labels: np.ndarray
    lines: np.ndarray
    """Each row's line in its file, counted from 1."""
    is_test: np.ndarray | None = None
    """Marks the test rows where the dataset comes with its own split."""
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    replicates: np.ndarray | None = None
    """The split that each row belongs to, where every split has freshly generated rows."""
    readings: list[dict[str, str]] = field(default_factory=list)
    """For every column of the file: its `column` name, what it was `read_as`, and a `note`."""
    notices: list[dict[str, str]] = field(default_factory=list)
    """What the user should know: a `level` (notice or warning) and a `text`."""

    def save(self, path: Path | str) -> None:
        with ArchiveWriter(path) as archive:
            for index, column in enumerate(self.columns):
                archive[f"column/{index}"] = column.values
            for name in _ROW_ARRAYS:
                if (array := getattr(self, name)) is not None:
                    archive[name] = array
            archive.write_meta(
                {
                    "columns": [[c.name, c.kind, c.categories] for c in self.columns],
                    "target": self.target,
                    "classes": self.classes,
                    "readings": self.readings,
                    "notices": self.notices,
                }
            )

    @classmethod
    def load(cls, path: Path | str) -> Self:
        with Archive(path) as archive:
            columns = [
                Column(name, kind, archive[f"column/{index}"], categories)
                for index, (name, kind, categories) in enumerate(archive.meta["columns"])
            ]
            arrays = {name: archive[name] for name in _ROW_ARRAYS if name in archive}
            return cls(**{**archive.meta, **arrays, "columns": columns})
