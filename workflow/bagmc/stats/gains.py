"""Whether bagging beats one model, and where the difference comes from."""

import numpy as np
import pandas as pd

from bagmc.stats.intervals import Sample
from bagmc.stats.row_errors import Case

BINS = 20


def gains(case: Case) -> list[dict]:
    rows, unseen = [], ~case.tests.seen.to_numpy()
    for recipe, outcomes in case.outcomes.items():
        pool, sample = case.pools[recipe], case.whole
        luck = case.luck(recipe, case.size(pool))
        voting = outcomes.member - outcomes.bagged
        unseen_error = case.sample(unseen).mean(outcomes.bagged[unseen]) if unseen.any() else np.nan
        rows.append(
            {
                "recipe": recipe,
                "members": pool.members,
                "size": case.size(pool),
                **errors_and_gains(sample, outcomes, case.tests.majority, luck),
                "unseen_error": unseen_error,
                "amplifiable_share": sample.mean(outcomes.amplifiable),
                "bootstrap_cost": sample.mean(outcomes.member - outcomes.single),
                "voting_gain": sample.mean(voting * outcomes.amplifiable),
                "voting_loss": sample.mean(-voting * ~outcomes.amplifiable) + 0.0,
            }
        )
    return rows


def errors_and_gains(
    sample: Sample, outcomes: pd.DataFrame, majority: pd.Series, luck: float, family: int = 1
) -> dict:
    gain = sample.estimate(outcomes.single - outcomes.bagged, family, luck)
    over_majority = sample.estimate(majority - outcomes.bagged, family, luck)
    return {
        "tested_rows": sample.rows,
        "majority_error": sample.mean(majority),
        "single_error": sample.mean(outcomes.single),
        "member_error": sample.mean(outcomes.member),
        "bagged_error": sample.mean(outcomes.bagged),
        "sampling_se": sample.standard_error(outcomes.bagged),
        **gain.columns("gain"),
        "verdict": gain.verdict(),
        **over_majority.columns("majority_gain"),
        "majority_verdict": over_majority.verdict(),
    }


def histogram(p: np.ndarray, amplifiable: np.ndarray, weights: np.ndarray) -> list[dict]:
    """Return the weight of rows in each bin of p. Bins include their top, so ½ counts as low."""
    bins = np.clip(np.ceil(p * BINS - 1e-9).astype(int) - 1, 0, BINS - 1)
    good = np.bincount(bins, weights * amplifiable, BINS)
    other = np.bincount(bins, weights * ~amplifiable, BINS)
    return [
        {"p_low": i / BINS, "p_high": (i + 1) / BINS, "amplifiable": good[i], "other": other[i]}
        for i in range(BINS)
    ]


def histograms(case: Case) -> list[dict]:
    return [
        {"recipe": recipe, **row}
        for recipe, outcomes in case.outcomes.items()
        for row in histogram(
            1 - outcomes.member.to_numpy(), outcomes.amplifiable.to_numpy(), case.whole.weights
        )
    ]


def hard_rows(case: Case) -> pd.DataFrame:
    """List the rows that are not amplifiable in most of their tests, worst first in each class."""
    if case.table.replicates is not None:
        return pd.DataFrame()
    return pd.concat([_hard_rows(case, recipe) for recipe in case.outcomes], ignore_index=True)


def _hard_rows(case: Case, recipe: str) -> pd.DataFrame:
    table, outcomes, rows = case.table, case.outcomes[recipe], case.tests.row.to_numpy()
    tests = np.bincount(rows)
    hard = 2 * np.bincount(rows, ~outcomes.amplifiable) > tests
    failures = outcomes.assign(row=rows)[hard[rows] & ~outcomes.amplifiable]
    rivals = failures.groupby(["row", "rival"], as_index=False).rival_share.sum()
    rivals = rivals.sort_values("rival_share", kind="stable").drop_duplicates("row", keep="last")
    row = rivals.row.to_numpy()
    right = (1 - np.bincount(rows, outcomes.member)[row] / tests[row]).round(12)
    order = np.lexsort((row, -rivals.rival_share / tests[row], right, table.labels[row]))
    row, classes = row[order], pd.Index(table.classes)
    return pd.DataFrame(
        {
            "recipe": recipe,
            "label": classes[table.labels[row]],
            "rank": pd.Series(row).groupby(table.labels[row]).cumcount() + 1,
            "line": table.lines[row],
            "right_share": right[order],
            "voted": classes[rivals.rival.to_numpy()[order]],
            "tests": tests[row],
        }
    )
