"""What feature selection kept, and what each of its steps saw."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bagmc.preprocessing.prepared import FeatureRecord, Prepared, TracedStep
from bagmc.stats.evaluation import Evaluation

FEATURE_COLUMNS = ["dataset", "recipe", "split", "feature", "selected", "score", "reason", "method"]
"""Those of the empty table that a study of artificial matrices alone gets."""


def features(evaluation: Evaluation) -> pd.DataFrame:
    rows = [
        (recipe, *record)
        for recipe, files in evaluation.outputs.recipes.items()
        for record in Prepared(str(files.prepared)).feature_records()
    ]
    return pd.DataFrame(rows, columns=["recipe", *FeatureRecord._fields])


def selection_steps(evaluation: Evaluation) -> pd.DataFrame:
    rows = [
        (recipe, split, step, method, place, trace.features[place], score, trace.chosen[place])
        for recipe, (split, step, method, trace) in _traced_steps(evaluation)
        for place, score in enumerate(trace.scores or [])
    ]
    columns = ["recipe", "split", "step", "method", "position", "feature", "score", "chosen"]
    return pd.DataFrame(rows, columns=columns)


def correlations(evaluation: Evaluation) -> pd.DataFrame:
    rows = []
    for recipe, (split, step, method, trace) in _traced_steps(evaluation):
        if trace.correlations:
            names, kept, r = trace.features, trace.chosen, trace.correlations
            rows += [
                (recipe, split, step, method, names[i], kept[i], names[j], r[i][j])
                for i, j in zip(*np.tril_indices(len(names)), strict=True)
            ]
    columns = ["recipe", "split", "step", "method", "feature", "kept", "other", "r"]
    return pd.DataFrame(rows, columns=columns)


def _traced_steps(evaluation: Evaluation) -> Iterator[tuple[str, TracedStep]]:
    for recipe in evaluation.study.recipes:
        if recipe.selection:
            prepared = Prepared(str(evaluation.outputs.recipes[recipe.name].prepared))
            for step in prepared.traced_steps():
                yield recipe.name, step
