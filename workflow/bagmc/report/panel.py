"""What a figure shows, apart from how it is drawn: sheets of panels, and the marks on them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bagmc.report.style import Pen
from bagmc.report.wording import shortened


@dataclass
class Axis:
    label: str = ""
    log: bool = False
    limits: tuple[float, float] | None = None
    """By default, just wide enough for the marks."""
    ticks: dict[float, str] | None = None
    whole: bool = False
    """Whether only whole numbers make sense as ticks."""

    @classmethod
    def of_names(cls, names: list[str], label: str = "", downward: bool = True) -> "Axis":
        """Return an axis with the names at 0, 1, 2…"""
        ends = (-0.5, len(names) - 0.5)
        ticks = {float(place): name for place, name in enumerate(names)}
        return cls(label, limits=ends[::-1] if downward else ends, ticks=ticks)


class Mark(NamedTuple):
    """Lines, markers or areas. NaN parts one from the next, and ±inf is the panel's edge."""

    x: np.ndarray
    y: np.ndarray
    pen: Pen


class Label(NamedTuple):
    x: float
    y: float
    text: str
    align: str


@dataclass
class Panel:
    title: str
    x: Axis
    y: Axis
    note: str = ""
    """A short line under the title."""
    height: float | None = None
    """Of the plotting area, in points; by default in proportion to the width."""
    marks: list[Mark] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def plot(self, x: ArrayLike, y: ArrayLike, pen: Pen) -> None:
        xs, ys = np.broadcast_arrays(np.array(x, float, ndmin=1), np.array(y, float, ndmin=1))
        if known := np.count_nonzero(~np.isnan(xs + ys)):
            self.marks.append(Mark(xs, ys, pen.as_point() if known == 1 else pen))

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, pen: Pen) -> None:
        xs, lows, highs = (np.asarray(values, float) for values in (x, low, high))
        known = ~np.isnan(lows + highs)
        xs, lows, highs = xs[known], lows[known], highs[known]
        if len(xs) == 1:
            self.boxes(xs - 0.1, xs + 0.1, lows, highs, pen)
        else:
            self.plot(np.r_[xs, xs[::-1]], np.r_[lows, highs[::-1]], pen)

    def boxes(
        self, left: ArrayLike, right: ArrayLike, bottom: ArrayLike, top: ArrayLike, pen: Pen
    ) -> None:
        self._pieces([left, right, right, left], [bottom, bottom, top, top], pen)

    def segments(
        self, x0: ArrayLike, x1: ArrayLike, y0: ArrayLike, y1: ArrayLike, pen: Pen
    ) -> None:
        self._pieces([x0, x1], [y0, y1], pen)

    def across(self, y: float, pen: Pen) -> None:
        self.segments(-np.inf, np.inf, y, y, pen)

    def upright(self, x: float, pen: Pen) -> None:
        self.segments(x, x, -np.inf, np.inf, pen)

    def write(self, x: float, y: float, text: str, align: str = "center", room: int = 30) -> None:
        self.labels.append(Label(x, y, shortened(text, room), align))

    def _pieces(self, xs: list[ArrayLike], ys: list[ArrayLike], pen: Pen) -> None:
        corners = np.column_stack(np.broadcast_arrays(*xs, np.nan, *ys, np.nan)).astype(float)
        x, y = np.hsplit(corners, 2)
        if x.size:
            self.marks.append(Mark(x.ravel(), y.ravel(), pen))


@dataclass
class Sheet:
    """One figure: a grid of panels under one legend."""

    title: str
    caption: str
    panels: list[Panel]
    legend: dict[str, Pen] = field(default_factory=dict)
    part: str = ""
    """What sets it apart from other sheets of the same figure, such as the recipe."""
    wide: bool = False
    """Two panels to a row, not four. Up to three panels always share the page's width."""

    @property
    def columns(self) -> int:
        if len(self.panels) <= 3:
            return max(len(self.panels), 2)
        return 2 if self.wide else 4
