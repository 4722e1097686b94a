"""The pools of one natural dataset, scored on its test rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bagmc.config.study import Study
from bagmc.datasets.table import Table
from bagmc.learners.pool import Pool
from bagmc.learners.vote_counts import win_chances
from bagmc.preprocessing.prepared import Prepared
from bagmc.stats.inputs import DatasetOutputs
from bagmc.stats.intervals import RowSample
from bagmc.stats.records import rows_with
from bagmc.stats.row_errors import split_errors

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class Evaluation:
    """A *test* is one row as one split tests it. `tests` and `errors` list them in one order."""

    outputs: DatasetOutputs
    study: Study
    table: Table
    curves: pd.DataFrame
    """This dataset's rows of the table of curves."""

    @property
    def dataset(self) -> str:
        return self.outputs.dataset.name

    @cached_property
    def pools(self) -> dict[str, Pool]:
        return {recipe: files.pool for recipe, files in self.outputs.recipes.items()}

    @cached_property
    def prepared(self) -> Prepared:
        """Any one recipe's splits, which all recipes share."""
        return Prepared(str(next(iter(self.outputs.recipes.values())).prepared))

    @cached_property
    def predictor_ids(self) -> np.ndarray:
        """A number for each row of the table, shared by rows with the same predictors."""
        digests = np.zeros(len(self.table.labels), np.uint64)
        for column in self.table.columns:
            # Zero and NaN each have several bit patterns, which must hash alike.
            values = np.where(np.isnan(column.values), np.nan, column.values + 0.0)
            digests = pd.util.hash_array(digests * _HASH_MULTIPLIER + pd.util.hash_array(values))
        return pd.factorize(digests)[0]

    @cached_property
    def tests(self) -> pd.DataFrame:
        """`split`, `row` and `label`, and two things that depend on the training rows.

        `majority` is the error of guessing their commonest class, and `seen` tells whether one of
        them has the same predictors.
        """
        parts = []
        for split in range(self.prepared.splits):
            train, test = self.prepared.rows(split)
            labels = self.table.labels[test]
            counts = np.bincount(self.table.labels[train], minlength=len(self.table.classes))
            majority = 1 - win_chances(counts)[labels]
            seen = np.isin(self.predictor_ids[test], self.predictor_ids[train])
            parts.append(
                {"split": split, "row": test, "label": labels, "majority": majority, "seen": seen}
            )
        return pd.concat(map(pd.DataFrame, parts), ignore_index=True)

    def ensemble_size(self, pool: Pool) -> int:
        """Return the largest of the study's odd sizes that the pool fills with distinct members."""
        largest_odd = pool.members if pool.members % 2 else pool.members - 1
        return min(self.study.max_size, largest_odd)

    @cached_property
    def matched_size(self) -> int:
        """The size at which recipes are compared: the largest that all their pools can fill."""
        return min(map(self.ensemble_size, self.pools.values()))

    @cached_property
    def errors(self) -> dict[str, pd.DataFrame]:
        """For each recipe, the columns of `split_errors`."""
        return {recipe: self.errors_of(pool) for recipe, pool in self.pools.items()}

    def errors_of(self, pool: Pool) -> pd.DataFrame:
        size = self.ensemble_size(pool)
        parts = (
            split_errors(pool.split(split), pool.classes, size, min(size, self.matched_size))
            for split in range(pool.splits)
        )
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def split_shares(self) -> np.ndarray:
        """Each split's share of the tests. Groups and times can make them very uneven."""
        return np.bincount(self.tests.split) / len(self.tests)

    def error_variance(self, recipe: str, method: str, size: int) -> float:
        """Return the variance over seeds of one run's error on all splits together."""
        by_split = rows_with(self.curves, size=size, recipe=recipe, method=method).theory_variance
        return float(self.split_shares**2 @ by_split)

    def seed_variance(self, recipe: str, size: int) -> float:
        """Return the variance over seeds of the bagged error that no interval over rows can see.

        It comes from members that err on many rows at once, and is large for a few unstable ones.
        """
        bagging = self.error_variance(recipe, "bagging", size)
        ampmc = self.error_variance(recipe, "ampmc", size)
        ensembles = self.pools[recipe].members // size
        return max(bagging - ampmc, 0) / ensembles

    def sample(self, chosen: np.ndarray | None = None, balanced: bool = False) -> RowSample:
        """Weigh the `chosen` tests alike, or so that classes count alike if `balanced`."""
        rows, labels = self.tests.row.to_numpy(), self.tests.label.to_numpy()
        weights = 1 / np.bincount(labels)[labels] if balanced else np.ones(len(rows))
        if chosen is not None:
            weights, rows, labels = weights[chosen], rows[chosen], labels[chosen]
        clusters = rows if self.table.groups is None else self.table.groups[rows]
        return RowSample(weights, rows, clusters, labels if balanced else None)

    @cached_property
    def full_sample(self) -> RowSample:
        return self.sample()
