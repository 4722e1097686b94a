"""Tests of whether runs depart from a prediction. Errors are discrete, and often never vary.

A standard error takes the larger of the predicted and the observed variance. The first covers an
outcome too rare to have been seen; the second covers a rare one that was.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

_ROUNDING = 1e-9


class Departure(NamedTuple):
    """Observed minus predicted, in the mean over the splits."""

    value: float
    standard_error: float
    freedom: int

    @property
    def p_value(self) -> float:
        """Two-sided, by Student's t."""
        if abs(self.value) <= _ROUNDING or self.freedom < 1:
            return 1.0
        if self.standard_error == 0:
            return 0.0
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.standard_error))

    def margin(self, level: float) -> float:
        """Return the distance that chance exceeds, on one given side, with probability `level`."""
        if self.freedom < 1:
            return math.inf
        return float(-stdtrit(self.freedom, level) * self.standard_error + _ROUNDING)


def of_mean(
    runs: np.ndarray,
    mean: np.ndarray | float,
    variance: np.ndarray | float,
    doubt: np.ndarray | float = 0.0,
) -> Departure:
    """Compare runs[split, run] with each split's predicted mean and variance.

    `doubt` is the variance of the predicted mean itself.
    """
    splits, count = runs.shape
    observed = runs.var(axis=1, ddof=1).mean() if count > 1 else 0.0
    spread = max(np.mean(variance), observed) / count + np.mean(doubt)
    value = np.mean(runs.mean(axis=1) - mean)
    return Departure(float(value), math.sqrt(spread / splits), splits * (count - 1))


def of_variance(
    runs: np.ndarray,
    variance: np.ndarray,
    fourth_cumulant: np.ndarray,
    doubt: np.ndarray | float = 0.0,
) -> Departure:
    """Compare the variance of runs[split, run] with its prediction, whose variance is `doubt`."""
    splits, count = runs.shape
    if count < 2:
        return Departure(0.0, 0.0, 0)
    squares = (runs - runs.mean(axis=1, keepdims=True)) ** 2 * count / (count - 1)
    spread = fourth_cumulant + 2 * variance**2 * count / (count - 1)
    return of_mean(squares, variance, spread, doubt)._replace(freedom=splits * (count - 1) - 1)


def distribution_p_value(counts: np.ndarray, predicted: np.ndarray, slack: int = 0) -> float:
    """Compare counts of wrong rows with their predicted probabilities.

    This is Kolmogorov's distance under the Dvoretzky–Kiefer–Wolfowitz bound, which holds for any
    sample size and for discrete values. The prediction may be off by `slack` rows either way.
    """
    observed = np.cumsum(np.bincount(counts, minlength=len(predicted))) / len(counts)
    expected = np.pad(np.cumsum(predicted), slack, constant_values=(0, 1))
    over = observed - expected[2 * slack :]
    under = expected[: len(observed)] - observed
    distance = max(over.max(), under.max(), 0)
    return min(1.0, 2 * math.exp(-2 * len(counts) * distance**2))
