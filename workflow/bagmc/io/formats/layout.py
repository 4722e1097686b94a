"""Finding the table among the titles, headers, notes and totals of a text file or a worksheet."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, repeat
from statistics import median_high, mode
from typing import Any

from bagmc.errors import InputError
from bagmc.io.categories import fold, tidy
from bagmc.io.limits import check_shape
from bagmc.io.numerals import is_blank, read_numeral
from bagmc.io.raw_table import Sheet, column_number
from bagmc.io.string_columns import RowPacker, unpack
from bagmc.phrases import counted, listed, quoted

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

_HEAD_ROWS = 200
_HEAD_CELLS = 1_000_000
_PROFILED_COLUMNS = 30
_RULING = " \t\xa0-–—="
_TOTAL = re.compile(r"(grand )?totals?|sum(me)?|gesamt|average|mean", re.IGNORECASE)


def read_head(records: Iterator[Record]) -> list[Record]:
    """Take the first rows that hold anything."""
    head, cells = [], 0
    for line, row in records:
        if _filled(row):
            head.append((line, row))
            cells += len(row)
        if len(head) == _HEAD_ROWS or cells > _HEAD_CELLS:
            break
    return head


def row_naming(target: str | int | None, rows: list[list[str]]) -> int | None:
    """Return the index of the row that holds the target's name among other names."""
    if target is None or column_number(target) is not None or not rows:
        return None
    name, usual = fold(str(target)), median_high(map(_filled, rows))
    naming = (i for i, row in enumerate(rows) if _filled(row) > 1 and name in map(fold, row))
    first = next(naming, None)
    if first is None:
        return None
    found = next((i for i in chain([first], naming) if _filled(rows[i]) >= usual - 1), first)
    return None if _is_a_value(name, rows[found], rows[:found], rows[found + 1 :]) else found


def _is_a_value(name: str, row: list[str], above: list[list[str]], below: list[list[str]]) -> bool:
    """Tell whether a row of data holds the name, as when a class is given for the target."""
    others = ["" if fold(cell) == name else cell for cell in row]
    found = _compare(others, [other for other in below if other != row])
    is_under_a_row = any(_filled(other) >= _filled(row) for other in above)
    return is_under_a_row and found["number"] + found["recurring"] > found.total() / 2


def lay_out(
    source: str, records: Iterable[Record], options: dict[str, Any], line_word: str = "line"
) -> Sheet:
    records = iter(records)
    if not (head := read_head(records)):
        raise InputError(f"{source} is empty. Give a file that holds a table.")
    rows = [row for _, row in head]
    if max(map(_filled, rows)) < 2:
        raise InputError(
            f"{source} seems to have a single column, and a table needs a target and predictors. "
            "If an unusual character separates its fields, set `separator`."
        )
    header = _find_header(rows, options)
    if header is None:
        start = _first_full_row(rows)
        headings = [""] * mode(len(row) for row in rows[start:] if _filled(row) > 1)
    else:
        start, headings = _headings(rows, header)
    check_shape(source, 0, len(headings))
    body = _Body(source, line_word, headings, rows[start:])
    body.skipped = [record for index, record in enumerate(head[:start]) if index != header]
    body.read(chain(head[start:], records))
    sheet = body.sheet()
    if header is not None and headings == ["", *rows[header]]:
        sheet.notices.append(
            "Rows have one field more than the header, so their first is taken for a row's name. "
            "If it is not, put quotes around the values that hold the separator."
        )
    return sheet


def _filled(row: list[str]) -> int:
    return len(row) - [*map(str.strip, row)].count("")


