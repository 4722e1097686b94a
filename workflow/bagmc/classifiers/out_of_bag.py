"""What trees say of the rows that they did not draw, and how many trees that shows to be enough."""

from typing import Any

import numpy as np

from bagmc.classifiers.samples import Batch
from bagmc.learners.bootstrap import make_sampling, sample_rows
from bagmc.learners.trees.prediction import Predictor, unseen_rows
from bagmc.theory.margins import Margins
from bagmc.threads import spans

_PAIRS_AT_ONCE = 1 << 25
_ROWS_FOR_SIZE = 10_000
_TREES_FOR_SPREAD = 100


def out_of_bag_sums(
    predictor: Predictor, batches: list[Batch], X: Any, threads: int, rows: Any = slice(None)
) -> np.ndarray:
    """Return the total [row, class] of the trees that did not draw each row.

    `X` holds these `rows` of the training table.
    """
    sums, first = np.zeros((X.shape[0], predictor.classes)), 0
    for sampling, seeds, _ in batches:
        for part in spans(len(seeds), 1 + _PAIRS_AT_ONCE // sampling.rows):
            unseen = unseen_rows(sampling, seeds[part])[:, rows]
            sums += predictor.sums(X, threads, unseen, first + part.start)
        first += len(seeds)
    return sums


class SizeEstimate:
    """The out-of-bag votes of a growing forest, on all training rows or a large sample of them."""

    def __init__(self, X: Any, weights: np.ndarray | None, seed: int, threads: int) -> None:
        self._rows: Any = slice(None)
        if X.shape[0] > _ROWS_FOR_SIZE or weights is not None:
            counted = np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights)
            sample = make_sampling(len(counted), _ROWS_FOR_SIZE, replace=False)
            self._rows = counted[sample_rows(sample, seed)]
        self._X, self._threads = X[self._rows], threads
        self._weights = None if weights is None else weights[self._rows]
        self._sums: Any = 0
        self._spread: Any = None

    def add(self, predictor: Predictor, batches: list[Batch]) -> None:
        """Count the votes of more trees."""
        self._sums += out_of_bag_sums(predictor, batches, self._X, self._threads, self._rows)
        if self._spread is None:
            self._spread = self._measure_spread(predictor, batches[0])

    def trees_needed(self, tolerance: float) -> int:
        """Return the size at which two forests would disagree on under `tolerance` of new rows."""
        if self._sums.shape[1] == 1:
            return 1
        second, first = np.sort(self._sums, axis=1)[:, -2:].T
        squares, trees = (first + second) * self._spread, self._sums.sum(axis=1)
        margins = Margins.from_sums(first - second, squares, trees, self._weights)
        return margins.members_needed(tolerance)

    def _measure_spread(self, predictor: Predictor, batch: Batch) -> Any:
        """Return each row's mean squared difference of its two leading classes' shares in a leaf.

        It is relative to that of pure leaves. Mixed leaves vary less, so fewer trees will do.
        """
        if not predictor.has_mixed_leaves:
            return 1
        unseen = unseen_rows(batch.sampling, batch.seeds[:_TREES_FOR_SPREAD])[:, self._rows]
        outcomes = predictor.outcomes(self._X, np.int32, self._threads, unseen)
        trees, rows = np.divmod(np.flatnonzero(unseen), unseen.shape[1])
        second, first = (
            predictor.probabilities(outcomes[trees, rows], leaders[rows])
            for leaders in self._sums.argsort()[:, -2:].T
        )
        squares = np.bincount(rows, np.square(first - second), unseen.shape[1])
        return (squares + 1e-9) / (np.bincount(rows, first + second, unseen.shape[1]) + 1e-9)
