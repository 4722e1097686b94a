"""Results against the value of a swept setting."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from bagmc.report.figures.axes import limit_errors
from bagmc.report.figures.chart import Basis, Chart, Panel
from bagmc.report.figures.style import BAGGING, GREY, ONE_MODEL, REFERENCE, series_style
from bagmc.report.sweeps import Sweep, all_sweeps
from bagmc.report.wording import shortened
from bagmc.results.loading import Results

_MOST_TICKS = 7
_LOG_FROM = 8
"""Values that span this factor go on a log scale."""


def charts(results: Results) -> Iterator[Chart]:
    for sweep in all_sweeps(results):
        datasets = list(sweep.rows.groupby("dataset", sort=False))
        errors = [Panel(str(name), partial(_draw_errors, sweep, rows)) for name, rows in datasets]
        caption = "Each panel has its own scale." if len(errors) > 1 else ""
        part = f"{sweep.series}-error"
        yield Chart(sweep.lowest_error(), caption, Basis.POOL, errors, part)
        gains = [Panel(str(name), partial(_draw_gains, sweep, rows)) for name, rows in datasets]
        caption = "One model's error less the ensemble's, with 95% intervals."
        height = 75 if len(gains) < 3 else None
        part = f"{sweep.series}-gain"
        yield Chart(sweep.largest_gain(), caption, Basis.NEW_ROWS, gains, part, height=height)


def _lines(sweep: Sweep, rows: pd.DataFrame, axes: Axes) -> list[tuple[str, pd.DataFrame]]:
    """Lay out the x axis, and return a line for each value of the other swept settings."""
    values = rows.drop_duplicates("value")
    if values.number.notna().all():
        values = values.sort_values("number")
        places = values.number.to_numpy()
        if places[0] > 0 and places[-1] >= _LOG_FROM * places[0]:
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
    else:
        places = np.arange(len(values))
    every = -(-len(values) // _MOST_TICKS)
    labels = [shortened(sweep.shown(value), 9) for value in values.value]
    axes.set_xticks(places[::every], labels[::every])
    axes.set_xlabel(shortened(sweep.name, 30))
    placed = rows.assign(x=rows.value.map(dict(zip(values.value, places, strict=True))))
    return [
        (str(name), line.sort_values("x")) for name, line in placed.groupby("others", sort=False)
    ]


def _draw_errors(sweep: Sweep, rows: pd.DataFrame, axes: Axes) -> None:
    lines = _lines(sweep, rows, axes)
    if len(lines) == 1:
        ((_, line),) = lines
        axes.plot(line.x, 100 * line.bagged_error, "o-", color=BAGGING, zorder=3, label="Bagged")
        axes.plot(line.x, 100 * line.single_error, "s--", color=ONE_MODEL, ms=3, label="One model")
        axes.plot(line.x, 100 * line.member_error, ":", color=GREY, label="Average member")
    else:
        for number, (name, line) in enumerate(lines):
            axes.plot(
                line.x, 100 * line.bagged_error, marker="o", label=name, **series_style(number)
            )
    axes.set_ylabel("Error (%)" if len(lines) == 1 else "Bagged error (%)")
    limit_errors(axes)


def _draw_gains(sweep: Sweep, rows: pd.DataFrame, axes: Axes) -> None:
    lines = _lines(sweep, rows, axes)
    axes.axhline(0, **REFERENCE)
    for number, (name, line) in enumerate(lines):
        style = series_style(number) if len(lines) > 1 else {"color": BAGGING}
        axes.plot(line.x, 100 * line.gain, marker="o", label=name, **style)
        axes.vlines(line.x, 100 * line.gain_low, 100 * line.gain_high, style["color"], lw=0.7)
    axes.set_ylabel("Gain (points)")
