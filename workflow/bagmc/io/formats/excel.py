"""Excel and OpenDocument workbooks."""

import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
)

from bagmc.errors import InputError, suggestion
from bagmc.io.categories import canonical
from bagmc.io.formats.header import NumberedRow, read_head, row_naming
from bagmc.io.formats.layout import find_table
from bagmc.io.limits import check_shape
from bagmc.io.numerals import decimal_mark
from bagmc.io.options import ColumnReference, ReadingOptions
from bagmc.io.raw_table import RawTable, number_as_text
from bagmc.phrases import listed, quoted


def read_excel(data: bytes, source: str, options: ReadingOptions, is_test: bool) -> RawTable:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _choose_sheet(book, source, options, is_test)
    except CalamineError as error:
        raise InputError(
            f"{source} cannot be opened as a workbook: {error}. Save it again, with no password."
        ) from None
    if len(book.sheet_names) > 1:
        source = f"{source} (sheet {sheet.name})"
    check_shape(source, sheet.height, sheet.width)
    # Numbers that were stored as text show the decimal mark. The others are given the same.
    texts = (cell for row in islice(_rows(sheet), 200) for cell in row if isinstance(cell, str))
    decimal = options.decimal or decimal_mark(texts, ",") or "."
    table = find_table(source, _text_rows(sheet, decimal), options, "row")
    table.decimal = decimal
    return table


def _choose_sheet(
    book: CalamineWorkbook, source: str, options: ReadingOptions, is_test: bool
) -> CalamineSheet:
    """Return the sheet that is named, or else the only one that has the target or a table."""
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    option, wanted = ("test_sheet", options.test_sheet) if is_test else ("sheet", options.sheet)
    if wanted is not None:
        names = [_find_name(names, str(wanted), source)]
    elif options.sheet in names:
        names = [str(options.sheet)]
    sheets = [_load_sheet(book, name) for name in names]
    filled = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets[:1]
    with_target = [sheet for sheet in filled if _has_column(sheet, options.target)]
    choices = with_target or filled
    if len(choices) == 1:
        return choices[0]
    target = quoted(str(options.target))
    fact = f"the column {target} in several sheets" if with_target else "several sheets"
    raise InputError(
        f"{source} has {fact}: {listed([repr(sheet.name) for sheet in choices], 12)}. "
        f"Name one as `{option}`."
    )


def _load_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _find_name(names: list[str], wanted: str, source: str) -> str:
    if alike := [name for name in names if canonical(name) == canonical(wanted)]:
        return wanted if wanted in alike else alike[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{source} has no sheet {wanted!r}. {suggestion(wanted, names)}")


def _has_column(sheet: CalamineSheet, target: ColumnReference | None) -> bool:
    return row_naming(target, [row for _, row in read_head(_text_rows(sheet, "."))]) is not None


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """The rows start from the sheet's first, and their cells from the first column in use."""
    return sheet.iter_rows() if sheet.height else iter([])


def _text_rows(sheet: CalamineSheet, decimal: str) -> Iterator[NumberedRow]:
    """Yield each row as text. A cell that is merged downwards counts in every row it covers."""
    merged_upwards = _merged_upwards(sheet)
    above: list[str] = []
    for index, row in enumerate(_rows(sheet)):
        cells = [_text(cell, decimal) for cell in row]
        for column in merged_upwards.get(index, []):
            cells[column] = above[column]
        yield index + 1, cells
        above = cells


def _merged_upwards(sheet: CalamineSheet) -> dict[int, list[int]]:
    """Return, by row, the cells that are merged with the one above."""
    cells = defaultdict(list)
    with suppress(MergedCellsNotSupported):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            if sheet.start and sheet.end and sheet.start[1] <= column <= sheet.end[1]:
                for row in range(top + 1, min(bottom, sheet.end[0]) + 1):
                    cells[row].append(column - sheet.start[1])
    return cells


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(hours=1)
    return number_as_text(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)
