"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TextIO

from bagmc.errors import InputError
from bagmc.io.formats.layout import Record, lay_out, read_head
from bagmc.io.limits import check_shape
from bagmc.io.numerals import decimal_mark
from bagmc.io.raw_table import Sheet

# Of two that fit equally well the earlier wins, since the later often occurs inside values.
_SEPARATORS = "\t;|, "
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_CHARACTERS = 200_000
_LONGEST_FIELD = 2**31 - 1


class _QuotingError(Exception):
    """Its argument is the line of a row whose quotes do not pair up."""


def read_delimited(text: TextIO, source: str, line_count: int, options: dict[str, Any]) -> Sheet:
    csv.field_size_limit(_LONGEST_FIELD)
    opening = text.readlines(_SAMPLE_CHARACTERS)
    opening += islice(text, max(20 - len(opening), 0))
    separator = _separator(source, opening, options.get("separator"))
    head = [row for _, row in read_head(enumerate(_leniently(opening, separator)))]
    check_shape(source, line_count - 1, min(map(len, head[-3:]), default=0))
    faults = []
    for style in _quoting_styles(separator, options):
        text.seek(0)
        try:
            records = _records(text, separator, style, options.get("skip", 0))
            sheet = lay_out(source, records, options)
        except _QuotingError as fault:
            faults.append(fault.args[0])
        except InputError:
            if not faults:
                raise
        else:
            sheet.decimal = options.get("decimal") or decimal_mark(chain(*head), separator)
            return sheet
    raise InputError(
        f"{source}, line {faults[0]}: a quotation mark opens a value and none closes it. "
        'Close it, and write any quotation mark inside the value twice ("").'
    )


def _leniently(lines: list[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(source: str, lines: list[str], given: str | None) -> str:
    if given is not None:
        given = _SEPARATOR_NAMES.get(given, given)
        if len(given) != 1 or given in '"\r\n':
            raise InputError(f"{source}: `separator` must be one character, such as ';', or `tab`.")
        return given
    fits = {separator: _regularity(lines, separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS[:-1], key=fits.__getitem__)
    return " " if fits[best] < 0.5 and fits[" "] > max(fits[best], 0.5) else best


def _regularity(lines: list[str], separator: str) -> float:
    """Return the share of rows that a separator cuts into the same number of fields."""
    rows = islice(_leniently([line.strip(" \r\n") for line in lines[:300]], separator), 100)
    widths = Counter(len(row) for row in rows if row)
    return max((n for width, n in widths.items() if width > 1), default=0) / (widths.total() or 1)


def _quoting_styles(separator: str, options: dict[str, Any]) -> list[str]:
    if options.get("quotes") is False:
        return ["none"]
    return ["standard", "loose", "none"] if separator == "\t" else ["standard", "loose"]


def _records(lines: Iterable[str], separator: str, style: str, skip: int) -> Iterator[Record]:
    """Yield each row. The loose style allows \\" in a quoted value, and spaces after it.

    Only lines with quotes go through `csv`, which takes three times as long as a split.
    """
    lines = islice(lines, skip, None)
    if style == "loose":
        end = rf"(?={re.escape(separator)}|[\r\n]|$)"
        padding = re.compile(rf'" +{end}')
        lines = (padding.sub('"', line.replace('\\"', '""')) for line in lines)
    numbered = enumerate(lines, skip + 1)
    for number, line in numbered:
        if '"' not in line or style == "none":
            yield number, line.split() if separator == " " else line.rstrip("\r\n").split(separator)
            continue
        rest = chain([line], map(itemgetter(1), numbered))
        try:
            row = next(csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise _QuotingError(number) from None
        yield number, row
