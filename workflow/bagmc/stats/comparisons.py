"""The recipes of one dataset against each other, and against published figures."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from bagmc.config.study import PublishedFigure, Recipe
from bagmc.learners import registry
from bagmc.stats.evaluation import Evaluation
from bagmc.stats.intervals import UNKNOWN, Effect, Estimate
from bagmc.stats.records import PUBLISHED_TOLERANCE, Record


def paired_differences(evaluation: Evaluation) -> Iterator[Record]:
    """Compare every pair of recipes. The intervals of all pairs and datasets hold together."""
    pairs = list(combinations(evaluation.pools, 2))
    comparisons = len(pairs) * sum(not dataset.artificial for dataset in evaluation.study.datasets)
    for first, second in pairs:
        lead = _lead(evaluation, first, second, comparisons)
        yield Record(
            first=first,
            second=second,
            size=evaluation.matched_size,
            first_error=evaluation.full_sample.mean(evaluation.errors[first].matched),
            second_error=evaluation.full_sample.mean(evaluation.errors[second].matched),
            difference=lead,
            better={Effect.HELPS: first, Effect.HARMS: second}.get(lead.effect, ""),
            log_loss_difference=_log_loss_lead(evaluation, first, second, comparisons),
        )


def has_pure_leaves(recipe: Recipe) -> bool:
    """Tell fully grown trees, whose shares of the votes are the ensemble's own probabilities."""
    entry, parameters = registry.look_up(recipe.learner)
    return entry.backend == registry.TREES and parameters.keys() <= {"max_features"}


def _lead(evaluation: Evaluation, recipe: str, other: str, comparisons: int = 1) -> Estimate:
    """Return the bagged error of `other` less that of `recipe`, with as many members each."""
    size, errors = evaluation.matched_size, evaluation.errors
    of_seeds = [evaluation.seed_variance(each, size) for each in (recipe, other)]
    differences = errors[other].matched - errors[recipe].matched
    return evaluation.full_sample.estimate(differences, comparisons, of_seeds)


def _log_loss_lead(evaluation: Evaluation, recipe: str, other: str, comparisons: int) -> Estimate:
    if {recipe, other} - {each.name for each in evaluation.study.recipes if has_pure_leaves(each)}:
        return UNKNOWN
    errors = evaluation.errors
    differences = errors[other].matched_log_loss - errors[recipe].matched_log_loss
    return evaluation.full_sample.estimate(differences, comparisons, limits=(-np.inf, np.inf))


def replication(evaluation: Evaluation, figure: PublishedFigure) -> Record:
    """Set our figure beside a published one."""
    sample, errors = evaluation.full_sample, evaluation.errors[figure.recipe]
    if figure.baseline is None:
        quantity, published = "error", figure.error
        size = evaluation.ensemble_size(evaluation.pools[figure.recipe])
        ours = sample.error_rate(errors.bagged)
        single, member = errors.single, errors.member
    else:
        quantity, published = "gain", figure.gain
        size, baseline = evaluation.matched_size, evaluation.errors[figure.baseline]
        ours = _lead(evaluation, figure.recipe, figure.baseline)
        single, member = baseline.single - errors.single, baseline.member - errors.member
    assert published is not None
    return Record(
        recipe=figure.recipe,
        baseline=figure.baseline or "",
        quantity=quantity,
        published=published,
        published_se=np.nan if figure.standard_error is None else figure.standard_error,
        size=size,
        ours=ours,
        ours_single=sample.mean(single),
        ours_member=sample.mean(member),
        difference=ours.value - published,
        flagged=abs(ours.value - published) > PUBLISHED_TOLERANCE + 1e-12,
        source=figure.source,
    )
