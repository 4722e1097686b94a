"""Stored pools: members' votes on the test rows, in blocks that are only ever added to.

A block holds the members of a range of repetitions and positions, on a range of splits. Its votes
are stored as bit planes: one packed array [member, test row] for each bit of a class number.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bagmc.archive import Archive, ArchiveWriter
from bagmc.errors import InputError

FORMAT_VERSION = 2
"""Version 1 kept one single model, as an array [test row]."""


class _BlockExtent(NamedTuple):
    splits: range
    repetitions: range
    positions: range


class SplitVotes(NamedTuple):
    """What a block holds for one split. Votes and labels are class numbers."""

    votes: np.ndarray
    """[member, test row], repetition by repetition."""
    labels: np.ndarray
    rows: np.ndarray
    """Each test row's index in the table."""
    singles: np.ndarray | None = None
    """[model, test row]: single models that each saw all training rows, and differ only by seed.
    There is one where the seed makes no difference. The block of member (0, 0) keeps them."""


def vote_type(classes: int) -> np.dtype:
    return np.min_scalar_type(classes - 1)


def write_block(
    path: Path | str,
    splits: range,
    repetitions: range,
    positions: range,
    classes: int,
    contents: Iterable[SplitVotes],
) -> None:
    bits = range(max(1, (classes - 1).bit_length()))
    with ArchiveWriter(path) as archive:
        for split, content in zip(splits, contents, strict=True):
            archive[f"{split}/votes"] = np.stack(
                [np.packbits(content.votes & (1 << bit), axis=1) for bit in bits]
            )
            archive[f"{split}/labels"] = content.labels
            archive[f"{split}/rows"] = content.rows
            if content.singles is not None:
                archive[f"{split}/single"] = content.singles
        spans = _BlockExtent(splits, repetitions, positions)._asdict()
        archive.write_meta(
            {"format_version": FORMAT_VERSION, "classes": classes}
            | {name: [span.start, span.stop] for name, span in spans.items()}
        )


@dataclass
class Pool:
    """The first `members` of a grid of repetitions × positions, gathered from block files."""

    files: list[str]
    splits: int
    repetitions: int
    positions: int
    members: int
    full: bool
    """Whether every repetition of bagging has members of its own."""

    @cached_property
    def _extents(self) -> dict[str, _BlockExtent]:
        extents = {}
        for path in self.files:
            meta = _read_meta(path)
            extents[path] = _BlockExtent(*(range(*meta[name]) for name in _BlockExtent._fields))
        return extents

    @cached_property
    def classes(self) -> int:
        return _read_meta(self.files[0])["classes"]

    def split(self, split: int) -> SplitVotes:
        """Return the votes of all members on one split."""
        grid = singles = None
        for path, block in self._extents.items():
            if split not in block.splits:
                continue
            with Archive(path) as archive:
                if grid is None:
                    labels, rows = archive[f"{split}/labels"], archive[f"{split}/rows"]
                    shape = (self.repetitions, self.positions, len(rows))
                    grid = np.empty(shape, vote_type(self.classes))
                if f"{split}/single" in archive:
                    singles = np.atleast_2d(archive[f"{split}/single"])
                _unpack(archive[f"{split}/votes"], block, grid)
        if grid is None:
            raise InputError(f"There is no split {split}: choose from 0 to {self.splits - 1}.")
        return SplitVotes(grid.reshape(-1, len(rows))[: self.members], labels, rows, singles)


def _read_meta(path: str) -> dict:
    with Archive(path) as archive:
        if (version := archive.meta["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{path}: this pool has format version {version}, and this bagmc reads up to "
                f"{FORMAT_VERSION}. Upgrade bagmc."
            )
        return archive.meta


def _unpack(planes: np.ndarray, block: _BlockExtent, grid: np.ndarray) -> None:
    """Copy the part of a block that lies inside `grid`, from the highest bit to the lowest."""
    repetitions, positions = block.repetitions, block.positions
    place = grid[repetitions.start : repetitions.stop, positions.start : positions.stop]
    planes = planes.reshape(len(planes), len(repetitions), len(positions), planes.shape[-1])
    place[:] = 0
    for plane in planes[::-1, : place.shape[0], : place.shape[1]]:
        place <<= 1
        place |= np.unpackbits(plane, axis=2, count=grid.shape[2])
