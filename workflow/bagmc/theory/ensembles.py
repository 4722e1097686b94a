"""The hard votes of a fitted ensemble's members."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, validate_data

from bagmc.errors import InputError

_ACCEPTED = (
    "Pass a fitted BaggingClassifier, RandomForestClassifier, ExtraTreesClassifier or "
    "BaggedTreesClassifier, a Pipeline that ends in one, or a list of fitted classifiers."
)


def check_own_labels(ensemble: Any, labels: Any) -> None:
    """Refuse members taken out of a forest: they predict places in its `classes_`, not labels."""
    if not isinstance(ensemble, list | tuple | np.ndarray):
        return
    known = {name for model in ensemble for name in getattr(model, "classes_", [])}
    true = set(np.ravel(labels).tolist())
    numbers = set(range(len(true)))
    if known == numbers and true != numbers:
        raise InputError(
            f"These models predict the class numbers 0 to {len(known) - 1}, which are not the "
            "labels, as the members of a forest do. Pass the ensemble itself."
        )


def member_votes(ensemble: Any, X: Any) -> np.ndarray:
    """Return the labels [row, member] that the members give to the rows of `X`."""
    name = type(ensemble).__name__
    if isinstance(ensemble, list | tuple | np.ndarray):
        return _votes_of_models(list(ensemble), X)
    if isinstance(ensemble, Pipeline):
        _check_fitted(ensemble)
        return member_votes(ensemble[-1], ensemble[:-1].transform(X) if len(ensemble) > 1 else X)
    if hasattr(ensemble, "best_estimator_"):
        return member_votes(ensemble.best_estimator_, X)
    if hasattr(ensemble, "member_votes"):
        _check_fitted(ensemble)
        return ensemble.member_votes(X)
    if any(word in name for word in ("Boost", "XGB", "LGBM")):
        raise InputError(
            f"{name} is not supported: in boosting each member is fitted to the errors of those "
            f"before it, and the theory needs independent members. {_ACCEPTED}"
        )
    if _predicts_numbers(ensemble):
        raise InputError(f"{name} predicts numbers, not classes. {_ACCEPTED}")
    if not isinstance(ensemble, BaggingClassifier | RandomForestClassifier | ExtraTreesClassifier):
        raise InputError(f"{name} is not a bagged ensemble. {_ACCEPTED}")
    _check_fitted(ensemble)
    vote = _votes_of_bag if isinstance(ensemble, BaggingClassifier) else _votes_of_forest
    return ensemble.classes_[np.array(vote(ensemble, X), np.intp)].T


def _votes_of_models(models: list, X: Any) -> np.ndarray:
    if not models:
        raise InputError(f"The list of models is empty. {_ACCEPTED}")
    for place, model in enumerate(models):
        if _predicts_numbers(model) or not hasattr(model, "predict"):
            raise InputError(f"Item {place}, {type(model).__name__}, is no classifier. {_ACCEPTED}")
        _check_fitted(model)
    return np.column_stack([model.predict(X) for model in models])


def _votes_of_forest(forest: Any, X: Any) -> list[np.ndarray]:
    if forest.n_outputs_ != 1:
        raise InputError("This forest predicts several targets. Fit one for each target.")
    trees = zip(forest.estimators_, forest.apply(X).T, strict=True)
    return [tree.tree_.value[:, 0].argmax(axis=1)[leaves] for tree, leaves in trees]


def _votes_of_bag(bag: Any, X: Any) -> list[np.ndarray]:
    table = validate_data(
        bag, X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False, reset=False
    )
    members = zip(bag.estimators_, bag.estimators_features_, strict=True)
    return [member.predict(table[:, columns]) for member, columns in members]


def _predicts_numbers(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and is_regressor(model)


def _check_fitted(model: Any) -> None:
    if hasattr(model, "__sklearn_tags__"):
        try:
            check_is_fitted(model)
        except NotFittedError:
            raise InputError(f"This {type(model).__name__} is not fitted: call fit.") from None
