"""The errors of soft votes, for which there is no formula, from ensembles redrawn from the pool.

An ensemble is a count of each member, so a matrix product holds its vote at one cost for any size.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bagmc.seeds import derive_seed
from bagmc.theory.decisions import SOFT_TIE
from bagmc.theory.votes import VoteMatrix
from bagmc.threads import spans

RUNS = 2_000
_DECIDED = 16.0
"""A rival is left out if its chance to win, or to lose, is under exp(-this)."""
_MARGINS_AT_ONCE = 256
_SPARSE_FROM = 20
"""A sparse product is faster once the pool is so many times the ensemble."""


class Redrawn(NamedTuple):
    row_errors: np.ndarray
    """[row, size]."""
    variance: np.ndarray
    """[size]: of the error between ensembles. NaN out of bag, where rows have different members."""
    variance_se: np.ndarray


def redraw(matrix: VoteMatrix, sizes: np.ndarray, seed: int = 0, runs: int = RUNS) -> Redrawn:
    """Let `runs` ensembles of each size vote. At size 1 each member votes once, which is exact."""
    margins = _RivalMargins(matrix)
    weights = matrix.row_weights
    found = Redrawn(np.empty((matrix.rows, len(sizes))), *np.zeros((2, len(sizes))))
    for place, size in enumerate(sizes.tolist()):
        generator = np.random.default_rng(derive_seed(seed, f"redraws of {size}"))
        lost, rivals = margins.open_contests(size)
        found.row_errors[:, place] = lost
        in_doubt = rivals.any(axis=1)
        for members in np.unique(matrix.observed_members[in_doubt]).tolist():
            counts, chances = _ensembles(matrix, members, size, runs, generator)
            errors, from_ties = np.zeros(len(chances)), 0.0
            for rows, block in margins.blocks(rivals, matrix.observed_members == members):
                wrong = _wrong_chances(counts, block, size, matrix.threshold is None)
                found.row_errors[rows, place] = row_errors = wrong @ chances
                errors += weights[rows].astype(np.float32) @ wrong
                from_ties += weights[rows] ** 2 @ (row_errors - (wrong * wrong) @ chances)
            squares = (errors - chances @ errors) ** 2
            found.variance[place] = chances @ squares + from_ties
            if size > 1:  # A row may flip too rarely to be seen, which is the second term.
                unseen = weights.max() ** 2 / runs
                found.variance_se[place] = np.hypot(squares.std() / np.sqrt(runs), unseen)
    if matrix.observed is not None:
        found.variance[:] = found.variance_se[:] = np.nan
    np.clip(found.row_errors, 0, 1, out=found.row_errors)
    return found


class _RivalMargins:
    """By how much each member prefers a row's true class to each other class, its rivals."""

    def __init__(self, matrix: VoteMatrix) -> None:
        assert matrix.probabilities is not None
        assert matrix.true_classes is not None
        self._matrix, self._truth = matrix, matrix.true_classes
        # A threshold is a head start for one class. Reaching it is enough, so there are no ties.
        self._head_start = np.zeros(matrix.classes, np.float32)
        if matrix.threshold is not None:
            self._head_start[matrix.threshold.positive] = 1 - 2 * matrix.threshold.value
            self._head_start[matrix.threshold.positive] += 2 * SOFT_TIE
            self._head_start[2:] = -2  # Labels that the model never saw.
        self._probabilities = matrix.probabilities
        every = np.arange(matrix.rows)

        def of(probabilities: np.ndarray) -> np.ndarray:
            support = probabilities + self._head_start
            return support[every, self._truth][:, None] - support

        self._mean = of(matrix.mean_probabilities)
        mean = self._mean.astype(np.float32)
        self._variance, self._reach = np.zeros((2, *mean.shape), np.float32)
        for member, probabilities in enumerate(matrix.probabilities):
            deviations = np.abs(of(probabilities) - mean)
            weight = matrix.member_weights[member]
            if matrix.observed is not None:
                deviations *= matrix.observed[member, :, None]
                weight = 1 / np.maximum(matrix.observed_members, 1)[:, None]
            self._variance += weight * deviations**2
            np.maximum(self._reach, deviations, out=self._reach)

    def open_contests(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return which rows are surely lost, and for the others the rivals [row, class] in play."""
        gap = np.abs(self._mean)
        by_bernstein = size * gap**2 > 2 * _DECIDED * (self._variance + self._reach * gap / 3)
        decided = (by_bernstein | (gap > self._reach + 4 * SOFT_TIE)) & (gap > 4 * SOFT_TIE)
        lost = (decided & (self._mean < 0)).any(axis=1) | (self._matrix.observed_members == 0)
        is_rival = np.arange(self._matrix.classes) != self._truth[:, None]
        return lost, is_rival & ~decided & ~lost[:, None]

    def blocks(
        self, rivals: np.ndarray, among: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows with equally many rivals, and their margins [row, rival, observed member]."""
        numbers = np.where(among, rivals.sum(axis=1), 0)
        for number in np.unique(numbers[numbers > 0]).tolist():
            alike = np.flatnonzero(numbers == number)
            for some in spans(len(alike), max(1, _MARGINS_AT_ONCE // number)):
                rows = alike[some]
                others = np.nonzero(rivals[rows])[1].reshape(-1, number)
                classes = np.column_stack([self._truth[rows], others])
                support = self._probabilities.transpose(1, 2, 0)[rows[:, None], classes]
                support += self._head_start[classes, None]
                margins = support[:, :1] - support[:, 1:]
                if self._matrix.observed is not None:
                    members = np.nonzero(self._matrix.observed.T[rows])[1]
                    margins = np.take_along_axis(margins, members.reshape(len(rows), 1, -1), 2)
                yield rows, margins


def _ensembles(
    matrix: VoteMatrix, members: int, size: int, runs: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return how often each [ensemble, member] is drawn, and each ensemble's weight."""
    weights = np.full(members, 1 / members) if matrix.equal_members else matrix.member_weights
    if size == 1:
        return _counted(np.arange(members)[:, None], members), weights.astype(np.float32)
    if matrix.equal_members and size < 8 * members:  # Then single draws are faster.
        counts = _counted(generator.integers(members, size=(runs, size)), members)
    else:
        counts = generator.multinomial(size, weights, runs).astype(np.float32)
    return counts, np.full(runs, 1 / runs, np.float32)


def _counted(drawn: np.ndarray, members: int) -> np.ndarray:
    """Count the members in each row of `drawn`, in a sparse array if few of them are there."""
    runs, size = drawn.shape
    if size * _SPARSE_FROM <= members:
        from scipy.sparse import csr_array  # Hard votes start without SciPy.

        cells = np.ones(drawn.size, np.float32), drawn.ravel(), np.arange(runs + 1) * size
        return csr_array(cells, (runs, members))
    cells_hit = (drawn + np.arange(runs)[:, None] * members).ravel()
    return np.bincount(cells_hit, minlength=runs * members).reshape(runs, -1).astype(np.float32)


def _wrong_chances(counts: np.ndarray, margins: np.ndarray, size: int, can_tie: bool) -> np.ndarray:
    """Return [row, ensemble]: 1 for a wrong vote, and 1 - 1/j where the truth is among j tied."""
    rows, rivals, members = margins.shape
    totals = (margins.reshape(-1, members) @ counts.T).reshape(rows, rivals, -1)
    tie = size * SOFT_TIE if can_tie else 0
    least = totals.min(axis=1)
    wrong = (least <= tie).astype(np.float32)
    if can_tie:
        row, run = np.divmod(np.flatnonzero(np.abs(least) <= tie), counts.shape[0])
        wrong[row, run] = 1 - 1 / (1 + (totals[row, :, run] <= tie).sum(axis=1))
    return wrong
