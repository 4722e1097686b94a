"""Error, variance and cost against the number of members."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bagmc.report.figures.common import (
    mark_limits,
    mean_curves,
    sheets_of_pools,
    shown_pools,
    size_axis,
    used,
)
from bagmc.report.panel import Axis, Panel, Sheet
from bagmc.report.style import (
    BLUE,
    DASHED,
    DOTTED,
    EXACT,
    EXTRAPOLATED,
    GREEN,
    METHODS,
    REFERENCE,
    VERMILLION,
    Pen,
    series_pen,
)
from bagmc.results.loading import Results

_SINGLE = Pen(GREEN, 1.2, DASHED)
_MEASURED = {"bagging": Pen(BLUE, 2.6), "ampmc": Pen(VERMILLION, 1.6)}
_BAGGING_BAND, _AMPMC_BAND = Pen(BLUE, alpha=0.17), Pen(VERMILLION, 0.7, DASHED)
_PAST_THE_POOL = {"Extrapolated: T exceeds the pool": EXTRAPOLATED}
_SMALLEST_VARIANCE = 1e-10


def errors(results: Results) -> Iterator[Sheet]:
    singles = results.summary.set_index(["dataset", "recipe"]).single_error

    def draw(dataset: str, recipe: str) -> Panel:
        panel = Panel(dataset, size_axis(), Axis("Error (%)"))
        curves = {method: mean_curves(results)[dataset, recipe, method] for method in METHODS}
        mark_limits(panel, curves["bagging"])
        panel.band(curves["bagging"]["size"], *_band(curves["bagging"]), _BAGGING_BAND)
        for edge in _band(curves["ampmc"]):
            panel.plot(curves["ampmc"]["size"], edge, _AMPMC_BAND)
        if not np.isnan(single := singles[dataset, recipe]):
            panel.across(100 * single, _SINGLE)
        for method, curve in curves.items():
            panel.plot(curve["size"], 100 * curve["mean"], _MEASURED[method])
        panel.plot(curve["size"], 100 * curve.theory_mean, EXACT)
        if curves["bagging"].estimated.any():
            panel.note = "; ".join(filter(None, [panel.note, "SD estimated"]))
        return panel

    legend = {f"{METHODS[method][0]}, measured": pen for method, pen in _MEASURED.items()}
    legend |= {"Theory": EXACT, "One model on all training rows": _SINGLE}
    legend |= {"Bagging, ±2 SD": _BAGGING_BAND, "AmpMC, ±2 SD": _AMPMC_BAND}
    caption = (
        "The lines are means over the runs, with the theory drawn over both. The bands are the "
        "theory's ±2 standard deviations of a single run on a single split. Each panel has its own "
        "scale."
    )
    title = "Error against the number of members"
    return sheets_of_pools(results, title, caption, legend | _PAST_THE_POOL, draw)


def _band(curve: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    mean, reach = curve.theory_mean.to_numpy(), 2 * np.sqrt(curve.theory_variance.to_numpy())
    return 100 * np.maximum(mean - reach, 0), 100 * np.minimum(mean + reach, 1)


def growth(results: Results) -> Iterator[Sheet]:
    expected, limit = Pen(BLUE, 1.8, marker="o", size=3.5), REFERENCE
    pools = [row for row in results.records("answers") if row["scope"] != "class"]
    panels = []
    for row in pools:
        key = {name: row[name] for name in ("dataset", "recipe", "scope")}
        curve = pd.DataFrame(results.records("growth", **key))
        ticks = {float(size): str(size) for size in (1, 5, 25, 101, 501)}
        across = Axis("Members voting, T", log=True, ticks=ticks)
        title = "All rows" if row["scope"] == "overall" else "Each class counted alike"
        note = f"{row['dataset']}: {row['recipe']}" * (len(pools) > 2)
        panel = Panel(title, across, Axis("Error (%)"), note)
        if curve.extrapolated.any():
            panel.boxes(row["members"], np.inf, -np.inf, np.inf, EXTRAPOLATED)
        panel.across(100 * row["single_error"], _SINGLE)
        panel.across(100 * row["limit_error"], limit)
        panel.plot(curve["size"], 100 * curve.error, expected)
        panels.append(panel)
    caption = "The expected error of T members drawn from the pool, with T on a log scale."
    legend = {"Bagging": expected, "Its limit": limit, "One model on all training rows": _SINGLE}
    if panels:
        legend = used(legend | _PAST_THE_POOL, panels)
        yield Sheet("Error as members are added", caption, panels, legend, wide=True)


def variances(results: Results) -> Iterator[Sheet]:
    measured = {method: Pen(colour, 0.8, alpha=0.55) for method, (_, colour) in METHODS.items()}
    exact = {"bagging": Pen(BLUE, 2.2), "ampmc": Pen(VERMILLION, 1.3)}
    estimated = Pen(BLUE, 2.2, DOTTED)

    def draw(dataset: str, recipe: str) -> Panel:
        panel = Panel(dataset, size_axis(), Axis("Variance (points²)", log=True))
        curves = {method: mean_curves(results)[dataset, recipe, method] for method in METHODS}
        for method, curve in curves.items():
            panel.plot(curve["size"], _in_points(curve.variance), measured[method])
        for method, curve in curves.items():
            theory = _in_points(curve.theory_variance)
            panel.plot(curve["size"], theory.mask(curve.estimated), exact[method])
            panel.plot(curve["size"], theory.where(curve.estimated), estimated)
        if panel.marks:
            mark_limits(panel, curves["bagging"])
        else:
            _say(panel, "no variance at any T")
        return panel

    legend = {f"{METHODS[method][0]}, exact": pen for method, pen in exact.items()}
    legend["Bagging, estimated by redrawing members"] = estimated
    legend |= {f"{METHODS[method][0]}, measured": pen for method, pen in measured.items()}
    caption = (
        "The variance of the error from one run to the next, on the same test rows, on a log "
        "scale. A line stops where the variance is zero or under 10⁻⁶ points²."
    )
    title = "Variance against the number of members"
    return sheets_of_pools(results, title, caption, legend | _PAST_THE_POOL, draw)


def _in_points(variance: pd.Series) -> pd.Series:
    return 1e4 * variance.where(variance >= _SMALLEST_VARIANCE)


def _say(panel: Panel, text: str) -> None:
    panel.x.limits = panel.y.limits = (1, 3)
    panel.x.ticks = panel.y.ticks = {}
    panel.write(2, 1.8, text)


def ratios(results: Results) -> Iterator[Sheet]:
    pens: dict[str, Pen] = {}
    parts: dict[str, dict[str, Panel]] = {}
    for dataset, recipe, natural in shown_pools(results):
        panels = parts.setdefault("" if natural else "artificial", {})
        if dataset not in panels:
            panels[dataset] = Panel(dataset, size_axis(), Axis("Bagging ÷ AmpMC", log=True))
            panels[dataset].across(1, REFERENCE)
        pen = pens.setdefault(recipe, series_pen(len(pens))) if natural else series_pen(0)
        curve = mean_curves(results)[dataset, recipe, "bagging"]
        ratio = curve.variance_ratio.where(curve.variance_ratio > 1e-9)
        if curve.extrapolated.any():
            panels[dataset].plot(curve["size"], ratio, pen.but(alpha=0.35))
        panels[dataset].plot(curve["size"], ratio.mask(curve.extrapolated), pen)
        if curve.estimated.any():
            panels[dataset].note = "estimated"
    caption = (
        "Above the dotted line bagging's variance is the larger, as the paper expects. The ratio "
        "is exact unless a panel says estimated. A line is pale where T exceeds the pool, and "
        "stops where the ratio is zero, or the variances are negligible or too small to estimate."
    )
    for part, panels in parts.items():
        for panel in (panel for panel in panels.values() if len(panel.marks) == 1):
            panel.marks.clear()
            _say(panel, "undefined at every T")
        shown = list(panels.values())
        legend = {} if part else used(pens, shown)
        yield Sheet("The ratio of the two variances", caption, shown, legend, part)


def cost(results: Results) -> Iterator[Sheet]:
    costs = {key: curve for key, curve in mean_curves(results).items() if key[2] == "ampmc"}
    by_cost = {curve.hypotheses.iloc[-1]: key for key, curve in reversed(costs.items())}
    ordered = [by_cost[total] for total in sorted(by_cost)]
    axes = Axis("Members voting, T", log=True), Axis("Hypotheses drawn", log=True)
    panel = Panel("One run, on all test rows", *axes)
    ampmc, bagging = Pen(VERMILLION, 1, alpha=0.8), Pen(BLUE, 2.2)
    for key in ordered:
        panel.plot(costs[key]["size"], costs[key].hypotheses, ampmc)
    curve = mean_curves(results)[*ordered[0][:2], "bagging"]
    panel.plot(curve["size"], curve.hypotheses, bagging)
    ends = dict.fromkeys(
        f"{costs[key].hypotheses.iloc[0]:,.0f}" for key in (ordered[0], ordered[-1])
    )
    caption = (
        "Counted in the runs, on log scales. Bagging draws T hypotheses and AmpMC draws T for each "
        f"of N test rows, so it has one line for each size of test set (N = {' to '.join(ends)})."
    )
    legend = used({"Bagging": bagging, "AmpMC": ampmc}, [panel])
    yield Sheet("Cost against the number of members", caption, [panel], legend)
