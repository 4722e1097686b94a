"""MonteCarloMatrix: the theory as users call it. Jobs use its base class, which needs no pandas."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bagmc.errors import InputError
from bagmc.theory.distribution import count_distribution, weighted_distribution
from bagmc.theory.forecast import forecast
from bagmc.theory.inputs import class_numbers, normalised_weights
from bagmc.theory.new_members import NewMembers
from bagmc.theory.variance import moments
from bagmc.theory.votes import VoteMatrix, checked_sizes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_SIZES = range(1, 102, 2)


class MonteCarloMatrix(VoteMatrix):
    """The votes of a pool of models on test rows, and what voting would make of them.

    Parameters
    ----------
    votes : [row, member]
        The label that each member gives each row. Labels may be of any type.
    labels : [row]
        The true labels.
    row_weights, member_weights : optional
        How much each row counts in the error, and how likely each member is to be drawn. Both are
        scaled to sum to 1. Members of weight 0 are left out.

    Examples
    --------
    >>> matrix = MonteCarloMatrix([["a", "a", "b"], ["b", "a", "b"]], ["a", "b"])
    >>> matrix.curve([1, 3])["error"].round(4).tolist()
    [0.3333, 0.2593]
    """

    def __init__(
        self,
        votes: ArrayLike,
        labels: ArrayLike,
        row_weights: ArrayLike | None = None,
        member_weights: ArrayLike | None = None,
    ) -> None:
        numbers, truth = class_numbers(votes, labels)
        by_row = normalised_weights(row_weights, numbers.shape[1], "row")
        by_member = normalised_weights(member_weights, numbers.shape[0], "member")
        if by_member is not None:
            numbers, by_member = numbers[by_member > 0], by_member[by_member > 0]
        super().__init__(numbers, truth, by_row, by_member)

    @classmethod
    def from_ensemble(
        cls, ensemble: Any, X: Any, y: ArrayLike, row_weights: ArrayLike | None = None
    ) -> Self:
        """Collect the votes of a fitted ensemble's members on test rows `X` with labels `y`.

        `ensemble` is a BaggingClassifier, RandomForestClassifier, ExtraTreesClassifier or
        BaggedTreesClassifier, a Pipeline that ends in one, a list of fitted classifiers, or any
        object with a method `member_votes(X)` that returns labels [row, member]. Not boosting.

        Each member casts one hard vote. scikit-learn averages the members' probabilities instead,
        which is the same for pure leaves and can differ for shallow trees and other learners.
        """
        # Imported here so that a matrix of plain votes does not wait for scikit-learn.
        from bagmc.theory.ensembles import check_own_labels, member_votes

        check_own_labels(ensemble, y)
        return cls(member_votes(ensemble, X), y, row_weights)

    def __repr__(self) -> str:
        return (
            f"<MonteCarloMatrix: {self.rows:,} rows × {self.members:,} members, "
            f"member error {self.member_error:.2%}, limit {self.limit_error:.2%}>"
        )

    def curve(self, sizes: ArrayLike = DEFAULT_SIZES) -> pd.DataFrame:
        """Return the error of ensembles drawn with replacement from these members.

        The columns are `size`; `error`, the mean of bagging and of AmpMC alike; `bagging_variance`,
        `ampmc_variance` and their `variance_ratio` (NaN if both are negligible). All are exact,
        but for bagging's variance where `estimated` is true: see `bagging_variance_se`.
        """
        sizes = checked_sizes(sizes)
        found = moments(self, sizes)
        table = pd.DataFrame({"size": sizes, **asdict(found)})
        table.insert(4, "variance_ratio", found.variance_ratio)
        return table

    def forecast(self, sizes: ArrayLike = (25, 101, 501), level: float = 0.95) -> pd.DataFrame:
        """Predict the error, on these rows, of ensembles of members not yet trained.

        The columns are `size`; the expected `error`; `error_low` and `error_high`, which hold one
        new ensemble's error with probability `level`; `seed_sd`, the standard deviation between
        such ensembles; and whether the size is `extrapolated` beyond the members at hand.
        """
        return pd.DataFrame(forecast(NewMembers(self), checked_sizes(sizes), level))

    def ampmc_distribution(self, size: int) -> pd.DataFrame:
        """Return each `error` that AmpMC can have at this size, with its exact `probability`.

        With equal row weights there is a line for every count of wrong rows, from 0 to N.
        """
        if np.ndim(size):
            raise InputError(f"A distribution is for one size, such as 101, not {size!r}.")
        row_errors = self.row_errors(size)
        if self.equal_rows:
            errors, chances = np.arange(self.rows + 1) / self.rows, count_distribution(row_errors)
        else:
            errors, chances = weighted_distribution(row_errors, self.row_weights)
        return pd.DataFrame({"error": errors, "probability": chances})

    def plot(self, sizes: ArrayLike = DEFAULT_SIZES) -> "Figure":
        """Draw the error and both standard deviations against the size, and the rows' p."""
        from bagmc.theory.plot import draw

        return draw(self, self.curve(sizes).sort_values("size"))
