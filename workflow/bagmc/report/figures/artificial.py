"""Artificial datasets: curves of short series, and sweeps and maps of labelled ones."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from bagmc.report.figures.common import SMALL_SERIES, in_long_series, mean_curves, size_axis
from bagmc.report.panel import Axis, Panel, Sheet
from bagmc.report.style import BLUE, DASHED, GREY, REFERENCE, Pen, diverging, series_pen
from bagmc.report.wording import ratio
from bagmc.results import artificial_series as series
from bagmc.results.loading import Results

_NAMES = {
    "phi1": ("Φ₁", "Members better than chance, Φ₁ (%)"),
    "xu": ("Xᵤ", "Amplifiable rows, Xᵤ (%)"),
    "accuracy": ("member error", "Members' mean error (%)"),
    "correlation": ("correlation", "Mean correlation between rows"),
}


def _name(column: str, long: bool = False) -> str:
    key = column.removeprefix(series.SETTING_PREFIX)
    plain = key.replace("_", " ")
    return _NAMES.get(key, (plain, plain.capitalize()))[long]


def _as_shown(table: pd.DataFrame) -> pd.DataFrame:
    """Give the members' accuracy as their error in percent, as the figures do everywhere."""
    column = f"{series.SETTING_PREFIX}accuracy"
    return table.assign(**{column: 100 - 100 * table[column]}) if column in table else table


def _value(value: float) -> str:
    return "default" if np.isnan(value) else f"{value:g}".replace("-", "−")


def _settings(row: pd.Series, columns: list[str]) -> str:
    return ", ".join(f"{_name(column)} = {_value(row[column])}" for column in columns)


def _fixed(matrices: pd.DataFrame) -> str:
    given = matrices.filter(regex=f"^{series.SETTING_PREFIX}").dropna(axis=1)
    return _settings(given.iloc[0], [key for key in given if key not in series.varying(matrices)])


def curves(results: Results) -> Iterator[Sheet]:
    if "artificial" not in results:
        return
    matrices = _as_shown(results.artificial[~in_long_series(results.artificial)])
    panels = [
        _family(results, family.iloc[start : start + SMALL_SERIES])
        for family in series.families(matrices)
        for start in range(0, len(family), SMALL_SERIES)
    ]
    caption = (
        "Lines are the exact error of both methods, and dots are bagging's measured means. Xᵤ is "
        "the percentage of rows that most members get right, and Φ₁ the percentage of members "
        "that get most rows right."
    )
    if panels:
        yield Sheet("The artificial series", caption, panels, wide=True)


