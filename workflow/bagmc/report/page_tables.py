"""The tables of the page that are not simply the rows of a result table."""

from collections.abc import Iterator

import pandas as pd

from bagmc.phrases import listed
from bagmc.report.rankings import worse_recipe
from bagmc.report.report_data import ReportData
from bagmc.report.wording import percent, shortened, span, whole
from bagmc.stats.ranks import matched_errors
from bagmc.stats.records import Record


def error_grid(data: ReportData) -> pd.DataFrame:
    """Return the error of each recipe on each dataset, turned so as to have the fewer columns.

    A cell holds its text, and whether another recipe is shown to be better on that dataset.
    """
    errors = matched_errors(data.results.comparisons)
    beaten = {(pair.dataset, worse_recipe(pair)) for pair in data.comparisons if pair.better}
    names, cells = list(errors.index), []
    for dataset, row in errors.iterrows():
        cells.append([(percent(row[recipe]), (dataset, recipe) in beaten) for recipe in errors])
    if "ranks" in data.results:
        names.append("Mean rank")
        cells.append([(f"{rank:.2f}", False) for rank in data.results.ranks.mean_rank])
    grid = pd.DataFrame(cells, names, errors.columns).rename_axis(index="Dataset", columns="Recipe")
    return grid if len(grid) > len(grid.columns) else grid.T


def kept_features(data: ReportData) -> Iterator[Record]:
    """Tell what each recipe's selection kept of each dataset."""
    selecting = [recipe.name for recipe in data.study.recipes if recipe.selection]
    features = data.results.features[data.results.features.recipe.isin(selecting)]
    for (dataset, recipe), rows in features.groupby(["dataset", "recipe"], sort=False):
        times = rows[rows.selected].drop_duplicates(["split", "feature"]).feature.value_counts()
        first = rows[rows.split == 0]
        first = first.assign(times=first.feature.map(times).fillna(0).astype(int))
        kept, dropped = first[first.selected], first[~first.selected]
        # The shorter side is the one that is named, and listed first.
        shorter, longer = sorted([kept, dropped], key=len)
        names = listed([shortened(name, 40) for name in shorter.feature], 8)
        summary = f"Kept {names}." if shorter is kept else f"Dropped {names}."
        by_split = rows.groupby("split").selected
        yield Record(
            dataset=dataset,
            recipe=recipe,
            splits=by_split.ngroups,
            count_kept=f"{span(by_split.sum(), whole)} of {span(by_split.size(), whole)}",
            summary="Kept all." if dropped.empty else summary,
            features=pd.concat([shorter, longer]),
        )
