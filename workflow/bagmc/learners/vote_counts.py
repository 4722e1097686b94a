"""Counting members' votes, and the rule that settles a plurality."""

import numpy as np

from bagmc.threads import spans

_FEW_CLASSES = 16
"""Up to this many classes, a pass over the votes for each class is faster than `np.bincount`."""
_VOTES_AT_ONCE = 2**18


def count_votes(votes: np.ndarray, classes: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Return counts [row, class] of the class numbers in `votes[member, row]`.

    With `weights`, one for each member, return the total weight of each class's voters.
    """
    members, rows = votes.shape
    if weights is None and classes <= _FEW_CLASSES:
        by_class = np.zeros((classes, rows), np.intp)
        for block in spans(members, 255):  # Bytes add up fastest, and can count to 255.
            cast = np.ascontiguousarray(votes[block])
            for voted, total in enumerate(by_class):
                total += (cast == voted).view(np.uint8).sum(axis=0, dtype=np.uint8)
        return by_class.T
    counts = np.empty((rows, classes), np.intp if weights is None else float)
    for block in spans(rows, max(1, _VOTES_AT_ONCE // (members + classes))):
        width = block.stop - block.start
        cells = votes[:, block] + np.arange(width) * classes
        amounts = None if weights is None else np.repeat(weights, width)
        counts[block] = np.bincount(cells.ravel(), amounts, width * classes).reshape(width, classes)
    return counts


def win_chances(counts: np.ndarray) -> np.ndarray:
    """Return each class's chance to win with `counts[..., class]`: 1/j for each of j leaders."""
    leading = counts == counts.max(axis=-1, keepdims=True)
    return leading / leading.sum(axis=-1, keepdims=True)
