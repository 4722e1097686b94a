"""What each member of a fitted ensemble says of some rows, and how the ensemble combines that."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import validate_data

from bagmc.errors import InputError
from bagmc.learners.pool import vote_type
from bagmc.theory import log_odds
from bagmc.theory.votes import Threshold, VoteMatrix, soft_win_chances
from bagmc.theory.wrappers import check_fitted

FORESTS = (RandomForestClassifier, ExtraTreesClassifier)
MAX_PROBABILITIES = 2**29
_ROWS_TO_COMPARE = 200
_ACCEPTED = (
    "Pass a fitted random forest, extra trees, bagging or voting classifier, alone or within a "
    "pipeline, search or decision threshold, or a list of fitted classifiers."
)


@dataclass
class MemberOutputs:
    """Votes [member, row] as places in `classes`, and probabilities [member, row, class]."""

    classes: list
    votes: np.ndarray
    probabilities: np.ndarray | None = None
    """None where the vote is hard, or every probability is 0 or 1."""
    member_weights: np.ndarray | None = None
    threshold: Threshold | None = None
    from_log_odds: bool = False


def check_supported(ensemble: Any) -> None:
    name = type(ensemble).__name__
    if _predicts_numbers(ensemble):
        raise InputError(f"{name} predicts numbers, not classes. {_ACCEPTED}")
    if log_odds.is_forest(ensemble):
        log_odds.check_independent(ensemble)
    elif "Boost" in name or log_odds.library(ensemble):
        raise InputError(
            f"{name} is not supported: in boosting each member is fitted to the errors of those "
            f"before it, and the theory needs independent members. {_ACCEPTED}"
        )
    elif not hasattr(ensemble, "member_votes") and not isinstance(
        ensemble, (*FORESTS, BaggingClassifier, VotingClassifier)
    ):
        raise InputError(f"{name} is not a bagged ensemble. {_ACCEPTED}")
    check_fitted(ensemble)
    if getattr(ensemble, "n_outputs_", 1) != 1:
        raise InputError("This forest predicts several targets. Fit one for each target.")


def votes_of_models(models: list, X: Any, labels: Any) -> np.ndarray:
    """Return the labels [row, member] that the models predict."""
    if not models:
        raise InputError(f"The list of models is empty. {_ACCEPTED}")
    true = set() if labels is None else set(np.ravel(labels).tolist())
    for place, model in enumerate(models):
        if _predicts_numbers(model) or not hasattr(model, "predict"):
            raise InputError(f"Item {place}, {type(model).__name__}, is no classifier. {_ACCEPTED}")
        check_fitted(model)
    known = [set(getattr(model, "classes_", [])) for model in models]
    for place, own in enumerate(known):
        is_numbered = len(own) > 1 and own == set(range(len(own)))
        if is_numbered and any(own - other and other - own for other in _rivals(own, known, true)):
            raise InputError(
                f"Item {place} predicts the class numbers 0 to {len(own) - 1}, which are not the "
                "labels, as the members of a forest do. Pass the ensemble itself."
            )
    predictions = [np.ravel(model.predict(X)) for model in models]
    if len({column.dtype.kind in "biuf" for column in predictions}) > 1:
        predictions = [column.astype(object) for column in predictions]
    return np.column_stack(predictions)


def _rivals(own: set, known: list[set], true: set) -> list[set]:
    """Return the other namings of the classes, unless some model has been trained on them all."""
    every = true.union(*known)
    return [] if every in known else [other for other in (true, *known) if other != own]


def collect(ensemble: Any, X: Any, threshold: Threshold | None, hard: bool) -> MemberOutputs:
    """Return what the members of a supported ensemble say. With `hard`, only their votes."""
    classes = np.asarray(ensemble.classes_).tolist()
    weights = None
    if isinstance(ensemble, FORESTS):
        found = _of_trees(ensemble, X, classes, hard and threshold is None)
    elif isinstance(ensemble, BaggingClassifier):
        found = _of_members(_bagged_members(ensemble, X), len(ensemble.estimators_), classes)
    elif isinstance(ensemble, VotingClassifier):
        found = _of_members(_voters(ensemble, X), len(ensemble.estimators_), classes)
        if ensemble.weights is not None:
            named = zip(ensemble.estimators, ensemble.weights, strict=True)
            weights = np.array([weight for (_, model), weight in named if model != "drop"])
    elif log_odds.is_forest(ensemble):
        scaled, threshold = log_odds.as_probabilities(ensemble, X, threshold)
        found = MemberOutputs(classes, _winners(scaled), scaled, from_log_odds=True)
    elif getattr(ensemble, "voting", "hard") == "soft" and not (hard and threshold is None):
        found = _of_our_forest(ensemble, X, classes)
    else:
        places = np.searchsorted(ensemble.classes_, np.asarray(ensemble.member_votes(X)).T)
        found = MemberOutputs(classes, places.astype(vote_type(len(classes))))
    found.member_weights = weights
    if threshold is not None:
        if found.probabilities is None:
            found.probabilities = np.eye(2, dtype=np.float32)[found.votes]
        found.votes = np.stack(
            [_winners(soft_win_chances(member, threshold)) for member in found.probabilities]
        )
        found.threshold = threshold
    if hard:
        found.probabilities = found.threshold = None
    return found


def check_predictions(matrix: VoteMatrix, classes: list, model: Any, X: Any) -> None:
    """Refuse a model, such as a subclass, that combines its members otherwise than we do."""
    rows = np.unique(np.linspace(0, matrix.rows - 1, _ROWS_TO_COMPARE).astype(int))
    can_take_rows = hasattr(X, "shape") and not hasattr(X, "tocsr")
    predicted = (
        model.predict(_safe_indexing(X, rows)) if can_take_rows else model.predict(X)[rows]
    ).tolist()
    place_of = {name: place for place, name in enumerate(classes)}
    places = np.array([place_of.get(name, -1) for name in predicted])[:, None]
    if matrix.soft:
        # The model sums in its own order and precision, so a near tie may go either way.
        nudged = matrix.mean_probabilities[rows] + 1e-5 * (np.arange(matrix.classes) == places)
        agrees = matrix.win_chances(nudged).argmax(axis=1) == places[:, 0]
    else:
        shares = matrix.shares[rows]
        leading = shares >= shares.max(axis=1, keepdims=True) - 1e-9
        agrees = (leading & (matrix.ballot_classes[rows] == places)).any(axis=1)
    if not agrees.all():
        raise InputError(
            f"On row {rows[agrees.argmin()]}, {type(model).__name__} does not predict what its "
            "members' vote gives, so an audit of them would be of another classifier. Pass the "
            "ensemble inside it, or its members' votes to MonteCarloMatrix."
        )


def bagged_table(bag: Any, X: Any) -> Any:
    return validate_data(
        bag, X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False, reset=False
    )


def _of_trees(forest: Any, X: Any, classes: list, hard: bool) -> MemberOutputs:
    leaves = forest.apply(X).T
    tables = [tree.tree_.value[:, 0] for tree in forest.estimators_]
    votes = np.empty(leaves.shape, vote_type(len(classes)))
    is_pure = True
    for member, (table, reached) in enumerate(zip(tables, leaves, strict=True)):
        votes[member] = winners = table.argmax(axis=1)[reached]
        is_pure = is_pure and (hard or (table[reached, winners] == 1).all())
    if is_pure:
        return MemberOutputs(classes, votes)
    probabilities = _room_for(*votes.shape, len(classes))
    for member, (table, reached) in enumerate(zip(tables, leaves, strict=True)):
        probabilities[member] = table.take(reached, axis=0)
    return MemberOutputs(classes, votes, probabilities)


def _of_our_forest(forest: Any, X: Any, classes: list) -> MemberOutputs:
    _room_for(len(forest.member_importances_), np.shape(X)[0], len(classes))
    by_member = forest.member_probabilities(X).transpose(1, 0, 2)
    return _of_members(by_member, len(by_member), classes)


def _of_members(members: Iterable[np.ndarray], count: int, classes: list) -> MemberOutputs:
    """Gather each member's probabilities [row, class]."""
    votes, probabilities = [], None
    for member, own in enumerate(members):
        votes.append(_winners(own))
        if probabilities is None and np.count_nonzero(own) > len(own):
            probabilities = _room_for(count, *own.shape)
            for earlier in range(member):
                probabilities[earlier] = _one_hot(votes[earlier], len(classes))
        if probabilities is not None:
            probabilities[member] = own
    return MemberOutputs(classes, np.stack(votes), probabilities)


