"""Intervals over test rows, and tests across datasets."""

from typing import NamedTuple

import numpy as np
import pandas as pd

LEVEL = 0.05
HELPS, HARMS, UNCLEAR = "helps", "harms", "cannot tell"


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def sign(self) -> int:
        """Return 1 or -1 where the interval excludes zero, and otherwise 0."""
        return int(self.low > 0) - int(self.high < 0)

    def verdict(self) -> str:
        return {1: HELPS, -1: HARMS, 0: UNCLEAR}[self.sign()]


class Sample:
    """Weighted tests of rows, of which those in one unit are not independent.

    A unit is a row, however many splits test it, or a group of rows. `strata` are sets of tests
    whose total weight is fixed by design, such as the classes of a balanced error.
    """

    def __init__(
        self,
        weights: np.ndarray,
        rows: np.ndarray,
        units: np.ndarray,
        strata: np.ndarray | None = None,
    ) -> None:
        self.weights = weights / weights.sum()
        self._units, distinct = pd.factorize(units)
        self.units = len(distinct)
        self._strata = np.zeros(len(rows), np.intp) if strata is None else pd.factorize(strata)[0]
        row_weights = np.bincount(pd.factorize(rows)[0], self.weights)
        self.rows = len(row_weights)
        self._typical_square = float(np.sum(row_weights**3))

    def mean(self, values: np.ndarray | pd.Series) -> float:
        return float(np.sum(self.weights * np.asarray(values)))

    def standard_error(self, values: np.ndarray | pd.Series) -> float:
        """Return the cluster-robust standard error of the mean.

        One imagined row that differs from the rest is added, as in Agresti and Min's interval, so
        that a handful of rows that happen to agree prove nothing.
        """
        if self.units < 2:
            return np.nan
        weighted = self.weights * np.asarray(values)
        means = np.bincount(self._strata, weighted) / np.bincount(self._strata, self.weights)
        totals = np.bincount(self._units, weighted - self.weights * means[self._strata])
        variance = np.sum(totals**2) * self.units / (self.units - 1)
        return float(np.sqrt(variance + self._typical_square))

    def estimate(
        self, values: np.ndarray | pd.Series, comparisons: int = 1, luck: float = 0
    ) -> Estimate:
        """Return the mean of errors, or of paired differences between them, with a 95% interval.

        The interval is one of `comparisons` that hold together (Bonferroni). `luck` is any
        variance that does not come from the rows.
        """
        from scipy.special import stdtrit  # The figures and the report need only the words above.

        mean = self.mean(values)
        if self.units < 2:
            return Estimate(mean, -1.0, 1.0)
        spread = np.sqrt(self.standard_error(values) ** 2 + luck)
        margin = float(spread * stdtrit(self.units - 1, 1 - LEVEL / 2 / comparisons))
        return Estimate(mean, max(mean - margin, -1.0), min(mean + margin, 1.0))

    def error_rate(self, errors: np.ndarray | pd.Series) -> Estimate:
        estimate = self.estimate(errors)
        return estimate._replace(low=max(estimate.low, 0.0))


def signed_rank_test(differences: np.ndarray) -> float:
    """Return the exact two-sided p of Wilcoxon's test, with mean ranks for ties and no zeros."""
    differences = differences.round(12)
    differences = differences[differences != 0]
    doubled = (2 * pd.Series(np.abs(differences)).rank()).to_numpy(int)
    chances = np.zeros(doubled.sum() + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    smaller = min(doubled[differences > 0].sum(), doubled[differences < 0].sum())
    return min(1.0, 2 * float(chances[: smaller + 1].sum()))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Return p-values adjusted so that the chance of any false finding keeps to the level."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
