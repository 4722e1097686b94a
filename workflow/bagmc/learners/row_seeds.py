"""Random streams that belong to a row, so that its prediction is the same in any batch."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, issparse

from bagmc.learners.bootstrap import random_bits


def row_seeds(X: Any, seed: int) -> np.ndarray:
    """Return a seed for each row that follows from its values alone, however they are stored."""
    if issparse(X):
        cells = coo_array(X, copy=True)
        cells.sum_duplicates()
        sums = np.zeros(X.shape[0], np.uint64)
        np.add.at(sums, cells.row, _cell_digests(_bits(cells.data), cells.col))
    else:
        sums = np.zeros(len(X), np.uint64)
        for column, values in enumerate(_columns(X)):
            sums += _cell_digests(_bits(values), np.array([column]))
    return random_bits(np.uint64(seed), sums)


def _columns(X: Any) -> Iterator[np.ndarray]:
    if isinstance(X, pd.DataFrame):
        return (column.to_numpy() for _, column in X.items())
    array = np.asarray(X, object if isinstance(X, list | tuple) else None)
    return iter(array.reshape(len(array), -1).T)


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
