"""Ticks, named rows and tinted cells, as the panels of all figures have them."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from bagmc.report.figures.style import ink, paper
from bagmc.report.wording import shortened

MEMBERS = "Members voting, T"
_MOST_COLUMN_NAMES = 10
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def plain_ticks(axis: Axis, most: int) -> None:
    """Tick an axis sparsely: ticks take most of the time that a small panel takes to draw."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: number_label(value))


def log_ticks(axis: Axis) -> None:
    """Tick a log axis, once its data are drawn, with the roundest numbers that give three ticks."""
    logarithmic = [LogLocator(subs=subs, numticks=6) for subs in ([1], [1, 3], [1, 2, 5])]
    for locator in (*logarithmic, MaxNLocator(5, steps=[1, 2, 5, 10])):
        axis.set_major_locator(locator)
        if len(ticks_in_view(axis)) >= 3:
            break
    axis.set_minor_locator(NullLocator())
    # Matplotlib's own formatter writes powers in mathtext, which the style turns off.
    axis.set_major_formatter(lambda value, _: _power_label(value))


def label_members(axes: Axes, ylabel: str) -> None:
    """Label a panel that has the number of members on a linear x axis."""
    axes.set(xlabel=MEMBERS, ylabel=ylabel)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)


def limit_errors(axes: Axes) -> None:
    """Show no negative errors, and do not magnify the rounding noise of a flat line."""
    low, high = axes.get_ylim()
    if axes.dataLim.height < 1e-6:
        low, high = axes.dataLim.y0 - 1, axes.dataLim.y1 + 1
    axes.set_ylim(max(low, 0), high)


def ticks_in_view(axis: Axis) -> list[float]:
    low, high = sorted(axis.get_view_interval())
    slack = 1e-12 * (high - low)
    return [tick for tick in axis.get_majorticklocs() if low - slack <= tick <= high + slack]


def number_label(value: float) -> str:
    return f"{round(value, 12):z,.10g}".replace("-", "−")


def _power_label(value: float) -> str:
    if value <= 0 or 1e-3 <= value < 1e5:
        return number_label(value)
    mantissa, exponent = f"{value:.2e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if float(mantissa) == 1 else f"{float(mantissa):g}·{power}"


def name_rows(axes: Axes, names: Iterable[str]) -> None:
    """Name the rows at y = 0, 1, 2… from the top down, and rule the x axis instead of them."""
    grid = axes.get_gridspec()
    is_narrow = grid is not None and grid.ncols > 2
    labels = [shortened(name, 16 if is_narrow else 28) for name in names]
    axes.grid(False, axis="y")
    axes.grid(True, axis="x")
    axes.tick_params(axis="y", labelcolor=ink())
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def draw_cells(axes: Axes, shades: np.ndarray, columns: list[str], tints: Colormap) -> None:
    """Tint a cell at each whole x and y by its shade, from -1 to 1, and name the columns."""
    x, y = np.arange(shades.shape[1] + 1) - 0.5, np.arange(shades.shape[0] + 1) - 0.5
    axes.grid(False)
    axes.pcolormesh(x, y, shades, cmap=tints, vmin=-1, vmax=1, edgecolor=paper(), lw=0.6)
    every = math.ceil(len(columns) / _MOST_COLUMN_NAMES)
    axes.set_xticks(range(0, len(columns), every), columns[::every])
