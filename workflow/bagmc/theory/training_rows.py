"""Which rows each member was trained on, and whether the rows that we are given are those."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import SelectorMixin, VarianceThreshold
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter, validate_data

from bagmc.errors import InputError
from bagmc.theory.ensembles import FORESTS, bagged_table
from bagmc.theory.wrappers import Unwrapped, is_sampler

_TREES_TO_CHECK = 10
_USE_TEST_ROWS = "Use from_ensemble with test rows."


def check_not_training_rows(ensemble: Any, X: Any, labels: np.ndarray | None) -> None:
    """Refuse rows that the ensemble was trained on. `labels` are places in its classes."""
    if hasattr(ensemble, "trained_on"):
        is_training = ensemble.trained_on(X)
    elif not isinstance(ensemble, (*FORESTS, BaggingClassifier)):
        return
    elif _has_trees(ensemble):
        is_training = _trees_recognise(ensemble, X)
    else:
        is_training = (
            labels is not None
            and np.shape(X)[0] == ensemble._n_samples
            and _refit_matches(ensemble, X, labels) is True
        )
    if is_training:
        raise InputError(
            "The ensemble was trained on these rows, or on many of them, so its errors there say "
            "nothing of new rows. Pass test rows, or use MonteCarloMatrix.from_out_of_bag(model, "
            "X_train, y_train), which needs none."
        )


def check_has_bags(model: Unwrapped, labelled: bool) -> None:
    """Refuse a model whose members have all seen every row, if only through an earlier step."""
    kind = type(model.ensemble)
    if not hasattr(kind, "estimators_samples_") and not hasattr(model.ensemble, "trained_on"):
        raise InputError(
            f"{kind.__name__} does not record which rows each member left out. {_USE_TEST_ROWS}"
        )
    for step in model.steps:
        if is_sampler(step):
            raise InputError(
                f"The members were trained on the rows that {type(step).__name__} made, not on "
                f"these. {_USE_TEST_ROWS}"
            )
        parts = [step, *step.get_params().values()] if hasattr(step, "get_params") else []
        if labelled and (supervised := [part for part in parts if _learns_from_labels(part)]):
            raise InputError(
                f"{type(supervised[0]).__name__} was fitted to the labels of all rows, so the "
                f"error out of bag would be too low. Leave out the labels. Or: {_USE_TEST_ROWS}"
            )


def out_of_bag(ensemble: Any, X: Any, labels: np.ndarray | None) -> np.ndarray:
    """Return [member, row]: whether the member left the row out. Refuse other rows than its own."""
    rows = np.shape(X)[0]
    samples = list(_samples(ensemble))
    if hasattr(ensemble, "trained_on"):
        is_training = ensemble.trained_on(X)
    elif max(sample.max() for sample in samples) >= rows or (
        rows != ensemble._n_samples and not hasattr(ensemble, "samplers_")
    ):
        is_training = False
    elif _has_trees(ensemble):
        is_training = _samples_fill_leaves(ensemble, _leaves(ensemble, X), labels)
    else:
        is_training = labels is None or _refit_matches(ensemble, X, labels) is not False
    if not is_training:
        raise InputError(
            "These are not the rows and labels that the ensemble was fitted to, in their order. "
            "Pass just what fit was given; for other rows, use from_ensemble."
        )
    observed = np.ones((len(samples), rows), bool)
    for member, sample in zip(observed, samples, strict=True):
        member[sample] = False
    return observed


def observed_row_weights(
    observed: np.ndarray, labels: np.ndarray | None, names: list, weights: np.ndarray | None
) -> np.ndarray | None:
    """Give the weight of rows that no member left out to the other rows of their class."""
    has_votes = observed.any(axis=0)
    if has_votes.all():
        return weights
    groups = np.zeros(len(has_votes), np.intp) if labels is None else labels
    rows, with_votes = np.bincount(groups), np.bincount(groups, has_votes)
    is_unseen = (with_votes < rows / 2) & (rows >= min(5, rows.max()))
    if is_unseen.any():
        whose = "" if labels is None else f" of class {names[is_unseen.argmax()]!r}"
        raise InputError(
            f"Every member was trained on most rows{whose}, so they have no votes out of bag. That "
            "comes of bootstrap=False, of very few members, or of balanced sampling of a rare "
            f"class. {_USE_TEST_ROWS}"
        )
    weights = np.ones(len(groups)) if weights is None else weights
    kept = np.bincount(groups, weights * has_votes)
    raised = np.bincount(groups, weights) / np.where(kept > 0, kept, 1)
    weights = weights * has_votes * raised[groups]
    return weights / weights.sum()


def _learns_from_labels(part: Any) -> bool:
    if isinstance(part, type) or not hasattr(part, "__sklearn_tags__"):
        return False
    selects = isinstance(part, SelectorMixin) and not isinstance(part, VarianceThreshold)
    return selects or get_tags(part).target_tags.required


def _samples(ensemble: Any) -> Iterator[np.ndarray]:
    """Yield each member's training rows, as often as a tree counts them in `n_node_samples`."""
    if hasattr(ensemble, "samplers_"):  # imbalanced-learn's forest samples, and then bootstraps.
        for sampler, tree in zip(ensemble.samplers_, ensemble.estimators_, strict=True):
            rows = sampler.sample_indices_
            if ensemble.bootstrap:
                draws = round(tree.tree_.weighted_n_node_samples[0])
                drawn = np.random.RandomState(tree.random_state).randint(0, len(rows), draws)
                # With weights the draws cannot be told, and the whole sample counts as seen.
                if len(distinct := np.unique(drawn)) == tree.tree_.n_node_samples[0]:
                    rows = rows[distinct]
            yield rows
    elif hasattr(ensemble, "trained_on"):
        yield from ensemble.estimators_samples_
    else:  # The public `estimators_samples_` would draw all members' rows to give the first few.
        for drawn in ensemble._get_estimators_indices():
            rows = drawn[1] if isinstance(ensemble, BaggingClassifier) else drawn
            yield np.flatnonzero(np.bincount(rows))


