"""The Gini criterion, and the fair choice between equally good splits."""

from typing import NamedTuple

import numpy as np

from bagmc.compiled import inlined
from bagmc.learners.trees.sampling import random_bits

_HALF = np.uint64(32)


class Split(NamedTuple):
    """A cut through a column. Its near side is the one where the column's list begins."""

    purity: float
    column: int
    place: int
    """The column's position among those of the node; negative if there is no split."""
    cut: int
    """Where the far side begins: an index into the lists, or a rank of the grid."""
    near_weight: int


NO_SPLIT = Split(0.0, -1, -1, 0, 0)


@inlined
def purity(near: float, near_squares: float, far: float, far_squares: float) -> float:
    """Return a node's weight less its children's weighted Gini impurity: the more the better.

    Up to a weight of 300,000 only the division rounds, so equally good splits come out equal.
    """
    return (near_squares * far + far_squares * near) / (near * far)


@inlined
def better(best: Split, other: Split, seed: np.uint64) -> Split:
    """Return the purer split. Ties are drawn by lot, whatever the order in which they are met."""
    if other.purity == best.purity:
        return other if _lot(other, seed) > _lot(best, seed) else best
    return other if other.purity > best.purity else best


@inlined
def _lot(split: Split, seed: np.uint64) -> np.uint64:
    """Order the columns at random, and the cuts within each column."""
    column_lot = random_bits(seed, np.uint64(split.column))
    return column_lot << _HALF | random_bits(column_lot, np.uint64(split.near_weight)) >> _HALF
