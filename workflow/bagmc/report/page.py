"""The report: one HTML file, made from the tables, the saved figures and the templates."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bagmc import phrases
from bagmc.config.study import Study
from bagmc.report import answers as advice
from bagmc.report import findings, views, wording
from bagmc.report import terminal as headlines
from bagmc.report.saved_figures import Gallery
from bagmc.results.loading import Results

_THEORY = ["idea", "claims"]
_CURVES = ["error", "variance", "cost", "artificial"]
_RECIPES = ["recipes", "published", "text", "selection"]
_END = ["method", "data", "provenance"]
SECTIONS = {
    "claims": ["findings", *_THEORY, "gains", *_CURVES, *_RECIPES, *_END],
    "recipes": ["findings", *_RECIPES, "gains", *_THEORY, *_CURVES, *_END],
    "answers": ["answers", "columns", *_RECIPES, "gains", *_THEORY, *_CURVES, *_END],
    "matrices": ["findings", "idea", "artificial", "claims", "error", "variance", "cost", *_END],
}
"""The templates of templates/sections in order, for each focus and for a study with no tables.

A section that has nothing to say is left out.
"""

_FILTERS = (
    phrases.counted,
    wording.interval,
    phrases.listed,
    wording.percent,
    wording.points,
    wording.ratio,
    wording.shortened,
    wording.signed,
    wording.span,
    wording.whole,
)


def render(results: Results, figures: Path, study: Study, provenance: dict) -> str:
    environment = Environment(
        loader=PackageLoader("bagmc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {function.__name__: function for function in _FILTERS}
    context: dict[str, Any] = {
        "results": results,
        "study": study,
        "provenance": provenance,
        "gallery": Gallery(figures),
        "advice": advice,
        "findings": findings,
        "headlines": headlines,
        "views": views,
        "wording": wording,
    }
    environment.globals |= context
    sections = []
    for name in SECTIONS[study.focus if "gains" in results else "matrices"]:
        module = environment.get_template(f"sections/{name}.html").module
        if str(module).strip():
            sections.append({"name": name, "title": vars(module)["title"], "body": module})
    return environment.get_template("report.html").render(sections=sections)
