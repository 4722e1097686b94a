"""What ensembles of new members would do, judged from a pool that is only a sample of them.

Disjoint ensembles from the pool give unbiased figures at a ladder of sizes. The model of the
margins gives the shape of a curve between those sizes and beyond them, and its standard error.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from bagmc.errors import InputError
from bagmc.theory.margins import SEARCHED_SIZES, Margins, read_size, size_reaching
from bagmc.theory.support import Support
from bagmc.theory.uncertainty import Figure, Scale
from bagmc.theory.votes import VoteMatrix

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from bagmc.theory.disjoint import PairOutcomes

_LADDER = np.unique([*range(1, 9), *(np.rint(np.geomspace(9, 2**20, 42)).astype(int) | 1)])
_GROUP_ENDS = 8 * 4 ** np.arange(10)
"""Sizes are drawn in groups, and only when asked for. Larger ones leave fewer rows to count."""
_FEWEST_OBSERVED = 0.15
"""Out of bag, this share of the rows may have too few votes for an ensemble, and reuse some."""
_NEGLIGIBLE_ROWS = 0.02


class NewMembers:
    """Figures about ensembles of members that are not trained yet, on the rows of a matrix."""

    def __init__(self, matrix: VoteMatrix, row_weights: np.ndarray | None = None) -> None:
        if not matrix.equal_members:
            raise InputError(
                "A forecast takes the members as a plain sample of those that training gives. "
                "Leave out member_weights, or use curve()."
            )
        if matrix.members < 2:
            raise InputError(
                "One member shows nothing of how members vary. Train more to forecast."
            )
        self.matrix = matrix
        self.row_weights = matrix.row_weights if row_weights is None else row_weights
        self._drawn_weights = self.row_weights
        observed = matrix.observed_members[matrix.observed_members > 0]
        self.at_hand = max(2, int(np.quantile(observed, _FEWEST_OBSERVED)))
        """The size of the largest ensemble that the pool holds."""
        self.half = self.at_hand // 2
        self.degrees_of_freedom = matrix.members - 1
        self._support = Support(matrix)
        self._binomial = not matrix.soft and matrix.abstains is None and matrix.shares.shape[1] == 2
        ladder = [*_LADDER, *anchors(self.at_hand), self.half, self.at_hand]
        self._ladder = np.unique(np.minimum(ladder, self.at_hand))
        self._groups = np.searchsorted(_GROUP_ENDS, self._ladder)
        self._drawn: dict[int, PairOutcomes] = {}

    def reweighted(self, row_weights: np.ndarray) -> Self:
        """Return the figures under other weights, from the same draws and variance ratios."""
        other = copy.copy(self)
        weights = row_weights * (self.matrix.observed_members > 0)
        other.row_weights = weights / weights.sum()
        for fitted in ("_leaders", "_truth"):
            vars(other).pop(fitted, None)
        return other

    def disagreement(self, sizes: "ArrayLike") -> Figure:
        """Return the expected weight of the rows on which two ensembles disagree."""
        sizes = np.atleast_1d(sizes)
        found = self._modelled(sizes, self._leaders, self.row_weights, lambda each: each.flips)
        return replace(found, bounds=(0, 1))

    def members_needed(self, tolerance: float) -> int:
        """Return the least odd size at which two ensembles disagree on under `tolerance`."""
        return size_reaching(tolerance, self._mean_disagreement)

    def members_needed_interval(self, tolerance: float, level: float = 0.95) -> tuple[int, int]:
        """Return the sizes at which the ends of the disagreement's interval meet `tolerance`."""
        needed, sizes = self.members_needed(tolerance), SEARCHED_SIZES[::2]
        ends = self.disagreement(sizes).interval(level)
        low, high = (read_size(tolerance, sizes, end) for end in ends)
        return min(low, needed), max(high, needed)

    def flip_probabilities(self, size: int) -> np.ndarray:
        """Return for each row the chance that two ensembles of this size disagree on it."""
        chances = self._leaders.flip_probabilities(int(self._as_counted(np.array(size))))
        if size <= self.half and not self._binomial:  # More than two ballots may contend.
            ladder, drawn = self._ladder_to(size, self.half)
            place = np.interp(np.log(size), np.log(ladder), np.arange(len(ladder)))
            shares = np.maximum(1 - np.abs(np.arange(len(ladder)) - place), 0)
            chances, start = np.zeros(self.matrix.rows), 0
            for each in drawn:
                own = shares[start : start + len(each.sizes)]
                chances[each.rows] += own @ each.flips[: len(own)]
                start += len(own)
        total = max(self.row_weights @ chances, np.finfo(float).tiny)
        scale = self._mean_disagreement(np.array([size]))[0] / total
        return np.minimum(chances * scale, 0.5 if self._binomial else 1)

    def error(self, sizes: "ArrayLike") -> Figure:
        """Return the mean error of ensembles of each size, which may be infinite."""
        sizes = np.atleast_1d(sizes)
        within = np.minimum(sizes, self.at_hand).astype(int)
        value, doubt = extrapolated(self._error_within, sizes, self.at_hand)
        # Hoeffding's bound on the variance of a U-statistic.
        variance = self.bagging_variance(within).value * within / self.at_hand + doubt**2
        return Figure(
            np.clip(value, 0, 1), np.sqrt(variance), self.degrees_of_freedom, bounds=(0, 1)
        )

    def limit_error(self) -> Figure:
        """Return the error of an ensemble of unlimited members."""
        found = self.error(np.inf)
        return replace(found, value=float(found.value[0]), se=float(found.se[0]))

    def error_above_limit(self, sizes: "ArrayLike") -> Figure:
        """Return how much the mean error at each size exceeds the limit."""
        error, limit = self.error(sizes), self.limit_error()
        # Both err with the same rows. What they share is the smaller of their two variances.
        shared = self.bagging_variance(np.maximum(sizes, self.at_hand)).value
        variance = np.maximum(limit.se**2 - error.se**2, 0)
        variance = np.where(
            np.atleast_1d(sizes) > self.half, np.maximum(variance, shared / 4), variance
        )
        value = error.value - limit.value
        return Figure(value, np.sqrt(variance), self.degrees_of_freedom, bounds=(-1, 1))

    def wrong_in_limit(self) -> np.ndarray:
        """Return for each row the chance that unlimited members get it wrong."""
        return self._truth.losing_chances()

    def ampmc_variance(self, sizes: "ArrayLike") -> Figure:
        """Return the variance of the error if each row draws new members of its own."""
        weights = self.row_weights**2 / 2
        return self._modelled(
            np.atleast_1d(sizes), self._truth, weights, lambda each: each.one_wrong
        )

    def variance_ratio(self, sizes: "ArrayLike") -> Figure:
        """Return bagging's variance over AmpMC's. It is NaN where every row is decided."""
        sizes = np.atleast_1d(sizes)
        return self._ratio(sizes, self.ampmc_variance(sizes))

    def bagging_variance(self, sizes: "ArrayLike") -> Figure:
        """Return the variance of the error between ensembles whose members vote on every row."""
        sizes = np.atleast_1d(sizes)
        ampmc = self.ampmc_variance(sizes)
        found = self._ratio(sizes, ampmc)
        ratio, ratio_se = np.nan_to_num(found.value, nan=1), np.nan_to_num(found.se)
        se = np.hypot(ampmc.value * ratio_se, ampmc.se * ratio)
        return replace(found, value=ampmc.value * ratio, se=se)

    def seed_sd(self, sizes: "ArrayLike") -> Figure:
        """Return the square root of `bagging_variance`."""
        variance = self.bagging_variance(sizes)
        value = np.sqrt(variance.value)
        return replace(variance, value=value, se=variance.se / (2 * value), bounds=(0, 0.5))

    def overlap(self, sizes: "ArrayLike") -> np.ndarray:
        """Return the share of an ensemble's members that two rows have in common: 1 unless some
        votes are not observed, when the draws show only so much of the rows' covariance."""
        seen = self.matrix.observed_members.mean() / self.matrix.members
        return seen / (1 + (1 - seen) / np.asarray(sizes))

    @cached_property
    def _leaders(self) -> Margins:
        return self._support.leaders.margins(self.row_weights)

    @cached_property
    def _truth(self) -> Margins:
        return self._support.truth.margins(self.row_weights)

    def _as_counted(self, sizes: np.ndarray) -> np.ndarray:
        """Of two hard ballots, an even number does on each row as the odd one below it does."""
        return (sizes - 1) | 1 if self._binomial else sizes

    def _ladder_to(self, size: int, most: int) -> tuple[np.ndarray, list["PairOutcomes"]]:
        """Return the sizes, up to `most`, among which to interpolate `size`, and their draws."""
        from bagmc.theory.disjoint import draw_pairs  # Spares `curve` loading Numba.

        count = np.searchsorted(self._ladder, min(size, most)) + 1
        groups = np.unique(self._groups[:count]).tolist()
        for group in groups:
            if group not in self._drawn:
                self._drawn[group] = draw_pairs(
                    self._support, self._drawn_weights, self._ladder[self._groups == group]
                )
        return self._ladder[:count], [self._drawn[group] for group in groups]

    def _mean_disagreement(self, sizes: np.ndarray) -> np.ndarray:
        def curve(sizes: np.ndarray) -> np.ndarray:
            return self._leaders.mean_disagreement(self._as_counted(sizes))

        ladder, _ = self._ladder_to(sizes.max(), self.half)
        factors = self._factors(sizes, curve(ladder), self.row_weights, lambda each: each.flips)
        return curve(sizes) * factors

    def _modelled(
        self,
        sizes: np.ndarray,
        margins: Margins,
        weights: np.ndarray,
        chances: Callable[["PairOutcomes"], np.ndarray],
    ) -> Figure:
        ladder, _ = self._ladder_to(sizes.max(), self.half)
        on_ladder = margins.disagreement(self._as_counted(ladder), weights).value
        factors = self._factors(sizes, on_ladder, weights, chances)
        found = margins.disagreement(self._as_counted(sizes), weights)
        return Figure(
            found.value * factors, found.se * factors, self.degrees_of_freedom, found.scale
        )

    def _factors(
        self,
        sizes: np.ndarray,
        modelled: np.ndarray,
        weights: np.ndarray,
        chances: Callable[["PairOutcomes"], np.ndarray],
    ) -> np.ndarray:
        """Return what takes the model's curve through the draws. Beyond them it fades to 1."""
        ladder, drawn = self._ladder_to(sizes.max(), self.half)
        measured = np.concatenate([chances(each) @ weights[each.rows] for each in drawn])
        little = _NEGLIGIBLE_ROWS * weights @ self.row_weights
        factors = (measured[: len(ladder)] + little) / (modelled + little)
        within = np.interp(np.log(sizes), np.log(ladder), factors)
        return 1 + (within - 1) * np.minimum(self.half / sizes, 1) ** 0.5

    def _error_within(self, sizes: np.ndarray) -> np.ndarray:
        ladder, drawn = self._ladder_to(sizes.max(), self.at_hand)
        weights, decided = self.row_weights, self.row_weights * self._support.leader_is_wrong
        errors = [
            each.wrong @ weights[each.rows] + decided.sum() - decided[each.rows].sum()
            for each in drawn
        ]
        at = -1 / self._as_counted(sizes), -1 / self._as_counted(ladder)
        return np.interp(*at, np.concatenate(errors)[: len(ladder)])

    def _ratio(self, sizes: np.ndarray, ampmc: Figure) -> Figure:
        ladder, drawn = self._ladder_to(sizes.max(), self.half)
        squares, count = self._drawn_weights**2 / 2, len(ladder)
        apart = np.concatenate([each.one_wrong @ squares[each.rows] for each in drawn])[:count]
        together = np.concatenate([each.errors.var(axis=1, ddof=1).mean(axis=0) for each in drawn])
        draws = np.concatenate(
            [
                np.full(len(each.sizes), len(each.errors) * (each.errors.shape[1] - 1))
                for each in drawn
            ]
        )[:count]
        members = self.matrix.members
        overlap = self.overlap(ladder)
        excess = (together[:count] / np.where(apart > 0, apart, np.nan) - 1) / overlap
        excess = np.interp(np.log(sizes), np.log(ladder), excess)
        overlap = np.interp(np.log(sizes), np.log(ladder), overlap)
        fading = np.minimum(self.half / sizes, 1) ** 0.25
        within = np.minimum(sizes, self.half)
        linear = 0.5 / np.sqrt(1 - within / (2 * self.half)) + 0.5 / within
        singles = drawn[0].errors[..., 0].ravel()
        singles = singles - singles.mean()
        kurtosis = max(3, np.mean(singles**4) / max(np.mean(singles**2) ** 2, 1e-300))
        relative = ampmc.se / ampmc.value
        ratio = np.maximum(1 + excess * fading, 0.01)
        variance = (
            (2 * (linear / overlap + excess) ** 2 + (kurtosis - 3) * excess**2) / (members - 1)
            + 2 * (1 / overlap + excess) ** 2 / np.interp(sizes, ladder, draws)
        ) * fading**2 + (excess * fading) ** 2 * (relative**2 + np.log(fading) ** 2 / 4)
        return Figure(ratio, np.sqrt(variance), self.degrees_of_freedom, Scale.LOG)


def anchors(at_hand: int) -> np.ndarray:
    """Return the two sizes from which a mean is extrapolated."""
    return np.array([at_hand // 3 | 1, 2 * at_hand // 3 | 1]) if at_hand > 2 else np.array([1, 2])


def extrapolated(
    mean_at: Callable[[np.ndarray], np.ndarray], sizes: np.ndarray, at_hand: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return a mean at any sizes from its values within the pool, and the doubt that this adds."""
    within = np.minimum(sizes, at_hand).astype(int)
    if sizes.max() <= at_hand:
        return mean_at(within), np.zeros(len(sizes))
    small, large = anchors(at_hand)
    means = mean_at(np.array([small, large, *within]))
    slope = (means[0] - means[1]) / (1 / small - 1 / large)
    limit, beyond = means[1] - slope / large, 1 - within / sizes
    return means[2:] + (limit - means[2:]) * beyond, 0.5 * np.abs(slope) / at_hand * beyond
