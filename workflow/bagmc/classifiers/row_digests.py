"""Digests that seed a row's own draws, so that its prediction is the same in any batch."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, issparse

from bagmc.learners.bootstrap import random_bits
from bagmc.threads import spans

_CELLS_AT_ONCE = 1 << 16


def row_digests(X: Any) -> np.ndarray:
    """Return 64 bits for each row that follow from its values alone, however they are stored."""
    if issparse(X):
        cells = coo_array(X, copy=True)
        cells.sum_duplicates()
        sums = np.zeros(X.shape[0], np.uint64)
        np.add.at(sums, cells.row, _cell_digests(_bits(cells.data), cells.col))
        return sums
    if isinstance(X, pd.DataFrame):
        columns = (column.to_numpy() for _, column in X.items())
        digests = (_cell_digests(_bits(cells), np.array([at])) for at, cells in enumerate(columns))
        return sum(digests, np.zeros(len(X), np.uint64))
    table = np.asarray(X, object if isinstance(X, list | tuple) else None).reshape(len(X), -1)
    places = np.arange(table.shape[1])
    blocks = (table[rows] for rows in spans(len(X), 1 + _CELLS_AT_ONCE // max(1, len(places))))
    bits = (_bits(block.ravel()).reshape(block.shape) for block in blocks)
    return np.concatenate([_cell_digests(block, places).sum(axis=1) for block in bits])


def without_repeats(digests: np.ndarray) -> np.ndarray:
    """Give the second, third and later occurrences of a digest new ones of their own."""
    earlier = pd.Series(digests).groupby(digests).cumcount().to_numpy(np.uint64)
    return np.where(earlier, random_bits(digests, earlier), digests)


def _bits(values: np.ndarray) -> np.ndarray:
    """Return 64 bits for each cell: 0 for zero, and the same for 1, 1.0 and True."""
    if values.dtype.kind in "biuf":
        numbers = values.astype(np.float64) + 0.0  # Adding zero turns -0.0 into 0.0.
        return np.where(np.isnan(numbers), np.nan, numbers).view(np.uint64)
    cells = values.astype(object)
    cells[pd.isna(cells)] = np.nan
    is_number = np.array([isinstance(cell, Real | np.bool_) for cell in cells], bool)
    bits = np.empty(len(cells), np.uint64)
    bits[is_number] = _bits(cells[is_number].astype(np.float64))
    texts = np.array([str(cell) for cell in cells[~is_number]], object)
    bits[~is_number] = pd.util.hash_array(texts)
    return bits


def _cell_digests(bits: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Mix each cell with its column. Zeros give 0, so that a sparse row may leave them out."""
    streams = random_bits(np.uint64(0), columns.astype(np.uint64))
    return np.where(bits == 0, 0, random_bits(streams, bits))
