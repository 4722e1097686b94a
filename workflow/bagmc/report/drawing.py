"""Draws sheets with Matplotlib.

A study has hundreds of panels, and Matplotlib's Axes cost several times more than the few lines
and texts that a panel needs, so these are placed on the figure directly, in points.
"""

import warnings
from functools import cache
from itertools import pairwise
from pathlib import Path as FilePath
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from bagmc.report.panel import Mark, Panel, Sheet
from bagmc.report.ruler import Ruler
from bagmc.report.style import FONT_SIZE, GREY, INK, MIST, SETTINGS, Pen
from bagmc.report.wording import shortened

PAGE_WIDTH = 720
_LINE = 12
_BELOW, _RIGHT = 36, 9
_KEY_WIDTH = 20
_LETTER = 0.62 * FONT_SIZE
_ALIGNMENTS = {"left": 0, "center": 0.5, "right": 1}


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
    boxes: list[Box] = []
    left, top = 6.0, 4.0
    for label in labels:
        room = _KEY_WIDTH + 14 + _text_width(label, _font())
        if boxes and left + room > width:
            left, top = 6, top + _LINE + 2
        boxes.append(Box(left, top, _KEY_WIDTH, _LINE))
        left += room
    return boxes


@cache
def _font(size: float = FONT_SIZE, weight: str = "normal") -> FontProperties:
    return FontProperties(size=size, weight=weight)


@cache
def _text_width(text: str, font: FontProperties) -> float:
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


class _Words(Text):
    """One line on its baseline. Text's general layout would be a third of the cost of a figure."""

    def draw(self, renderer: RendererBase) -> None:
        text, font, angle = self.get_text(), self.get_fontproperties(), self.get_rotation()
        lead = _ALIGNMENTS[self.get_horizontalalignment()] * _text_width(text, font)
        x, y = self.get_position()
        x, y = (x, y - lead) if angle else (x - lead, y)
        if renderer.flipy():
            y = renderer.get_canvas_width_height()[1] - y
        context = renderer.new_gc()
        context.set_foreground(self.get_color())
        renderer.draw_text(context, x, y, text, font, angle, mtext=self)
        context.restore()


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

    def write(
        self,
        x: float,
        y: float,
        text: str,
        align: str,
        colour: str = INK,
        size: float = FONT_SIZE,
        weight: str = "normal",
        upright: bool = False,
    ) -> None:
        """Write one line, vertically centred on `y`."""
        if text:
            x, y = np.add(self._origin, (x, y - 0.36 * size))
            style: dict[str, Any] = {"color": colour, "fontproperties": _font(size, weight)}
            style |= {"horizontalalignment": align, "rotation": 90 * upright}
            self._parts.append(_Words(x, y, text, rotation_mode="anchor", **style))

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


def _draw_panel(tile: _Tile, panel: Panel, heading: float) -> None:
    width, height = tile.box.width, tile.box.height
    marks = [*panel.marks, Mark(np.empty(0), np.empty(0), Pen(INK))]
    across = Ruler(panel.x, np.concatenate([m.x for m in marks]), 4 if width < 200 else 6)
    up = Ruler(panel.y, np.concatenate([m.y for m in marks]), 5)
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
        tile.write(x, bottom - 10, text, "center", colour=GREY)
    for y, text in zip(ys, names, strict=True):
        tile.write(left - 4, y, text, "right", colour=GREY if panel.y.label else INK)
    middle = min((left + right) / 2, width - _LETTER * 0.45 * len(panel.x.label))
    tile.write(middle, bottom - 22, panel.x.label, "center")
    tile.write(_LINE - 2, (bottom + top) / 2 + 3, panel.y.label, "center", upright=True)
    title = shortened(panel.title, int(width / _LETTER / 1.15))
    tile.write(3, height - 9, title, "left", weight="bold", size=FONT_SIZE + 0.5)
    tile.write(3, height - 9 - _LINE, panel.note, "left", colour=GREY, size=FONT_SIZE - 1)


def _segments(x0: Any, x1: Any, y0: Any, y1: Any) -> tuple[np.ndarray, np.ndarray]:
    x0, x1, y0, y1, gap = np.broadcast_arrays(x0, x1, y0, y1, np.nan)
    return np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel()
