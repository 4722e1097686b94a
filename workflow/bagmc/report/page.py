"""The report: one HTML file, made from the tables, the saved figures and the templates."""

import re
from inspect import getmembers, isfunction
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bagmc.io.notices import Level
from bagmc.phrases import counted
from bagmc.report import answers, data_warnings, descriptions, findings, page_tables, wording
from bagmc.report.claims import verdict_of
from bagmc.report.figures.gallery import Gallery
from bagmc.report.provenance import Provenance
from bagmc.report.report_data import ReportData
from bagmc.results.artificial_series import NO_CHANGE, in_long_series
from bagmc.stats.claim_tests import ClaimVerdict
from bagmc.stats.intervals import LEVEL, Effect
from bagmc.stats.records import PUBLISHED_TOLERANCE, Control, Scope
from bagmc.theory.votes import ENOUGH_DISAGREEMENT

_THEORY = ["idea", "claims"]
_CURVES = ["error", "variance", "cost", "artificial"]
_RECIPES = ["recipes", "published", "text", "selection"]
_END = ["method", "data", "provenance"]
_SECTIONS = {
    "claims": ["findings", *_THEORY, "gains", *_CURVES, *_RECIPES, *_END],
    "recipes": ["findings", *_RECIPES, "gains", *_THEORY, *_CURVES, *_END],
    "answers": ["answers", "columns", *_RECIPES, "gains", "artificial", *_END],
    "matrices": ["findings", "idea", "artificial", "claims", "error", "variance", "cost", *_END],
}
"""The templates of templates/sections in order, for each focus and for artificial data alone.

A section that has nothing to say is left out.
"""

_TEMPLATE_GLOBALS = {
    "MOST_ROWS": 300,
    "MOST_DETAILS": 40,
    "BADGE_CLASSES": {
        Effect.HELPS: "good",
        Effect.HARMS: "bad",
        ClaimVerdict.SUPPORTED: "good",
        ClaimVerdict.PARTLY: "mixed",
        ClaimVerdict.NOT_SUPPORTED: "bad",
    },
    "ENOUGH_DISAGREEMENT": ENOUGH_DISAGREEMENT,
    "LEVEL": LEVEL,
    "NO_CHANGE": NO_CHANGE,
    "PUBLISHED_TOLERANCE": PUBLISHED_TOLERANCE,
    "Control": Control,
    "Effect": Effect,
    "Level": Level,
    "Scope": Scope,
    "answers": answers,
    "data_warnings": data_warnings,
    "descriptions": descriptions,
    "findings": findings,
    "in_long_series": in_long_series,
    "page_tables": page_tables,
    "verdict_of": verdict_of,
    "wording": wording,
}


def render(data: ReportData, figures: Path, provenance: Provenance) -> str:
    environment = Environment(
        loader=PackageLoader("bagmc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= dict(getmembers(wording, isfunction))  # such as `x|percent`
    environment.filters |= {"counted": counted, "with_code": with_code}
    environment.globals |= _TEMPLATE_GLOBALS | {
        "data": data,
        "results": data.results,
        "study": data.study,
        "provenance": provenance,
        "gallery": Gallery(figures),
    }
    sections = []
    for name in _SECTIONS[data.study.focus if data.natural_datasets else "matrices"]:
        module = environment.get_template(f"sections/{name}.html").module
        if (body := Markup(module)).strip():
            sections.append((name, vars(module)["title"], body))
    return environment.get_template("report.html").render(sections=sections)


def with_code(message: str) -> Markup:
    """Set the options that a message names between backticks as code."""
    return Markup(re.sub(r"`(\w+)`", r"<code>\1</code>", str(escape(message))))
