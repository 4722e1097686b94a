"""A dataset's files, one under another, with their columns matched."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bagmc.errors import InputError
from bagmc.io.dates import read_dates
from bagmc.io.numerals import AmbiguousCellError, Numbers
from bagmc.io.raw_table import Sheet
from bagmc.io.string_columns import Packs, unpack
from bagmc.phrases import listed, quoted


class Grid:
    """The first sheet decides the columns' names and order."""

    def __init__(self, sheets: list[Sheet]) -> None:
        self.first = sheets[0]
        self.names = self.first.names
        self.absent: dict[int, str] = {}
        """The columns that a later sheet lacks, and that sheet's name."""
        self.extra: list[str] = []
        """The columns that only a later sheet has."""
        self.sheets = [self.first, *map(self._aligned, sheets[1:])]

    def __len__(self) -> int:
        return sum(len(sheet.lines) for sheet in self.sheets)

    def _aligned(self, sheet: Sheet) -> Sheet:
        if not (sheet.has_header and self.first.has_header):
            if len(sheet.names) != len(self.names):
                raise InputError(
                    f"{sheet.source} has {len(sheet.names)} columns and {self.first.source} has "
                    f"{len(self.names)}. Give both the same columns, or a header each."
                )
            return sheet
        by_name = {name: index for index, name in enumerate(sheet.names)}
        places = [by_name.get(name, next(iter(sheet.matches(name)), None)) for name in self.names]
        self.absent |= {index: sheet.source for index, at in enumerate(places) if at is None}
        self.extra += [sheet.names[at] for at in sorted({*by_name.values()} - {*places})]
        nothing = np.full(len(sheet.lines), np.nan)
        columns = [nothing if at is None else sheet.columns[at] for at in places]
        return replace(sheet, headings=self.names, columns=columns)

    def require(self, index: int, cure: str) -> None:
        """Refuse a column that is not in every file."""
        if index in self.absent:
            raise InputError(
                f"{self.absent[index]} lacks the column {quoted(self.names[index])} of "
                f"{self.first.source}. {cure}"
            )

    def _spans(self) -> Iterator[tuple[Sheet, slice]]:
        start = 0
        for sheet in self.sheets:
            yield sheet, slice(start, start := start + len(sheet.lines))

    def restrict(self, wanted: np.ndarray) -> None:
        for sheet, span in list(self._spans()):
            sheet.restrict(wanted[span])

    def release(self, index: int) -> None:
        """Free the memory of a column that has been read."""
        for sheet in self.sheets:
            sheet.columns[index] = []

    def place(self, rows: np.ndarray | list[int]) -> str:
        """Say where rows are, as far as they are in the first one's file."""
        sheet, span = next(pair for pair in self._spans() if rows[0] < pair[1].stop)
        lines = [str(sheet.lines[row - span.start]) for row in rows[:4] if row < span.stop]
        if len(rows) > len(lines):
            lines[3:] = [f"{len(rows) - len(lines[:3]):,} more"]
        return f"{sheet.source}, {sheet.line_word}{'s' * (len(rows) > 1)} {listed(lines)}"

    def _packs(self, index: int) -> Packs:
        return [packed for sheet in self.sheets for packed in sheet.packs(index)]

    def strings(self, index: int) -> list[str]:
        return unpack(self._packs(index))

    def numbers(self, index: int) -> Numbers | None:
        """Read each file by itself, since each has its own decimal mark."""
        parts = []
        for sheet, span in self._spans():
            try:
                numbers = sheet.numbers(index)
            except AmbiguousCellError as doubt:
                raise InputError(self.describe(doubt, index, span.start)) from None
            if numbers is None and sheet is self.first:
                return None
            rows = len(sheet.lines)
            parts.append(numbers or Numbers(np.full(rows, np.nan), np.ones(rows, bool)))
        values, strays, units = zip(*parts, strict=True)
        if len({*units} - {""}) > 1:
            raise InputError(
                f"{self.sheets[-1].source} gives {quoted(self.names[index])} in {units[-1]}, and "
                f"{self.first.source} in {units[0]}. Use one unit in both."
            )
        return Numbers(np.concatenate(values), np.concatenate(strays), units[0])

    def dates(self, index: int, order: str | None) -> Numbers | None:
        return read_dates(self._packs(index), order)

    def describe(self, doubt: AmbiguousCellError, index: int, first_row: int = 0) -> str:
        place = self.place([first_row + doubt.row])
        return f"{place}: {quoted(doubt.cell)} in {quoted(self.names[index])} {doubt.cure}"
