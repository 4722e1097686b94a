"""Bagged trees and AmpMC as scikit-learn classifiers."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import issparse
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, _safe_indexing, gen_batches, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from bagmc.errors import InputError
from bagmc.learners.bootstrap import bootstrap_rows, random_below
from bagmc.learners.member import Member
from bagmc.learners.pool import vote_type
from bagmc.learners.row_seeds import row_seeds
from bagmc.learners.trees.forest import Forest, transposed
from bagmc.learners.trees.trainer import DEFAULTS, Trainer
from bagmc.learners.voting_ensemble import VotingEnsemble
from bagmc.seeds import derive_seed

_CELLS_AT_ONCE = 1 << 22
_PARAMETERS_BY_CLASS = ("class_weight", "class_prior", "priors", "constant")


class BaggedTreesClassifier(VotingEnsemble):
    """Bagged CART trees (Gini, exact splits) from bagmc's own builder. Each tree has one vote.

    Results depend on neither `n_jobs` nor the names of the classes, and a larger `n_estimators`
    keeps the trees of a smaller one.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_depth : int or None
        1 gives stumps, and None fully grown trees.
    random_state : int, RandomState or None
        Decides the bootstrap samples and every tie.
    n_jobs : int or None
        The number of threads; -1 uses every core.
    min_samples_split, min_samples_leaf : int or float
        The least size of a node that is split, and of a leaf: a count, or a fraction of the
        training rows. A row counts as often as it was drawn.
    max_features : int, float, "sqrt", "log2" or None
        The number of columns drawn for each split. None uses all; "sqrt" makes a random forest.
    oob_score : bool
        Whether to score each training row by the trees that did not draw it.

    Attributes
    ----------
    classes_ : ndarray
    feature_importances_ : ndarray
        Each column's share of a tree's Gini gain, averaged over the trees.
    oob_decision_function_ : ndarray [row, class]
        With `oob_score`, the out-of-bag shares of votes; NaN for a row that every tree drew.
    oob_score_ : float
        With `oob_score`, the accuracy on the other rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> trees = BaggedTreesClassifier(oob_score=True).fit(X, y)
    >>> trees.predict(X[[0, 60, 120]]), trees.oob_score_ > 0.9
    (array([0, 1, 2]), True)
    """

    def __init__(
        self,
        n_estimators: int = 101,
        max_depth: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = 1,
        *,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        oob_score: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.oob_score = oob_score

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the trees. `X` holds finite numbers; a sparse one is made dense."""
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        X = X.toarray() if issparse(X) else X
        labels, seeds = self._begin_fit(y, "n_estimators")
        settings = {name: getattr(self, name) for name in DEFAULTS}
        threads = effective_n_jobs(self.n_jobs)
        trainer = Trainer(settings, X, labels, len(self.classes_), threads)
        self._forest = trainer.grow(seeds, threads=threads)
        gains = self._forest.gains(X.shape[1])
        self.feature_importances_ = _normalised(_normalised(gains).sum(axis=0))
        for stale in ("oob_score_", "oob_decision_function_"):
            self.__dict__.pop(stale, None)
        if self.oob_score:
            self._score_out_of_bag(X, self._class_indices[labels], seeds)
        return self

    def _score_out_of_bag(self, X: np.ndarray, truth: np.ndarray, seeds: np.ndarray) -> None:
        by_column, rows = transposed(X), len(X)
        counts = np.zeros((rows, len(self.classes_)), np.int32)
        trees_at_once = max(effective_n_jobs(self.n_jobs), _CELLS_AT_ONCE // rows)
        for batch in gen_batches(len(seeds), trees_at_once):
            forest = self._forest._replace(roots=self._forest.roots[batch])
            by_tree = self._forest_votes(forest, by_column)
            for seed, votes in zip(seeds[batch], by_tree, strict=True):
                times_drawn = np.bincount(bootstrap_rows(seed, rows), minlength=rows)
                unseen = np.flatnonzero(times_drawn == 0)
                counts[unseen, votes[unseen]] += 1
        scored = counts.any(axis=1)
        if not scored.any():
            raise InputError("Every tree drew every row, so none is out of bag: use more trees.")
        shares = self._shares(X if scored.all() else X[scored], counts[scored])
        self.oob_decision_function_ = np.full(counts.shape, np.nan)
        self.oob_decision_function_[scored] = shares
        self.oob_score_ = float(np.mean(shares.argmax(axis=1) == truth[scored]))

    def _blocks(self, X: Any) -> Iterator[np.ndarray]:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        width = max(len(self._forest.roots), len(self.classes_), X.shape[1])
        for batch in gen_batches(X.shape[0], 1 + _CELLS_AT_ONCE // width):
            yield X[batch].toarray() if issparse(X) else X[batch]

    def _votes(self, block: np.ndarray) -> np.ndarray:
        return self._forest_votes(self._forest, transposed(block))

    def _forest_votes(self, forest: Forest, by_column: np.ndarray) -> np.ndarray:
        votes = np.empty((len(forest.roots), by_column.shape[1]), vote_type(len(self.classes_)))
        forest.vote(by_column, votes, effective_n_jobs(self.n_jobs))
        return votes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class AmpMCClassifier(MetaEstimatorMixin, VotingEnsemble):
    """Monte Carlo amplification: each row is voted on by members drawn for it alone from a pool.

    A row's draw follows from `random_state` and the row's own values. So its prediction is the same
    in any batch and any order, and identical rows share one draw.

    Parameters
    ----------
    estimator : classifier or None
        Cloned for each member of the pool, and fitted on a bootstrap sample. It receives `X` as it
        is given, so it may be a Pipeline. None gives bagmc's own fully grown trees.
    n_estimators : int
        The number of members that are drawn, with replacement, for each row.
    pool_size : int
        The number of members that are trained.
    random_state : int, RandomState or None
        Decides the samples, the members' own random states, the draws and every tie.
    n_jobs : int or None
        The number of members that are trained at once; -1 uses every core.

    Attributes
    ----------
    classes_ : ndarray

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> AmpMCClassifier(GaussianNB(), 11, pool_size=51).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 101,
        pool_size: int = 1001,
        random_state: Any = 0,
        *,
        n_jobs: int | None = 1,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.pool_size = pool_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Train the pool."""
        validate_data(self, X, y, skip_check_array=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        X, y = indexable(X, y)
        labels, seeds = self._begin_fit(y, "pool_size")
        self._ensemble_size, self._pool_size = self.n_estimators, len(seeds)
        if self.estimator is None:
            trees = BaggedTreesClassifier(len(seeds), None, self._seed, self.n_jobs)
            self._pool = trees.fit(X, labels)
        else:
            needs_names = _refers_to_classes(self.estimator)
            names = self.classes_[self._class_indices] if needs_names else None
            jobs = (delayed(_fit_member)(self.estimator, X, labels, names, seed) for seed in seeds)
            self._pool = Parallel(self.n_jobs)(jobs)
        return self

    def _blocks(self, X: Any) -> Iterator[Any]:
        check_is_fitted(self)
        (X,) = indexable(X)
        if getattr(X, "ndim", None) == 1 and hasattr(self, "n_features_in_"):
            raise InputError("X has one dimension. Reshape your data to a table of rows.")
        validate_data(self, X, reset=False, skip_check_array=True)
        rows = X.shape[0] if issparse(X) else len(X)
        if not rows:
            raise InputError("X has no rows: give at least one.")
        width = max(self._pool_size // 8, self._ensemble_size, len(self.classes_))
        for batch in gen_batches(rows, 1 + _CELLS_AT_ONCE // width):
            yield _safe_indexing(X, batch)

    def _votes(self, block: Any, asked: np.ndarray | None = None) -> np.ndarray:
        """Return the pool's votes, or at least those that `asked[member, row]` marks."""
        if isinstance(self._pool, BaggedTreesClassifier):
            return self._pool._all_votes(block)
        kind = vote_type(len(self.classes_))
        if asked is None:
            return np.array([member.vote(block) for member in self._pool], kind)
        votes = np.zeros(asked.shape, kind)
        for number in np.flatnonzero(asked.any(axis=1)):
            rows = np.flatnonzero(asked[number])
            votes[number, rows] = self._pool[number].vote(_safe_indexing(block, rows))
        return votes

    def _counted_votes(self, block: Any) -> np.ndarray:
        seeds = row_seeds(block, derive_seed(self._seed, "draws"))
        positions = np.arange(self._ensemble_size, dtype=np.uint64)[:, None]
        drawn = random_below(seeds, positions, np.uint64(self._pool_size)).astype(np.intp)
        asked = np.zeros((self._pool_size, len(seeds)), bool)
        np.put_along_axis(asked, drawn, True, axis=0)
        return np.take_along_axis(self._votes(block, asked), drawn, axis=0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        member = get_tags(BaggedTreesClassifier() if self.estimator is None else self.estimator)
        tags.input_tags = member.input_tags
        return tags


def _fit_member(
    estimator: Any, X: Any, labels: np.ndarray, names: np.ndarray | None, seed: np.uint64
) -> Member:
    """Fit a clone, with random states of its own, on the seed's bootstrap sample."""
    model = clone(estimator)
    seeded = [key for key in model.get_params() if key.endswith("random_state")]
    model.set_params(**{key: derive_seed(int(seed), key) % 2**32 for key in seeded})
    return Member(model, X, labels, bootstrap_rows(seed, len(labels)), names)


def _refers_to_classes(estimator: Any) -> bool:
    """Say whether an estimator's parameters name classes, so that it must see their own labels."""
    return any(
        key.rpartition("__")[2] in _PARAMETERS_BY_CLASS
        and value is not None
        and str(value) != "balanced"
        for key, value in estimator.get_params().items()
    )


def _normalised(weights: np.ndarray) -> np.ndarray:
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)
