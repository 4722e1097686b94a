"""The controls that a probe on text needs, and the sentences on which its members split."""

import re

import numpy as np
import pandas as pd

from bagmc.io.column import Column
from bagmc.stats.evaluation import Evaluation
from bagmc.stats.intervals import Estimate
from bagmc.stats.records import Control, TextScore

_DISPUTED_PER_RECIPE = 25
_NEGATION = re.compile(
    r"\b(?:not|no|never|none|nothing|nobody|nowhere|neither|nor|cannot|without|hardly|barely"
    r"|\w+n['’]t|(?:do|does|did|is|was|are|were|ca|wo|would|could|should|have|has)nt)\b",
    re.IGNORECASE,
)


def is_negated(sentence: str) -> bool:
    return _NEGATION.search(sentence) is not None


def text_scores(evaluation: Evaluation) -> list[TextScore]:
    """Score guessing the commonest class, then each probe, and then the probes' controls."""
    if (column := _text_column(evaluation)) is None:
        return []
    tests = evaluation.tests
    negated = np.array([is_negated(sentence) for sentence in column.strings()])[tests.row]

    def score(recipe: str, control: Control, size: float, errors: pd.Series) -> TextScore:
        return TextScore(
            dataset=evaluation.dataset,
            recipe=recipe,
            control=control,
            size=size,
            error=evaluation.full_sample.error_rate(errors),
            negated=_error_rate(evaluation, errors, negated),
            plain=_error_rate(evaluation, errors, ~negated),
            negated_rows=tests.row[negated].nunique(),
            majority_gain=evaluation.full_sample.estimate(tests.majority - errors),
        )

    scores = [score("", Control.MAJORITY, np.nan, tests.majority)]
    for recipe, pool in evaluation.pools.items():
        errors = evaluation.errors[recipe].bagged
        scores.append(score(recipe, Control.PROBE, evaluation.ensemble_size(pool), errors))
    for recipe, files in evaluation.outputs.recipes.items():
        for control, pool in files.controls.items():
            errors = evaluation.errors_of(pool).bagged
            scores.append(score(recipe, Control(control), evaluation.ensemble_size(pool), errors))
    return scores


def _error_rate(evaluation: Evaluation, errors: pd.Series, chosen: np.ndarray) -> Estimate:
    if not chosen.any():
        return Estimate(np.nan, np.nan, np.nan)
    return evaluation.sample(chosen).error_rate(errors[chosen])


def disputed(evaluation: Evaluation) -> pd.DataFrame:
    """List the sentences whose true class gets a share of the votes nearest to a half."""
    if (column := _text_column(evaluation)) is None:
        return pd.DataFrame()
    table, sentences, rows = evaluation.table, column.strings(), []
    for recipe, errors in evaluation.errors.items():
        tests = evaluation.tests.assign(right=1 - errors.member, margin=(errors.member - 0.5).abs())
        means = tests.groupby("row")[["right", "margin"]].mean().round(12)
        closest = means[means.margin < 0.5].sort_values("margin", kind="stable")
        rows += [
            {
                "recipe": recipe,
                "line": table.lines[row],
                "label": table.classes[table.labels[row]],
                "right_share": right,
                "text": sentences[row],
            }
            for row, right in closest.right.head(_DISPUTED_PER_RECIPE).items()
        ]
    return pd.DataFrame(rows)


def _text_column(evaluation: Evaluation) -> Column | None:
    return next((column for column in evaluation.table.columns if column.kind == "text"), None)
