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
from bagmc.io.categories import fold
from bagmc.io.formats.layout import Record, lay_out, read_head, row_naming
from bagmc.io.limits import check_shape
from bagmc.io.numerals import decimal_mark
from bagmc.io.raw_table import Sheet, spell
from bagmc.phrases import listed, quoted


def read_excel(data: bytes, source: str, options: dict[str, Any]) -> Sheet:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        page = _choose_page(book, source, options)
    except CalamineError as error:
        raise InputError(
            f"{source} cannot be opened as a workbook: {error}. Save it again, with no password."
        ) from None
    if len(book.sheet_names) > 1:
        source = f"{source} (sheet {page.name})"
    check_shape(source, page.height, page.width)
    # Only numbers that were stored as text can tell the mark. The others are written to match.
    texts = (cell for row in islice(_rows(page), 200) for cell in row if isinstance(cell, str))
    decimal = options.get("decimal") or decimal_mark(texts, ",") or "."
    sheet = lay_out(source, _records(page, decimal), options, "row")
    sheet.decimal = decimal
    return sheet


def _choose_page(book: CalamineWorkbook, source: str, options: dict[str, Any]) -> CalamineSheet:
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    option = options.get("sheet_option", "sheet")
    if (wanted := options.get(option)) is not None:
        names = [_find_name(names, str(wanted), source)]
    elif options.get("sheet") in names:
        names = [options["sheet"]]
    pages = [_load_page(book, name) for name in names]
    filled = [page for page in pages if min(page.height, page.width) > 1] or pages[:1]
    choices = [page for page in filled if _has_column(page, options.get("target"))] or filled
    if len(choices) == 1:
        return choices[0]
    target = quoted(str(options.get("target")))
    fact = f"the column {target} in several sheets" if choices is not filled else "several sheets"
    raise InputError(
        f"{source} has {fact}: {listed([repr(page.name) for page in choices], 12)}. "
        f"Name one as `{option}`."
    )


def _load_page(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _find_name(names: list[str], wanted: str, source: str) -> str:
    if wanted in names:
        return wanted
    for name in names:
        if fold(name) == fold(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{source} has no sheet {wanted!r}. {suggestion(wanted, names)}")


def _has_column(page: CalamineSheet, target: str | int | None) -> bool:
    return row_naming(target, [row for _, row in read_head(_records(page, "."))]) is not None


def _rows(page: CalamineSheet) -> Iterator[list[Any]]:
    """The rows start from the sheet's first, and their cells from the first column in use."""
    return page.iter_rows() if page.height else iter([])


def _records(page: CalamineSheet, decimal: str) -> Iterator[Record]:
    """Yield each row as text. A cell that is merged downwards counts in every row it covers."""
    merged_upwards = _merged_upwards(page)
    above: list[str] = []
    for index, row in enumerate(_rows(page)):
        cells = [_text(cell, decimal) for cell in row]
        for column in merged_upwards.get(index, []):
            cells[column] = above[column]
        yield index + 1, (above := cells)


def _merged_upwards(page: CalamineSheet) -> dict[int, list[int]]:
    """Return, by row, the cells that are merged with the one above."""
    cells = defaultdict(list)
    with suppress(MergedCellsNotSupported):
        for (top, column), (bottom, _) in page.merged_cell_ranges:
            if page.start and page.end and page.start[1] <= column <= page.end[1]:
                for row in range(top + 1, min(bottom, page.end[0]) + 1):
                    cells[row].append(column - page.start[1])
    return cells


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(hours=1)
    return spell(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)
