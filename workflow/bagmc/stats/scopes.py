"""The numbers behind `bagmc analyze`: for all rows, for balanced error and for each class."""

import numpy as np
import pandas as pd

from bagmc.learners.pool import SplitVotes
from bagmc.seeds import derive_seed
from bagmc.stats.ensemble_size import CURVE_SIZES, SizeCurves
from bagmc.stats.evaluation import Evaluation
from bagmc.stats.gains import bagging_score
from bagmc.stats.records import Record, Scope, rows_with, to_table
from bagmc.theory.votes import VoteMatrix
from bagmc.theory.voting import bagging_errors, with_replacement

_REDRAWN_ROWS = 1_000_000


def scope_tables(evaluation: Evaluation, recipe: str, threads: int) -> dict[str, pd.DataFrame]:
    """Return the measures of each scope, and their curves of error by size."""
    pool, labels = evaluation.pools[recipe], np.unique(evaluation.tests.label).tolist()
    scopes = [(Scope.OVERALL, None), (Scope.BALANCED, None)]
    scopes += [(Scope.CLASS, label) for label in labels]
    size = evaluation.ensemble_size(pool)
    size_curves = SizeCurves(evaluation, pool, threads)
    variances = [evaluation.error_variance(recipe, "bagging", size)]
    variances += _redrawn_variances(evaluation, recipe, labels).tolist()
    overall_estimated = rows_with(evaluation.curves, recipe=recipe, size=size).estimated.any()
    records, curves = [], []
    for (scope, label), variance in zip(scopes, variances, strict=True):
        balanced = scope is Scope.BALANCED
        key = {"scope": scope, "label": "" if label is None else evaluation.table.classes[label]}
        score = bagging_score(evaluation, recipe, label, balanced)
        errors, sizes = size_curves.measure(label, balanced)
        estimated = overall_estimated or scope is not Scope.OVERALL
        seed = {"seed_sd": np.sqrt(variance), "seed_sd_estimated": estimated}
        records.append(Record(**key, **vars(score), **vars(sizes), **seed))
        curve = {"size": CURVE_SIZES, "error": errors, "extrapolated": pool.members < CURVE_SIZES}
        curves.append(pd.DataFrame(key | curve))
    return {"answers": to_table(records), "growth": pd.concat(curves)}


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
