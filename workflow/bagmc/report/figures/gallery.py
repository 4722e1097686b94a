"""The saved figures, as the report numbers and embeds them."""

import re
from pathlib import Path

from markupsafe import Markup

from bagmc.report.figures.index import SavedFigure, read_index


class Gallery:
    """Hands each saved figure to the first section that asks for it."""

    def __init__(self, folder: Path) -> None:
        index = read_index(folder)
        self._folder, self._waiting, self.colours = folder, index.figures, index.colours
        self._count = 0

    def next_number(self) -> int:
        self._count += 1
        return self._count

    def take(self, section: str) -> list[SavedFigure]:
        taken = [figure for figure in self._waiting if figure.section == section]
        self._waiting = [figure for figure in self._waiting if figure.section != section]
        return taken

    def take_first(self, sections: list[str]) -> SavedFigure | None:
        """Return the first figure of the first of these sections that has any."""
        for section in sections:
            for figure in self._waiting:
                if figure.section == section:
                    self._waiting.remove(figure)
                    return figure
        return None

    def svg(self, stem: str) -> Markup:
        """Return a file as an element of the page, where its text can be searched and copied."""
        text = (self._folder / f"{stem}.svg").read_text("utf-8")
        view_box = re.findall(r'viewBox="[^"]*"', text)[0]
        drawing = text[text.index('<g id="figure_1">') :]
        # Matplotlib gives its groups the same ids in every file, and a page may use an id once.
        drawing = re.sub(r'<g id="[^"]*">', "<g>", drawing)
        return Markup(f"<svg {view_box}>{re.sub(r'(?m)^ +', '', drawing)}")
