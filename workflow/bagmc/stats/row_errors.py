"""What happened to every test row, from the real votes of a pool's members."""

import math

import numpy as np
import pandas as pd

from bagmc.learners.pool import SplitVotes
from bagmc.learners.vote_counts import count_votes, win_chances
from bagmc.threads import spans

_CELLS_PER_BLOCK = 1 << 22


def split_errors(content: SplitVotes, classes: int, size: int, matched_size: int) -> pd.DataFrame:
    """Return a line for each test row of one split.

    `single`, `member`, `bagged` and `matched` are the errors of one model on all training rows, of
    the average member, and of ensembles of `size` and of `matched_size`. A row is `amplifiable` if
    its label leads the whole pool's vote. If not, `rival` is the wrong class with most votes, and
    `rival_share` its share of them.
    """
    votes, labels = content.votes, content.labels.astype(content.votes.dtype)
    errors = {
        count: voting_errors(votes, labels, classes, count)
        for count in {1, size, matched_size, len(votes)}
    }
    amplifiable = errors[len(votes)] == 0
    rival, rival_share = np.full(len(labels), -1, np.int32), np.zeros(len(labels))
    others = np.flatnonzero(~amplifiable)
    for part in _blocks(len(others), len(votes) + classes):
        rows = others[part]
        counts = count_votes(votes[:, rows], classes)
        counts[np.arange(len(rows)), labels[rows]] = -1
        rival[rows], rival_share[rows] = counts.argmax(axis=1), counts.max(axis=1) / len(votes)
    return pd.DataFrame(
        {
            "single": np.mean(content.singles != labels, axis=0),
            "member": errors[1],
            "bagged": errors[size],
            "matched": errors[matched_size],
            "amplifiable": amplifiable,
            "rival": rival,
            "rival_share": rival_share,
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
