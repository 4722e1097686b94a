"""The report: one HTML file, made from the tables, the saved figures and the templates."""

import re
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from bagmc.phrases import counted
from bagmc.report import answers, claim_findings, data_warnings, descriptions, findings, wording
from bagmc.report.figures.gallery import Gallery
from bagmc.report.outline import outline
from bagmc.report.provenance import Provenance
from bagmc.report.report_data import ReportData
from bagmc.report.tables import answers as answer_tables
from bagmc.report.tables import cases, claims, recipes, setup, texts
from bagmc.report.tables.collection import ShownTables
from bagmc.report.tables.table import Table

_TEMPLATE_GLOBALS = {
    "answers": answers,
    "claim_findings": claim_findings,
    "data_warnings": data_warnings,
    "descriptions": descriptions,
    "findings": findings,
    "answer_tables": answer_tables,
    "case_tables": cases,
    "claim_tables": claims,
    "recipe_tables": recipes,
    "setup_tables": setup,
    "text_tables": texts,
}


class Page(NamedTuple):
    html: str
    tables: list[Table]
    """Those that it shows."""


class _Section(NamedTuple):
    name: str
    title: str
    body: Markup


def render(data: ReportData, figures: Path, provenance: Provenance) -> Page:
    environment = Environment(
        loader=PackageLoader("bagmc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    plan, shown = outline(data.results, data.study.focus), ShownTables()
    environment.filters |= {"counted": counted, "whole": wording.whole, "with_code": with_code}
    environment.globals |= _TEMPLATE_GLOBALS | {
        "data": data,
        "results": data.results,
        "study": data.study,
        "outline": plan,
        "provenance": provenance,
        "gallery": Gallery(figures),
        "shown_tables": shown,
    }
    # Figures and tables are numbered as they are asked for, so the parts are made in order.
    opening = (
        "" if "answers" in plan.main else Markup(environment.get_template("opening.html").module)
    )
    main, appendix = (_sections(environment, names) for names in plan)
    html = environment.get_template("report.html").render(
        opening=opening, main=main, appendix=appendix
    )
    return Page(html, shown.tables)


def _sections(environment: Environment, names: list[str]) -> list[_Section]:
    sections = []
    for name in names:
        module = environment.get_template(f"sections/{name}.html").module
        if (body := Markup(module)).strip():
            sections.append(_Section(name, vars(module)["title"], body))
    return sections


def with_code(message: str) -> Markup:
    """Set the options that a message names between backticks as code."""
    return Markup(re.sub(r"`(\w+)`", r"<code>\1</code>", str(escape(message))))
