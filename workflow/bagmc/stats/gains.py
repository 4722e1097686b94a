"""Whether bagging beats one model, where the difference comes from, and where it cannot help."""

import numpy as np
import pandas as pd

from bagmc.stats.evaluation import Evaluation
from bagmc.stats.records import BaggingScore, Gain

_BINS = 20


def gains(evaluation: Evaluation) -> list[Gain]:
    return [_gain(evaluation, recipe) for recipe in evaluation.pools]


def _gain(evaluation: Evaluation, recipe: str) -> Gain:
    errors, sample = evaluation.errors[recipe], evaluation.full_sample
    unseen = ~evaluation.tests.seen.to_numpy()
    unseen_error = evaluation.sample(unseen).mean(errors.bagged[unseen]) if unseen.any() else np.nan
    won_by_voting = errors.member - errors.bagged
    return Gain(
        dataset=evaluation.dataset,
        recipe=recipe,
        score=bagging_score(evaluation, recipe),
        unseen_error=unseen_error,
        amplifiable_share=sample.mean(errors.amplifiable),
        bootstrap_cost=sample.mean(errors.member - errors.single),
        voting_gain=sample.mean(won_by_voting * errors.amplifiable),
        voting_loss=sample.mean(-won_by_voting * ~errors.amplifiable) + 0.0,  # never -0.0
    )


def bagging_score(
    evaluation: Evaluation, recipe: str, label: int | None = None, balanced: bool = False
) -> BaggingScore:
    """Score a recipe on all tests, or on those of one class. Classes' intervals hold together."""
    tests, errors, pool = evaluation.tests, evaluation.errors[recipe], evaluation.pools[recipe]
    chosen, comparisons = None, 1
    if label is not None:
        chosen, comparisons = tests.label.to_numpy() == label, tests.label.nunique()
        tests, errors = tests[chosen], errors[chosen]
    sample = evaluation.sample(chosen, balanced)
    size = evaluation.ensemble_size(pool)
    seed_variance = evaluation.seed_variance(recipe, size)
    gain = sample.estimate(errors.single - errors.bagged, comparisons, seed_variance)
    majority_gain = sample.estimate(tests.majority - errors.bagged, comparisons, seed_variance)
    return BaggingScore(
        members=pool.members,
        size=size,
        tested_rows=sample.row_count,
        majority_error=sample.mean(tests.majority),
        single_error=sample.mean(errors.single),
        member_error=sample.mean(errors.member),
        bagged_error=sample.mean(errors.bagged),
        sampling_se=sample.standard_error(errors.bagged),
        gain=gain,
        verdict=gain.effect,
        majority_gain=majority_gain,
        majority_verdict=majority_gain.effect,
    )


def histograms(evaluation: Evaluation) -> pd.DataFrame:
    weights = evaluation.full_sample.weights
    return pd.concat(
        histogram(recipe, 1 - errors.member.to_numpy(), errors.amplifiable.to_numpy(), weights)
        for recipe, errors in evaluation.errors.items()
    )


def histogram(
    recipe: str, p: np.ndarray, amplifiable: np.ndarray, weights: np.ndarray
) -> pd.DataFrame:
    """Return the weight of rows in each bin of p. Bins include their top, so ½ counts as low."""
    bins = np.clip(np.ceil(p * _BINS - 1e-9).astype(int) - 1, 0, _BINS - 1)
    edges = np.arange(_BINS + 1) / _BINS
    return pd.DataFrame(
        {
            "recipe": recipe,
            "p_low": edges[:-1],
            "p_high": edges[1:],
            "amplifiable": np.bincount(bins, weights * amplifiable, _BINS),
            "other": np.bincount(bins, weights * ~amplifiable, _BINS),
        }
    )


def hard_rows(evaluation: Evaluation) -> pd.DataFrame:
    """List the rows that are not amplifiable in most of their tests, worst first in each class."""
    if evaluation.table.replicates is not None:
        return pd.DataFrame()
    return pd.concat(_hard_rows(evaluation, recipe) for recipe in evaluation.pools)


def _hard_rows(evaluation: Evaluation, recipe: str) -> pd.DataFrame:
    table, errors, tested = evaluation.table, evaluation.errors[recipe], evaluation.tests.row
    test_counts = np.bincount(tested)
    is_hard = 2 * np.bincount(tested, ~errors.amplifiable) > test_counts
    failures = errors.assign(row=tested)[is_hard[tested] & ~errors.amplifiable]

    # Keep one line a row: that of the wrong class with most votes over all its failures.
    rivals = failures.groupby(["row", "rival"], as_index=False).rival_share.sum()
    rivals = rivals.sort_values("rival_share", kind="stable").drop_duplicates("row", keep="last")
    rows = rivals.row.to_numpy()
    hard = rivals.assign(
        label=table.labels[rows],
        right_share=(1 - np.bincount(tested, errors.member)[rows] / test_counts[rows]).round(12),
        rival_share=rivals.rival_share / test_counts[rows],
    ).sort_values(
        ["label", "right_share", "rival_share", "row"], ascending=[True, True, False, True]
    )
    classes = pd.Index(table.classes)
    return pd.DataFrame(
        {
            "recipe": recipe,
            "label": classes[hard.label],
            "rank": hard.groupby("label").cumcount() + 1,
            "line": table.lines[hard.row],
            "right_share": hard.right_share,
            "voted": classes[hard.rival],
            "tests": test_counts[hard.row],
        }
    )
