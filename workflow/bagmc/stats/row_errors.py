"""What happened to every test row, from the real votes of a pool's members."""

import numpy as np
import pandas as pd

from bagmc.learners.pool import SplitVotes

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
    for block in _blocks(np.flatnonzero(~amplifiable), len(votes) + classes):
        counts = _tally(votes[:, block].T, classes)
        counts[np.arange(len(block)), labels[block]] = -1
        rival[block], rival_share[block] = counts.argmax(axis=1), counts.max(axis=1) / len(votes)
    return pd.DataFrame(
        {
            "single": np.asarray(content.single != labels, float),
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
    step = max(1, _CELLS_PER_BLOCK // len(votes))
    for start in range(0, len(labels), step):
        part = slice(start, start + step)
        errors[part] = 1 - _wins(ensembles[:, :, part], labels[part], classes) / count
    return errors


def _wins(ensembles: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    size = ensembles.shape[1]
    right = (ensembles == labels).sum(axis=1, dtype=np.min_scalar_type(size))
    majority = right > size // 2
    wins = majority.sum(axis=0).astype(float)
    contested = np.flatnonzero(~majority & (right >= -(-size // classes)))
    for block in _blocks(contested, size + classes):
        ensemble, row = np.divmod(block, len(labels))
        counts = _tally(ensembles[ensemble, :, row], classes)
        leading = counts == counts.max(axis=1, keepdims=True)
        chance = leading[np.arange(len(row)), labels[row]] / leading.sum(axis=1)
        wins += np.bincount(row, chance, len(labels))
    return wins


def _tally(ballots: np.ndarray, classes: int) -> np.ndarray:
    """Count the votes in each row of `ballots`."""
    cells = ballots + classes * np.arange(len(ballots))[:, None]
    return np.bincount(cells.ravel("K"), minlength=classes * len(ballots)).reshape(-1, classes)


def _blocks(items: np.ndarray, cells_each: int) -> list[np.ndarray]:
    step = max(1, _CELLS_PER_BLOCK // cells_each)
    return [items[start : start + step] for start in range(0, len(items), step)]
