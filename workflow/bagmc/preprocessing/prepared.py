"""A dataset ready for training: each split's numbers, and what became of each feature."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bagmc.archive import Archive, ArchiveWriter
from bagmc.preprocessing.matrices import pack_json, read_matrix, unpack_json, write_matrix


class Split(NamedTuple):
    train_x: np.ndarray
    train_y: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray
    train_rows: np.ndarray
    """Each training row's index in the table."""
    test_rows: np.ndarray


@dataclass
class Feature:
    """One encoded column, and the last verdict on it."""

    name: str
    column: str
    """The column of the table that it comes from."""
    kind: str
    """That column's kind: numeric, categorical or text."""
    variance: float
    """Over the training rows, before scaling."""
    judged_as: str
    """The name under which it is listed: its own, or that of a group that was judged whole."""
    selected: bool = True
    score: float | None = None
    reason: str = "kept: the recipe has no selection"
    method: str | None = None


@dataclass
class Stage:
    """All that is known of one split. The matrices hold the selected features, in order."""

    split: Split
    features: list[Feature]
    traces: list[dict] = field(default_factory=list)
    structure: dict[str, np.ndarray] = field(default_factory=dict)
    """The training rows' `groups` or `times`, which folds inside them must respect too."""


def write_prepared(path: Path | str, classes: int, stages: Iterable[Stage]) -> None:
    """Write stages as they come, holding one at a time."""
    count = 0
    with ArchiveWriter(path) as archive:
        for stage in stages:
            _write_stage(archive, count, stage)
            count += 1
            del stage  # or it would live on while the next is made
        archive.write_meta({"splits": count, "classes": classes})


def _write_stage(archive: ArchiveWriter, index: int, stage: Stage) -> None:
    for name, array in (stage.split._asdict() | stage.structure).items():
        if array.ndim == 2:
            write_matrix(archive, f"{index}/{name}", array)
        else:
            archive[f"{index}/{name}"] = array
    archive[f"{index}/features"] = pack_json([vars(feature) for feature in stage.features])
    archive[f"{index}/traces"] = pack_json(stage.traces)


class Prepared:
    """Reads what the scale and select jobs write."""

    def __init__(self, path: Path | str) -> None:
        self._path = path
        with Archive(path) as archive:
            self.splits: int = archive.meta["splits"]
            self.classes: int = archive.meta["classes"]

    def split(self, split: int) -> Split:
        with Archive(self._path) as archive:
            return Split(*(read_matrix(archive, f"{split}/{name}") for name in Split._fields))

    def rows(self, split: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the table's indices of the training rows and of the test rows."""
        with Archive(self._path) as archive:
            return archive[f"{split}/train_rows"], archive[f"{split}/test_rows"]

    def stage(self, split: int) -> Stage:
        with Archive(self._path) as archive:
            keys = {name: f"{split}/{name}" for name in ("groups", "times")}
            return Stage(
                self.split(split),
                [Feature(**fields) for fields in unpack_json(archive[f"{split}/features"])],
                unpack_json(archive[f"{split}/traces"]),
                {name: archive[key] for name, key in keys.items() if key in archive},
            )

    def features(self) -> list[dict]:
        """Return a verdict for each split and feature. Columns judged whole are listed once."""
        verdicts = {
            (split, feature["column"], feature["judged_as"]): {
                "split": split,
                "feature": feature["judged_as"],
                **{
                    key: feature[key] for key in ("selected", "score", "reason", "method", "column")
                },
            }
            for split, feature in self._records("features")
        }
        return list(verdicts.values())

    def traces(self) -> list[dict]:
        """Return what each step of selection saw on each split, for figures."""
        return [{"split": split, **trace} for split, trace in self._records("traces")]

    def _records(self, name: str) -> list[tuple[int, dict]]:
        with Archive(self._path) as archive:
            return [
                (split, record)
                for split in range(self.splits)
                for record in unpack_json(archive[f"{split}/{name}"])
            ]
