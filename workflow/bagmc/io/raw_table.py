"""A file's table before its columns have types."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bagmc.errors import InputError, suggestion
from bagmc.io.categories import fold, tidy
from bagmc.io.numerals import Numbers, read_numbers
from bagmc.io.string_columns import Packs, pack, select
from bagmc.phrases import listed, quoted

_PLACES = {"first": 1, "last": -1}


def column_number(reference: str | int) -> int | None:
    """Return the number, from 1 or back from -1, that a reference to a column may stand for."""
    text = str(reference).strip().casefold()
    return int(text) if text.removeprefix("-").isdecimal() else _PLACES.get(text)


@dataclass
class Sheet:
    source: str
    """What messages call it."""
    headings: list[str]
    """As the file gives them, so some may be empty or repeated."""
    columns: list[Packs | np.ndarray]
    lines: np.ndarray
    line_word: str = "line"
    decimal: str | None = "."
    kinds: dict[int, str] = field(default_factory=dict)
    """What the file declares a column to be: categorical, numeric or unreadable."""
    declared_target: str | None = None
    notices: list[str] = field(default_factory=list)

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each column."""
        names: dict[str, None] = {}
        uses: Counter[str] = Counter()
        for number, heading in enumerate(self.headings, 1):
            name = stem = tidy(heading) or f"column {number}"
            while name in names:
                uses[stem] += 1
                name = f"{stem} ({uses[stem] + 1})"
            names[name] = None
        return list(names)

    @property
    def has_header(self) -> bool:
        return any(self.headings)

    def matches(self, name: str) -> list[int]:
        """Return the columns with exactly this name, or else with another spelling of it."""
        exact, folded = self._spellings
        return exact.get(tidy(name)) or folded.get(fold(name), [])

    @cached_property
    def _spellings(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        exact: dict[str, list[int]] = {}
        folded: dict[str, list[int]] = {}
        for index, (heading, name) in enumerate(zip(self.headings, self.names, strict=True)):
            for spelling in {tidy(heading) or name, name}:
                exact.setdefault(spelling, []).append(index)
                folded.setdefault(fold(spelling), []).append(index)
        return exact, folded

    def find(self, reference: str | int, option: str) -> int:
        """Return the index of the column that an option names or numbers."""
        matches, width = self.matches(str(reference)), len(self.headings)
        if len(matches) == 1:
            return matches[0]
        if matches:
            cure = f"Columns {listed([str(index + 1) for index in matches])} share that name: "
            cure += "give the number of one."
        elif (number := column_number(reference)) is not None:
            if 1 <= abs(number) <= width:
                return number - 1 if number > 0 else width + number
            cure = f"Give a number from 1 to {width}, or `last`."
            cure += "" if self.has_header else " If the first row holds names, set `header`."
        elif self.has_header:
            cure = suggestion(str(reference), self.names)
        else:
            cure = f"No row names its columns: give a number from 1 to {width}, or `last`."
        amount = "more than one" if matches else "no"
        raise InputError(
            f"{self.source} has {amount} column {quoted(str(reference))} for `{option}`. {cure}"
        )

    def restrict(self, wanted: np.ndarray) -> None:
        """Keep only the rows that are marked."""
        self.lines, marks = self.lines[wanted], wanted.tobytes()
        for index, column in enumerate(self.columns):
            if isinstance(column, np.ndarray):
                self.columns[index] = column[wanted]
            else:
                self.columns[index] = select(column, marks)

    def packs(self, index: int) -> Packs:
        if isinstance(column := self.columns[index], np.ndarray):
            return pack([spell(number) for number in column.tolist()])
        return column

    def numbers(self, index: int) -> Numbers | None:
        if isinstance(column := self.columns[index], np.ndarray):
            return Numbers(column, np.zeros(len(column), bool))
        return read_numbers(column, self.decimal)


def spell(number: float) -> str:
    return "" if number != number else repr(number).removesuffix(".0")
