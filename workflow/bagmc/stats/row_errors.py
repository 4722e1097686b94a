"""What happened to every test row, from the real votes of a pool's members."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bagmc.config.study import Study
from bagmc.datasets.table import Table
from bagmc.learners.pool import Pool, SplitVotes
from bagmc.preprocessing.prepared import Prepared
from bagmc.stats.inputs import DatasetOutputs
from bagmc.stats.intervals import Sample

_CELLS_PER_BLOCK = 1 << 22
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class Case:
    """A natural dataset of the study. Its frames all have one line per test of a row, in order."""

    outputs: DatasetOutputs
    study: Study
    table: Table
    curves: pd.DataFrame
    """Its rows of the table of curves."""

    @property
    def name(self) -> str:
        return self.outputs.dataset.name

    @cached_property
    def pools(self) -> dict[str, Pool]:
        return {recipe: files.pool for recipe, files in self.outputs.recipes.items()}

    @cached_property
    def prepared(self) -> Prepared:
        """Any one recipe's splits, which all recipes share."""
        return Prepared(str(next(iter(self.outputs.recipes.values())).prepared))

    @cached_property
    def identities(self) -> np.ndarray:
        """A number for each row of the table, shared by rows with the same predictors."""
        digests = np.zeros(len(self.table.labels), np.uint64)
        for column in self.table.columns:
            # Zero and NaN each have several bit patterns.
            values = np.where(np.isnan(column.values), np.nan, column.values + 0.0)
            digests = pd.util.hash_array(digests * _MIXER + pd.util.hash_array(values))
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
            commonest = counts == counts.max()
            majority = 1 - commonest[labels] / commonest.sum()
            seen = np.isin(self.identities[test], self.identities[train])
            parts.append(
                {"split": split, "row": test, "label": labels, "majority": majority, "seen": seen}
            )
        return pd.concat(map(pd.DataFrame, parts), ignore_index=True)

    def size(self, pool: Pool) -> int:
        """Return the largest of the study's sizes that the pool can fill with distinct members."""
        return min(self.study.max_size, pool.members - 1 + pool.members % 2)

    @cached_property
    def matched_size(self) -> int:
        return min(map(self.size, self.pools.values()))

    def theory(self, recipe: str, method: str, size: int) -> pd.DataFrame:
        """Return one point of a curve, with a line for each split."""
        curves = self.curves[self.curves["size"] == size]
        return curves[(curves.recipe == recipe) & (curves.method == method)]

    @cached_property
    def split_shares(self) -> np.ndarray:
        """Each split's share of the tests. Groups and times can make them very uneven."""
        return np.bincount(self.tests.split) / len(self.tests)

    def seed_variance(self, recipe: str, method: str, size: int) -> float:
        """Return the variance over seeds of the error on all splits together."""
        return float(self.split_shares**2 @ self.theory(recipe, method, size).theory_variance)

    def luck(self, recipe: str, size: int) -> float:
        """Return the variance over seeds of the bagged error that no interval over rows can see.

        It comes from members that err on many rows at once, and is large for a few unstable ones.
        """
        pool = self.pools[recipe]
        bagging, ampmc = (self.seed_variance(recipe, m, size) for m in ("bagging", "ampmc"))
        return max(bagging - ampmc, 0) / (pool.members // size)

    @cached_property
    def outcomes(self) -> dict[str, pd.DataFrame]:
        return {recipe: self.outcomes_of(pool) for recipe, pool in self.pools.items()}

    def outcomes_of(self, pool: Pool) -> pd.DataFrame:
        """Return the errors of one model, a member, and ensembles of full and of matched size."""
        size = self.size(pool)
        parts = (
            _outcomes(pool.split(split), pool.classes, size, min(size, self.matched_size))
            for split in range(pool.splits)
        )
        return pd.concat(parts, ignore_index=True)

    def sample(self, chosen: np.ndarray | None = None, balanced: bool = False) -> Sample:
        """Weigh the `chosen` tests alike, or so that classes count alike if `balanced`."""
        rows, labels = self.tests.row.to_numpy(), self.tests.label.to_numpy()
        weights = 1 / np.bincount(labels)[labels] if balanced else np.ones(len(rows))
        if chosen is not None:
            weights, rows, labels = weights[chosen], rows[chosen], labels[chosen]
        units = rows if self.table.groups is None else self.table.groups[rows]
        return Sample(weights, rows, units, labels if balanced else None)

    @cached_property
    def whole(self) -> Sample:
        return self.sample()


def _outcomes(content: SplitVotes, classes: int, size: int, matched_size: int) -> pd.DataFrame:
    votes, labels = content.votes, content.labels.astype(content.votes.dtype)
    errors = {
        count: voting_errors(votes, labels, classes, count)
        for count in {1, size, matched_size, len(votes)}
    }
    amplifiable = errors[len(votes)] == 0
    rival, rival_share = np.full(len(labels), -1, np.int32), np.zeros(len(labels))
    for block in _blocks(np.flatnonzero(~amplifiable), len(votes) + classes):
        counts = _tally(votes[:, block].T, classes)
        counts[np.arange(len(block)), labels[block]] = -1
        rival[block], rival_share[block] = counts.argmax(axis=1), counts.max(axis=1) / len(votes)
    return pd.DataFrame(
        {
            "single": np.asarray(content.single != labels, float),
            "member": errors[1],
            "bagged": errors[size],
            "matched": errors[matched_size],
            "amplifiable": amplifiable,
            "rival": rival,
            "rival_share": rival_share,
        }
    )


def voting_errors(votes: np.ndarray, labels: np.ndarray, classes: int, size: int) -> np.ndarray:
    """Return each row's error, averaged over the pool's disjoint ensembles of `size` members.

    A j-way tie that includes the truth is right with probability 1/j.
    """
    count = len(votes) // size
    ensembles = votes[: count * size].reshape(count, size, len(labels))
    errors = np.empty(len(labels))
    step = max(1, _CELLS_PER_BLOCK // len(votes))
    for start in range(0, len(labels), step):
        part = slice(start, start + step)
        errors[part] = 1 - _wins(ensembles[:, :, part], labels[part], classes) / count
    return errors


def _wins(ensembles: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    size = ensembles.shape[1]
    right = (ensembles == labels).sum(axis=1, dtype=np.min_scalar_type(size))
    majority = right > size // 2
    wins = majority.sum(axis=0).astype(float)
    contested = np.flatnonzero(~majority & (right >= -(-size // classes)))
    for block in _blocks(contested, size + classes):
        ensemble, row = np.divmod(block, len(labels))
        counts = _tally(ensembles[ensemble, :, row], classes)
        leading = counts == counts.max(axis=1, keepdims=True)
        chance = leading[np.arange(len(row)), labels[row]] / leading.sum(axis=1)
        wins += np.bincount(row, chance, len(labels))
    return wins


def _tally(ballots: np.ndarray, classes: int) -> np.ndarray:
    """Count the votes in each row of `ballots`."""
    cells = ballots + classes * np.arange(len(ballots))[:, None]
    return np.bincount(cells.ravel("K"), minlength=classes * len(ballots)).reshape(-1, classes)


def _blocks(items: np.ndarray, cells_each: int) -> list[np.ndarray]:
    step = max(1, _CELLS_PER_BLOCK // cells_each)
    return [items[start : start + step] for start in range(0, len(items), step)]
