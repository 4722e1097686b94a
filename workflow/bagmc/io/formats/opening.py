"""Telling a file's format by its content, and reading it."""

from pathlib import Path
from typing import Any

from bagmc.errors import InputError
from bagmc.io.formats.arff import is_arff, read_arff
from bagmc.io.formats.containers import open_text, read_bytes
from bagmc.io.formats.delimited import read_delimited
from bagmc.io.raw_table import Sheet

_WORKBOOK_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")


def read_sheet(path: Path, source: str, options: dict[str, Any]) -> Sheet:
    sheet = _read_any_format(read_bytes(path, source), source, options)
    if not len(sheet.lines):
        raise InputError(f"{sheet.source} names its columns but has no rows. Add the data.")
    return sheet


def _read_any_format(data: bytes, source: str, options: dict[str, Any]) -> Sheet:
    if data.startswith(b"PAR1\x15"):
        from bagmc.io.formats.parquet import read_parquet

        return read_parquet(data, source)
    if data.startswith(_WORKBOOK_STARTS):
        from bagmc.io.formats.excel import read_excel

        return read_excel(data, source, options)
    text = open_text(data, source, options.get("encoding"))
    line_count = data.count(b"\n") or data.count(b"\r")
    try:
        if is_arff(text):
            return read_arff(text, source, line_count)
        return read_delimited(text, source, line_count, options)
    except UnicodeError:
        raise InputError(
            f"{source} is not all {text.encoding} text. Save it as UTF-8, or set `encoding`."
        ) from None
