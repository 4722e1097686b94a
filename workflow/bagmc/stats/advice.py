"""Which recipe to train on a dataset, and with how many members."""

from enum import StrEnum

import numpy as np

from bagmc.config.study import Recipe
from bagmc.learners import registry
from bagmc.stats.comparisons import has_pure_leaves
from bagmc.stats.evaluation import Evaluation
from bagmc.stats.gains import bagging_score
from bagmc.stats.intervals import UNKNOWN, Effect, Estimate
from bagmc.stats.pool_forecast import PoolForecast, estimates
from bagmc.stats.records import Record, is_uneven

FEWEST_MEMBERS, MOST_MEMBERS = 25, 1001
FEWEST_TREES = 301
"""The shares of fewer votes are coarser probabilities than scikit-learn's default forest gives."""


class RecipeReason(StrEnum):
    """The values are those written in advice.csv, as are those of `SizeReason`."""

    ONLY = "only candidate"
    ERROR = "lower error"
    LOG_LOSS = "lower log loss"
    CHEAPEST = "cheapest"


class SizeReason(StrEnum):
    STABLE = "stable predictions"
    STABLE_CLASSES = "stable in rare classes"
    PROBABILITIES = "fine probabilities"
    FEWEST = "fewest advised"
    MOST = "most advised"
    ONE_MODEL = "bagging harms"


def leads(pairs: list[Record], recipe: str, other: str) -> tuple[Estimate, Estimate]:
    """Return how far a recipe's error and its log loss are below another's."""
    (pair,) = (pair for pair in pairs if {pair.first, pair.second} == {recipe, other})
    if pair.first == recipe:
        return pair.difference, pair.log_loss_difference
    return pair.difference.negated, pair.log_loss_difference.negated


def choose_recipe(evaluation: Evaluation, pairs: list[Record]) -> tuple[Recipe, RecipeReason]:
    """Start from the cheapest, and move to a dearer recipe only where it is shown to be better."""
    # Balanced sampling trades one kind of mistake for another, and only the user knows their costs.
    recipes = evaluation.study.recipes
    candidates = [recipe for recipe in recipes if not recipe.sampling.balanced] or recipes
    table = evaluation.table
    shape = len(table.labels), len(table.columns), len(table.classes)
    best, *dearer = sorted(
        candidates, key=lambda recipe: registry.seconds_per_member(recipe.learner, *shape)
    )
    if not dearer:
        return best, RecipeReason.ONLY
    reason = None
    for recipe in dearer:
        if won_by := _advantage(*leads(pairs, recipe.name, best.name)):
            best, reason = recipe, won_by
    # The cheapest recipe may be the better one too.
    over_others = {
        _advantage(*leads(pairs, best.name, other.name)) for other in dearer if not reason
    }
    if len(over_others) == 1:
        (reason,) = over_others
    return best, reason or RecipeReason.CHEAPEST


def _advantage(error: Estimate, log_loss: Estimate) -> RecipeReason | None:
    """Say what a recipe with these leads is better by, if it does not lose by the other measure."""
    if error.effect is Effect.HARMS or log_loss.value < 0:
        return None
    if error.effect is Effect.HELPS:
        return RecipeReason.ERROR
    return RecipeReason.LOG_LOSS if log_loss.effect is Effect.HELPS else None


def advice(
    evaluation: Evaluation, recipe: Recipe, reason: RecipeReason, forecast: PoolForecast
) -> Record:
    """Return the row of advice.csv, with what new ensembles of the advised size would do."""
    members, members_reason = _choose_size(evaluation, recipe, forecast)
    figures = dict.fromkeys(["disagreement", "error_above_limit", "seed_sd"], UNKNOWN)
    if forecast.is_known and members > 1 and evaluation.study.focus == "answers":
        new = forecast.overall
        found = [
            new.disagreement([members]),
            new.error_above_limit([members]),
            new.seed_sd([members]),
        ]
        figures = {name: estimates(each)[0] for name, each in zip(figures, found, strict=True)}
    return Record(
        members=members,
        recipe_reason=reason,
        members_reason=members_reason,
        **figures,
    )


def _choose_size(
    evaluation: Evaluation, recipe: Recipe, forecast: PoolForecast
) -> tuple[int, SizeReason]:
    if bagging_score(evaluation, recipe.name).verdict is Effect.HARMS:
        return 1, SizeReason.ONE_MODEL
    sizes = {
        SizeReason.STABLE: forecast.members_needed.value,
        SizeReason.FEWEST: FEWEST_MEMBERS,
    }
    if is_uneven(np.bincount(evaluation.table.labels)):
        sizes[SizeReason.STABLE_CLASSES] = forecast.balanced_members_needed.value
    if has_pure_leaves(recipe):
        sizes[SizeReason.PROBABILITIES] = FEWEST_TREES
    reason = max(sizes, key=lambda reason: np.nan_to_num(sizes[reason]))
    if sizes[reason] > MOST_MEMBERS:
        return MOST_MEMBERS, SizeReason.MOST
    return int(sizes[reason]), reason
