"""What feature selection kept, and what each of its steps saw."""

from collections.abc import Iterator

import numpy as np

from bagmc.preprocessing.prepared import Prepared
from bagmc.stats.row_errors import Case

FEATURE_COLUMNS = ["dataset", "recipe", "split", "feature", "selected", "score", "reason", "method"]


def features(case: Case) -> list[dict]:
    return [
        {"recipe": recipe, **feature}
        for recipe, files in case.outputs.recipes.items()
        for feature in Prepared(str(files.prepared)).features()
    ]


def selection_steps(case: Case) -> list[dict]:
    rows = []
    for key, trace in _traces(case):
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


def correlations(case: Case) -> list[dict]:
    return [
        key
        | {"feature": trace["features"][row], "kept": trace["kept"][row]}
        | {"other": trace["features"][column], "r": trace["matrix"][row][column]}
        for key, trace in _traces(case)
        if "matrix" in trace
        for row, column in zip(*np.tril_indices(len(trace["features"])), strict=True)
    ]


def _traces(case: Case) -> Iterator[tuple[dict, dict]]:
    for recipe in (recipe.name for recipe in case.study.recipes if recipe.selection):
        for trace in Prepared(str(case.outputs.recipes[recipe].prepared)).traces():
            yield {"recipe": recipe} | {k: trace[k] for k in ("split", "step", "method")}, trace
