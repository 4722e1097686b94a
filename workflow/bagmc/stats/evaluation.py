"""The pools of one natural dataset, scored on its test rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bagmc.config.study import Study
from bagmc.datasets.duplicates import predictor_ids
from bagmc.datasets.table import Table
from bagmc.experiments.predictions import TheoryResults
from bagmc.learners.pool import Pool, SplitVotes
from bagmc.learners.vote_counts import count_votes, win_chances
from bagmc.preprocessing.prepared import Prepared
from bagmc.stats.inputs import DatasetOutputs
from bagmc.stats.intervals import RowSample, Variance
from bagmc.stats.row_errors import split_errors


@dataclass
class Evaluation:
    """A *test* is one row as one split tests it. `tests` and `errors` list them in one order."""

    outputs: DatasetOutputs
    study: Study
    table: Table
    theory: dict[str, TheoryResults]
    """By recipe."""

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
        return predictor_ids(self.table)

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

    @cached_property
    def is_cross_validated(self) -> bool:
        """Whether two rows can each be tested by members that trained on the other."""
        table = self.table
        return self.prepared.splits > 1 and table.times is None and table.is_test is None

    def tests_of(self, label: int | None) -> np.ndarray:
        """Mark the tests of one class, or all of them."""
        labels = self.tests.label.to_numpy()
        return np.ones(len(labels), bool) if label is None else labels == label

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
        matched = min(size, self.matched_size), min(each.members for each in self.pools.values())
        parts = (split_errors(each, pool.classes, size, *matched) for each in _splits(pool))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def vote_counts(self) -> dict[str, np.ndarray]:
        """For each recipe, the whole pool's votes [test, class]."""
        return {
            recipe: np.vstack(
                [count_votes(each.votes, pool.classes).astype(np.int32) for each in _splits(pool)]
            )
            for recipe, pool in self.pools.items()
        }

    @cached_property
    def single_mistakes(self) -> dict[str, np.ndarray]:
        """For each recipe, [model, test]: whether each of its single models is wrong."""
        found = {}
        for recipe, pool in self.pools.items():
            parts = [each.singles != each.labels for each in _splits(pool)]
            models = max(map(len, parts))  # Where the seed changes nothing, a split keeps one.
            found[recipe] = np.hstack([np.resize(part, (models, part.shape[1])) for part in parts])
        return found

    @cached_property
    def split_shares(self) -> np.ndarray:
        """Each split's share of the tests. Groups and times can make them very uneven."""
        return np.bincount(self.tests.split) / len(self.tests)

    def seed_variance(self, recipe: str, size: int) -> Variance:
        """Return the variance over seeds of the bagged error that no interval over rows can see.

        It comes from members that err on many rows at once, and is large for a few unstable ones.
        """
        forecast = self.theory[recipe].forecast
        shared = (forecast.variance_ratio - 1) * forecast.ampmc_variance
        total = float(self.split_shares**2 @ np.nan_to_num(shared[:, size // 2]))
        return Variance(max(total, 0) / (self.pools[recipe].members // size))

    def sample(self, chosen: np.ndarray) -> RowSample:
        """Weigh the `chosen` tests alike."""
        rows = self.tests.row.to_numpy()[chosen]
        return RowSample(np.ones(len(rows)), rows, self._clusters(rows))

    def balanced_sample(self, kinds: np.ndarray | pd.Series) -> RowSample:
        """Weigh all tests so that their `kinds`, such as their classes, count alike."""
        rows, strata = self.tests.row.to_numpy(), np.asarray(kinds, np.intp)
        return RowSample(1 / np.bincount(strata)[strata], rows, self._clusters(rows), strata)

    def _clusters(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.table.groups is None else self.table.groups[rows]

    @cached_property
    def full_sample(self) -> RowSample:
        return self.sample(self.tests_of(None))


def _splits(pool: Pool) -> Iterator[SplitVotes]:
    return map(pool.split, range(pool.splits))
