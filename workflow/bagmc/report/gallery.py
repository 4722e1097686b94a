"""The folder of figures: every sheet as SVG and PDF, and an index from which the report is made."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from multiprocessing import Pool
from pathlib import Path

from bagmc.report.drawing import save
from bagmc.report.figures.catalogue import FIGURES
from bagmc.report.panel import Sheet
from bagmc.report.wording import shortened
from bagmc.results.loading import Results

PANELS_PER_PAGE = 24
_MOST_PROCESSES = 8


def write_figures(results: Results, folder: Path, processes: int) -> None:
    folder.mkdir(parents=True)
    save_page = partial(_save_page, folder)
    if processes > 1:
        with Pool(min(processes, _MOST_PROCESSES)) as pool:
            index = list(pool.imap(save_page, pages(results)))
    else:
        index = list(map(save_page, pages(results)))
    (folder / "index.json").write_text(json.dumps(index) + "\n", encoding="utf-8")


def _save_page(folder: Path, page: tuple[dict, Sheet]) -> dict:
    entry, sheet = page
    return entry | save(sheet, folder / entry["stem"])


def pages(results: Results) -> Iterator[tuple[dict, Sheet]]:
    stems: set[str] = set()
    for figure in FIGURES:
        for number, sheet in enumerate(figure.sheets(results)):
            legend = {shortened(label, 60): pen for label, pen in sheet.legend.items()}
            for page, start in enumerate(range(0, len(sheet.panels), PANELS_PER_PAGE)):
                panels = sheet.panels[start : start + PANELS_PER_PAGE]
                shown = replace(sheet, panels=panels, legend=legend)
                entry = {
                    "stem": _new_stem(f"{figure.name}-{sheet.part.removeprefix('recipe ')}", stems),
                    "figure": figure.name,
                    "section": figure.section,
                    "folded": figure.alternatives and number > 0,
                    "page": page,
                    "title": sheet.title,
                    "part": sheet.part,
                    "caption": sheet.caption,
                    "columns": shown.columns,
                    "legend": list(legend),
                    "names": [panel.title for panel in panels],
                }
                yield entry, shown


def _new_stem(name: str, taken: set[str]) -> str:
    base = stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")
    number = 1
    while stem in taken:
        number += 1
        stem = f"{base}-{number}"
    taken.add(stem)
    return stem
