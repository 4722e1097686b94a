"""Every figure. To add one, write a function that yields its sheets and list it here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from bagmc.report.figures import artificial, curves, differences, distributions, selection
from bagmc.report.panel import Sheet
from bagmc.results.loading import Results


class Figure(NamedTuple):
    name: str
    """The start of its files' names."""
    section: str
    """The template, in templates/sections, at whose call of `figures` it appears."""
    sheets: Callable[[Results], Iterator[Sheet]]
    alternatives: bool = True
    """Whether its later sheets repeat the first for other recipes, and so are folded away."""


FIGURES = [
    Figure("growth", "answers", curves.growth),
    Figure("gain", "gains", differences.gains),
    Figure("rows", "rows", distributions.row_accuracies),
    Figure("error", "error", curves.errors),
    Figure("distribution", "error", distributions.ampmc_distribution),
    Figure("variance", "variance", curves.variances),
    Figure("ratio", "variance", curves.ratios),
    Figure("cost", "cost", curves.cost),
    Figure("artificial", "artificial", artificial.curves),
    Figure("map", "artificial", artificial.maps, alternatives=False),
    Figure("recipes", "recipes", differences.recipes),
    Figure("correlation", "selection", selection.heat_maps),
    Figure("steps", "selection", selection.steps),
    Figure("importance", "selection", selection.scores),
    Figure("controls", "text", differences.controls),
]
