"""What each dataset is, how it was read, and what is wrong with it."""

import json

import numpy as np
import pandas as pd

from bagmc.stats.row_errors import Case


def datasets(case: Case) -> list[dict]:
    table = case.table
    return [
        {
            "kind": "natural",
            "rows": len(table.labels),
            "columns": len(table.columns),
            "classes": len(table.classes),
            "target": table.target,
            "splits": case.prepared.splits,
            "protocol": _protocol(case),
            "tested_rows": case.whole.rows,
            "own_test_rows": table.is_test is not None,
            "generated": table.replicates is not None,
            **_duplicates(case),
            **{key: getattr(case.outputs, key) for key in ("title", "credit", "differences")},
        }
    ]


def _protocol(case: Case) -> str:
    table, split, count = case.table, case.outputs.dataset.split, case.prepared.splits
    if table.replicates is not None:
        return "fresh rows generated for every split"
    if table.is_test is not None:
        return "the dataset's own test rows"
    if split.folds:
        repeats = count // split.folds
        how = f"{split.folds} folds" + f", repeated {repeats} times" * (repeats > 1)
    else:
        how = f"{100 * (split.test_fraction or 0):.3g}% of the rows held out"
        how += f", {count} times" * (count > 1)
    if table.times is not None:
        return f"{how}, training on the past only"
    if table.groups is not None:
        return f"{how}, with groups kept together"
    return f"{how}, stratified" if split.stratify else how


def _duplicates(case: Case) -> dict[str, float]:
    labelled = pd.DataFrame({"identity": case.identities, "label": case.table.labels})
    labels_each = np.bincount(labelled.drop_duplicates().identity)
    return {
        "duplicate_rows": len(case.identities) - len(labels_each),
        "conflicting_rows": int((labels_each[case.identities] > 1).sum()),
        "seen_rows": case.tests.row[case.tests.seen].nunique(),
    }


def classes(case: Case) -> list[dict]:
    counts = np.bincount(case.table.labels, minlength=len(case.table.classes))
    return [
        {"label": label, "rows": int(count), "share": count / counts.sum()}
        for label, count in zip(case.table.classes, counts, strict=True)
    ]


def readings(case: Case) -> list[dict]:
    return case.table.readings


def notices(case: Case) -> list[dict]:
    return case.table.notices


def sources(case: Case) -> list[dict]:
    return [{"file": name, "sha256": sha256} for name, sha256 in case.outputs.sources]


def models(case: Case) -> list[dict]:
    rows = []
    for recipe, files in case.outputs.recipes.items():
        if files.model:
            model = json.loads(files.model.read_bytes())
            rows.append({"recipe": recipe, "model": model["model"], "revision": model["revision"]})
    return rows
