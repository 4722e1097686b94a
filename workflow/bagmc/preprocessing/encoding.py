"""Columns as numbers, by rules that are fitted on the training rows and applied to all rows.

To add an encoding of categories, add a function to `ENCODINGS` and its name to the schema.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bagmc.io.column import Column

MAX_INDICATORS = 100


class Encoded(NamedTuple):
    """The columns that one column of the table becomes."""

    names: list[str]
    fill: Callable[[np.ndarray, np.ndarray], None]
    """Given rows of the table and a block of zeros, writes their numbers into the block."""


def encode(column: Column, train_rows: np.ndarray, encoding: str) -> Encoded:
    encoder = _numeric if column.kind == "numeric" else ENCODINGS[encoding]
    return encoder(column, train_rows)


def _numeric(column: Column, train_rows: np.ndarray) -> Encoded:
    """Fill gaps with the median, and flag them where the training rows have some."""
    missing = ~np.isfinite(column.values)
    median, flagged = 0.0, False
    if missing.any() and len(known := train_rows[~missing[train_rows]]):
        median, flagged = float(np.median(column.values[known])), len(known) < len(train_rows)

    def fill(rows: np.ndarray, block: np.ndarray) -> None:
        gaps = missing[rows]
        block[:, 0] = np.where(gaps, median, column.values[rows])
        if flagged:
            block[:, 1] = gaps

    return Encoded([column.name, f"{column.name} (missing)"][: 1 + flagged], fill)


def _onehot(column: Column, train_rows: np.ndarray) -> Encoded:
    """Give each category an indicator. Past the limit, the rarest share one with the unseen."""
    codes, counts = _categories(column, train_rows)
    crowded = len(codes) > MAX_INDICATORS
    if crowded:
        codes = codes[np.sort(np.argsort(-counts, kind="stable")[: MAX_INDICATORS - 1])]
    places = np.full(len(column.categories) + 1, len(codes) if crowded else -1)
    places[codes] = np.arange(len(codes))
    names = [
        f"{column.name}={column.categories[code]}" if code >= 0 else f"{column.name} (missing)"
        for code in codes
    ]

    def fill(rows: np.ndarray, block: np.ndarray) -> None:
        place = places[column.values[rows]]
        seen = np.flatnonzero(place >= 0)
        block[seen, place[seen]] = 1

    return Encoded(names + [f"{column.name} (other)"] * crowded, fill)


def _ordinal(column: Column, train_rows: np.ndarray) -> Encoded:
    """Number the categories in order. One that is unseen counts as the commonest."""
    codes, counts = _categories(column, train_rows)
    numbers = np.full(len(column.categories) + 1, counts.argmax())
    numbers[codes] = np.arange(len(codes))

    def fill(rows: np.ndarray, block: np.ndarray) -> None:
        block[:, 0] = numbers[column.values[rows]]

    return Encoded([column.name], fill)


def _categories(column: Column, train_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the training rows' codes and their counts: missing first, then in natural order.

    The table's own order would not do, since test rows have a say in it.
    """
    counts = np.bincount(column.values[train_rows] + 1)
    seen = np.flatnonzero(counts[1:]).tolist()
    seen.sort(key=lambda code: _natural_key(column.categories[code]))
    codes = np.array([-1] * bool(counts[0]) + seen)
    return codes, counts[codes + 1]


def _natural_key(category: str) -> tuple[list[str], str]:
    """Sort 'grade 2' before 'grade 10'."""
    parts = re.split(r"([0-9]+)", category)
    return [part.zfill(20) if index % 2 else part for index, part in enumerate(parts)], category


ENCODINGS = {"onehot": _onehot, "ordinal": _ordinal}
