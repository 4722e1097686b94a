"""The members' shares of the votes, read as probabilities and scored."""

import math
from statistics import NormalDist

import numpy as np

from bagmc.learners.vote_counts import smoothed_shares
from bagmc.stats.intervals import LEVEL, Estimate, RowSample


def log_losses(votes: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Return each row's, from `votes[member, row]`."""
    return -np.log(smoothed_shares(np.count_nonzero(votes == labels, axis=0), len(votes), classes))


def roc_auc(votes: np.ndarray, positive: np.ndarray, sample: RowSample) -> Estimate:
    """Return the chance that a positive row gets more `votes` than a negative one, a tie being ½.

    `sample` must count the two kinds of row alike. The interval is then DeLong's.
    """
    positives, negatives = (shares / shares.sum() for shares in _histograms(votes, positive))
    negatives_below = np.cumsum(negatives) - negatives / 2
    positives_above = 1 - np.cumsum(positives) + positives / 2
    placements = np.where(positive, negatives_below[votes], positives_above[votes])
    # Either kind's mean placement is the AUC, so their two errors add up instead of averaging out.
    return sample.estimate(2 * placements - sample.mean(placements), limits=(0, 1))


def average_precision(votes: np.ndarray, positive: np.ndarray, positive_rows: int) -> Estimate:
    """Return the mean, over positive rows, of the precision among rows with at least their votes.

    The interval is Wilson's for a share of `positive_rows`, the independent ones among them.
    """
    positives, negatives = (counts[::-1] for counts in _histograms(votes, positive))
    precisions = np.cumsum(positives) / np.maximum(np.cumsum(positives + negatives), 1)
    value = float(positives @ precisions / positives.sum())
    pull = NormalDist().inv_cdf(LEVEL / 2) ** 2 / positive_rows
    centre, margin = value + pull / 2, math.sqrt(max(pull * value * (1 - value), 0) + pull**2 / 4)
    return Estimate(value, (centre - margin) / (1 + pull), (centre + margin) / (1 + pull))


def _histograms(votes: np.ndarray, positive: np.ndarray) -> list[np.ndarray]:
    """Count the positive rows, and then the negative ones, by their number of votes."""
    return [
        np.bincount(votes[kind], minlength=int(votes.max()) + 1) for kind in (positive, ~positive)
    ]
