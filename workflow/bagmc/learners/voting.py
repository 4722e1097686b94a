"""What the two classifiers share: numbering classes, counting votes and drawing ties."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.multiclass import check_classification_targets

from bagmc.errors import InputError
from bagmc.learners.bootstrap import member_seeds, random_bits
from bagmc.learners.trees.trainer import number_by_first_row
from bagmc.seeds import derive_seed


class VotingEnsemble(ClassifierMixin, BaseEstimator):
    """Members that vote. Their votes number the classes in order of first appearance."""

    n_estimators: int
    n_jobs: int | None
    random_state: Any

    def member_votes(self, X: Any) -> np.ndarray:
        """Return the label that each trained member gives each row, as an array [row, member]."""
        votes = np.concatenate([self._votes(block) for block in self._blocks(X)], axis=1)
        return self.classes_[self._names][votes.T]

    def predict(self, X: Any) -> np.ndarray:
        """Return the label with the most votes for each row. A tie is a fair draw."""
        winners = [
            self._shares(block, self._count(block)).argmax(axis=1) for block in self._blocks(X)
        ]
        return self.classes_[np.concatenate(winners)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's share of the members' votes, in the order of `classes_`.

        The winner of a tie is raised by the least that a float can be, to agree with `predict`.
        """
        return np.concatenate(
            [self._shares(block, self._count(block)) for block in self._blocks(X)]
        )

    def _begin_fit(self, y: np.ndarray, size: str) -> tuple[np.ndarray, np.ndarray]:
        """Note the classes, and return each row's class number and each member's seed."""
        for name in ("n_estimators", size):
            if not isinstance(value := getattr(self, name), Integral) or int(value) < 1:
                raise InputError(f"{name} is {value!r}: give a whole number from 1.")
        if y.dtype.kind not in "biuU":  # These are always labels, and the check is slow.
            check_classification_targets(y)
        self.classes_, places = np.unique(y, return_inverse=True)
        self._names, labels = number_by_first_row(places)
        state = self.random_state
        self._seed = int(
            state if isinstance(state, Integral) else check_random_state(state).randint(2**31)
        )
        pool_seed = derive_seed(self._seed, "members")
        return labels, member_seeds(pool_seed, range(1), range(getattr(self, size)))

    def _blocks(self, X: Any) -> Iterator[Any]:
        """Check `X`, and yield as many of its rows at a time as memory allows."""
        raise NotImplementedError

    def _votes(self, block: Any) -> np.ndarray:
        """Return the votes [member, row] of all trained members."""
        raise NotImplementedError

    def _counted_votes(self, block: Any) -> np.ndarray:
        return self._votes(block)

    def _count(self, block: Any) -> np.ndarray:
        votes = self._counted_votes(block)
        rows, classes = votes.shape[1], len(self.classes_)
        cells = votes + np.arange(rows) * classes
        return np.bincount(cells.ravel(), minlength=rows * classes).reshape(rows, classes)

    def _shares(self, X: Any, counts: np.ndarray) -> np.ndarray:
        shares = counts / counts.sum(axis=1, keepdims=True)
        leading = counts == counts.max(axis=1, keepdims=True)
        if len(tied := np.flatnonzero(leading.sum(axis=1) > 1)):
            seeds = row_seeds(_safe_indexing(X, tied), derive_seed(self._seed, "ties"))
            lots = random_bits(seeds[:, None], np.arange(counts.shape[1], dtype=np.uint64))
            winners = np.where(leading[tied], lots, 0).argmax(axis=1)
            shares[tied, winners] = np.nextafter(shares[tied, winners], 1)
        return shares[:, self._names.argsort()]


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
        numbers = values.astype(np.float64) + 0.0
        return np.where(np.isnan(numbers), np.nan, numbers).view(np.uint64)
    cells = values.astype(object)
    cells[pd.isna(cells)] = np.nan
    is_number = np.array([isinstance(cell, Real | np.bool_) for cell in cells], bool)
    bits = np.empty(len(cells), np.uint64)
    bits[is_number] = _bits(cells[is_number].astype(np.float64))
    bits[~is_number] = pd.util.hash_array(
        np.array([str(cell) for cell in cells[~is_number]], object)
    )
    return bits


def _cell_digests(bits: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Mix each cell with its column. Zeros give 0, so that a sparse row may leave them out."""
    return random_bits(random_bits(np.uint64(0), columns.astype(np.uint64)), bits) * (bits != 0)
