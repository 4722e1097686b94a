"""What happened to every test row, from the real votes of a pool's members."""

import math

import numpy as np
import pandas as pd

from bagmc.learners.pool import SplitVotes
from bagmc.learners.vote_counts import count_votes, win_chances
from bagmc.stats.probabilities import log_losses
from bagmc.threads import spans

_CELLS_PER_BLOCK = 1 << 22


def split_errors(
    content: SplitVotes, classes: int, size: int, matched_size: int, matched_pool: int
) -> pd.DataFrame:
    """Return a line for each test row of one split.

    `single`, `member`, `bagged` and `matched` are the mean errors of models on all training rows,
    of members, and of ensembles of `size` and of `matched_size`. A row is `amplifiable` if its
    label leads the whole pool's vote, and `log_loss` is that vote's. `matched_log_loss` is that of
    the first `matched_pool` members.
    """
    votes, labels = content.votes, content.labels.astype(content.votes.dtype)
    errors = {
        count: voting_errors(votes, labels, classes, count)
        for count in {1, size, matched_size, len(votes)}
    }
    return pd.DataFrame(
        {
            "single": np.mean(content.singles != labels, axis=0),
            "member": errors[1],
            "bagged": errors[size],
            "matched": errors[matched_size],
            "amplifiable": errors[len(votes)] == 0,
            "log_loss": log_losses(votes, labels, classes),
            "matched_log_loss": log_losses(votes[:matched_pool], labels, classes),
        }
    )


def voting_errors(votes: np.ndarray, labels: np.ndarray, classes: int, size: int) -> np.ndarray:
    """Return each row's error, averaged over the pool's disjoint ensembles of `size` members.

    A j-way tie that includes the truth is right with probability 1/j.
    """
    count = len(votes) // size
    ensembles = votes[: count * size].reshape(count, size, len(labels))
    errors = np.empty(len(labels))
    for part in _blocks(len(labels), len(votes)):
        errors[part] = 1 - _wins(ensembles[:, :, part], labels[part], classes) / count
    return errors


def _wins(ensembles: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Count for each row the ensembles [ensemble, member, row] that its label wins."""
    size = ensembles.shape[1]
    right = (ensembles == labels).sum(axis=1, dtype=np.min_scalar_type(size))
    majority = right > size // 2
    wins = majority.sum(axis=0).astype(float)
    # The other classes need counting only if the label has no majority, but at least an even share.
    contested = np.flatnonzero(~majority & (right >= math.ceil(size / classes)))
    for part in _blocks(len(contested), size + classes):
        ensemble, row = np.divmod(contested[part], len(labels))
        chances = win_chances(count_votes(ensembles[ensemble, :, row].T, classes))
        wins += np.bincount(row, chances[np.arange(len(row)), labels[row]], len(labels))
    return wins


def _blocks(items: int, cells_each: int) -> list[slice]:
    """Cut the items into blocks that take little memory."""
    return spans(items, max(1, _CELLS_PER_BLOCK // cells_each))
