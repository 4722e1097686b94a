"""The one style of all figures. The colours are Okabe and Ito's colour-blind-safe set."""

from typing import Any

from matplotlib.colors import LinearSegmentedColormap

BLUE, VERMILLION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY = "#e69f00", "#56b4e9"
INK, GREY, SILVER, MIST = "#1b1f24", "#5b636e", "#b4bac2", "#eceef1"
DIVERGING = LinearSegmentedColormap.from_list("tints", ["#de853e", "#fafafa", "#3e94c4"], N=21)
"""From vermillion through white to blue, all light enough to write on."""
SMALL_FONT = 7.5

STYLE: dict[str, Any] = {
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 8.5,
    "text.color": INK,
    "text.hinting": "no_hinting",
    "text.parse_math": False,  # Users' names may hold dollar signs.
    "figure.dpi": 72,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.labelcolor": INK,
    "axes.labelpad": 3,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titley": 1,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": MIST,
    "grid.linewidth": 0.6,
    "xtick.color": GREY,
    "xtick.major.pad": 2.5,
    "xtick.major.size": 3,
    "xtick.major.width": 0.6,
    "ytick.color": GREY,
    "ytick.left": False,
    "ytick.major.size": 0,
    "lines.dashed_pattern": (3, 1.6),
    "lines.dotted_pattern": (1, 1.6),
    "lines.markeredgewidth": 0,
    "lines.markersize": 4.5,
    "lines.solid_capstyle": "butt",
    "patch.linewidth": 0,
    "legend.borderaxespad": 0.2,
    "legend.columnspacing": 1.6,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "svg.fonttype": "none",  # Text stays text, so a browser finds a font for any script.
}

# Keyword arguments for what several figures draw.
Style = dict[str, Any]
EXACT: Style = {"color": INK, "linewidth": 0.8}
REFERENCE: Style = {"color": GREY, "linewidth": 0.8, "linestyle": ":"}

_SERIES_COLOURS = (BLUE, VERMILLION, GREEN, PURPLE, ORANGE, SKY, INK)
_SERIES_LINES = ("-", "--", ":")


def series_style(number: int) -> Style:
    """Return the line of the `number`th recipe or dataset: colours first, and then dashes."""
    lap, place = divmod(number, len(_SERIES_COLOURS))
    line = _SERIES_LINES[lap % len(_SERIES_LINES)]
    return {"color": _SERIES_COLOURS[place], "linestyle": line, "linewidth": 1.4}


def tint(shade: float) -> tuple[float, float, float, float]:
    """Return the colour of a cell whose shade is from -1 to 1."""
    return DIVERGING((shade + 1) / 2)
