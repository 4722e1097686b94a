"""What new members would do on all of a dataset's tests together."""

from functools import cached_property

import numpy as np

from bagmc.experiments.forecasts import members_needed
from bagmc.stats.evaluation import Evaluation
from bagmc.stats.intervals import UNKNOWN, Estimate
from bagmc.theory.new_members import NewMembers
from bagmc.theory.uncertainty import Figure
from bagmc.theory.votes import VoteMatrix

_MOST_VOTES = 200_000_000
_FEWEST_MEMBERS = 101


class PoolForecast:
    """One recipe's forecasts, for all tests, one class's, or the classes counted alike.

    The splits' members are independent, so those with one number count as a single member that
    votes on every test. A pool of one shows nothing of how members vary: its figures are unknown.
    """

    def __init__(self, evaluation: Evaluation, recipe: str, threads: int) -> None:
        self._evaluation, self._threads = evaluation, threads
        self._pool, self._by_split = evaluation.pools[recipe], evaluation.theory[recipe].forecast
        self._labels = evaluation.tests.label.to_numpy()
        self.is_known = self._pool.members > 1

    @cached_property
    def overall(self) -> NewMembers:
        """Of a very large pool it takes the first members, which are a sample like any other."""
        pool, members = self._pool, max(_MOST_VOTES // len(self._labels), _FEWEST_MEMBERS)
        votes = np.hstack([pool.split(each).votes[:members].copy() for each in range(pool.splits)])
        return NewMembers(VoteMatrix(votes, self._labels, threads=self._threads))

    @cached_property
    def balanced(self) -> NewMembers:
        return self.overall.reweighted(self._evaluation.balanced_sample(self._labels).weights)

    def of_class(self, label: int) -> NewMembers:
        return self.overall.reweighted((self._labels == label).astype(float))

    def seed_sd(self, scope: NewMembers, size: int) -> Estimate:
        """Unlike a mean, a variance cannot be reweighted after the ensembles have voted."""
        if scope is not self.overall:
            rows = np.flatnonzero(scope.row_weights)
            votes = self.overall.matrix.class_votes.take(rows, axis=1)
            matrix = VoteMatrix(votes, self._labels[rows], threads=self._threads)
            scope = NewMembers(matrix, scope.row_weights[rows])
        return estimates(scope.seed_sd([size]))[0]

    @cached_property
    def limit_error(self) -> Estimate:
        if self._pool.splits == 1 or not self.is_known:
            return Estimate(*self._by_split.limit_error[0])
        return estimates(self.overall.limit_error())[0]

    @cached_property
    def members_needed(self) -> Estimate:
        if self._pool.splits == 1 or not self.is_known:
            return Estimate(*self._by_split.members_needed[0])
        return Estimate(*members_needed(self.overall))

    @cached_property
    def balanced_members_needed(self) -> Estimate:
        return Estimate(*members_needed(self.balanced)) if self.is_known else UNKNOWN

    def wrong_in_limit(self) -> np.ndarray:
        """Return for each test the chance that unlimited members get it wrong."""
        return self.overall.wrong_in_limit() if self.is_known else np.full(len(self._labels), 0.5)


def estimates(figure: Figure) -> list[Estimate]:
    """Return each of a figure's values with its 95% interval."""
    rows = np.column_stack([figure.value, *figure.interval()])
    return [Estimate(*row) for row in rows.tolist()]
