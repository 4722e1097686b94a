"""The one style of all figures. The colours are Okabe and Ito's colour-blind-safe set."""

from dataclasses import dataclass, replace
from typing import Any

BLUE, VERMILLION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY = "#e69f00", "#56b4e9"
INK, GREY, SILVER, MIST = "#1b1f24", "#5b636e", "#b4bac2", "#eceef1"

FONT_SIZE = 8.5
SETTINGS: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": FONT_SIZE,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "bagmc",
    "path.snap": False,
}


@dataclass(frozen=True)
class Pen:
    """How a mark is drawn: as a line of `width`, as markers, or as an area if it has neither."""

    colour: str
    width: float = 0
    dashes: tuple[float, ...] = ()
    marker: str = ""
    size: float = 4.5
    hollow: bool = False
    alpha: float = 1

    def but(self, **changes: Any) -> "Pen":
        return replace(self, **changes)

    def as_point(self) -> "Pen":
        """Return the pen for a line of one point, which would otherwise be invisible."""
        return self.but(marker="o", size=4 * self.width) if self.width else self


DASHED, DOTTED = (3, 1.6), (1, 1.6)
METHODS = {"bagging": ("Bagging", BLUE), "ampmc": ("AmpMC", VERMILLION)}
EXACT = Pen(INK, 0.8)
REFERENCE = Pen(GREY, 0.8, DOTTED)
EXTRAPOLATED = Pen(SILVER, alpha=0.3)

_SERIES = (BLUE, VERMILLION, GREEN, PURPLE, ORANGE, SKY, INK)


def series_pen(number: int) -> Pen:
    """Return the line of the `number`th recipe or dataset in a panel."""
    lap, place = divmod(number, len(_SERIES))
    return Pen(_SERIES[place], 1.4, ((), DASHED, DOTTED)[lap % 3])


def diverging(strength: float) -> str:
    """Return a tint from vermillion at -1 through white to blue at 1, light enough to write on."""
    full = bytes.fromhex((BLUE if strength > 0 else VERMILLION)[1:])
    share = 0.75 * round(min(abs(strength), 1) * 10) / 10
    return "#" + bytes(round(250 + (channel - 250) * share) for channel in full).hex()