def _bagged_members(bag: Any, X: Any) -> Iterator[np.ndarray]:
    table, classes = bagged_table(bag, X), len(bag.classes_)
    for member, columns in zip(bag.estimators_, bag.estimators_features_, strict=True):
        if hasattr(member, "predict_proba"):
            # A member knows only the classes of its own sample.
            probabilities = np.zeros((table.shape[0], classes))
            probabilities[:, member.classes_] = member.predict_proba(table[:, columns])
            yield probabilities
        else:
            yield _one_hot(member.predict(table[:, columns]), classes)


def _voters(committee: Any, X: Any) -> Iterator[np.ndarray]:
    for member in committee.estimators_:
        if committee.voting == "soft":
            yield member.predict_proba(X)
        else:
            yield _one_hot(member.predict(X), len(committee.classes_))


def _winners(probabilities: np.ndarray) -> np.ndarray:
    return probabilities.argmax(axis=-1).astype(vote_type(probabilities.shape[-1]))


def _one_hot(votes: np.ndarray, classes: int) -> np.ndarray:
    return votes[:, None] == np.arange(classes)


def _room_for(members: int, rows: int, classes: int) -> np.ndarray:
    if members * rows * classes > MAX_PROBABILITIES:
        raise InputError(
            f"The probabilities of {members:,} members for {classes:,} classes fit in memory for "
            f"{MAX_PROBABILITIES // (members * classes):,} rows, not {rows:,}. Pass a sample of "
            "test rows."
        )
    return np.empty((members, rows, classes), np.float32)


def _predicts_numbers(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and is_regressor(model)
