"""The list of a study's saved figures, from which the report is made without Matplotlib."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

_INDEX = "index.json"


@dataclass
class SavedFigure:
    kind: str
    section: str
    folded: bool
    title: str
    part: str
    caption: str
    stems: list[str]
    """The file name of each page, without .svg or .pdf. The report shows the first page."""
    panels: list[str]
    """The titles of the panels on the first page."""


def write_index(folder: Path, figures: list[SavedFigure]) -> None:
    (folder / _INDEX).write_bytes(msgspec.json.encode(figures) + b"\n")


def read_index(folder: Path) -> list[SavedFigure]:
    return msgspec.json.decode((folder / _INDEX).read_bytes(), type=list[SavedFigure])
