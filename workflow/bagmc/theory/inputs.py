"""Checks a user's votes, labels and weights, and turns them into numbers."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bagmc.errors import InputError
from bagmc.learners.pool import vote_type

MAX_CLASSES = 2_000


def class_numbers(votes: ArrayLike, labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return votes[member, row] and the labels, with the classes numbered from 0."""
    table, truth = _array(votes, "votes"), _array(labels, "labels")
    if truth.ndim == 2 and truth.shape[1] == 1:
        truth = truth[:, 0]
    _check_shapes(table, truth)
    true_numbers, true_names = _factorised(truth, "labels")
    numbers, names = _factorised(table.T, "votes")
    _check_kinds(names, true_names)
    classes = {name: number for number, name in enumerate(dict.fromkeys(true_names + names))}
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The votes and labels have {len(classes):,} different values, and the limit is "
            f"{MAX_CLASSES:,} classes. Pass class labels, not scores or a continuous target."
        )

    def renumbering(distinct: list) -> np.ndarray:
        return np.array([classes[name] for name in distinct], vote_type(len(classes)))

    return renumbering(names)[numbers], renumbering(true_names)[true_numbers]


def normalised_weights(weights: ArrayLike | None, count: int, what: str) -> np.ndarray | None:
    """Return weights that sum to 1, or None if they are all equal."""
    if weights is None:
        return None
    array = np.asarray(weights)
    if array.shape != (count,) or array.dtype.kind not in "biuf":
        raise InputError(
            f"{what}_weights needs one number for each of the {count:,} {what}s, "
            f"but holds {array.dtype} in shape {array.shape}."
        )
    if not np.isfinite(array).all() or array.min() < 0 or not array.any():
        raise InputError(f"{what}_weights must be finite, none negative and not all zero.")
    scaled = array.astype(float) / array.max()
    return None if scaled.min() == 1 else scaled / scaled.sum()


def _array(values: ArrayLike, what: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The {what} are ragged: give every row the same length.") from None
    # NumPy would turn the numbers and NaN in a list that also holds text into text.
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        return np.asarray(values, dtype=object)
    return array


def _check_shapes(votes: np.ndarray, labels: np.ndarray) -> None:
    if votes.ndim != 2 or not votes.size:
        raise InputError(
            f"The votes must be a table [row, member] of labels, with at least one of each, "
            f"but have shape {votes.shape}."
        )
    if labels.ndim != 1:
        raise InputError(f"Give one label for each row, not an array of shape {labels.shape}.")
    if len(labels) != len(votes):
        cure = "Transpose the votes" if len(labels) == votes.shape[1] else "Give one label a row"
        raise InputError(
            f"There are {len(labels):,} labels for {len(votes):,} rows of votes. "
            f"{cure}: votes are [row, member]."
        )


def _factorised(values: np.ndarray, what: str) -> tuple[np.ndarray, list]:
    """Return each value's place in a list of the distinct values, and that list."""
    if values.dtype.kind in "biu" and values.min() == 0 and values.max() == 1:
        return values.astype(np.uint8, copy=False), [0, 1]
    numbers, names = pd.factorize(values.ravel())
    numbers = numbers.reshape(values.shape)
    if numbers.min() < 0:
        row = np.argwhere(numbers < 0)[0, -1]
        raise InputError(f"The {what} have a missing value in row {row}. Leave that row out.")
    return numbers, names.tolist()


def _check_kinds(votes: list, labels: list) -> None:
    unknown = set(votes) - set(labels)
    if any(isinstance(vote, float) and not vote.is_integer() for vote in unknown):
        raise InputError("The votes look like scores. Pass each member's predicted labels.")
    labels_are_text = {isinstance(name, str) for name in labels}
    if any(isinstance(vote, str) not in labels_are_text for vote in unknown):
        raise InputError(
            f"The votes ({votes[:3]}) and the labels ({labels[:3]}) name classes in different "
            "ways. A forest's members predict class numbers: use from_ensemble, or map them back."
        )
