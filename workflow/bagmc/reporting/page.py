"""The report: one HTML file, made from the tables, the saved figures and the templates."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bagmc.analysis import advice, findings, headlines, wording
from bagmc.analysis.results import Results
from bagmc.data import phrases
from bagmc.reporting import views
from bagmc.reporting.tiles import Tiles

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


class Gallery:
    """Hands each saved figure to the first section that asks for it, numbered in that order."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting: list[dict] = json.loads((folder / "index.json").read_bytes())
        self._count = 0

    def next_number(self) -> int:
        self._count += 1
        return self._count

    def take(self, *names: str) -> list[dict]:
        """Return the first page of each sheet that has one of these names as figure or section."""
        taken = [e for e in self._waiting if e["figure"] in names or e["section"] in names]
        self._waiting = [entry for entry in self._waiting if entry not in taken]
        firsts = [entry for entry in taken if entry["page"] == 0]
        totals, seen = Counter(entry["figure"] for entry in firsts), Counter[str]()
        sheets: list[dict] = []
        for entry in taken:
            if entry["page"]:
                sheets[-1]["further"].append(entry["stem"])
                continue
            figure = entry["figure"]
            number = str(self._count if seen[figure] else self.next_number())
            seen[figure] += 1
            number += f".{seen[figure]}" * (totals[figure] > 1)
            tiles = Tiles(self._folder, entry)
            sheets.append(entry | {"number": number, "tiles": tiles, "further": []})
        return sheets


def render(results: Results, figures: Path, study: dict, provenance: dict) -> str:
    environment = Environment(
        loader=PackageLoader("bagmc.reporting"),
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
    for name in SECTIONS[study["focus"] if "gains" in results else "matrices"]:
        module = environment.get_template(f"sections/{name}.html").module
        if str(module).strip():
            sections.append({"name": name, "title": vars(module)["title"], "body": module})
    return environment.get_template("report.html").render(sections=sections)
