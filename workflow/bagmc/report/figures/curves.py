"""Error, variance and cost against the number of members."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bagmc.report.figures.axes import log_ticks, show_message
from bagmc.report.figures.chart import Chart, Panel
from bagmc.report.figures.pools import PoolCurves, all_pools, charts_of_pools, shown_pools
from bagmc.report.figures.style import (
    BLUE,
    EXACT,
    GREEN,
    REFERENCE,
    SILVER,
    VERMILLION,
    Style,
    series_style,
)
from bagmc.report.wording import span, whole
from bagmc.results.loading import Results
from bagmc.stats.records import Scope, rows_with

_MEMBERS = "Members voting, T"
_SMALLEST_VARIANCE = 1e-10
_ROOM_FOR_INTERVALS = 1.15


def label_members(axes: Axes, ylabel: str) -> None:
    """Label a panel that has the number of members on a linear x axis."""
    axes.set(xlabel=_MEMBERS, ylabel=ylabel)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)


def errors(results: Results) -> Iterator[Chart]:
    single_errors = results.summary.set_index(["dataset", "recipe"]).single_error

    def panel(pool: PoolCurves) -> Panel:
        notes = ["bagging resampled"] if pool.bagging.resampled.any() else []
        if pool.bagging.estimated.any():
            notes.append("SD estimated")
        draw = partial(_draw_error, pool, single_errors[pool.dataset, pool.recipe])
        return Panel(pool.dataset, draw, "; ".join(notes))

    caption = (
        "The lines are means over the runs, with the theory of draws from this pool drawn over "
        "both. The bands are the theory's ±2 standard deviations of a single run on a single "
        "split. Each panel has its own scale."
    )
    return charts_of_pools(results, "Error against the number of members", caption, panel)


def _draw_error(pool: PoolCurves, single_error: float, axes: Axes) -> None:
    bagging, ampmc, sizes = pool.bagging, pool.ampmc, pool.bagging["size"].to_numpy()
    axes.plot(sizes, 100 * bagging["mean"], color=BLUE, lw=2.6, label="Bagging, measured")
    axes.plot(sizes, 100 * ampmc["mean"], color=VERMILLION, lw=1.6, label="AmpMC, measured")
    axes.plot(sizes, 100 * ampmc.theory_mean, **EXACT, label="Theory")
    _draw_single_error(axes, single_error)
    # A band at a single size needs some width to be seen.
    across = sizes if len(sizes) > 1 else sizes + np.array([-0.1, 0.1])
    axes.fill_between(across, *_band(bagging), color=BLUE, alpha=0.17, label="Bagging, ±2 SD")
    for edge in _band(ampmc):
        axes.plot(sizes, edge, "--", color=VERMILLION, lw=0.7, zorder=1.5, label="AmpMC, ±2 SD")
    _shade_extrapolated(axes, bagging)
    label_members(axes, "Error (%)")
    _limit_errors(axes)


def _band(curve: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the theory's mean less and plus two standard deviations, in percent."""
    mean, reach = curve.theory_mean.to_numpy(), 2 * np.sqrt(curve.theory_variance.to_numpy())
    return 100 * np.maximum(mean - reach, 0), 100 * np.minimum(mean + reach, 1)


def _draw_single_error(axes: Axes, error: float) -> None:
    if not np.isnan(error):
        label = "One model on all training rows"
        axes.axhline(100 * error, color=GREEN, lw=1.2, ls="--", zorder=1.5, label=label)


def _limit_errors(axes: Axes) -> None:
    """Show no negative errors, and do not magnify the rounding noise of a flat line."""
    low, high = axes.get_ylim()
    if axes.dataLim.height < 1e-6:
        low, high = axes.dataLim.y0 - 1, axes.dataLim.y1 + 1
    axes.set_ylim(max(low, 0), high)


def _shade_extrapolated(axes: Axes, curve: pd.DataFrame) -> None:
    if curve.extrapolated.any():
        _shade_past(axes, members=curve["size"][curve.extrapolated].min() - 1)


