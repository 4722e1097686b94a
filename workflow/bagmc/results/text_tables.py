"""The controls that a probe on text needs, and the sentences on which its members split."""

import re

import numpy as np
import pandas as pd

from bagmc.io.column import Column
from bagmc.stats.row_errors import Case

DISPUTED_PER_RECIPE = 25
_NEGATION = re.compile(
    r"\b(?:not|no|never|none|nothing|nobody|nowhere|neither|nor|cannot|without|hardly|barely"
    r"|\w+n['’]t|(?:do|does|did|is|was|are|were|ca|wo|would|could|should|have|has)nt)\b",
    re.IGNORECASE,
)


def is_negated(sentence: str) -> bool:
    return _NEGATION.search(sentence) is not None


def text_controls(case: Case) -> list[dict]:
    if (column := _text_column(case)) is None:
        return []
    by_code = np.array([*map(is_negated, column.categories), False])
    negated = by_code[column.values[case.tests.row]]
    rows = [_errors(case, negated, "", "majority", np.nan, case.tests.majority)]
    for recipe, outcomes in case.outcomes.items():
        size = case.size(case.pools[recipe])
        rows.append(_errors(case, negated, recipe, "probe", size, outcomes.bagged))
    for recipe, files in case.outputs.recipes.items():
        for kind, pool in files.controls.items():
            errors = case.outcomes_of(pool).bagged
            rows.append(_errors(case, negated, recipe, kind, case.size(pool), errors))
    return rows


def _errors(
    case: Case, negated: np.ndarray, recipe: str, control: str, size: float, errors: pd.Series
) -> dict:
    row = {"recipe": recipe, "control": control, "size": size}
    for name, chosen in (("error", negated | True), ("negated", negated), ("plain", ~negated)):
        if chosen.any():
            row |= case.sample(chosen).error_rate(errors[chosen]).columns(name)
        else:
            row |= dict.fromkeys((name, f"{name}_low", f"{name}_high"), np.nan)
    gain = case.whole.estimate(case.tests.majority - errors)
    negated_rows = case.tests.row[negated].nunique()
    return row | {"negated_rows": negated_rows, **gain.columns("majority_gain")}


def disputed(case: Case) -> list[dict]:
    """List the sentences whose true class gets a share of the votes nearest to a half."""
    if (column := _text_column(case)) is None:
        return []
    sentences, rows = [*column.categories, ""], []
    for recipe, outcomes in case.outcomes.items():
        tests = case.tests.assign(right=1 - outcomes.member, lean=(outcomes.member - 0.5).abs())
        means = tests.groupby("row")[["right", "lean"]].mean().round(12)
        closest = means[means.lean < 0.5].sort_values("lean", kind="stable")
        rows += [
            {
                "recipe": recipe,
                "line": case.table.lines[row],
                "label": case.table.classes[case.table.labels[row]],
                "right_share": right,
                "text": sentences[column.values[row]],
            }
            for row, right in closest.right.head(DISPUTED_PER_RECIPE).items()
        ]
    return rows


def _text_column(case: Case) -> Column | None:
    return next((column for column in case.table.columns if column.kind == "text"), None)
