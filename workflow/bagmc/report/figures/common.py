"""What several figures share."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import pandas as pd

from bagmc.report.panel import Axis, Panel, Sheet
from bagmc.report.style import EXTRAPOLATED, Pen
from bagmc.results.loading import Results

SMALL_SERIES = 7
"""The datasets of a longer series appear in its maps, and only the extreme ones get panels."""


def size_axis() -> Axis:
    return Axis("Members voting, T", whole=True)


def in_long_series(matrices: pd.DataFrame) -> pd.Series:
    lengths = matrices.groupby("series").dataset.transform("size")
    return (matrices.series != "") & (lengths > SMALL_SERIES)


@lru_cache(maxsize=1)
def shown_pools(results: Results) -> list[tuple[str, str, bool]]:
    """Return the dataset and recipe of each pool that gets panels, and whether it is natural."""
    artificial, hidden = set(), set()
    if "artificial" in results:
        artificial = set(results.artificial.dataset)
        mapped = results.artificial[in_long_series(results.artificial)].set_index("dataset")
        hidden = set(mapped.index)
        for values in (mapped.gain, mapped.variance_ratio.dropna()):
            hidden -= {*values.nsmallest(1).index, *values.nlargest(1).index}
    return [
        (dataset, recipe, dataset not in artificial)
        for dataset, recipe in zip(results.summary.dataset, results.summary.recipe, strict=True)
        if dataset not in hidden
    ]


@lru_cache(maxsize=1)
def mean_curves(results: Results) -> dict[tuple, pd.DataFrame]:
    """Return the curve of each dataset, recipe and method, averaged over its splits."""
    keys = ["dataset", "recipe", "method"]
    curves = results.curves.assign(resampled=results.curves.draws == "resampled")
    flags = ["resampled", "extrapolated", "estimated"]
    values = ["mean", "variance", "theory_mean", "theory_variance", "variance_ratio", "hypotheses"]
    means = curves.groupby([*keys, "size"], sort=False)[values + flags].mean().astype(float)
    means[flags] = means[flags] > 0
    return dict(iter(means.reset_index().groupby(keys, sort=False)))


def sheets_of_pools(
    results: Results,
    title: str,
    caption: str,
    legend: dict[str, Pen],
    draw: Callable[[str, str], Panel],
) -> Iterator[Sheet]:
    """Yield a sheet for each recipe, or one for all where there are few datasets."""
    pools = shown_pools(results)
    names = {dataset for dataset, _, natural in pools if natural}
    recipes = {recipe for _, recipe, natural in pools if natural}
    together = len(names) <= 3
    parts: dict[str, list[Panel]] = {}
    for dataset, recipe, natural in pools:
        panel = draw(dataset, recipe)
        if natural and together and len(recipes) > 1:
            panel.title = recipe if len(names) == 1 else f"{dataset}: {recipe}"
        part = "artificial" if not natural else "" if together else f"recipe {recipe}"
        parts.setdefault(part, []).append(panel)
    for part, panels in parts.items():
        yield Sheet(title, caption, panels, used(legend, panels), part)


def used(legend: dict[str, Pen], panels: list[Panel]) -> dict[str, Pen]:
    """Return the entries of a legend that the panels draw with."""
    drawn = {mark.pen for panel in panels for mark in panel.marks}
    return {
        label: pen.as_point() if pen not in drawn else pen
        for label, pen in legend.items()
        if pen in drawn or pen.as_point() in drawn
    }


def mark_limits(panel: Panel, bagging: pd.DataFrame) -> None:
    """Shade the sizes past the pool, and say so where bagging drew its members again and again."""
    if bagging.extrapolated.any():
        start = bagging["size"][bagging.extrapolated].min() - 1
        panel.boxes(start, float("inf"), float("-inf"), float("inf"), EXTRAPOLATED)
    if bagging.resampled.any():
        panel.note = "bagging resampled"
