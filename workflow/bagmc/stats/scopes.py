"""The numbers behind `bagmc analyze`: for all rows, for balanced error and for each class."""

import numpy as np
import pandas as pd

from bagmc.learners.pool import SplitVotes
from bagmc.seeds import derive_seed
from bagmc.stats.ensemble_size import CURVE_SIZES, SizeCurves
from bagmc.stats.evaluation import Evaluation
from bagmc.stats.gains import bagging_score
from bagmc.stats.records import Scope, ScopeMeasures
from bagmc.theory.votes import VoteMatrix
from bagmc.theory.voting import bagging_errors, with_replacement

_REDRAWN_ROWS = 1_000_000


def measure_scopes(
    evaluation: Evaluation, threads: int
) -> tuple[list[ScopeMeasures], pd.DataFrame]:
    """Return the measures of each recipe and scope, and their curves of error by size."""
    labels = np.unique(evaluation.tests.label).tolist()
    scopes = [(Scope.OVERALL, None), (Scope.BALANCED, None)]
    scopes += [(Scope.CLASS, label) for label in labels]
    records, curves = [], []
    for recipe, pool in evaluation.pools.items():
        size = evaluation.ensemble_size(pool)
        size_curves = SizeCurves(evaluation, pool, threads)
        variances = [evaluation.error_variance(recipe, "bagging", size)]
        variances += _redrawn_variances(evaluation, recipe, labels).tolist()
        overall_estimated = bool(evaluation.curve_point(recipe, "bagging", size).estimated.any())
        for (scope, label), variance in zip(scopes, variances, strict=True):
            balanced = scope is Scope.BALANCED
            name = "" if label is None else evaluation.table.classes[label]
            errors, sizes = size_curves.measure(label, balanced)
            records.append(
                ScopeMeasures(
                    dataset=evaluation.dataset,
                    recipe=recipe,
                    scope=scope,
                    label=name,
                    score=bagging_score(evaluation, recipe, label, balanced),
                    sizes=sizes,
                    seed_sd=np.sqrt(variance),
                    seed_sd_estimated=overall_estimated or scope is not Scope.OVERALL,
                )
            )
            curves += [
                (recipe, scope.value, name, count, error, count > pool.members)
                for count, error in zip(CURVE_SIZES, errors, strict=True)
            ]
    columns = ["recipe", "scope", "label", "size", "error", "extrapolated"]
    return records, pd.DataFrame(curves, columns=columns)


def _redrawn_variances(evaluation: Evaluation, recipe: str, labels: list[int]) -> np.ndarray:
    """Estimate the variance over seeds of the balanced error, and then of each class's error."""
    pool = evaluation.pools[recipe]
    size = evaluation.ensemble_size(pool)
    class_shares = np.bincount(evaluation.tests.label, evaluation.full_sample.weights)[labels]
    variances = np.zeros(1 + len(labels))
    for split, share in enumerate(evaluation.split_shares):
        seed = derive_seed(evaluation.study.seed, evaluation.dataset, split, "swing")
        errors = _redrawn_errors(pool.split(split), labels, size, seed) * share / class_shares
        variances += np.column_stack([errors.mean(axis=1), errors]).var(axis=0, ddof=1)
    return variances


def _redrawn_errors(content: SplitVotes, labels: list[int], size: int, seed: int) -> np.ndarray:
    """Return [redrawn ensemble, class]: the share of test rows that are of it and voted wrong."""
    matrix = VoteMatrix(content.votes, content.labels)
    runs = min(max(_REDRAWN_ROWS // matrix.rows, 100), 500)
    draws, sizes = with_replacement(matrix, runs, seed), np.array([size])
    return np.hstack(
        [bagging_errors(matrix, sizes, runs, draws, seed, content.labels == c) for c in labels]
    )
