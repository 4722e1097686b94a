"""Draws sheets with Matplotlib.

A study has hundreds of panels, and Matplotlib's Axes cost several times more than the few lines
and texts that a panel needs, so these are placed on the figure directly, in points.
"""

import warnings
from itertools import pairwise
from pathlib import Path as FilePath
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from bagmc.analysis.wording import shortened
from bagmc.reporting.panel import Axis, Mark, Panel, Sheet
from bagmc.reporting.style import FONT_SIZE, GREY, INK, MIST, SETTINGS, Pen

PAGE_WIDTH = 720
_LINE = 12
_BELOW, _RIGHT = 36, 9
_KEY_WIDTH = 20
_LETTER = 0.62 * FONT_SIZE


class Box(NamedTuple):
    """In points from the top left of the sheet, as SVG measures."""

    left: float
    top: float
    width: float
    height: float


def save(sheet: Sheet, stem: FilePath) -> dict[str, Any]:
    """Write the sheet as SVG and PDF, and return the box of each panel and legend key in it."""
    with matplotlib.rc_context(matplotlib.rcParamsDefault | SETTINGS), warnings.catch_warnings():
        # The SVG keeps text as text, so a browser finds its own font for any script.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure, boxes = _compose(sheet)
        figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    return boxes


def _compose(sheet: Sheet) -> tuple[Figure, dict[str, Any]]:
    cell = PAGE_WIDTH / sheet.columns
    width = cell * min(sheet.columns, len(sheet.panels))
    keys = _flow_legend(list(sheet.legend), width)
    top = max((key.top + key.height for key in keys), default=0) + 4
    heading = _LINE * (1 + any(panel.note for panel in sheet.panels)) + 9
    boxes = []
    for start in range(0, len(sheet.panels), sheet.columns):
        row = sheet.panels[start : start + sheet.columns]
        heights = [heading + (p.height or 20 + 0.39 * cell) + _BELOW for p in row]
        boxes += [Box(place * cell, top, cell, height) for place, height in enumerate(heights)]
        top += max(heights)
    figure = Figure(figsize=(width / 72, top / 72), dpi=72)
    for number, (panel, box) in enumerate(zip(sheet.panels, boxes, strict=True)):
        _draw_panel(_Tile(figure, f"panel-{number}", box), panel, heading)
    for number, ((label, pen), box) in enumerate(zip(sheet.legend.items(), keys, strict=True)):
        _draw_key(_Tile(figure, f"key-{number}", box), pen)
        _Tile(figure, f"label-{number}", box).write(_KEY_WIDTH + 3, _LINE / 2, label, "left")
    return figure, {"panels": boxes, "keys": keys}


def _flow_legend(labels: list[str], width: float) -> list[Box]:
    boxes, left, top = [], 6.0, 4.0
    for label in labels:
        room = _KEY_WIDTH + 14 + _text_width(label)
        if boxes and left + room > width:
            left, top = 6, top + _LINE + 2
        boxes.append(Box(left, top, _KEY_WIDTH, _LINE))
        left += room
    return boxes


def _text_width(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, Text().get_fontproperties(), False)[0]


class _Tile(Artist):
    """A group in the SVG, which the report lifts out. Its origin is at its bottom left."""

    def __init__(self, figure: Figure, name: str, box: Box) -> None:
        super().__init__()
        self.name, self.box = name, box
        self._origin = np.array([box.left, figure.bbox.height - box.top - box.height])
        self._parts: list[Artist] = []
        self._sheet = figure
        figure.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        renderer.open_group("tile", gid=self.name)
        for part in self._parts:
            part.set_figure(self._sheet)
            part.draw(renderer)
        renderer.close_group("tile")

    def write(self, x: float, y: float, text: str, align: str, **font: Any) -> None:
        """Write one line, vertically centred on `y`."""
        if text:
            x, y = np.add(self._origin, (x, y - 0.36 * font.get("size", FONT_SIZE)))
            self._parts.append(Text(x, y, text, horizontalalignment=align, **{"color": INK} | font))

    def stroke(self, x: Any, y: Any, pen: Pen) -> None:
        points = (np.column_stack([x, y]) + self._origin).round(2)
        known = ~np.isnan(points).any(axis=1)
        if known.any():
            self._parts.append(
                _line(points, pen) if pen.width or pen.marker else _area(points, known, pen)
            )


