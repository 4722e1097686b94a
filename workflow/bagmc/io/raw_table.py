"""A file's table before its columns have types."""

import math
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

import numpy as np

from bagmc.errors import InputError, suggestion
from bagmc.io.categories import canonical, tidy
from bagmc.io.numerals import Numbers, read_numbers
from bagmc.io.options import ColumnReference
from bagmc.io.string_columns import PackedStrings, pack, select
from bagmc.phrases import listed, quoted

_NAMED_NUMBERS = {"first": 1, "last": -1}


def column_number(reference: ColumnReference) -> int | None:
    """Return the number, from 1 or back from -1, that a reference to a column may stand for."""
    text = str(reference).strip().casefold()
    return int(text) if text.removeprefix("-").isdecimal() else _NAMED_NUMBERS.get(text)


class DeclaredType(Enum):
    """What a format with types, such as ARFF or Parquet, says that a column is."""

    NUMERIC = auto()
    CATEGORICAL = auto()
    UNREADABLE = auto()


@dataclass
class RawTable:
    source: str
    """What messages call it."""
    headings: list[str]
    """As the file gives them, so some may be empty or repeated."""
    columns: list[PackedStrings | np.ndarray]
    """Text, or floats where the file stores numbers as such."""
    lines: np.ndarray
    line_word: str = "line"
    decimal: str | None = "."
    declared_types: dict[int, DeclaredType] = field(default_factory=dict)
    declared_target: str | None = None
    remarks: list[str] = field(default_factory=list)
    """What was skipped or assumed in finding the table."""

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each column: `x`, `x (2)`, or `column 3` for one with no heading."""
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
        exact, loose = self._spellings
        return exact.get(tidy(name)) or loose.get(canonical(name), [])

    @cached_property
    def _spellings(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        exact: dict[str, list[int]] = {}
        loose: dict[str, list[int]] = {}
        for index, (heading, name) in enumerate(zip(self.headings, self.names, strict=True)):
            for spelling in {tidy(heading) or name, name}:
                exact.setdefault(spelling, []).append(index)
                loose.setdefault(canonical(spelling), []).append(index)
        return exact, loose

    def find(self, reference: ColumnReference, option: str) -> int:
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

    def keep_rows(self, wanted: np.ndarray) -> None:
        self.lines, marks = self.lines[wanted], wanted.tobytes()
        for index, column in enumerate(self.columns):
            if isinstance(column, np.ndarray):
                self.columns[index] = column[wanted]
            else:
                self.columns[index] = select(column, marks)

    def packed(self, index: int) -> PackedStrings:
        if isinstance(column := self.columns[index], np.ndarray):
            return pack([number_as_text(number) for number in column.tolist()])
        return column

    def numbers(self, index: int) -> Numbers | None:
        if isinstance(column := self.columns[index], np.ndarray):
            return Numbers(column, np.zeros(len(column), bool))
        return read_numbers(column, self.decimal)


def number_as_text(number: float) -> str:
    return "" if math.isnan(number) else repr(number).removesuffix(".0")
