"""Each column is sorted once, for all the trees of a pool.

A column's list runs from one extreme of its values towards the other, its *base*, and leaves out
the rows at the base. The base is the commoner extreme, so the zeros of a one-hot or mostly zero
column cost nothing.
"""

from typing import NamedTuple

import numpy as np

from bagmc.compiled import compiled
from bagmc.learners.trees.layout import RANK_BITS, RANK_SHIFT, ROW_SHIFT
from bagmc.threads import in_pieces


class SortedTable(NamedTuple):
    x: np.ndarray
    entries: np.ndarray
    """All columns' lists, end to end, without weights, which each member adds."""
    offsets: np.ndarray
    """Where each column's list begins, and where the last one ends."""
    bases: np.ndarray
    signs: np.ndarray
    """1 where a list rises towards its base, and -1 where it falls."""
    by_class: np.ndarray
    """The rows in order of class."""

    def rank_counts(self) -> np.ndarray:
        """Return how many distinct values each column's list holds."""
        rank_counts = np.zeros(len(self.bases), np.int64)
        listed = np.diff(self.offsets) > 0
        rank_counts[listed] = (self.entries[self.offsets[1:][listed] - 1] & RANK_BITS) >> RANK_SHIFT
        return rank_counts


def sort_table(x: np.ndarray, labels: np.ndarray, threads: int) -> SortedTable:
    rows, columns = x.shape
    x = read_only(x, np.float64)
    bases, signs, lengths = np.empty(columns), np.empty(columns), np.empty(columns, np.int64)
    _find_bases(x, bases, signs, lengths, np.empty((4, columns)))
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    entries = np.empty(offsets[-1], np.int64)

    def sort_columns(piece: slice) -> None:
        keys, listed = np.empty(rows + 1), np.empty(rows + 1, np.int64)
        for column in range(columns)[piece]:
            count = _gather(x, column, bases[column], signs[column], keys, listed)
            _pack(keys, listed, keys[:count].argsort(), entries[offsets[column] :])

    in_pieces(sort_columns, columns, rows, threads)
    return SortedTable(x, entries, offsets, bases, signs, np.argsort(labels, kind="stable"))


def read_only(array: np.ndarray, dtype: type | np.dtype) -> np.ndarray:
    """Return a read-only, contiguous view. Numba would compile a kernel anew for any other kind."""
    view = np.asarray(array, dtype, order="C").view()
    view.setflags(write=False)
    return view


@compiled
def _find_bases(
    x: np.ndarray, bases: np.ndarray, signs: np.ndarray, lengths: np.ndarray, extremes: np.ndarray
) -> None:
    """Fill in each column's base, its sign and the length of its list. `extremes` is work space."""
    rows, columns = x.shape
    low, high, at_low, at_high = extremes[0], extremes[1], extremes[2], extremes[3]
    for column in range(columns):
        low[column] = high[column] = x[0, column]
        at_low[column] = at_high[column] = 0
    for row in range(rows):
        for column in range(columns):
            value = x[row, column]
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
    for row in range(rows):
        for column in range(columns):
            at_low[column] += x[row, column] == low[column]
            at_high[column] += x[row, column] == high[column]
    for column in range(columns):
        rising = at_high[column] >= at_low[column]
        bases[column] = high[column] if rising else low[column]
        signs[column] = 1 if rising else -1
        lengths[column] = rows - (at_high[column] if rising else at_low[column])


@compiled
def _gather(
    x: np.ndarray, column: int, base: float, sign: float, keys: np.ndarray, listed: np.ndarray
) -> int:
    """Collect the rows that are not at the base, with keys that rise towards it."""
    count = 0
    for row in range(len(x)):
        keys[count] = sign * x[row, column]
        listed[count] = row
        count += x[row, column] != base
    return count


@compiled
def _pack(keys: np.ndarray, listed: np.ndarray, order: np.ndarray, entries: np.ndarray) -> None:
    """Write the listed rows as entries, in `order`, with ranks that count up from 1."""
    rank, previous = 0, np.nan
    for place in range(len(order)):
        rank += keys[order[place]] != previous
        previous = keys[order[place]]
        entries[place] = listed[order[place]] << ROW_SHIFT | rank << RANK_SHIFT
