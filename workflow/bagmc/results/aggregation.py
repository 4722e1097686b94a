"""From the jobs' outputs to the folder that a report is made from and `bagmc.load` reads.

The keys of the dicts of tables here are the tables' public names.
"""

from collections import defaultdict
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from bagmc.config.study import Study
from bagmc.datasets.table import Table
from bagmc.results import dataset_tables, experiment_tables, selection_tables, text_tables
from bagmc.results.artificial_series import artificial_table
from bagmc.results.record_tables import to_table
from bagmc.results.stored_pools import PoolWriter
from bagmc.results.table_files import write_tables
from bagmc.stats import comparisons, gains, ranks
from bagmc.stats.evaluation import Evaluation
from bagmc.stats.inputs import DatasetOutputs
from bagmc.stats.pool_results import PoolResults
from bagmc.stats.records import DatasetKind
from bagmc.stats.scopes import measure_scopes

Tables: TypeAlias = dict[str, pd.DataFrame]


def aggregate(
    folder: Path,
    study: Study,
    datasets: list[DatasetOutputs],
    experiments: list[PoolResults],
    claims: pd.DataFrame,
    threads: int,
) -> None:
    """Write a study's tables and pools. The table of `claims` comes ready, since it is prose."""
    tables = {
        "curves": experiment_tables.curves_table(experiments),
        "runs": experiment_tables.runs_table(experiments),
        "splits": experiment_tables.splits_table(experiments),
        "distributions": experiment_tables.distributions_table(experiments),
        "claims": claims,
    }
    tables |= _dataset_tables(study, datasets, tables["curves"], folder / "pools", threads)
    tables |= _study_tables(tables, datasets)
    write_tables(folder / "tables", tables)


def _dataset_tables(
    study: Study, datasets: list[DatasetOutputs], curves: pd.DataFrame, folder: Path, threads: int
) -> Tables:
    """Return those tables that have rows. While a dataset is loaded, copy its pools to `folder`."""
    pools, parts = PoolWriter(folder), defaultdict(list)
    for outputs in datasets:
        dataset = outputs.dataset.name
        if outputs.table:
            table = Table.load(outputs.table)
            pools.add(outputs, table.classes, table.lines)
            evaluation = Evaluation(outputs, study, table, curves[curves.dataset == dataset])
            found = _natural_tables(evaluation, threads)
        else:
            content = outputs.recipes["matrix"].pool.split(0)
            pools.add(outputs, ["0", "1"], np.arange(1, len(content.labels) + 1))
            found = _artificial_tables((content.votes == content.labels).mean(axis=0))
        for name, part in found.items():
            if "dataset" not in part:
                part.insert(0, "dataset", dataset)
            if len(part):
                parts[name].append(part)
    pools.finish()
    return {name: _stacked(frames) for name, frames in parts.items()}


def _natural_tables(evaluation: Evaluation, threads: int) -> Tables:
    tables = {
        "datasets": to_table([dataset_tables.dataset_facts(evaluation)]),
        "classes": dataset_tables.classes(evaluation),
        "readings": to_table(evaluation.table.readings),
        "notices": to_table(evaluation.table.notices),
        "sources": pd.DataFrame(evaluation.outputs.sources, columns=["file", "sha256"]),
        "models": dataset_tables.models(evaluation),
        "gains": to_table(gains.gains(evaluation)),
        "histograms": gains.histograms(evaluation),
        "hard_rows": gains.hard_rows(evaluation),
        "comparisons": to_table(comparisons.paired_differences(evaluation)),
        "published": to_table(comparisons.replications(evaluation)),
        "features": selection_tables.features(evaluation),
        "selection_steps": selection_tables.selection_steps(evaluation),
        "correlations": selection_tables.correlations(evaluation),
        "text_controls": to_table(text_tables.text_scores(evaluation)),
        "disputed": text_tables.disputed(evaluation),
    }
    if evaluation.study.focus == "answers":
        measures, curves = measure_scopes(evaluation, threads)
        tables |= {"answers": to_table(measures), "growth": curves}
    return tables


def _artificial_tables(p: np.ndarray) -> Tables:
    """`p` is each row's share of right votes."""
    counts = {"rows": len(p), "columns": None, "classes": 2, "splits": 1, "tested_rows": len(p)}
    return {
        "datasets": pd.DataFrame([{"kind": DatasetKind.ARTIFICIAL.value, **counts}]),
        "histograms": gains.histogram("matrix", p, p > 0.5, np.full(len(p), 1 / len(p))),
    }


def _study_tables(tables: Tables, datasets: list[DatasetOutputs]) -> Tables:
    """Return the tables that are made from those of all datasets."""
    found = {"summary": _summary(tables["splits"], tables["curves"])}
    if "features" not in tables:
        found["features"] = pd.DataFrame(columns=selection_tables.FEATURE_COLUMNS, dtype=str)
    if "comparisons" in tables:
        errors = ranks.matched_errors(tables["comparisons"]).dropna()
        if len(errors) > 1:
            found["ranks"] = ranks.mean_ranks(errors)
            found["rank_tests"] = to_table(ranks.rank_tests(errors))
    if matrices := [outputs.dataset for outputs in datasets if not outputs.table]:
        found["artificial"] = artificial_table(matrices, tables["curves"], tables["splits"])
    return found


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Join frames in the column order of the widest, keeping whole numbers whole despite gaps."""
    widest_first = sorted(frames, key=lambda frame: -len(frame.columns))
    kinds = defaultdict(set)
    for frame in widest_first:
        for column, dtype in frame.dtypes.items():
            kinds[column].add(dtype.kind)
    whole = [column for column, found in kinds.items() if "i" in found and "f" not in found]
    return pd.concat(frames, ignore_index=True)[list(kinds)].astype(dict.fromkeys(whole, "Int64"))


def _summary(splits: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    """Average each measure over the splits on which it is defined."""
    measures = splits.columns.drop(["dataset", "recipe", "split", "test_rows", "members"])
    pools = splits.astype(dict.fromkeys(measures, float)).groupby(["dataset", "recipe"], sort=False)
    means = pools[list(measures)].mean()
    last = curves[curves["size"] == curves["size"].max()].groupby(["dataset", "recipe"])
    facts = {"members": pools.members.first(), "splits": pools.size()}
    return means.assign(**facts, estimated=last.estimated.any()).reset_index()