def _line(points: np.ndarray, pen: Pen) -> Line2D:
    return Line2D(
        points[:, 0],
        points[:, 1],
        color=pen.colour,
        alpha=pen.alpha,
        linewidth=pen.width,
        linestyle=(0, pen.dashes) if pen.dashes else "-" if pen.width else "none",
        solid_capstyle="butt",
        marker=pen.marker,
        markersize=pen.size,
        markeredgewidth=1 if pen.hollow else 0,
        markerfacecolor="white" if pen.hollow else pen.colour,
    )


def _area(points: np.ndarray, known: np.ndarray, pen: Pen) -> PathPatch:
    codes = np.where(np.r_[False, known[:-1]], Path.LINETO, Path.MOVETO)
    outline = Path(points[known], codes[known])
    return PathPatch(outline, facecolor=pen.colour, alpha=pen.alpha, linewidth=0)


def _draw_key(tile: _Tile, pen: Pen) -> None:
    left, right, middle = 2, _KEY_WIDTH - 2, _LINE / 2
    if pen.width:
        tile.stroke([left, right], [middle, middle], pen.but(marker=""))
    if pen.marker:
        tile.stroke([_KEY_WIDTH / 2], [middle], pen.but(width=0))
    if not pen.width and not pen.marker:
        tile.stroke([left, right, right, left], [2, 2, _LINE - 2, _LINE - 2], pen)


class _Ruler:
    """An axis fitted to its values: its ticks, and where on the panel a value lies."""

    def __init__(self, axis: Axis, values: np.ndarray, ticks: int) -> None:
        self._log = axis.log
        self._ends = self._scaled(axis.limits) if axis.limits else self._fit(values)
        self.ticks = axis.ticks
        if self.ticks is None:
            found = self._log_ticks(ticks) if axis.log else self._linear_ticks(ticks, axis.whole)
            self.ticks = found or self._linear_ticks(ticks, whole=False)

    def place(self, values: Any, start: float, stop: float) -> np.ndarray:
        share = (self._scaled(values) - self._ends[0]) / (self._ends[1] - self._ends[0])
        return start + np.clip(share, 0, 1) * (stop - start)

    def _scaled(self, values: Any) -> np.ndarray:
        values = np.asarray(values, float)
        if not self._log:
            return values
        logs = np.log10(values, out=np.full(values.shape, np.nan), where=values > 0)
        return np.where(np.isinf(values), values, logs)

    def _fit(self, values: np.ndarray) -> np.ndarray:
        scaled = self._scaled(values)
        scaled = scaled[np.isfinite(scaled)]
        low, high = (scaled.min(), scaled.max()) if len(scaled) else (0, 1)
        margin = 0.05 * (high - low) if high - low > 1e-6 else 0.3 if self._log else 1
        grounded = low == 0 and not self._log
        return np.array([low if grounded else low - margin, high + margin])

    def _linear_ticks(self, count: int, whole: bool) -> dict[float, str]:
        low, high = np.sort(10**self._ends if self._log else self._ends)
        locator = MaxNLocator(count, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=2 - whole)
        slack = 1e-9 * (high - low)
        return {
            tick: _number(tick)
            for tick in locator.tick_values(low, high)
            if low - slack <= tick <= high + slack
        }

    def _log_ticks(self, count: int) -> dict[float, str]:
        """Return round ticks, or none if the axis is so short that linear ones serve better."""
        low, high = self._ends
        stride = int(np.ceil((high - low) / count))
        powers = [p for p in range(int(np.floor(low)), int(high) + 1) if p % stride == 0]
        for leads in ((1,), (1, 3), (1, 2, 5)):
            ticks = [lead * 10.0**power for power in powers for lead in leads]
            ticks = [tick for tick in ticks if low <= np.log10(tick) <= high]
            if len(ticks) >= 3 or stride > 1:
                return {tick: _power(tick) for tick in ticks}
        return {}


