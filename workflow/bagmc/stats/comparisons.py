"""The recipes of one dataset against each other, and against published figures."""

from itertools import combinations

import numpy as np

from bagmc.config.study import PublishedFigure
from bagmc.stats.evaluation import Evaluation
from bagmc.stats.intervals import Effect, Estimate
from bagmc.stats.records import PairedDifference, PublishedQuantity, Replication

_PUBLISHED_TOLERANCE = 0.015


def paired_differences(evaluation: Evaluation) -> list[PairedDifference]:
    """Compare every pair of recipes. The intervals of all pairs and datasets hold together."""
    pairs = list(combinations(evaluation.pools, 2))
    comparisons = len(pairs) * sum(not dataset.artificial for dataset in evaluation.study.datasets)
    records = []
    for first, second in pairs:
        lead = _lead(evaluation, first, second, comparisons)
        records.append(
            PairedDifference(
                dataset=evaluation.dataset,
                first=first,
                second=second,
                size=evaluation.matched_size,
                first_error=evaluation.full_sample.mean(evaluation.errors[first].matched),
                second_error=evaluation.full_sample.mean(evaluation.errors[second].matched),
                difference=lead,
                better={Effect.HELPS: first, Effect.HARMS: second}.get(lead.effect, ""),
            )
        )
    return records


def _lead(evaluation: Evaluation, recipe: str, other: str, comparisons: int = 1) -> Estimate:
    """Return the bagged error of `other` less that of `recipe`, with as many members each."""
    size, errors = evaluation.matched_size, evaluation.errors
    seed_variance = evaluation.seed_variance(recipe, size) + evaluation.seed_variance(other, size)
    differences = errors[other].matched - errors[recipe].matched
    return evaluation.full_sample.estimate(differences, comparisons, seed_variance)


def replications(evaluation: Evaluation) -> list[Replication]:
    return [
        _replication(evaluation, figure)
        for figure in evaluation.study.published
        if figure.dataset == evaluation.dataset
    ]


def _replication(evaluation: Evaluation, figure: PublishedFigure) -> Replication:
    sample, errors = evaluation.full_sample, evaluation.errors[figure.recipe]
    if figure.baseline is None:
        quantity, published = PublishedQuantity.ERROR, figure.error
        size = evaluation.ensemble_size(evaluation.pools[figure.recipe])
        ours = sample.error_rate(errors.bagged)
        single, member = errors.single, errors.member
    else:
        quantity, published = PublishedQuantity.GAIN, figure.gain
        size, baseline = evaluation.matched_size, evaluation.errors[figure.baseline]
        ours = _lead(evaluation, figure.recipe, figure.baseline)
        single, member = baseline.single - errors.single, baseline.member - errors.member
    assert published is not None
    return Replication(
        dataset=evaluation.dataset,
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
        flagged=abs(ours.value - published) > _PUBLISHED_TOLERANCE + 1e-12,
        source=figure.source,
    )