def _family(results: Results, family: pd.DataFrame) -> Panel:
    keys = series.varying(family)
    panel = Panel(_fixed(family) or "Artificial matrices", size_axis(), Axis("Error (%)"))
    ends, lines = [], []
    for number, (_, row) in enumerate(family.iterrows()):
        curve, pen = mean_curves(results)[row.dataset, "matrix", "bagging"], series_pen(number)
        lines.append(curve.theory_mean)
        dots = curve.iloc[:: max(1, len(curve) // 12)]
        panel.plot(curve["size"], 100 * curve.theory_mean, pen)
        panel.plot(dots["size"], 100 * dots["mean"], Pen(pen.colour, marker="o", size=3.2))
        ends.append(
            (100 * row.bagged_error, _settings(row, keys) if len(keys) == 1 else row.dataset)
        )
    if len(lines) > 1 and np.ptp(lines, axis=0).max() < 1e-9:
        panel.note = "The lines coincide: the expected error depends on the rows' p(x) alone."
    _label_ends(panel, ends, curve["size"].max())
    return panel


def _label_ends(panel: Panel, ends: list[tuple[float, str]], size: int) -> None:
    """Name each line in a margin on the right, spreading names that would overlap."""
    heights = np.concatenate([mark.y for mark in panel.marks])
    low, gap = heights.min(), max(np.ptp(heights), 1) / 12
    place = -np.inf
    for height, name in sorted(ends):
        place = max(height, place + gap)
        panel.segments(size, 1.05 * size, height, place, Pen(GREY, 0.5))
        panel.write(1.06 * size, place, name, "left", room=18)
    panel.x.limits = (0, 1.45 * size)
    panel.x.ticks = {tick: str(tick) for tick in np.unique(np.linspace(1, size, 5).astype(int))}
    panel.y.limits = (low - gap, max(heights.max(), place) + gap)


def maps(results: Results) -> Iterator[Sheet]:
    if "artificial" not in results:
        return
    size, table = results.curves["size"].max(), _as_shown(results.artificial)
    for label, matrices in table[table.series != ""].groupby("series", sort=False):
        keys = series.varying(matrices)
        complete = (
            matrices[keys].notna().all().all() and not matrices.duplicated(keys or None).any()
        )
        if len(keys) == 2 and complete:
            yield _grid(str(label), matrices, keys, size)
        elif len(matrices) > 1:
            yield _sweep(str(label), matrices, keys[0] if len(keys) == 1 and complete else "", size)


def _caption(matrices: pd.DataFrame, size: int) -> str:
    effects, ratios = matrices.effect, matrices.variance_ratio
    harmed = (effects == "harms").sum()
    undefined = f", and the ratio is undefined in {ratios.isna().sum()}" * ratios.hasnans
    fixed = f", with {_fixed(matrices)}" if _fixed(matrices) else ""
    return (
        f"Exact values at T = {size}{fixed}. Of {len(matrices)} matrices, voting helps in "
        f"{(effects == 'helps').sum()} and harms in {harmed or 'none'}. Bagging has the "
        f"smaller variance in {series.smaller_variance(ratios) or 'none'}{undefined}."
    )


def _grid(label: str, matrices: pd.DataFrame, keys: list[str], size: int) -> Sheet:
    keys = sorted(keys, key=lambda key: _name(key) != "Xᵤ")
    reach = max(matrices.gain.abs().max(), 0.01)
    gain = _cells(
        "Gain from voting (points)",
        matrices,
        keys,
        100 * matrices.gain,
        lambda value: f"{value:+.{0 if abs(value) >= 9.95 else 1}f}".replace("-", "−"),
        lambda value: np.sign(value) * np.sqrt(abs(value) / 100 / reach),
    )
    variance = _cells(
        "Variance, bagging ÷ AmpMC",
        matrices,
        keys,
        matrices.variance_ratio,
        ratio,
        lambda value: np.sign(1 - value) * np.sqrt(abs(np.log(max(value, 0.1))) / np.log(4)),
    )
    legend = {
        "Voting helps, or bagging's variance is the smaller": Pen(diverging(0.7)),
        "Voting harms, or it is the larger": Pen(diverging(-0.7)),
    }
    caption = _caption(matrices, size)
    if len(matrices) < np.prod(matrices[keys].nunique()):
        caption += " The study has no matrix for an empty cell."
    return Sheet("Where bagging helps", caption, [gain, variance], legend, label)


def _cells(
    title: str,
    matrices: pd.DataFrame,
    keys: list[str],
    values: pd.Series,
    write: Callable[[float], str],
    strength: Callable[[float], float],
) -> Panel:
    (xs, x_values), (ys, y_values) = (pd.factorize(matrices[key], sort=True) for key in keys)
    across, up = (
        Axis.of_names(list(map(_value, found)), _name(key, long=True), downward=False)
        for key, found in zip(keys, (x_values, y_values), strict=True)
    )
    panel = Panel(title, across, up, height=max(175, 13 * len(y_values)))
    for x, y, value in zip(xs, ys, values, strict=True):
        colour = diverging(0 if np.isnan(value) else strength(value))
        panel.boxes(x - 0.485, x + 0.485, y - 0.48, y + 0.48, Pen(colour))
        if len(x_values) <= 13:
            panel.write(x, y, write(value))
    return panel


def _sweep(label: str, matrices: pd.DataFrame, key: str, size: int) -> Sheet:
    """Plot against the one setting that varies, or else against the datasets' names."""
    voted, member = Pen(BLUE, 1.4, marker="o"), Pen(GREY, 1.2, DASHED, marker="s", size=3.5)
    error = Panel("Error", Axis(_name(key, long=True)), Axis("Error (%)"))
    variance = Panel("Ratio of the variances", error.x, Axis("Bagging ÷ AmpMC", log=True))
    matrices = matrices.sort_values(key) if key else matrices
    ratios = matrices.variance_ratio.where(matrices.variance_ratio > 1e-9)
    lines = (
        (error, 100 * matrices.member_error, member),
        (error, 100 * matrices.bagged_error, voted),
        (variance, ratios, voted),
    )
    for panel, values, pen in lines:
        if key:
            panel.plot(matrices[key], values, pen)
        else:
            panel.plot(values, np.arange(len(values)), pen.but(width=0))
    if key:
        variance.across(1, REFERENCE)
    else:
        variance.upright(1, REFERENCE)
        for panel in (error, variance):
            panel.x, panel.y = panel.y, Axis.of_names(list(matrices.dataset))
            panel.height = 12 * len(matrices)
    legend = {"One member": member, f"{size} voting": voted}
    return Sheet("Where bagging helps", _caption(matrices, size), [error, variance], legend, label)
