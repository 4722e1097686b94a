"""How a soft vote turns its members' mean probabilities into a class."""

from typing import NamedTuple

import numpy as np

SOFT_TIE = 1e-7
"""Mean probabilities, which are kept in single precision, are equal if they differ by no more."""


class Threshold(NamedTuple):
    """Of two classes, `positive` is predicted where its mean probability is at least `value`."""

    positive: int
    value: float


def soft_win_chances(probabilities: np.ndarray, threshold: Threshold | None) -> np.ndarray:
    """Return each class's chance to be predicted: 1/j for j leaders, or as the threshold says."""
    if threshold is None:
        leading = probabilities >= probabilities.max(axis=-1, keepdims=True) - SOFT_TIE
        return leading / leading.sum(axis=-1, keepdims=True)
    reached = probabilities[..., [threshold.positive]] >= threshold.value - SOFT_TIE
    predicted = np.where(reached, threshold.positive, 1 - threshold.positive)
    return (predicted == np.arange(probabilities.shape[-1])).astype(float)
