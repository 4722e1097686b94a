"""The tables of the page that are not simply the rows of a result table."""

from typing import NamedTuple

import pandas as pd

from bagmc.phrases import listed
from bagmc.report.report_data import ClaimRow, ReportData
from bagmc.report.wording import percent, shortened, span, whole
from bagmc.stats.ranks import matched_errors
from bagmc.stats.records import Gain, worse_recipe


def claims_by_pool(data: ReportData) -> list[list[ClaimRow]]:
    """Return the five claims' rows for each dataset and recipe."""
    pools: dict[tuple[str, str], dict[int, ClaimRow]] = {
        (row.dataset, row.recipe): {} for row in data.results.summary.itertuples()
    }
    for row in data.claims:
        if (row.dataset, row.recipe) in pools:
            pools[row.dataset, row.recipe][row.claim] = row
    return [list(rows.values()) for rows in pools.values()]


def gain_tables(data: ReportData) -> tuple[str, dict[str, list[Gain]]]:
    """Return the field that names each row of the tables of gains, and the tables by heading."""
    by_dataset = len(data.natural_datasets) <= 3 and len(data.study.recipes) > 1
    tables: dict[str, list[Gain]] = {}
    for gain in data.gains:
        heading = f"Dataset {gain.dataset}" if by_dataset else f"Recipe {gain.recipe}"
        tables.setdefault(heading, []).append(gain)
    return "recipe" if by_dataset else "dataset", tables


class ErrorCell(NamedTuple):
    text: str
    beaten: bool = False
    """Whether another recipe is shown to be better on this dataset."""


class ErrorGrid(NamedTuple):
    headings: list[str]
    """As the macro `table` takes them: those of numbers end in #."""
    rows: list[tuple[str, list[ErrorCell]]]


def error_grid(data: ReportData) -> ErrorGrid:
    """Return the error of each recipe on each dataset, turned so as to have the fewer columns."""
    errors = matched_errors(data.results.comparisons)
    beaten = {(pair.dataset, worse_recipe(pair)) for pair in data.comparisons if pair.better}
    rows = []
    for dataset, row in errors.iterrows():
        cells = [ErrorCell(percent(row[recipe]), (dataset, recipe) in beaten) for recipe in errors]
        rows.append((dataset, cells))
    if "ranks" in data.results:
        ranks = data.results.ranks.mean_rank
        rows.append(("Mean rank", [ErrorCell(f"{rank:.2f}") for rank in ranks]))
    if len(rows) > len(errors.columns):
        return ErrorGrid(["Dataset", *(f"{recipe}#" for recipe in errors)], rows)
    turned = [(recipe, [cells[place] for _, cells in rows]) for place, recipe in enumerate(errors)]
    return ErrorGrid(["Recipe", *(f"{name}#" for name, _ in rows)], turned)


class KeptFeatures(NamedTuple):
    """What one recipe's selection kept of one dataset."""

    dataset: str
    recipe: str
    splits: int
    count_kept: str
    summary: str
    features: pd.DataFrame
    """The first split's rows of the table of features, with the `times` that each was kept."""


def kept_features(data: ReportData) -> list[KeptFeatures]:
    selecting = [recipe.name for recipe in data.study.recipes if recipe.selection]
    features = data.results.features[data.results.features.recipe.isin(selecting)]
    return [
        _kept_features(dataset, recipe, rows)
        for (dataset, recipe), rows in features.groupby(["dataset", "recipe"], sort=False)
    ]


def _kept_features(dataset: str, recipe: str, rows: pd.DataFrame) -> KeptFeatures:
    times = rows[rows.selected].drop_duplicates(["split", "feature"]).feature.value_counts()
    first = rows[rows.split == 0]
    first = first.assign(times=first.feature.map(times).fillna(0).astype(int))
    kept, dropped = first[first.selected], first[~first.selected]
    # The shorter side is the one that is named, and listed first.
    if len(kept) <= len(dropped):
        verb, shorter, longer = "Kept", kept, dropped
    else:
        verb, shorter, longer = "Dropped", dropped, kept
    names = [shortened(name, 40) for name in shorter.feature]
    summary = "Kept all." if dropped.empty else f"{verb} {listed(names, 8)}."
    by_split = rows.groupby("split").selected
    count = f"{span(by_split.sum(), whole)} of {span(by_split.size(), whole)}"
    features = pd.concat([shorter, longer])
    return KeptFeatures(dataset, recipe, by_split.ngroups, count, summary, features)
