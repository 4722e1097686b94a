"""The saved figures, as the report numbers and embeds them."""

import re
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from bagmc.report.figures.index import SavedFigure, read_index


class NumberedFigure(NamedTuple):
    number: str
    saved: SavedFigure
    svg: Markup


class Gallery:
    """Hands each saved figure to the first section that asks for it, numbered in that order."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting = read_index(folder)
        self._count = 0

    def next_number(self) -> int:
        self._count += 1
        return self._count

    def take(self, name: str) -> list[NumberedFigure]:
        """Return the figures of the section `name`. Several of one kind are numbered 3.1, 3.2…"""
        taken = [figure for figure in self._waiting if figure.section == name]
        self._waiting = [figure for figure in self._waiting if figure.section != name]
        numbered = []
        for _, group in groupby(taken, key=lambda figure: figure.kind):
            figures, number = list(group), self.next_number()
            for place, figure in enumerate(figures, start=1):
                label = f"{number}.{place}" if len(figures) > 1 else str(number)
                svg = _inline_svg(self._folder / f"{figure.stems[0]}.svg")
                numbered.append(NumberedFigure(label, figure, svg))
        return numbered


def _inline_svg(path: Path) -> Markup:
    """Return an SVG file as an element of the page, where its text can be searched and copied."""
    text = path.read_text("utf-8")
    view_box = re.findall(r'viewBox="[^"]*"', text)[0]
    drawing = text[text.index('<g id="figure_1">') :]
    # Matplotlib gives its groups the same ids in every file, and a page may use an id only once.
    drawing = re.sub(r'<g id="[^"]*">', "<g>", drawing)
    return Markup(f"<svg {view_box}>{re.sub(r'(?m)^ +', '', drawing)}")