def _shade_past(axes: Axes, members: int) -> None:
    left, right = axes.set_xlim(axes.get_xlim())
    label = "Extrapolated: T exceeds the pool"
    axes.axvspan(max(members, left), right, color=SILVER, alpha=0.3, zorder=0.7, label=label)


def growth(results: Results) -> Iterator[Chart]:
    advised = results.advice[["dataset", "recipe", "members"]].rename(
        columns={"members": "advised"}
    )
    answers = results.answers.merge(advised).dropna(subset="limit_error")
    panels = []
    for _, answer in answers[answers.scope != Scope.CLASS].iterrows():
        curve = rows_with(results.growth, **answer[["dataset", "recipe", "scope"]])
        title = "All rows" if answer.scope == Scope.OVERALL else "Each class counted alike"
        note = answer.dataset if len(advised) > 1 else ""
        panels.append(Panel(title, partial(_draw_growth, answer, curve), note))
    caption = (
        "The mean error that new ensembles of T members would have on these rows, with its 95% "
        "interval. T is on a log scale."
    )
    yield Chart("Error as members are added", caption, panels, wide=True)


def _draw_growth(answer: pd.Series, curve: pd.DataFrame, axes: Axes) -> None:
    sizes = curve["size"]
    axes.plot(sizes, 100 * curve.error, "o-", color=BLUE, lw=1.8, ms=3.5, label="Bagging")
    axes.fill_between(sizes, 100 * curve.error_low, 100 * curve.error_high, color=BLUE, alpha=0.17)
    axes.axhline(100 * answer.limit_error, **REFERENCE, label="Its limit")
    _draw_single_error(axes, answer.single_error)
    axes.axvline(answer.advised, **EXACT, label="Advised size")
    axes.set(xscale="log", xlabel=_MEMBERS, ylabel="Error (%)")
    log_ticks(axes.xaxis)
    axes.set_xticks([1, 5, 25, 101, 501])
    if max(sizes.max(), answer.advised) > answer.members:
        _shade_past(axes, answer.members)
    _limit_errors(axes)


def variances(results: Results) -> Iterator[Chart]:
    def panel(pool: PoolCurves) -> Panel:
        note = "bagging resampled" if pool.bagging.resampled.any() else ""
        return Panel(pool.dataset, partial(_draw_variance, pool), note)

    caption = (
        "The variance of the error from one run to the next, on the same test rows, on a log "
        "scale. The theory is that of draws from this pool. A line stops where the variance is "
        "zero or under 10⁻⁶ points²."
    )
    return charts_of_pools(results, "Variance against the number of members", caption, panel)


def _draw_variance(pool: PoolCurves, axes: Axes) -> None:
    bagging, ampmc = pool.bagging, pool.ampmc

    def plot(variance: pd.Series, label: str, **style: Any) -> None:
        shown = variance.where(variance >= _SMALLEST_VARIANCE)
        if shown.notna().any():
            axes.plot(bagging["size"], 100**2 * shown, label=label, **style)

    plot(bagging.theory_variance.mask(bagging.estimated), "Bagging, exact", color=BLUE, lw=2.2)
    plot(ampmc.theory_variance, "AmpMC, exact", color=VERMILLION, lw=1.3, zorder=2.5)
    estimate = bagging.theory_variance.where(bagging.estimated)
    plot(estimate, "Bagging, estimated by redrawing members", color=BLUE, lw=2.2, ls=":")
    plot(bagging.variance, "Bagging, measured", color=BLUE, lw=0.8, alpha=0.55, zorder=1.5)
    plot(ampmc.variance, "AmpMC, measured", color=VERMILLION, lw=0.8, alpha=0.55, zorder=1.5)
    label_members(axes, "Variance (points²)")
    if not axes.lines:
        show_message(axes, "no variance at any T")
        return
    axes.set_yscale("log")
    log_ticks(axes.yaxis)
    _shade_extrapolated(axes, bagging)


