"""Keep the columns on which a model of trees gains most."""

from importlib import import_module

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from bagmc.preprocessing.extras import require_extra
from bagmc.preprocessing.selection import (
    FeatureDecision,
    SelectionInput,
    SelectionResult,
    result_by_score,
)

FOREST_SIZE = 200


def select(
    training: SelectionInput,
    model: str = "forest",
    k: int | None = None,
    threshold: float | None = None,
) -> SelectionResult:
    """A column must pass both `k` and `threshold`. Given neither, it must reach the mean."""
    gains = _gains(training, model).astype(float)
    candidates = training.candidates(whole=("numeric", "categorical"))
    shares = np.array([gains[group.columns].sum() for group in candidates]) / (gains.sum() or 1)
    ranks = np.argsort(np.argsort(-shares, kind="stable")) + 1
    threshold_name = "the threshold"
    if k is None and threshold is None:
        threshold, threshold_name = 1 / len(candidates), "the mean"
    decisions = []
    for candidate, share, rank in zip(candidates, shares.tolist(), ranks.tolist(), strict=True):
        within_k = k is None or rank <= k
        over_threshold = threshold is None or share >= threshold
        clauses = []
        if k is not None:
            clauses.append(f"{'within' if within_k else 'outside'} the best {k}")
        if threshold is not None:
            side = "at or over" if over_threshold else "under"
            clauses.append(f"{side} {threshold_name} of {threshold:.3g}")
        why = f"its importance in the {model} model is {share:.3g}, rank {rank}, "
        why += " and ".join(clauses)
        decisions.append(FeatureDecision(candidate, within_k and over_threshold, share, why))
    return result_by_score(training, decisions)


def _ranks(x: np.ndarray) -> np.ndarray:
    """Replace each value by its place among its column's values, which is all that a tree uses.

    The models work in single precision, where tiny values, or those with a large offset, are equal.
    """
    ranks = np.empty(x.shape, np.float32, order="F")
    for index, column in enumerate(x.T):
        ranks[:, index] = np.unique(column, return_inverse=True)[1]
    return ranks


def _gains(training: SelectionInput, model: str) -> np.ndarray:
    seed = training.seed % 2**31
    x = _ranks(training.x)
    if model == "xgboost":
        require_extra("xgboost")
        return import_module("bagmc.preprocessing.boosting").gains(x, training.y, seed)
    if model == "tree":
        trees = DecisionTreeClassifier(random_state=seed)
    else:
        trees = RandomForestClassifier(FOREST_SIZE, random_state=seed, n_jobs=training.threads)
    return trees.fit(x, training.y).feature_importances_
