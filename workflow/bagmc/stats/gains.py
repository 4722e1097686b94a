"""Whether bagging beats one model, where the difference comes from, and where it cannot help."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bagmc.stats.evaluation import Evaluation
from bagmc.stats.intervals import Effect, Estimate
from bagmc.stats.records import Record

_BINS = 20


@dataclass
class BaggingScore:
    """A bagged ensemble of `size` against one model, and against guessing the commonest class."""

    members: int
    size: int
    tested_rows: int
    majority_error: float
    single_error: float
    member_error: float
    bagged_error: float
    sampling_se: float
    gain: Estimate
    verdict: Effect
    majority_gain: Estimate
    majority_verdict: Effect


def gain_with_parts(evaluation: Evaluation, recipe: str) -> Record:
    """The gain over one model is `voting_gain` − `voting_loss` − `bootstrap_cost`."""
    errors, sample = evaluation.errors[recipe], evaluation.full_sample
    unseen = ~evaluation.tests.seen.to_numpy()
    unseen_error = evaluation.sample(unseen).mean(errors.bagged[unseen]) if unseen.any() else np.nan
    won_by_voting = errors.member - errors.bagged
    return Record(
        **vars(bagging_score(evaluation, recipe)),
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


def histogram(p: np.ndarray, amplifiable: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """Return the weight of rows in each bin of p. Bins include their top, so ½ counts as low."""
    bins = np.clip(np.ceil(p * _BINS - 1e-9).astype(int) - 1, 0, _BINS - 1)
    edges = np.arange(_BINS + 1) / _BINS
    return pd.DataFrame(
        {
            "p_low": edges[:-1],
            "p_high": edges[1:],
            "amplifiable": np.bincount(bins, weights * amplifiable, _BINS),
            "other": np.bincount(bins, weights * ~amplifiable, _BINS),
        }
    )


def hard_rows(evaluation: Evaluation, recipe: str) -> pd.DataFrame:
    """List the rows that are not amplifiable in most of their tests, worst first in each class."""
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
            "label": classes[hard.label],
            "rank": hard.groupby("label").cumcount() + 1,
            "line": table.lines[hard.row],
            "right_share": hard.right_share,
            "voted": classes[hard.rival],
            "tests": test_counts[hard.row],
        }
    )