def ratios(results: Results) -> Iterator[Chart]:
    caption = (
        "Above the dotted line bagging's variance is the larger, as the paper expects. The ratio "
        "is that of new members, with its 95% interval; an artificial matrix's is exact. A line is "
        "pale where T exceeds half the pool, and stops where the variances are negligible."
    )
    parts: dict[str, list[PoolCurves]] = {}
    for pool in shown_pools(results):
        parts.setdefault("artificial" if pool.artificial else "", []).append(pool)
    for part, pools in parts.items():
        recipes = dict.fromkeys(pool.recipe for pool in pools)
        styles = {recipe: series_style(number) for number, recipe in enumerate(recipes)}
        panels = []
        for dataset in dict.fromkeys(pool.dataset for pool in pools):
            curves = {pool.recipe: pool.ratios for pool in pools if pool.dataset == dataset}
            panels.append(Panel(dataset, partial(_draw_ratios, curves, styles)))
        drawn = {pool.recipe for pool in pools if loggable_ratio(pool.ratios).notna().any()}
        labelled = [recipe for recipe in recipes if recipe in drawn and not part]
        legend = [Line2D([], [], label=recipe, **styles[recipe]) for recipe in labelled]
        yield Chart("The ratio of the two variances", caption, panels, part, legend=legend)


def _draw_ratios(curves: dict[str, pd.DataFrame], styles: dict[str, Style], axes: Axes) -> None:
    for recipe, curve in curves.items():
        ratio = loggable_ratio(curve)
        if ratio.isna().all():
            continue
        if curve.extrapolated.any():
            axes.plot(curve["size"], ratio, alpha=0.35, **styles[recipe])
        axes.plot(curve["size"], ratio.mask(curve.extrapolated), **styles[recipe])
    label_members(axes, "Bagging ÷ AmpMC")
    if not axes.lines:
        show_message(axes, "undefined at every T")
        return
    axes.axhline(1, **REFERENCE, zorder=1.5)
    axes.set_yscale("log")
    # The lines set the scale, with a little room, and a very wide interval is cut off there.
    low, high = axes.get_ylim()
    low, high = axes.set_ylim(low / _ROOM_FOR_INTERVALS, high * _ROOM_FOR_INTERVALS)
    for recipe, curve in curves.items():
        ends = curve[["variance_ratio_low", "variance_ratio_high"]].clip(low, high)
        axes.fill_between(
            curve["size"], *ends.T.to_numpy(), color=styles[recipe]["color"], alpha=0.15
        )
    log_ticks(axes.yaxis)


def loggable_ratio(table: pd.DataFrame) -> pd.Series:
    """Return the variance ratios, without the zeros that a log scale cannot show."""
    return table.variance_ratio.where(table.variance_ratio > 1e-9)


def cost(results: Results) -> Iterator[Chart]:
    # Pools with equally many test rows cost the same, so one of them stands for all.
    by_rows = {pool.ampmc.hypotheses.iloc[0]: pool for pool in all_pools(results)}
    rows = sorted(by_rows)
    caption = (
        "Counted in the runs, on log scales. Bagging draws T hypotheses and AmpMC draws T for each "
        f"of N test rows, so it has one line for each size of test set (N = {span(rows, whole)})."
    )
    panel = Panel("One run, on all test rows", partial(_draw_cost, [by_rows[n] for n in rows]))
    yield Chart("Cost against the number of members", caption, [panel])


def _draw_cost(pools: list[PoolCurves], axes: Axes) -> None:
    sizes = pools[0].bagging["size"]
    axes.loglog(sizes, pools[0].bagging.hypotheses, color=BLUE, lw=2.2, label="Bagging")
    for pool in pools:
        axes.plot(sizes, pool.ampmc.hypotheses, color=VERMILLION, lw=1, alpha=0.8, label="AmpMC")
    axes.set(xlabel=_MEMBERS, ylabel="Hypotheses drawn")
    log_ticks(axes.xaxis)
    log_ticks(axes.yaxis)
