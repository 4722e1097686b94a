"""What feature selection kept, and what each of its steps saw."""

from collections.abc import Iterator

import numpy as np

from bagmc.preprocessing.prepared import Prepared
from bagmc.stats.evaluation import Evaluation

FEATURE_COLUMNS = ["dataset", "recipe", "split", "feature", "selected", "score", "reason", "method"]


def features(evaluation: Evaluation) -> list[dict]:
    return [
        {"recipe": recipe, **feature}
        for recipe, files in evaluation.outputs.recipes.items()
        for feature in Prepared(str(files.prepared)).features()
    ]


def selection_steps(evaluation: Evaluation) -> list[dict]:
    rows = []
    for key, trace in _traces(evaluation):
        if "scores" not in trace:
            continue
        places = range(len(trace["scores"]))
        chosen = trace.get("kept") or [place == trace["chosen"] for place in places]
        rows += [
            key
            | {"position": place, "feature": trace["features"][place] or ""}
            | {"score": trace["scores"][place], "chosen": chosen[place]}
            for place in places
        ]
    return rows


def correlations(evaluation: Evaluation) -> list[dict]:
    return [
        key
        | {"feature": trace["features"][row], "kept": trace["kept"][row]}
        | {"other": trace["features"][column], "r": trace["matrix"][row][column]}
        for key, trace in _traces(evaluation)
        if "matrix" in trace
        for row, column in zip(*np.tril_indices(len(trace["features"])), strict=True)
    ]


def _traces(evaluation: Evaluation) -> Iterator[tuple[dict, dict]]:
    for recipe in (recipe.name for recipe in evaluation.study.recipes if recipe.selection):
        for trace in Prepared(str(evaluation.outputs.recipes[recipe].prepared)).traces():
            yield {"recipe": recipe} | {k: trace[k] for k in ("split", "step", "method")}, trace
