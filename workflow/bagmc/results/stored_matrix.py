"""A pool of a finished study as a Monte Carlo matrix."""

from functools import cached_property

import numpy as np

from bagmc.learners.pool import SplitVotes
from bagmc.theory.matrix import MonteCarloMatrix


class StoredMatrix(MonteCarloMatrix):
    """A MonteCarloMatrix that also has its `votes`, its true `labels` and its rows' `lines`."""

    def __init__(self, content: SplitVotes, classes: list[str], lines: np.ndarray) -> None:
        super().__init__(content.votes.T, content.labels)
        self._numbers, self._names = content.votes, np.array(classes, object)
        self.labels = self._names[content.labels]
        self.lines = lines[content.rows]

    @cached_property
    def votes(self) -> np.ndarray:
        """The label that each member gives each row, as [row, member]."""
        return self._names[self._numbers.T]
