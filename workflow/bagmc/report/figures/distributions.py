"""How AmpMC's error is distributed over runs, and p(x) over rows."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike

from bagmc.report.figures.chart import Chart, Panel
from bagmc.report.figures.pools import PoolCurves, charts_of_pools
from bagmc.report.figures.style import BLUE, EXACT, ORANGE, REFERENCE, VERMILLION
from bagmc.report.wording import percent
from bagmc.results.loading import Results

_MOST_BARS = 16
_NEGLIGIBLE = 5e-4


def ampmc_errors(results: Results) -> Iterator[Chart]:
    table = results.distributions
    size = table["size"].max()
    distributions = table[table["size"] == size].groupby(["dataset", "recipe"])
    test_rows = results.splits.groupby("dataset").test_rows.first()

    def panel(pool: PoolCurves) -> Panel:
        rows = distributions.get_group((pool.dataset, pool.recipe))
        note = "extrapolated past the pool" if pool.ampmc.extrapolated.any() else ""
        return Panel(pool.dataset, partial(_draw_errors, rows, test_rows[pool.dataset]), note)

    caption = (
        f"At T = {size}, on the first split. The exact distribution is Poisson-binomial, and the "
        "runs are real votes that never use it. Neighbouring counts of errors share a bar where "
        "there are many."
    )
    return charts_of_pools(results, "The distribution of AmpMC's error", caption, panel)


def _draw_errors(rows: pd.DataFrame, test_rows: int, axes: Axes) -> None:
    wrong = np.rint(rows.error.to_numpy() * test_rows)
    exact, observed = 100 * rows.exact_probability, 100 * rows.observed_share
    likely = wrong[(exact > _NEGLIGIBLE * exact.max()) | (observed > 0)]
    counts = likely.max() - likely.min() + 1
    counts_per_bar = math.ceil(counts / _MOST_BARS)
    bins = likely.min() - 0.5 + counts_per_bar * np.arange(math.ceil(counts / counts_per_bar) + 1)
    observed_bars, _ = np.histogram(wrong, bins, weights=observed)
    exact_bars, _ = np.histogram(wrong, bins, weights=exact)

    edges = 100 * bins / test_rows
    middles, width = (edges[:-1] + edges[1:]) / 2, edges[1] - edges[0]
    label = "Observed in the runs"
    _bars(axes, middles, 0.88 * width, 0, observed_bars, color=VERMILLION, alpha=0.45, label=label)
    axes.plot(middles, exact_bars, marker="o", markersize=3.2, **EXACT, label="Exact")
    axes.set_xlim(edges[0] - 0.6 * width, edges[-1] + 0.6 * width)
    axes.set_ylim(bottom=0)
    axes.set(xlabel="Error of a run (%)", ylabel="Share of runs (%)")


def row_accuracies(results: Results) -> Iterator[Chart]:
    histograms = results.histograms.groupby(["dataset", "recipe"])

    def panel(pool: PoolCurves) -> Panel:
        bins = histograms.get_group((pool.dataset, pool.recipe))
        note = f"{percent(bins.amplifiable.sum())} amplifiable"
        return Panel(pool.dataset, partial(_draw_row_accuracies, bins), note)

    caption = (
        "p(x) is the share of members that get a test row right. Enough votes get every "
        "amplifiable row right, and none of the rest but for ties."
    )
    if (results.datasets.classes > 2).any():
        caption += " With more than two classes, a row under ½ is amplifiable if its class leads."
    return charts_of_pools(results, "Which rows voting can fix", caption, panel)


def _draw_row_accuracies(bins: pd.DataFrame, axes: Axes) -> None:
    middles, widths = (bins.p_low + bins.p_high) / 2, bins.p_high - bins.p_low - 0.006
    other, amplifiable = 100 * bins.other, 100 * bins.amplifiable
    _bars(axes, middles, widths, other, other + amplifiable, color=BLUE, label="Amplifiable")
    _bars(axes, middles, widths, 0, other, color=ORANGE, label="Not amplifiable")
    axes.axvline(0.5, **REFERENCE)
    axes.set_xticks([0, 0.5, 1], ["0", "½", "1"])
    axes.set(xlim=(0, 1), ylim=(0, None), xlabel="Members right, p(x)", ylabel="Test rows (%)")


def _bars(
    axes: Axes, x: ArrayLike, width: ArrayLike, bottom: ArrayLike, top: ArrayLike, **style: Any
) -> None:
    """Draw bars as one collection. `Axes.bar` makes an artist of each, which is much slower."""
    x, width, bottom, top = np.broadcast_arrays(x, width, bottom, top)
    left, right = x - width / 2, x + width / 2
    corners = np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
    outlines = [corners[:, :, bar] for bar in np.flatnonzero(top > bottom)]
    axes.add_collection(PolyCollection(outlines, **style))