def _extent(row: list[str]) -> int:
    return next((len(row) - i for i, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _find_header(rows: list[list[str]], options: dict[str, Any]) -> int | None:
    if options.get("header") is False:
        return None
    if (naming := row_naming(options.get("target"), rows)) is not None:
        return naming
    usual = median_high(map(_filled, rows))
    wide = [i for i, row in enumerate(rows) if _filled(row) > max(usual / 2, 1)]
    width = median_high(map(_extent, rows))
    # Row names may lack a heading, but a comment is a header only if it fits exactly.
    fitting = (i for i in wide if len(rows[i]) >= width - (not _is_comment(rows[i])))
    first = next(fitting, wide[0])
    return (
        first if options.get("header") or _names_columns(rows[first], rows[first + 1 :]) else None
    )


def _first_full_row(rows: list[list[str]]) -> int:
    full = [index for index, row in enumerate(rows) if _filled(row) > 1]
    return next((index for index in full if not _is_comment(rows[index])), full[0])


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith(("# ", "% ", "//"))


def _compare(row: list[str], below: list[list[str]]) -> Counter[str]:
    """Count the ways in which a row's cells agree or disagree with the columns under them."""
    ends = range(len(row))
    found: Counter[str] = Counter()
    for index in {*ends[:_PROFILED_COLUMNS], *ends[-_PROFILED_COLUMNS:]}:
        column = [tidy(r[index]) for r in below[:60] if index < len(r) and not is_blank(r[index])]
        if is_blank(row[index]) or not column:
            continue
        distinct = set(column)
        if sum(map(bool, map(read_numeral, distinct))) >= 0.7 * len(distinct):
            found["number" if read_numeral(row[index]) else "word over numbers"] += 1
        elif fold(row[index]) in map(fold, {r[index] for r in below if index < len(r)}):
            found["recurring"] += 1
        elif 2 * len(distinct) <= len(column):
            found["new"] += 1
    return found


def _names_columns(row: list[str], below: list[list[str]]) -> bool:
    names = [tidy(cell) for cell in row if cell.strip()]
    if len(names) > 2 and names == [str(number) for number in range(len(names))]:
        return True
    found = _compare(row, [other for other in below if other[1:] != row[1:]] or below)
    unlike = found["word over numbers"] + found["new"]
    if not found["number"]:
        return unlike > found["recurring"] or not found["recurring"]
    numbers = [int(name) for name in names if name.isdecimal()]
    steps = {after - before for before, after in pairwise(numbers)}
    are_serial = len(numbers) == len(names) - unlike > 1 and steps == {1}
    return unlike > found["number"] + found["recurring"] or (unlike > 0 and are_serial)


def _headings(rows: list[list[str]], header: int) -> tuple[int, list[str]]:
    """Return the index of the first row of data, and the headings."""
    headings, below = rows[header], rows[header + 1 :]
    if not below:
        return header + 1, headings
    # R leaves out the heading of the row names.
    one_longer = [row for row in below if _extent(row) == len(headings) + 1]
    if len(one_longer) == len({row[0] for row in one_longer}) > max(len(below) / 2, 1):
        return header + 1, ["", *headings]
    found = _compare(below[0], below[1:])
    if found["word over numbers"] and not found["number"] and not found["recurring"]:
        units = chain(below[0], repeat(""))
        return header + 2, [
            name.strip() or unit for name, unit in zip(headings, units, strict=False)
        ]
    return header + 1, headings


class _Body:
    """Gathers the rows of data, and notes what lies between them."""

    def __init__(
        self, source: str, line_word: str, headings: list[str], head: list[list[str]]
    ) -> None:
        self.source, self.line_word, self.headings = source, line_word, headings
        self.skipped: list[Record] = []
        self._packer = RowPacker(len(headings))
        self._tidy_headings = [tidy(heading) for heading in headings]
        # A row of data may well match headings such as 0, 1, 2.
        has_words = any(name and not read_numeral(name) for name in self._tidy_headings)
        self._folded_headings = [fold(name) for name in self._tidy_headings if has_words]
        self._first_cells = {tidy(row[0]) for row in head if _filled(row) > 1}
        self._latest: Record | None = None
        self._needed = _extent(headings) or max(
            _extent(row) for row in head if len(row) == len(headings)
        )

    def read(self, records: Iterable[Record]) -> None:
        width, last = len(self.headings), self._needed - 1
        cases = (str, str.lower, str.upper, str.title)
        unusual = {"", *(case(name.strip(_RULING)) for name in self.headings for case in cases)}
        for line, row in records:
            if len(row) != width or row[last].strip(_RULING) in unusual:
                if not self._is_data(line, row):
                    continue
                row = self._fitted(line, row)
            self._packer.add(line, row)
            self._latest = line, row

    def _is_data(self, line: int, row: list[str]) -> bool:
        text = "".join(row).strip()
        if not text:
            return False
        first, fits = tidy(row[0]), len(row) >= self._needed
        is_note = not text.strip(_RULING) or (_is_comment(row) and not fits)
        if text == row[0].strip():
            is_note |= not fits or (self._needed > 2 and first not in self._first_cells)
        if is_note or self._repeats_header(line, row):
            self.skipped.append((line, row))
            return False
        return True

    def _repeats_header(self, line: int, row: list[str]) -> bool:
        if fold(tidy(row[0])) not in self._folded_headings:
            return False
        cells = [fold(tidy(cell)) for cell in row]
        if all(a == b for a, b in zip(cells, self._folded_headings, strict=False)):
            return True
        if sorted(cells) == sorted(self._folded_headings):
            raise InputError(
                f"{self.source}, {self.line_word} {line}: the header comes again, in another "
                "order. Put the columns under it in the order of those above."
            )
        return False

    def _fitted(self, line: int, row: list[str]) -> list[str]:
        width = len(self.headings)
        if len(row) != width and (len(row) < self._needed or _filled(row[self._needed :])):
            cause = "Put quotes around any value that holds the separator"
            if len(row) < self._needed:
                cause = "Add a separator for each value that is missing"
            raise InputError(
                f"{self.source}, line {line}: {counted(len(row), 'field')} where the table has "
                f"{self._needed}. {cause}, or remove the line."
            )
        return row[:width] + [""] * (width - len(row))

    def _skip_total(self, whole: Sheet) -> None:
        """Leave out a last row that is called Total or Average, unless others are too."""
        if self._latest is None:
            return
        line, (first, *_) = self._latest
        if _TOTAL.fullmatch(tidy(first).rstrip(":")) and unpack(whole.packs(0)).count(first) == 1:
            whole.restrict(whole.lines != line)
            self.skipped.append(self._latest)

    def sheet(self) -> Sheet:
        whole = Sheet(self.source, self.headings, *self._packer.finish())
        self._skip_total(whole)
        columns, lines = whole.columns, whole.lines
        kept: list[int] = []
        notices = self._describe_skipped()
        is_beside = False
        for index, heading in enumerate(self._tidy_headings):
            filled = (
                len(lines) if heading and not is_beside else _filled(unpack(whole.packs(index)))
            )
            if not (heading or filled) and (whole.has_header or index >= self._needed):
                is_beside = bool(kept)
            elif (is_beside or index >= self._needed) and 0 < 4 * filled < len(lines):
                name = quoted(whole.names[index])
                notices.append(f"Left out as notes beside the table: {name}.")
            else:
                kept.append(index)
        headings = [self._tidy_headings[index] for index in kept]
        columns = [columns[index] for index in kept]
        return Sheet(self.source, headings, columns, lines, self.line_word, notices=notices)

    def _describe_skipped(self) -> list[str]:
        if not self.skipped:
            return []
        places = [f"{line} ({quoted(tidy(' '.join(row)))})" for line, row in self.skipped]
        word = self.line_word + "s" * (len(places) > 1)
        return [f"Skipped as no part of the data: {word} {listed(places, 3)}."]
