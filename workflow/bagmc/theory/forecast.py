"""The error of ensembles of members not yet trained.

The pool is a sample of all the members that training could give. Drawing from it with replacement
repeats members, and so understates a fresh ensemble. Drawing without replacement is unbiased.
"""

from statistics import NormalDist

import numpy as np
import pandas as pd

from bagmc.errors import InputError
from bagmc.theory.variance import moments
from bagmc.theory.votes import VoteMatrix
from bagmc.theory.voting import bagging_errors

_SHUFFLES = 1_000


def forecast(matrix: VoteMatrix, sizes: np.ndarray, level: float) -> pd.DataFrame:
    """Return the table of `MonteCarloMatrix.forecast`."""
    if not 0 < level < 1:
        raise InputError(f"The level is a probability such as 0.95, not {level!r}.")
    if not matrix.equal_members:
        raise InputError(
            "A forecast takes the members as a plain sample of those that training gives. "
            "Leave out member_weights, or use curve()."
        )
    if matrix.members < 2:
        raise InputError("One member shows nothing of how members vary. Train more to forecast.")
    at_hand = np.minimum(sizes, matrix.members)
    found = moments(matrix, np.concatenate([sizes, at_hand]))
    mean, mean_at_hand = found.error.reshape(2, -1)
    variance, variance_at_hand = found.bagging_variance.reshape(2, -1)
    # Beyond the pool, the curve of draws with replacement gives the further change.
    further = mean - mean_at_hand
    error = np.clip(_without_replacement(matrix, at_hand) + further, 0, 1)
    # Hoeffding's bound on the variance of a U-statistic, plus the square of what was extrapolated.
    pool_variance = variance_at_hand * at_hand / matrix.members + further**2
    margin = NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(variance + pool_variance)
    columns = {
        "size": sizes,
        "error": error,
        "error_low": np.maximum(error - margin, 0),
        "error_high": np.minimum(error + margin, 1),
        "seed_sd": np.sqrt(variance),
        "extrapolated": sizes > matrix.members,
    }
    return pd.DataFrame(columns)


def _without_replacement(matrix: VoteMatrix, sizes: np.ndarray) -> np.ndarray:
    """Return the mean error of ensembles of different members of the pool."""
    sizes, places = np.unique(sizes, return_inverse=True)
    two_class = ~matrix.multiclass
    right = np.rint(matrix.p[two_class] * matrix.members).astype(int)
    weights = np.bincount(right, matrix.row_weights[two_class], matrix.members + 1)
    errors = np.array([_hypergeometric_error(weights, size) for size in sizes])
    if matrix.multiclass.any():
        generator = np.random.default_rng(0)
        orders = np.array([generator.permutation(matrix.members) for _ in range(_SHUFFLES)])
        errors += bagging_errors(
            matrix, sizes, _SHUFFLES, lambda runs, place: orders[runs, place], 0, matrix.multiclass
        ).mean(axis=0)
    return errors[places]


def _hypergeometric_error(weights: np.ndarray, size: int) -> float:
    """Return the mean error, where `weights[n]` is the weight of rows that n members get right.

    Rank a row's members, the wrong ones first. The majority of an odd sample is wrong if its median
    is. So one running sum of each rank's chance to be the median gives the tail for every n.
    SciPy's `hypergeom` gives the same, but takes 20 times as long for 1,000 members.
    """
    members, half = len(weights) - 1, (size - 1) // 2
    log_factorials = np.concatenate([[0], np.cumsum(np.log(np.arange(1, members + 1)))])
    before = np.arange(half, members - half)
    log_ways = log_factorials[before] - log_factorials[before - half]
    log_ways = log_ways + log_ways[::-1]
    ways = np.pad(np.exp(log_ways - log_ways.max()), half)
    wrong_by_count = np.concatenate([[0], np.cumsum(ways)]) / ways.sum()
    return float(weights[::-1] @ wrong_by_count)
