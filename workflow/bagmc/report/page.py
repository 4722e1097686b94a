"""The report: one HTML file, made from the tables, the saved figures and the templates."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bagmc import phrases
from bagmc.io.notices import Level
from bagmc.report import answers, data_warnings, descriptions, findings, page_tables, wording
from bagmc.report.figures.gallery import Gallery
from bagmc.report.report_data import ReportData
from bagmc.results.artificial_series import in_long_series
from bagmc.stats.claim_tests import ClaimVerdict
from bagmc.stats.intervals import Effect
from bagmc.stats.records import Control, Scope

_THEORY = ["idea", "claims"]
_CURVES = ["error", "variance", "cost", "artificial"]
_RECIPES = ["recipes", "published", "text", "selection"]
_END = ["method", "data", "provenance"]
_SECTIONS = {
    "claims": ["findings", *_THEORY, "gains", *_CURVES, *_RECIPES, *_END],
    "recipes": ["findings", *_RECIPES, "gains", *_THEORY, *_CURVES, *_END],
    "answers": ["answers", "columns", *_RECIPES, "gains", *_THEORY, *_CURVES, *_END],
    "matrices": ["findings", "idea", "artificial", "claims", "error", "variance", "cost", *_END],
}
"""The templates of templates/sections in order, for each focus and for artificial data alone.

A section that has nothing to say is left out.
"""

_BADGE_CLASSES = {
    Effect.HELPS: "good",
    Effect.HARMS: "bad",
    ClaimVerdict.SUPPORTED: "good",
    ClaimVerdict.PARTLY: "mixed",
    ClaimVerdict.NOT_SUPPORTED: "bad",
}


@dataclass(frozen=True)
class Provenance:
    """What a reader needs to know to run a study again."""

    study_file: str
    study_text: str
    seed: int
    commit: str | None
    python: str
    platform: str
    versions: dict[str, str]


class _Section(NamedTuple):
    name: str
    title: str
    body: Markup


def render(data: ReportData, figures: Path, provenance: Provenance) -> str:
    environment = _environment()
    environment.globals |= {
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
            sections.append(_Section(name, vars(module)["title"], body))
    return environment.get_template("report.html").render(sections=sections)


def with_code(message: str) -> Markup:
    """Set the options that a message names between backticks as code."""
    return Markup(re.sub(r"`(\w+)`", r"<code>\1</code>", str(escape(message))))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("bagmc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": phrases.counted,
        "decimal": wording.decimal,
        "interval": wording.interval,
        "percent": wording.percent,
        "points": wording.points,
        "ratio": wording.ratio,
        "shortened": wording.shortened,
        "signed": wording.signed,
        "whole": wording.whole,
        "with_code": with_code,
    }
    environment.globals |= {
        "MOST_ROWS": 300,
        "MOST_DETAILS": 40,
        "BADGE_CLASSES": _BADGE_CLASSES,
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
        "wording": wording,
    }
    return environment
