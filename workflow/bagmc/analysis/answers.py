"""The numbers behind `bagmc analyze`: for all rows, for balanced error and for each class."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bagmc.analysis.gains import errors_and_gains
from bagmc.analysis.outcomes import Case
from bagmc.learners.pool import Pool
from bagmc.seeds import derive_seed
from bagmc.theory.elections import bagging_errors, with_replacement
from bagmc.theory.votes import VoteMatrix

SIZES = (25, 101, 501)
PARTS = 5
_CURVE = np.array([1, 3, 5, 7, 11, 15, 25, 51, 101, 201, 501])
_MOST_TESTS_PER_CLASS = 20_000
_REDRAWN_ROWS = 1_000_000


class _Scope(NamedTuple):
    name: str
    label: int | None = None


def answer_tables(case: Case, curves: pd.DataFrame) -> dict[str, list[dict]]:
    tables: dict[str, list[dict]] = {"answers": [], "growth": []}
    labels = case.tests.label.to_numpy()
    scopes = [_Scope("overall"), _Scope("balanced")]
    scopes += [_Scope("class", int(label)) for label in np.unique(labels)]
    for recipe, outcomes in case.outcomes.items():
        pool = case.pools[recipe]
        growth, swings = _Growth(case, pool), _swings(case, recipe, curves)
        for scope in scopes:
            chosen = np.full(len(labels), True) if scope.label is None else labels == scope.label
            sample = case.sample(chosen, balanced=scope.name == "balanced")
            label = "" if scope.label is None else case.table.classes[scope.label]
            key = {"recipe": recipe, "scope": scope.name, "label": label}
            curve, measures = growth.measures(scope)
            gains = errors_and_gains(sample, outcomes[chosen], case.tests.majority[chosen])
            sizes = {"members": pool.members, "size": case.size(pool)}
            tables["answers"].append(key | sizes | gains | measures | swings[scope])
            tables["growth"] += [
                key | {"size": size, "error": error, "extrapolated": size > pool.members}
                for size, error in zip(_CURVE, curve, strict=True)
            ]
    return tables


class _Growth:
    """What more members would do. Each row's votes suffice, so the splits form one matrix."""

    def __init__(self, case: Case, pool: Pool) -> None:
        tests = case.tests
        stride = -(-tests.groupby("label").row.transform("size") // _MOST_TESTS_PER_CLASS)
        kept = (tests.groupby("label").cumcount() % stride == 0).to_numpy()
        splits = tests.split.to_numpy()
        self._votes = np.hstack(
            [pool.split(split).votes[:, kept[splits == split]] for split in range(pool.splits)]
        )
        self._labels = tests.label.to_numpy()[kept]
        self._weights = (case.whole.weights * stride.to_numpy())[kept]
        self._parts = (splits[kept] if pool.splits >= 3 else np.arange(kept.sum())) % PARTS
        matrix = VoteMatrix(self._votes, self._labels)
        leaders = (matrix.shares == matrix.shares.max(axis=1, keepdims=True)).sum(axis=1)
        self._errors = np.column_stack([matrix.row_errors(_CURVE), 1 - ~matrix.outvoted / leaders])

    def measures(self, scope: _Scope) -> tuple[np.ndarray, dict]:
        """Return the error at each size of the curve, and the answers that follow."""
        chosen = np.full(len(self._labels), True)
        if scope.label is not None:
            chosen = self._labels == scope.label
        curve, needed = self._measure(chosen, scope)
        parts = [
            self._measure(chosen & (self._parts == n), scope)
            for n in np.unique(self._parts[chosen])
        ]
        # The whole need not lie between its parts where they weigh the classes differently.
        curves = np.array([curve, *(part[0] for part in parts)])
        needs = np.array([needed, *(part[1] for part in parts)])
        lowest = int(curve[:-1].round(12).argmin())
        found = {
            "members_needed": needed,
            "members_needed_low": needs.min(),
            "members_needed_high": needs.max(),
            "limit_error": curve[-1],
            "lowest_size": int(_CURVE[lowest]),
            "upturn": curve[lowest:-1].max() - curve[lowest],
        }
        for size in SIZES:
            left = curves[:, np.searchsorted(_CURVE, size)] - curves[:, -1]
            name = f"left_{size}"
            found |= {name: left[0], f"{name}_low": left.min(), f"{name}_high": left.max()}
        return curve[:-1], {
            name: np.nan if value == np.inf else value for name, value in found.items()
        }

    def _measure(self, chosen: np.ndarray, scope: _Scope) -> tuple[np.ndarray, float]:
        """Return the error at each size and in the limit, and the members needed."""
        labels, weights = self._labels[chosen], self._weights[chosen]
        if scope.name == "balanced":
            weights = weights / np.bincount(labels, weights)[labels]
        weights = weights / weights.sum()
        needed = VoteMatrix(self._votes[:, chosen], labels, weights).members_needed()
        return (weights[:, None] * self._errors[chosen]).sum(axis=0), float(needed or np.inf)


def _swings(case: Case, recipe: str, curves: pd.DataFrame) -> dict[_Scope, dict]:
    """Return the standard deviation, over seeds, of each scope's error averaged over the splits."""
    pool = case.pools[recipe]
    size, shares = case.size(pool), np.bincount(case.tests.label, case.whole.weights)
    present = np.flatnonzero(shares)
    variances = np.zeros(1 + len(present))
    for split in range(pool.splits):
        seed = derive_seed(case.study["seed"], case.name, split, "swing")
        errors = _redrawn_class_errors(pool, split, present, size, seed) / shares[present]
        variances += np.column_stack([errors.mean(axis=1), errors]).var(axis=0, ddof=1)
    scopes = [_Scope("balanced"), *(_Scope("class", int(label)) for label in present)]
    found = {scope: (variance, True) for scope, variance in zip(scopes, variances, strict=True)}
    ours = (curves.dataset == case.name) & (curves.recipe == recipe)
    exact = curves[ours & (curves.method == "bagging") & (curves["size"] == size)]
    found[_Scope("overall")] = exact.theory_variance.sum(), bool(exact.estimated.any())
    return {
        scope: {"seed_sd": np.sqrt(variance) / pool.splits, "seed_sd_estimated": estimated}
        for scope, (variance, estimated) in found.items()
    }


def _redrawn_class_errors(
    pool: Pool, split: int, classes: np.ndarray, size: int, seed: int
) -> np.ndarray:
    """Return [redrawn ensemble, class]: the share of test rows that are of it and voted wrong."""
    content = pool.split(split)
    matrix = VoteMatrix(content.votes, content.labels)
    runs = min(max(_REDRAWN_ROWS // matrix.rows, 100), 500)
    draws, sizes = with_replacement(matrix, runs, seed), np.array([size])
    return np.hstack(
        [bagging_errors(matrix, sizes, runs, draws, seed, content.labels == c) for c in classes]
    )