def _has_trees(ensemble: Any) -> bool:
    return hasattr(ensemble.estimators_[0], "tree_")


def _leaves(ensemble: Any, X: Any) -> list[np.ndarray]:
    """Return the leaf of each row in the first few trees."""
    trees = ensemble.estimators_[:_TREES_TO_CHECK]
    if isinstance(ensemble, BaggingClassifier):
        table = bagged_table(ensemble, X)
        columns = ensemble.estimators_features_
        return [tree.apply(table[:, own]) for tree, own in zip(trees, columns, strict=False)]
    table = validate_data(
        ensemble, X, dtype=np.float32, accept_sparse="csr", ensure_all_finite=False, reset=False
    )
    return [tree.apply(table, check_input=False) for tree in trees]


def _unfilled(tree: Any, leaves: np.ndarray) -> int:
    """Count the tree's training rows that these rows' leaves cannot account for."""
    nodes = tree.tree_
    lacking = nodes.n_node_samples - np.bincount(leaves, minlength=nodes.node_count)
    return int(np.maximum(lacking[nodes.children_left < 0], 0).sum())


def _samples_fill_leaves(ensemble: Any, leaves: list, labels: np.ndarray | None) -> bool:
    """Say whether each tree's own sample of these rows falls into its leaves as in training."""
    for tree, reached, sample in zip(ensemble.estimators_, leaves, _samples(ensemble), strict=False):
        if sample.max() >= len(reached):
            return False
        misfits = _unfilled(tree, reached[sample])
        if labels is not None and not _ignores_a_class(ensemble, tree):
            known = tree.tree_.value.shape[2]
            shares = tree.tree_.value[reached[sample], 0, np.minimum(labels[sample], known - 1)]
            misfits += np.count_nonzero(shares == 0)
        if misfits > len(sample) // 1000:  # A transformer may round otherwise than when it fitted.
            return False
    return True


def _ignores_a_class(ensemble: Any, tree: Any) -> bool:
    root = tree.tree_.value[0, 0]
    return np.count_nonzero(root) < len(ensemble.classes_)


def _trees_recognise(ensemble: Any, X: Any) -> bool:
    leaves = _leaves(ensemble, X)
    trees, rows = ensemble.estimators_[: len(leaves)], len(leaves[0])
    if any(map(_unfilled, trees, leaves)):
        return False
    # Every leaf got as many rows as it was grown from. New rows would leave some small ones empty:
    # each with a chance of over exp(-2 × their number over that of the training rows).
    nodes = trees[0].tree_
    lone_rows = np.count_nonzero(nodes.n_node_samples == 1)
    seen = nodes.n_node_samples[0] if hasattr(ensemble, "samplers_") else ensemble._n_samples
    if lone_rows * math.exp(-2 * rows / seen) * min(len(trees), 3) >= 6:
        return True
    # Larger leaves show it only in the training order, and only if the trees cut the rows up in
    # different ways: where classes are far apart, any sorted rows fill the leaves alike.
    cells = np.unique(leaves, axis=1).shape[1]
    is_telling = cells > max(tree.get_n_leaves() for tree in trees) + 1
    return is_telling and _samples_fill_leaves(ensemble, leaves, None)


def _refit_matches(bag: Any, X: Any, labels: np.ndarray) -> bool | None:
    """Say whether these rows train the first member again as it is. None if that shows nothing."""
    member, (columns, sample) = bag.estimators_[0], next(bag._get_estimators_indices())
    table = bagged_table(bag, X)[:, columns]

    def outputs(model: Any) -> np.ndarray:
        return getattr(model, "predict_proba", model.predict)(table[:200])

    def refitted() -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # The user has seen them once.
            if has_fit_parameter(member, "sample_weight"):
                counts = np.bincount(sample, minlength=len(labels))
                return outputs(clone(member).fit(table, labels, sample_weight=counts))
            return outputs(clone(member).fit(table[sample], labels[sample]))

    def same(left: np.ndarray, right: np.ndarray) -> bool:
        return left.shape == right.shape and np.allclose(left, right, rtol=0, atol=1e-4)

    try:
        again, original = refitted(), outputs(member)
    except ValueError:  # The member could be trained on its real rows.
        return False
    if not same(again, original):
        return False if same(again, refitted()) else None
    # Members that are sure and right on every row are so whichever rows trained them.
    is_unsure = original.ndim == 2 and (original.max(axis=1) < 0.99).any()
    return True if is_unsure or (member.predict(table[:200]) != labels[:200]).any() else None
