"""Every kind of figure. To add one, write a function that yields its charts and list it here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from bagmc.report.figures import artificial, curves, differences, distributions, selection
from bagmc.report.figures.chart import Chart
from bagmc.results.loading import Results

_ABOUT_AMPMC = {"error", "variance", "cost"}
"""The sections that a report with `focus: answers` leaves out."""


class FigureKind(NamedTuple):
    name: str
    """The start of its files' names."""
    charts: Callable[[Results], Iterator[Chart]]
    table: str
    """A study without this table has no such figure."""
    section: str
    """It appears where a template first calls `figures` with this name."""
    fold_later: bool = True
    """Whether its later charts repeat the first for other recipes, and so are folded away."""

    def is_shown(self, results: Results) -> bool:
        is_for_analyst = "answers" in results
        return self.table in results and not (is_for_analyst and self.section in _ABOUT_AMPMC)


KINDS = [
    FigureKind("growth", curves.growth, table="answers", section="answers"),
    FigureKind("gain", differences.gains, table="gains", section="gains"),
    FigureKind("rows", distributions.row_accuracies, table="histograms", section="rows"),
    FigureKind("error", curves.errors, table="curves", section="error"),
    FigureKind("distribution", distributions.ampmc_errors, table="distributions", section="error"),
    FigureKind("variance", curves.variances, table="curves", section="variance"),
    FigureKind("ratio", curves.ratios, table="curves", section="variance"),
    FigureKind("cost", curves.cost, table="curves", section="cost"),
    FigureKind("artificial", artificial.curves, table="artificial", section="artificial"),
    FigureKind("map", artificial.maps, table="artificial", section="artificial", fold_later=False),
    FigureKind("recipes", differences.recipes, table="comparisons", section="recipes"),
    FigureKind("correlation", selection.correlations, table="correlations", section="selection"),
    FigureKind("steps", selection.steps, table="selection_steps", section="selection"),
    FigureKind("importance", selection.scores, table="selection_steps", section="selection"),
    FigureKind("controls", differences.controls, table="text_controls", section="text"),
]
