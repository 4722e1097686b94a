"""Estimates with their intervals: gains, recipes against each other, and controls on text."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bagmc.report.figures.common import used
from bagmc.report.panel import Axis, Panel, Sheet
from bagmc.report.style import BLUE, GREY, REFERENCE, SILVER, VERMILLION, Pen
from bagmc.report.wording import named
from bagmc.results.loading import Results

_ROW = 12.5
_SIDES = {
    1: Pen(BLUE, marker="o", size=5.5),
    0: Pen(GREY, marker="o", hollow=True),
    -1: Pen(VERMILLION, marker="s", size=5),
}
CONTROLS = {
    "majority": "commonest class",
    "shuffled": "{}, labels shuffled",
    "untrained": "{}, encoder untrained",
    "probe": "{}",
}


def _forest(title: str, label: str, names: list[str], rows: pd.DataFrame, column: str) -> Panel:
    value, low, high = (100 * rows[column + end].to_numpy() for end in ("", "_low", "_high"))
    panel = Panel(title, Axis(label), Axis.of_names(names), height=_ROW * max(len(names), 2))
    panel.upright(0, REFERENCE)
    sides, places = (low > 0).astype(int) - (high < 0), np.arange(len(names))
    for side, pen in _SIDES.items():
        on = sides == side
        panel.segments(low[on], high[on], places[on], places[on], Pen(pen.colour, 1.2))
        panel.plot(value[on], places[on], pen)
    return panel


def _legend(panels: list[Panel], better: str, worse: str) -> dict[str, Pen]:
    return used({better: _SIDES[1], "Cannot tell": _SIDES[0], worse: _SIDES[-1]}, panels)


def gains(results: Results) -> Iterator[Sheet]:
    if "gains" not in results:
        return
    table = results.gains
    by, each = ("recipe", "dataset") if table.dataset.nunique() > 3 else ("dataset", "recipe")
    panels = [
        _forest(str(name), "Gain over one model (points)", list(rows[each]), rows, "gain")
        for name, rows in table.groupby(by, sort=False)
    ]
    caption = (
        "The error of one model trained on all training rows, less that of the bagged ensemble, "
        "with a 95% interval paired over test rows."
    )
    legend = _legend(panels, "Bagging helps", "Bagging harms")
    yield Sheet("Bagging against one model", caption, panels, legend, wide=True)


def recipes(results: Results) -> Iterator[Sheet]:
    if "comparisons" not in results:
        return
    pairs = results.comparisons
    baseline = pairs["first"].iloc[0]
    rows = pairs[pairs["first"] == baseline]
    rows = rows.assign(gain=-rows.difference, gain_low=-rows.difference_high)
    rows = rows.assign(gain_high=-rows.difference_low)
    by, each = ("second", "dataset") if rows.dataset.nunique() > 3 else ("dataset", "second")
    panels = [
        _forest(str(name), "Gain (points)", list(group[each]), group, "gain")
        for name, group in rows.groupby(by, sort=False)
    ]
    caption = (
        f"The bagged error of {named(baseline)}, the study's first recipe, less that of each other "
        "recipe with as many members. The intervals are paired over test rows, allow for the "
        "luck of the seed, and are widened so that "
        "those of all pairs and datasets hold together with 95% confidence."
    )
    legend = _legend(panels, "Better", "Worse")
    yield Sheet(f"Recipes against {named(baseline)}", caption, panels, legend, wide=True)


def controls(results: Results) -> Iterator[Sheet]:
    if "text_controls" not in results:
        return
    panels, probe, control = [], Pen(BLUE), Pen(SILVER)
    for dataset, rows in results.text_controls.groupby("dataset", sort=False):
        names = [CONTROLS[row["control"]].format(row["recipe"]) for row in rows.to_dict("records")]
        places, real = np.arange(len(rows)), (rows.control == "probe").to_numpy()
        limits = (0, 105 * rows[["error_high", "negated_high"]].max().max())
        for column, title in (("error", "all sentences"), ("negated", "negated sentences")):
            if rows[column].isna().all():
                continue
            across = Axis("Error (%)", limits=limits)
            panel = Panel(f"{dataset}: {title}", across, Axis.of_names(names))
            panel.height = 1.2 * _ROW * len(names)
            for pen, on in ((probe, real), (control, ~real)):
                panel.boxes(0, 100 * rows[column][on], places[on] - 0.32, places[on] + 0.32, pen)
            low, high = (100 * rows[f"{column}_{end}"] for end in ("low", "high"))
            panel.segments(low, high, places, places, Pen("#000000", 1))
            panels.append(panel)
    caption = "The error of each bagged probe and of its controls, with 95% intervals."
    legend = {"Probe": probe, "Control": control}
    yield Sheet("Probes and their controls", caption, panels, legend, wide=True)
