"""Telling a file's format and encoding by its content, and handing it to the right reader."""

import io
from pathlib import Path

from bagmc.errors import InputError
from bagmc.io.formats.arff import is_arff, read_arff
from bagmc.io.formats.compression import read_bytes
from bagmc.io.formats.delimited import read_delimited
from bagmc.io.options import ReadingSettings
from bagmc.io.raw_table import RawTable

_PARQUET_START = b"PAR1\x15"
_WORKBOOK_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
# Given a free choice, chardet takes the £, ² or ° of a Western table for Thai or Central European.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def read_raw_table(path: Path, source: str, options: ReadingSettings, is_test: bool) -> RawTable:
    """`source` is the file's name for messages, and `is_test` says that it has the test rows."""
    data = read_bytes(path, source)
    if data.startswith(_PARQUET_START):
        from bagmc.io.formats.parquet import read_parquet

        table = read_parquet(data, source)
    elif data.startswith(_WORKBOOK_STARTS):
        from bagmc.io.formats.excel import read_excel

        table = read_excel(data, source, options, is_test)
    else:
        table = _read_text(data, source, options)
    if not len(table.lines):
        raise InputError(f"{table.source} names its columns but has no rows. Add the data.")
    return table


def _read_text(data: bytes, source: str, options: ReadingSettings) -> RawTable:
    encoding = options.encoding or _detect_encoding(data, source)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    except LookupError:
        raise InputError(
            f"{source}: {encoding!r} is no known `encoding`. Try utf-8, utf-16 or cp1250."
        ) from None
    line_count = data.count(b"\n") or data.count(b"\r")
    try:
        if is_arff(text):
            return read_arff(text, source, line_count)
        return read_delimited(text, source, line_count, options)
    except UnicodeError:
        raise InputError(
            f"{source} is not all {encoding} text. Save it as UTF-8, or set `encoding`."
        ) from None


def _detect_encoding(data: bytes, source: str) -> str:
    import chardet

    # The only accent may be in the last row, so the whole file is looked at.
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    if (encoding := found["encoding"]) is None:
        raise InputError(
            f"{source} is not CSV, TSV, Excel, Parquet or ARFF. Save it as one of these, or, "
            "if it is text with control characters, set `encoding`."
        )
    return encoding
