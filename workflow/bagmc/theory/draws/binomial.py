"""The majority of independent votes that are each right with probability p.

An even size with fair tie draws errs exactly as often as the odd size below it.
"""

import math

import numpy as np

NEGLIGIBLE_POWER = 1e-13
"""The series of `fourier_coefficients` may stop where ρ^s falls below this."""


def majority_errors(p: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return [row, size]: the probability that the majority is wrong."""
    distinct, place_of = np.unique(p, return_inverse=True)
    minority = np.stack([_minority_wins(distinct, half) for half in _halves(sizes)], axis=1)
    return np.where(distinct[:, None] < 0.5, 1 - minority, minority)[place_of]


def fourier_coefficients(p: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return [s - 1, row, size]: the majority's weight a_s on degree s, for 0 < p < 1.

    Two rows whose votes have correlation ρ have outcomes of covariance Σ_s a_s·a'_s·ρ^s. For an
    even size T, a_s holds the square root of the factor (T - s) / T.
    """
    halves = _halves(sizes)
    trials = 2 * halves
    current = np.stack([_tie_chance(p, half) for half in halves], axis=1)
    previous = np.zeros_like(current)
    deviation = np.sqrt(p * (1 - p))[:, None]
    drift = (1 - 2 * p)[:, None] / deviation
    coefficients = np.empty((trials.max() + 1, *current.shape))
    step = np.zeros(len(sizes))
    for degree in range(1, len(coefficients) + 1):
        scale = (trials + 1) / degree * np.where(sizes % 2, 1, np.maximum(1 - degree / sizes, 0))
        np.multiply(current * deviation, np.sqrt(scale), out=coefficients[degree - 1])
        # The orthonormal Krawtchouk recurrence, which ends where the degree passes the trials.
        following = drift * (halves - degree + 1) * current - step * previous
        step = np.sqrt(degree * np.maximum(trials - degree + 1, 0))
        previous, current = current, following / np.where(step > 0, step, np.inf)
    return coefficients


def tie_chances(p: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return [row, size]: the probability that the vote is tied."""
    chances = np.zeros((len(p), len(sizes)))
    for place in np.flatnonzero(sizes % 2 == 0):
        chances[:, place] = _tie_chance(p, sizes[place] // 2)
    return chances


def _halves(sizes: np.ndarray) -> np.ndarray:
    """Return h such that a vote of each size errs as one of 2h + 1 does."""
    return (sizes - 1) // 2


def _tie_chance(p: np.ndarray, half: int) -> np.ndarray:
    """P(Binomial(2·half, p) = half)."""
    at_half = np.prod(1 - 0.5 / np.arange(1, half + 1))
    return at_half * (4 * p * (1 - p)) ** half


def _minority_wins(p: np.ndarray, half: int) -> np.ndarray:
    """The probability that the less likely side wins among 2·half + 1 votes.

    SciPy's `betainc` gives the same to 1e-13, but takes longer to import than most theory jobs run.
    """
    size = 2 * half + 1
    rarer = np.minimum(p, 1 - p)
    odds = rarer / (1 - rarer)
    # Term j of the tail is under exp(-2j² / size) times the first, so later ones round to nothing.
    terms = min(half, math.ceil(4.5 * math.sqrt(size)))
    tail = np.ones_like(p)  # Over its first term, and summed from the last by Horner's rule.
    for margin in range(terms, 0, -1):
        tail *= odds * ((half + 1 - margin) / (half + 1 + margin))
        tail += 1
    return np.where(p == 0.5, 0.5, tail * _tie_chance(p, half) * rarer * (size / (half + 1)))
