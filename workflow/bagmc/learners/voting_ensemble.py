"""What the two classifiers share: numbering classes, counting votes and drawing ties."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.multiclass import check_classification_targets

from bagmc.errors import InputError
from bagmc.learners.bootstrap import member_seeds, random_bits
from bagmc.learners.row_seeds import row_seeds
from bagmc.learners.trees.trainer import number_by_first_row
from bagmc.learners.vote_counts import count_votes
from bagmc.seeds import derive_seed


class VotingEnsemble(ClassifierMixin, BaseEstimator):
    """Members that vote.

    Votes number the classes in order of first appearance, so that their names decide nothing.
    `_class_indices` has each such number's place in `classes_`.
    """

    n_estimators: int
    n_jobs: int | None
    random_state: Any

    def member_votes(self, X: Any) -> np.ndarray:
        """Return the label that each trained member gives each row, as an array [row, member]."""
        votes = self._all_votes(X)
        return self.classes_[self._class_indices][votes.T]

    def predict(self, X: Any) -> np.ndarray:
        """Return the label with the most votes for each row. A tie is a fair draw."""
        winners = [self._probabilities(block).argmax(axis=1) for block in self._blocks(X)]
        return self.classes_[np.concatenate(winners)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's share of the members' votes, in the order of `classes_`.

        The winner of a tie is raised by the least that a float can be, to agree with `predict`.
        """
        return np.concatenate([self._probabilities(block) for block in self._blocks(X)])

    def _begin_fit(self, y: np.ndarray, pool_parameter: str) -> tuple[np.ndarray, np.ndarray]:
        """Note the classes, and return each row's class number and each member's seed.

        `pool_parameter` names the parameter that says how many members are trained.
        """
        for name in ("n_estimators", pool_parameter):
            if not isinstance(value := getattr(self, name), Integral) or int(value) < 1:
                raise InputError(f"{name} is {value!r}: give a whole number from 1.")
        if y.dtype.kind not in "biuU":  # These are always labels, and the check is slow.
            check_classification_targets(y)
        self.classes_, places = np.unique(y, return_inverse=True)
        self._class_indices, labels = number_by_first_row(places)
        state = self.random_state
        self._seed = int(
            state if isinstance(state, Integral) else check_random_state(state).randint(2**31)
        )
        pool_seed = derive_seed(self._seed, "members")
        return labels, member_seeds(pool_seed, range(1), range(getattr(self, pool_parameter)))

    def _blocks(self, X: Any) -> Iterator[Any]:
        """Check `X`, and yield as many of its rows at a time as memory allows."""
        raise NotImplementedError

    def _votes(self, block: Any) -> np.ndarray:
        """Return the votes [member, row] of all trained members."""
        raise NotImplementedError

    def _all_votes(self, X: Any) -> np.ndarray:
        return np.concatenate([self._votes(block) for block in self._blocks(X)], axis=1)

    def _counted_votes(self, block: Any) -> np.ndarray:
        """Return the votes [voter, row] that decide the prediction."""
        return self._votes(block)

    def _probabilities(self, block: Any) -> np.ndarray:
        return self._shares(block, count_votes(self._counted_votes(block), len(self.classes_)))

    def _shares(self, X: Any, counts: np.ndarray) -> np.ndarray:
        """Turn counts of votes into shares in the order of `classes_`, and settle the ties."""
        shares = counts / counts.sum(axis=1, keepdims=True)
        leading = counts == counts.max(axis=1, keepdims=True)
        if len(tied := np.flatnonzero(leading.sum(axis=1) > 1)):
            seeds = row_seeds(_safe_indexing(X, tied), derive_seed(self._seed, "ties"))
            draws = random_bits(seeds[:, None], np.arange(counts.shape[1], dtype=np.uint64))
            winners = np.where(leading[tied], draws, 0).argmax(axis=1)
            shares[tied, winners] = np.nextafter(shares[tied, winners], 1)
        return shares[:, self._class_indices.argsort()]
