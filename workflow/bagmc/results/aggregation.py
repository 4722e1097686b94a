"""From the jobs' outputs to the folder that a report is made from and `bagmc.load` reads."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from bagmc.config.study import Study
from bagmc.datasets.table import Table
from bagmc.results import artificial_series as series
from bagmc.results import dataset_tables as description
from bagmc.results import selection_tables as selection
from bagmc.results import text_tables as text
from bagmc.results.experiment_tables import experiment_tables
from bagmc.results.loading import PoolWriter
from bagmc.results.table_files import write_tables
from bagmc.stats import comparisons as recipes
from bagmc.stats import ensemble_size as answers
from bagmc.stats import gains
from bagmc.stats.inputs import DatasetOutputs
from bagmc.stats.row_errors import Case

Rows: TypeAlias = list[dict] | pd.DataFrame

ANALYSES: list[Callable[[Case], Rows]] = [
    description.datasets,
    description.classes,
    description.readings,
    description.notices,
    description.sources,
    description.models,
    gains.gains,
    gains.histograms,
    gains.hard_rows,
    recipes.comparisons,
    recipes.published,
    selection.features,
    selection.selection_steps,
    selection.correlations,
    text.text_controls,
    text.disputed,
]
"""Each gives one natural dataset's rows of the table that it is named after."""


def aggregate(folder: Path, study: Study, datasets: list[DatasetOutputs], threads: int) -> None:
    tables = experiment_tables(datasets)
    parts, pools = defaultdict(list), PoolWriter(folder / "pools")
    for spec in datasets:
        if spec.table:
            found = _natural(spec, study, tables["curves"], pools, threads)
        else:
            found = _artificial(spec, pools)
        for name, rows in found.items():
            if len(rows):
                part = pd.DataFrame(rows)
                part.insert(0, "dataset", spec.dataset.name)
                parts[name].append(part)
    pools.finish()
    tables |= {name: _stacked(frames) for name, frames in parts.items()}
    write_tables(folder / "tables", tables | _across_datasets(tables, datasets))


def _natural(
    spec: DatasetOutputs, study: Study, curves: pd.DataFrame, pools: PoolWriter, threads: int
) -> dict[str, Rows]:
    case = Case(
        spec, study, Table.load(str(spec.table)), curves[curves.dataset == spec.dataset.name]
    )
    pools.add(spec, case.table.classes, case.table.lines)
    found = {analysis.__name__: analysis(case) for analysis in ANALYSES}
    return found | answers.answer_tables(case, threads) if study.focus == "answers" else found


def _artificial(spec: DatasetOutputs, pools: PoolWriter) -> dict[str, Rows]:
    content = spec.recipes["matrix"].pool.split(0)
    p = (content.votes == content.labels).mean(axis=0)
    pools.add(spec, ["0", "1"], np.arange(1, len(p) + 1))
    counts = {"rows": len(p), "columns": None, "classes": 2, "splits": 1, "tested_rows": len(p)}
    bins = gains.histogram(p, p > 0.5, np.full(len(p), 1 / len(p)))
    return {
        "datasets": [{"kind": "artificial", **counts}],
        "histograms": [{"recipe": "matrix", **row} for row in bins],
    }


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Join frames whose whole numbers stay whole where other frames leave them undefined."""
    columns = list(
        dict.fromkeys(c for frame in sorted(frames, key=lambda f: -f.shape[1]) for c in frame)
    )
    whole = {c for frame in frames for c, kind in frame.dtypes.items() if kind.kind == "i"}
    whole -= {c for frame in frames for c, kind in frame.dtypes.items() if kind.kind == "f"}
    table = pd.concat(frames, ignore_index=True)[columns]
    return table.astype(dict.fromkeys(whole, "Int64"))


def _across_datasets(
    tables: dict[str, pd.DataFrame], datasets: list[DatasetOutputs]
) -> dict[str, pd.DataFrame]:
    found = {"summary": summary(tables["splits"], tables["curves"])}
    if "features" not in tables:
        found["features"] = pd.DataFrame(columns=selection.FEATURE_COLUMNS, dtype=str)
    if "comparisons" in tables:
        found |= recipes.rank_tables(tables["comparisons"])
    if matrices := [spec.dataset for spec in datasets if not spec.table]:
        found["artificial"] = series.artificial_table(matrices, tables["curves"], tables["splits"])
    return found


def summary(splits: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    """Average each measure over the splits on which it is defined."""
    measures = splits.columns.drop(["dataset", "recipe", "split", "test_rows", "members"])
    pools = splits.astype(dict.fromkeys(measures, float)).groupby(["dataset", "recipe"], sort=False)
    means = pools[list(measures)].mean()
    last = curves[curves["size"] == curves["size"].max()].groupby(["dataset", "recipe"])
    facts = {"members": pools.members.first(), "splits": pools.size()}
    return means.assign(**facts, estimated=last.estimated.any()).reset_index()