def _number(value: float) -> str:
    return f"{round(value, 12) + 0:,.10g}".replace("-", "−")


def _power(value: float) -> str:
    if 1e-3 <= value < 1e5:
        return _number(value)
    lead, exponent = f"{value:.0e}".split("e")
    raised = str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"10{raised}" if lead == "1" else f"{lead}·10{raised}"


def _draw_panel(tile: _Tile, panel: Panel, heading: float) -> None:
    width, height = tile.box.width, tile.box.height
    marks = [*panel.marks, Mark(np.empty(0), np.empty(0), Pen(INK))]
    across = _Ruler(panel.x, np.concatenate([m.x for m in marks]), 4 if width < 200 else 6)
    up = _Ruler(panel.y, np.concatenate([m.y for m in marks]), 5)
    names = [shortened(text, int(0.42 * width / _LETTER)) for text in up.ticks.values()]
    longest = max([4, *map(len, names)])
    left = 8 + _LETTER * longest + _LINE * bool(panel.y.label)
    right, bottom, top = width - _RIGHT, _BELOW, height - heading

    xs = across.place(list(across.ticks), left, right)
    ys = up.place(list(up.ticks), bottom, top)
    if panel.y.ticks is None:
        tile.stroke(*_segments(left, right, ys, ys), Pen(MIST, 0.6))
    elif panel.x.ticks is None:
        tile.stroke(*_segments(xs, xs, bottom, top), Pen(MIST, 0.6))
    for mark in panel.marks:
        tile.stroke(across.place(mark.x, left, right), up.place(mark.y, bottom, top), mark.pen)
    for label in panel.labels:
        x, y = across.place(label.x, left, right), up.place(label.y, bottom, top)
        tile.write(float(x), float(y), label.text, label.align, size=FONT_SIZE - 1)

    tick_x, tick_y = _segments(xs, xs, bottom, bottom - 3)
    tile.stroke(np.r_[tick_x, left, right], np.r_[tick_y, bottom, bottom], Pen(GREY, 0.6))
    room = min((abs(b - a) for a, b in pairwise(xs)), default=width)
    every = int(np.ceil(_LETTER * max(map(len, ["-", *across.ticks.values()])) / max(room, 1)))
    for x, text in list(zip(xs, across.ticks.values(), strict=True))[::every]:
        tile.write(x, bottom - 10, text, "center", color=GREY)
    for y, text in zip(ys, names, strict=True):
        tile.write(left - 4, y, text, "right", color=GREY if panel.y.label else INK)
    middle = min((left + right) / 2, width - _LETTER * 0.45 * len(panel.x.label))
    tile.write(middle, bottom - 22, panel.x.label, "center")
    turned = {"rotation": 90, "rotation_mode": "anchor"}
    tile.write(_LINE - 2, (bottom + top) / 2 + 3, panel.y.label, "center", **turned)
    title = shortened(panel.title, int(width / _LETTER / 1.15))
    tile.write(3, height - 9, title, "left", weight="bold", size=FONT_SIZE + 0.5)
    tile.write(3, height - 9 - _LINE, panel.note, "left", color=GREY, size=FONT_SIZE - 1)


def _segments(x0: Any, x1: Any, y0: Any, y1: Any) -> tuple[np.ndarray, np.ndarray]:
    x0, x1, y0, y1, gap = np.broadcast_arrays(x0, x1, y0, y1, np.nan)
    return np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel()
