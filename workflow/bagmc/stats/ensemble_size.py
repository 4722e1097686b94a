"""The numbers behind `bagmc analyze`: for all rows, for balanced error and for each class."""

from typing import NamedTuple

import numpy as np

from bagmc.learners.pool import Pool
from bagmc.seeds import derive_seed
from bagmc.stats.gains import errors_and_gains
from bagmc.stats.growth import CURVE, Growth
from bagmc.stats.row_errors import Case
from bagmc.theory.votes import VoteMatrix
from bagmc.theory.voting import bagging_errors, with_replacement

_REDRAWN_ROWS = 1_000_000


class _Scope(NamedTuple):
    name: str
    label: int | None = None


def answer_tables(case: Case, threads: int) -> dict[str, list[dict]]:
    tables: dict[str, list[dict]] = {"answers": [], "growth": []}
    labels = case.tests.label.to_numpy()
    scopes = [_Scope("overall"), _Scope("balanced")]
    scopes += [_Scope("class", int(label)) for label in np.unique(labels)]
    for recipe, outcomes in case.outcomes.items():
        pool = case.pools[recipe]
        luck = case.luck(recipe, case.size(pool))
        growth, swings = Growth(case, pool, threads), _swings(case, recipe)
        for scope in scopes:
            chosen = np.full(len(labels), True) if scope.label is None else labels == scope.label
            balanced = scope.name == "balanced"
            sample = case.sample(chosen, balanced)
            label = "" if scope.label is None else case.table.classes[scope.label]
            key = {"recipe": recipe, "scope": scope.name, "label": label}
            curve, measures = growth.measures(scope.label, balanced)
            family = 1 if scope.label is None else len(scopes) - 2
            gains = errors_and_gains(
                sample, outcomes[chosen], case.tests.majority[chosen], luck, family
            )
            sizes = {"members": pool.members, "size": case.size(pool)}
            tables["answers"].append(key | sizes | gains | measures | swings[scope])
            tables["growth"] += [
                key | {"size": size, "error": error, "extrapolated": size > pool.members}
                for size, error in zip(CURVE, curve, strict=True)
            ]
    return tables


def _swings(case: Case, recipe: str) -> dict[_Scope, dict]:
    """Return the standard deviation, over seeds, of each scope's error on all splits together."""
    pool = case.pools[recipe]
    size, shares = case.size(pool), np.bincount(case.tests.label, case.whole.weights)
    present = np.flatnonzero(shares)
    variances = np.zeros(1 + len(present))
    for split, share in enumerate(case.split_shares):
        seed = derive_seed(case.study.seed, case.name, split, "swing")
        errors = _redrawn_class_errors(pool, split, present, size, seed) * share / shares[present]
        variances += np.column_stack([errors.mean(axis=1), errors]).var(axis=0, ddof=1)
    scopes = [_Scope("balanced"), *(_Scope("class", int(label)) for label in present)]
    found = {
        scope: (float(variance), True) for scope, variance in zip(scopes, variances, strict=True)
    }
    is_estimate = bool(case.theory(recipe, "bagging", size).estimated.any())
    found[_Scope("overall")] = case.seed_variance(recipe, "bagging", size), is_estimate
    return {
        scope: {"seed_sd": np.sqrt(variance), "seed_sd_estimated": estimated}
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
