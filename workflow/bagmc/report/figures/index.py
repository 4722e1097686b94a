"""The list of a study's saved figures, from which the report is made without Matplotlib."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

_INDEX = "index.json"


@dataclass
class SavedFigure:
    section: str
    conclusion: str
    caption: str
    panels: list[str]
    """Their titles."""
    narrow: str
    """The name, less .svg or .pdf, of the files that are one column wide."""
    wide: str | None
    """That of the files that span two columns. A single panel has none."""


@dataclass
class FigureIndex:
    figures: list[SavedFigure]
    colours: dict[str, str]
    """Those of bagging and AmpMC, for the page's own diagram."""


def write_index(folder: Path, index: FigureIndex) -> None:
    (folder / _INDEX).write_bytes(msgspec.json.encode(index) + b"\n")


def read_index(folder: Path) -> FigureIndex:
    return msgspec.json.decode((folder / _INDEX).read_bytes(), type=FigureIndex)
