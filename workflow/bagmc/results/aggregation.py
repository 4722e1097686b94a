"""From the jobs' outputs to the folder that a report is made from and `bagmc.load` reads.

In this package, the keys of a dict of tables are the tables' public names.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from bagmc.config.study import Study
from bagmc.datasets.table import Table
from bagmc.preprocessing.prepared import Prepared
from bagmc.results.artificial_series import artificial_table
from bagmc.results.dataset_tables import dataset_tables
from bagmc.results.experiment_tables import experiment_tables, summary
from bagmc.results.selection_tables import FEATURE_COLUMNS, selection_tables
from bagmc.results.stored_pools import store_pools
from bagmc.results.table_files import write_index, write_tables
from bagmc.results.text_tables import text_tables
from bagmc.stats import comparisons, gains, ranks
from bagmc.stats.advice import advice, choose_recipe
from bagmc.stats.column_ranking import ranking_tables
from bagmc.stats.evaluation import Evaluation
from bagmc.stats.hard_rows import hard_row_tables
from bagmc.stats.inputs import DatasetOutputs
from bagmc.stats.pool_forecast import PoolForecast
from bagmc.stats.pool_results import PoolResults
from bagmc.stats.records import Record, to_table
from bagmc.stats.scopes import scope_tables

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
    tables = experiment_tables(experiments) | {"claims": claims}
    tables["features"] = pd.DataFrame(columns=FEATURE_COLUMNS, dtype=str)  # replaced if it has rows
    tables |= _tables_by_dataset(study, datasets, experiments, folder / "pools", threads)
    tables["summary"] = summary(tables, tables.pop("pooled", None))
    if "comparisons" in tables:
        errors = ranks.matched_errors(tables["comparisons"]).dropna()
        if len(errors) > 1:
            tables |= {"ranks": ranks.mean_ranks(errors), "rank_tests": ranks.rank_tests(errors)}
    if matrices := [outputs.dataset for outputs in datasets if not outputs.table]:
        tables["artificial"] = artificial_table(matrices, tables["curves"], tables["splits"])
    write_tables(folder / "tables", tables)


def _tables_by_dataset(
    study: Study,
    datasets: list[DatasetOutputs],
    experiments: list[PoolResults],
    folder: Path,
    threads: int,
) -> Tables:
    """Return those tables that have rows. While a dataset is loaded, copy its pools to `folder`."""
    folder.mkdir(parents=True)
    stored, tables = {}, {}
    for number, outputs in enumerate(datasets):
        name = outputs.dataset.name
        if outputs.table:
            table = Table.load(outputs.table)
            classes, lines = table.classes, table.lines
            theory = {each.recipe: each.theory for each in experiments if each.dataset == name}
            evaluation = Evaluation(outputs, study, table, theory)
            tables[name] = _natural_tables(evaluation, threads)
        else:
            content = outputs.recipes["matrix"].pool.split(0)
            classes, lines = ["0", "1"], np.arange(1, len(content.labels) + 1)
            tables[name] = _artificial_tables((content.votes == content.labels).mean(axis=0))
        stored[name] = store_pools(folder, number, outputs, classes, lines)
    write_index(folder, {"datasets": stored})
    return _stacked("dataset", tables)


def _natural_tables(evaluation: Evaluation, threads: int) -> Tables:
    pairs = list(comparisons.paired_differences(evaluation))
    advised, reason = choose_recipe(evaluation, pairs)
    by_recipe = {}
    for recipe in evaluation.pools:
        forecast = PoolForecast(
            evaluation, recipe, threads
        )  # One at a time, as it holds the votes.
        by_recipe[recipe] = _recipe_tables(evaluation, recipe, forecast)
        if recipe == advised.name:
            by_recipe[recipe]["advice"] = to_table([advice(evaluation, advised, reason, forecast)])
    published = [each for each in evaluation.study.published if each.dataset == evaluation.dataset]
    return {
        **dataset_tables(evaluation),
        **_stacked("recipe", by_recipe),
        **text_tables(evaluation),
        **ranking_tables(evaluation),
        "comparisons": to_table(pairs),
        "published": to_table(comparisons.replication(evaluation, each) for each in published),
    }


def _recipe_tables(evaluation: Evaluation, recipe: str, forecast: PoolForecast) -> Tables:
    files, errors = evaluation.outputs.recipes[recipe], evaluation.errors[recipe]
    tables = selection_tables(Prepared(str(files.prepared)))
    tables["gains"] = to_table([gains.gain_with_parts(evaluation, recipe)])
    weights = evaluation.full_sample.weights
    tables["histograms"] = gains.histogram(1 - errors.member, errors.amplifiable, weights)
    if evaluation.table.replicates is None:
        tables |= hard_row_tables(evaluation, recipe, forecast.wrong_in_limit())
    for_summary = Record(limit_error=forecast.limit_error, members_needed=forecast.members_needed)
    tables["pooled"] = to_table([for_summary])
    if files.model:
        # Read as plain JSON, since `hub.PinnedModel` would tie every study to Hugging Face.
        note = json.loads(files.model.read_bytes())
        tables["models"] = pd.DataFrame([note], columns=["model", "revision"])
    if evaluation.study.focus == "answers":
        tables |= scope_tables(evaluation, recipe, forecast)
    return tables


def _artificial_tables(p: np.ndarray) -> Tables:
    """`p` is each row's share of right votes."""
    counts = {"rows": len(p), "columns": None, "classes": 2, "splits": 1, "tested_rows": len(p)}
    histogram = gains.histogram(p, p > 0.5, np.full(len(p), 1 / len(p)))
    facts = pd.DataFrame([{"kind": "artificial", **counts}])
    return {"datasets": facts, **_stacked("recipe", {"matrix": {"histograms": histogram}})}


def _stacked(column: str, tables_by_key: dict[str, Tables]) -> Tables:
    """Join the tables that share a name, behind a first `column` that holds each one's key."""
    parts = defaultdict(list)
    for key, tables in tables_by_key.items():
        for name, table in tables.items():
            if len(table):
                table.insert(0, column, key)
                parts[name].append(table)
    return {name: _joined(frames) for name, frames in parts.items()}


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Keep the column order of the widest frame, and whole numbers whole where others lack them."""
    widest = max(frames, key=lambda frame: len(frame.columns))
    table = pd.concat(frames, ignore_index=True)[widest.columns]
    with_gaps = [column for column in widest.select_dtypes(int) if table[column].hasnans]
    return table.assign(**table[with_gaps].convert_dtypes())
