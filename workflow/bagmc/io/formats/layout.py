"""Finding the table among the titles, notes and totals of a text file or a worksheet."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from statistics import mode

from bagmc.errors import InputError
from bagmc.io.categories import canonical, tidy
from bagmc.io.formats.header import (
    NumberedRow,
    Row,
    extent,
    filled,
    find_header,
    first_full_row,
    is_comment,
    read_head,
)
from bagmc.io.formats.new_rows import header_of_new_rows
from bagmc.io.formats.subheaders import Header, read_header, survey_header
from bagmc.io.formats.transposition import transposed
from bagmc.io.limits import check_shape
from bagmc.io.numerals import read_numeral
from bagmc.io.options import ReadingSettings
from bagmc.io.raw_table import RawTable
from bagmc.io.string_columns import RowPacker
from bagmc.phrases import counted, listed, quoted

_RULING = " \t\xa0-–—="
_TOTAL = re.compile(r"(grand )?totals?|sum(me)?|gesamt", re.IGNORECASE)
_TOTAL_OR_AVERAGE = re.compile(f"{_TOTAL.pattern}|average|mean", re.IGNORECASE)


def find_table(
    source: str, all_rows: Iterator[NumberedRow], options: ReadingSettings, line_word: str = "line"
) -> RawTable:
    head = read_head(all_rows)
    if options.transpose and head and line_word != "column":
        columns, titles = transposed(source, head, all_rows)
        table = find_table(source, columns, options, "column")
        table.remarks += _describe_skipped(titles, line_word)
        return table
    if not head:
        raise InputError(f"{source} is empty. Give a file that holds a table.")
    rows = [row for _, row in head]
    header = _find_names(source, rows, options)
    check_shape(source, 0, len(header.headings))
    start = header.data_start
    body = _TableBody(source, line_word, header.headings, rows[start:])
    body.skipped = [numbered for index, numbered in enumerate(head[:start]) if index != header.row]
    body.read(chain(head[start:], all_rows))
    # Among a few new rows, a lone `Average` is more likely a value.
    table = body.finish(_TOTAL if options.training else _TOTAL_OR_AVERAGE)
    table.aliases = header.aliases
    if header.row is not None and len(header.headings) > len(rows[header.row]):
        table.remarks.append(
            "Rows have one field more than the header, so their first is taken for a row's name. "
            "If it is not, put quotes around the values that hold the separator."
        )
    return table


def _find_names(source: str, rows: list[Row], options: ReadingSettings) -> Header:
    if options.training:
        return header_of_new_rows(source, rows, options.training)
    if not any(filled(row) > 1 for row in rows):
        raise InputError(
            f"{source} seems to have a single column, and a table needs a target and predictors. "
            "If an unusual character separates its fields, set `separator`."
        )
    first = None if options.header is False else survey_header(rows, find_header(rows, options))
    if first is not None:
        return read_header(rows, first)
    start = first_full_row(rows)
    return Header(None, start, [""] * mode(len(row) for row in rows[start:] if filled(row) > 1), [])


def _describe_skipped(skipped: list[NumberedRow], line_word: str) -> list[str]:
    if not skipped:
        return []
    places = [f"{line} ({quoted(tidy(' '.join(row)))})" for line, row in skipped]
    word = line_word if len(places) == 1 else f"{line_word}s"
    return [f"Skipped as no part of the data: {word} {listed(places, 3)}."]


class _TableBody:
    """Gathers the rows of data, and notes what lies between them."""

    def __init__(self, source: str, line_word: str, headings: Row, head: list[Row]) -> None:
        self.source, self.line_word, self.headings = source, line_word, headings
        self.skipped: list[NumberedRow] = []
        self._packer = RowPacker(len(headings))
        self._tidy_headings = [tidy(heading) for heading in headings]
        # Only a header with words is known when it comes again: data may well match 0, 1, 2.
        has_words = any(name and not read_numeral(name) for name in self._tidy_headings)
        self._header = [canonical(name) for name in self._tidy_headings] if has_words else []
        self._first_cells = {tidy(row[0]) for row in head if filled(row) > 1}
        self._last_row: NumberedRow | None = None
        self._needed = extent(headings) or max(
            extent(row) for row in head if len(row) == len(headings)
        )
        """The number of fields that a row must have. Trailing separators may add blank ones."""

    def read(self, rows: Iterable[NumberedRow]) -> None:
        width, last = len(self.headings), self._needed - 1
        cases = (str, str.lower, str.upper, str.title)
        suspect = {"", *(case(name.strip(_RULING)) for name in self.headings for case in cases)}
        for line, row in rows:
            # For speed, a row of the right width that ends in an ordinary value passes unexamined.
            if len(row) != width or row[last].strip(_RULING) in suspect:
                if not self._is_data(line, row):
                    continue
                row = self._fitted(line, row)
            self._packer.add(line, row)
            self._last_row = line, row

    def _is_data(self, line: int, row: Row) -> bool:
        text = "".join(row).strip()
        if not text:
            return False
        is_short = len(row) < self._needed
        is_note = not text.strip(_RULING) or (is_comment(row) and is_short)
        if text == row[0].strip() and self._needed > 1:
            # A first cell by itself is a subtitle, unless rows of data begin with it too.
            is_note |= is_short or (self._needed > 2 and tidy(row[0]) not in self._first_cells)
        if is_note or self._repeats_header(line, row):
            self.skipped.append((line, row))
            return False
        return True

    def _repeats_header(self, line: int, row: Row) -> bool:
        if canonical(tidy(row[0])) not in self._header:
            return False
        cells = [canonical(tidy(cell)) for cell in row]
        if all(cell == name for cell, name in zip(cells, self._header, strict=False)):
            return True
        if sorted(cells) == sorted(self._header):
            raise InputError(
                f"{self.source}, {self.line_word} {line}: the header comes again, in another "
                "order. Put the columns under it in the order of those above."
            )
        return False

    def _fitted(self, line: int, row: Row) -> Row:
        """Give a row the header's width, if only blank cells at its end make the difference."""
        width = len(self.headings)
        is_short = len(row) < self._needed
        if is_short or (len(row) != width and filled(row[self._needed :])):
            cure = "Put quotes around any value that holds the separator"
            if is_short:
                cure = "Add a separator for each value that is missing"
            raise InputError(
                f"{self.source}, line {line}: {counted(len(row), 'field')} where the table has "
                f"{self._needed}. {cure}, or remove the line."
            )
        return row[:width] + [""] * (width - len(row))

    def finish(self, total: re.Pattern[str]) -> RawTable:
        """Return the table, without a closing total, empty columns and notes beside it."""
        whole = RawTable(self.source, self.headings, *self._packer.finish(), self.line_word)
        self._skip_total(whole, total)
        rows, remarks = len(whole.lines), _describe_skipped(self.skipped, self.line_word)
        kept: list[int] = []
        is_past_a_gap = False
        for index, heading in enumerate(self._tidy_headings):
            is_surely_data = heading and not is_past_a_gap
            cells = rows if is_surely_data else filled(whole.strings(index))
            if not (heading or cells) and (whole.has_header or index >= self._needed):
                is_past_a_gap = bool(kept)
            elif (is_past_a_gap or index >= self._needed) and 0 < cells < rows / 4:
                remarks.append(f"Left out as notes beside the table: {quoted(whole.names[index])}.")
            else:
                kept.append(index)
        headings = [self._tidy_headings[index] for index in kept]
        columns = [whole.columns[index] for index in kept]
        return replace(whole, headings=headings, columns=columns, remarks=remarks)

    def _skip_total(self, whole: RawTable, total: re.Pattern[str]) -> None:
        """Leave out a last row that is called Total or Average, unless others are too."""
        if self._last_row is None or len(whole.lines) == 1:
            return
        line, (first, *_) = self._last_row
        if total.fullmatch(tidy(first).rstrip(":")) and whole.strings(0).count(first) == 1:
            whole.keep_rows(whole.lines != line)
            self.skipped.append(self._last_row)
