"""Estimates with their intervals: gains, recipes against each other, and controls on text."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bagmc.report.figures.axes import name_rows
from bagmc.report.figures.chart import Chart, Panel
from bagmc.report.figures.style import BLUE, GREY, REFERENCE, SILVER, VERMILLION, Style
from bagmc.report.wording import control_name, named
from bagmc.results.loading import Results
from bagmc.stats.records import Control

_ROW_HEIGHT = 12.5
_MARKERS: dict[int, Style] = {
    1: {"color": BLUE, "marker": "o", "markersize": 5.5},
    0: {"color": GREY, "marker": "o", "markerfacecolor": "white", "markeredgewidth": 1},
    -1: {"color": VERMILLION, "marker": "s", "markersize": 5},
}
"""For an interval that is above zero, includes it, or is below it."""


def gains(results: Results) -> Iterator[Chart]:
    caption = (
        "The error of one model trained on all training rows, less that of the bagged ensemble, "
        "with a 95% interval paired over test rows."
    )
    title, xlabel = "Bagging against one model", "Gain over one model (points)"
    yield _forest_plot(title, caption, results.gains, xlabel, "Bagging helps", "Bagging harms")


def recipes(results: Results) -> Iterator[Chart]:
    baseline = results.comparisons["first"].iloc[0]
    pairs = results.comparisons[results.comparisons["first"] == baseline]
    table = pairs.assign(
        recipe=pairs.second,
        gain=-pairs.difference,
        gain_low=-pairs.difference_high,
        gain_high=-pairs.difference_low,
    )
    caption = (
        f"The bagged error of {named(baseline)}, the study's first recipe, less that of each other "
        "recipe with as many members. The intervals are paired over test rows, allow for the "
        "luck of the seed, and are widened so that those of all pairs and datasets hold together "
        "with 95% confidence."
    )
    title = f"Recipes against {named(baseline)}"
    yield _forest_plot(title, caption, table, "Gain (points)", "Better", "Worse")


def _forest_plot(
    title: str, caption: str, table: pd.DataFrame, xlabel: str, better: str, worse: str
) -> Chart:
    """Chart each gain with its interval: a panel for each recipe, or for each of a few datasets."""
    table = table.assign(side=np.select([table.gain_low > 0, table.gain_high < 0], [1, -1], 0))
    by, each = ("recipe", "dataset") if table.dataset.nunique() > 3 else ("dataset", "recipe")
    groups = table.groupby(by, sort=False)
    panels = [
        Panel(str(name), partial(_draw_gains, rows.set_index(each), xlabel))
        for name, rows in groups
    ]
    legend = [
        Line2D([], [], linestyle="none", label=label, **_MARKERS[side])
        for side, label in {1: better, 0: "Cannot tell", -1: worse}.items()
        if (table.side == side).any()
    ]
    height = _ROW_HEIGHT * max(groups.size().max(), 2)
    return Chart(title, caption, panels, wide=True, height=height, legend=legend)


def _draw_gains(table: pd.DataFrame, xlabel: str, axes: Axes) -> None:
    axes.axvline(0, **REFERENCE)
    for side, rows in table.reset_index().groupby("side"):
        style = _MARKERS[side]
        axes.hlines(rows.index, 100 * rows.gain_low, 100 * rows.gain_high, style["color"], lw=1.2)
        axes.plot(100 * rows.gain, rows.index, linestyle="none", zorder=3, **style)
    axes.set_xlabel(xlabel)
    name_rows(axes, table.index)


def controls(results: Results) -> Iterator[Chart]:
    datasets = results.text_controls.groupby("dataset", sort=False)
    panels = [
        Panel(f"{dataset}: {sentences}", partial(_draw_controls, rows.reset_index(), column))
        for dataset, rows in datasets
        for column, sentences in (("error", "all sentences"), ("negated", "negated sentences"))
        if rows[column].notna().any()
    ]
    caption = "The error of each bagged probe and of its controls, with 95% intervals."
    height = 1.2 * _ROW_HEIGHT * datasets.size().max()
    yield Chart("Probes and their controls", caption, panels, wide=True, height=height)


def _draw_controls(rows: pd.DataFrame, column: str, axes: Axes) -> None:
    probes, others = rows[rows.control == Control.PROBE], rows[rows.control != Control.PROBE]
    axes.barh(probes.index, 100 * probes[column], height=0.64, color=BLUE, label="Probe")
    axes.barh(others.index, 100 * others[column], height=0.64, color=SILVER, label="Control")
    axes.hlines(rows.index, 100 * rows[f"{column}_low"], 100 * rows[f"{column}_high"], "k", lw=1)
    largest = 100 * rows[["error_high", "negated_high"]].max(axis=None)
    axes.set(xlabel="Error (%)", xlim=(0, 1.05 * largest))
    name_rows(axes, [control_name(Control(row.control), row.recipe) for row in rows.itertuples()])
