"""Recipes against each other, within and across datasets, and against published figures."""

from itertools import combinations

import numpy as np
import pandas as pd

from bagmc.config.study import PublishedFigure
from bagmc.stats.intervals import LEVEL, holm, signed_rank_test
from bagmc.stats.row_errors import Case

PUBLISHED_TOLERANCE = 0.015


def comparisons(case: Case) -> list[dict]:
    """Compare every pair of recipes at the largest size that all their pools can fill."""
    pairs = list(combinations(case.outcomes, 2))
    family = len(pairs) * sum(not dataset.artificial for dataset in case.study.datasets)
    rows, luck = [], {recipe: case.luck(recipe, case.matched_size) for recipe in case.outcomes}
    for first, second in pairs:
        errors = case.outcomes[first].matched, case.outcomes[second].matched
        difference = case.whole.estimate(errors[1] - errors[0], family, luck[first] + luck[second])
        rows.append(
            {
                "first": first,
                "second": second,
                "size": case.matched_size,
                "first_error": case.whole.mean(errors[0]),
                "second_error": case.whole.mean(errors[1]),
                **difference.columns("difference"),
                "better": {1: first, -1: second, 0: ""}[difference.sign()],
            }
        )
    return rows


def loser(test: dict) -> str:
    """Return the worse recipe of a comparison or a rank test that names a better one."""
    return test["second"] if test["better"] == test["first"] else test["first"]


def matched_errors(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the errors in the table of comparisons as datasets × recipes, in the study's order."""
    errors: dict[str, dict[str, float]] = {}
    for pair in pairs.to_dict("records"):
        errors.setdefault(pair["dataset"], {}).update(
            {pair["first"]: pair["first_error"], pair["second"]: pair["second_error"]}
        )
    return pd.DataFrame.from_dict(errors, orient="index")


def rank_tables(pairs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    errors = matched_errors(pairs).dropna()
    if len(errors) < 2:
        return {}
    ranks = errors.round(12).rank(axis=1).mean()
    tests = pd.DataFrame(
        _rank_test(first, second, (errors[second] - errors[first]).to_numpy().round(12))
        for first, second in combinations(errors, 2)
    )
    tests["p_adjusted"] = holm(tests.p.to_numpy())
    tests["better"] = tests.pop("ahead").where(tests.p_adjusted < LEVEL, "")
    return {
        "ranks": pd.DataFrame({"recipe": ranks.index, "mean_rank": ranks.to_numpy()}).assign(
            datasets=len(errors)
        ),
        "rank_tests": tests,
    }


def _rank_test(first: str, second: str, differences: np.ndarray) -> dict:
    unequal = pd.Series(differences[differences != 0])
    lead = (np.sign(unequal) * unequal.abs().rank()).sum()
    return {
        "first": first,
        "second": second,
        "first_lower": int((differences > 0).sum()),
        "second_lower": int((differences < 0).sum()),
        "p": signed_rank_test(differences),
        "ahead": first if lead > 0 else second,
    }


def published(case: Case) -> list[dict]:
    figures = case.study.published
    return [_beside_ours(case, figure) for figure in figures if figure.dataset == case.name]


def _beside_ours(case: Case, figure: PublishedFigure) -> dict:
    outcomes, baseline = case.outcomes[figure.recipe], figure.baseline
    if baseline is None:
        theirs, size = figure.error, case.size(case.pools[figure.recipe])
        ours = case.whole.error_rate(outcomes.bagged)
        single, member = outcomes.single, outcomes.member
    else:
        theirs, size, base = figure.gain, case.matched_size, case.outcomes[baseline]
        luck = case.luck(baseline, size) + case.luck(figure.recipe, size)
        ours = case.whole.estimate(base.matched - outcomes.matched, luck=luck)
        single, member = base.single - outcomes.single, base.member - outcomes.member
    return {
        "recipe": figure.recipe,
        "baseline": baseline or "",
        "quantity": "error" if baseline is None else "gain",
        "published": theirs,
        "published_se": np.nan if figure.standard_error is None else figure.standard_error,
        "size": size,
        **ours.columns("ours"),
        "ours_single": case.whole.mean(single),
        "ours_member": case.whole.mean(member),
        "difference": ours.value - theirs,
        "flagged": abs(ours.value - theirs) > PUBLISHED_TOLERANCE + 1e-12,
        "source": figure.source,
    }
