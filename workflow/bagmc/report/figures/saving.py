"""Writes every figure of a study as SVG and PDF."""

import gc
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing import Pool
from pathlib import Path

import matplotlib.style

from bagmc.report.figures.catalogue import KINDS
from bagmc.report.figures.chart import Chart, draw
from bagmc.report.figures.index import SavedFigure, write_index
from bagmc.report.figures.style import STYLE
from bagmc.results.loading import Results

PANELS_PER_PAGE = 24
_MOST_PROCESSES = 8


def write_figures(results: Results, folder: Path, processes: int) -> None:
    folder.mkdir(parents=True)
    with matplotlib.style.context(["default", STYLE]):
        figures, pages = _plan_pages(results)
    jobs = [(page, folder, stem) for stem, page in pages.items()]
    # With the large pages first, the processes finish at about the same time.
    jobs.sort(key=lambda job: len(job[0].panels), reverse=True)
    if processes > 1:
        with Pool(min(processes, _MOST_PROCESSES)) as pool:
            pool.starmap(_save, jobs, chunksize=1)
    else:
        for job in jobs:
            _save(*job)
    write_index(folder, figures)


def _plan_pages(results: Results) -> tuple[list[SavedFigure], dict[str, Chart]]:
    """Return the index, and the page to draw under each file name."""
    figures = []
    pages: dict[str, Chart] = {}
    for kind in (kind for kind in KINDS if kind.is_shown(results)):
        charts = [chart for chart in kind.charts(results) if chart.panels]
        for number, chart in enumerate(charts):
            stems = []
            for start in range(0, len(chart.panels), PANELS_PER_PAGE):
                stem = _unused_stem(f"{kind.name}-{chart.part.removeprefix('recipe ')}", pages)
                pages[stem] = replace(chart, panels=chart.panels[start : start + PANELS_PER_PAGE])
                stems.append(stem)
            figure = SavedFigure(
                kind=kind.name,
                section=kind.section,
                folded=kind.fold_later and number > 0,
                title=chart.title,
                part=chart.part,
                caption=chart.caption,
                stems=stems,
                panels=[panel.title for panel in chart.panels[:PANELS_PER_PAGE]],
            )
            figures.append(figure)
    return figures, pages


def _unused_stem(name: str, pages: dict[str, Chart]) -> str:
    base = stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")
    number = 1
    while stem in pages:
        number += 1
        stem = f"{base}-{number}"
    return stem


@contextmanager
def _garbage_collection_paused() -> Iterator[None]:
    """Save about a third of the time, which would go on searching a figure's many live objects."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_garbage_collection_paused()
def _save(page: Chart, folder: Path, stem: str) -> None:
    # The salt makes the SVG's ids the same in every run, and unlike other figures' in the report.
    style = STYLE | {"svg.hashsalt": stem}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = draw(page)
        figure.savefig(folder / f"{stem}.svg", metadata={"Date": None})
        figure.savefig(folder / f"{stem}.pdf", metadata={"CreationDate": None})
