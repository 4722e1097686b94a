"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import chain, islice
from operator import itemgetter
from typing import TextIO

from bagmc.errors import InputError
from bagmc.io.formats.header import NumberedRow, read_head
from bagmc.io.formats.layout import find_table
from bagmc.io.limits import check_shape
from bagmc.io.numerals import decimal_mark
from bagmc.io.options import ReadingSettings
from bagmc.io.raw_table import RawTable

# Of two that fit equally well the earlier wins, since the later often occurs inside values.
_SEPARATORS = "\t;|, "
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_CHARACTERS = 200_000
_LONGEST_FIELD = 2**31 - 1


class _Quoting(Enum):
    STANDARD = auto()
    LOOSE = auto()
    """Also allows a backslash before a quotation mark, and spaces after a quoted value."""
    NONE = auto()


class _QuotingError(Exception):
    """Its argument is the line of a row whose quotes do not pair up."""


def read_delimited(
    text: TextIO, source: str, line_count: int, options: ReadingSettings
) -> RawTable:
    csv.field_size_limit(_LONGEST_FIELD)
    opening = text.readlines(_SAMPLE_CHARACTERS)
    opening += islice(text, max(20 - len(opening), 0))
    separator = _separator(source, opening, options.separator)
    head = [row for _, row in read_head(enumerate(_lenient_rows(opening, separator)))]
    check_shape(source, line_count - 1, min(map(len, head[-3:]), default=0))
    # The styles are tried in turn. Tab-separated files are often written with no quoting.
    styles = list(_Quoting) if separator == "\t" else [_Quoting.STANDARD, _Quoting.LOOSE]
    unpaired_lines = []
    for style in styles if options.quotes else [_Quoting.NONE]:
        text.seek(0)
        try:
            rows = _rows(text, separator, style, options.skip.get(source, 0))
            table = find_table(source, rows, options)
        except _QuotingError as error:
            unpaired_lines.append(error.args[0])
        except InputError:
            # If a stricter style found unpaired quotes, those are the likelier cause.
            if not unpaired_lines:
                raise
        else:
            table.decimal = options.decimal or decimal_mark(chain(*head), separator)
            return table
    raise InputError(
        f"{source}, line {unpaired_lines[0]}: a quotation mark opens a value and none closes it. "
        'Close it, and write any quotation mark inside the value twice ("").'
    )


def _lenient_rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(source: str, lines: list[str], given: str | None) -> str:
    if given is not None:
        given = _SEPARATOR_NAMES.get(given, given)
        if len(given) != 1 or given in '"\r\n':
            raise InputError(f"{source}: `separator` must be one character, such as ';', or `tab`.")
        return given
    fits = {separator: _regularity(lines, separator) for separator in _SEPARATORS}
    # Text is full of spaces, so they separate only where nothing else does.
    best = max(_SEPARATORS[:-1], key=fits.__getitem__)
    return " " if fits[best] < 0.5 and fits[" "] > max(fits[best], 0.5) else best


def _regularity(lines: list[str], separator: str) -> float:
    """Return the share of rows that a separator cuts into the same number of fields."""
    rows = islice(_lenient_rows([line.strip(" \r\n") for line in lines[:300]], separator), 100)
    widths = Counter(len(row) for row in rows if row)
    return max((n for width, n in widths.items() if width > 1), default=0) / (widths.total() or 1)


def _rows(
    lines: Iterable[str], separator: str, style: _Quoting, skip: int
) -> Iterator[NumberedRow]:
    """Only lines with quotes go through `csv`, which takes three times as long as a split."""
    lines = islice(lines, skip, None)
    if style is _Quoting.LOOSE:
        end = rf"(?={re.escape(separator)}|[\r\n]|$)"
        padding = re.compile(rf'" +{end}')
        lines = (padding.sub('"', line.replace('\\"', '""')) for line in lines)
    numbered = enumerate(lines, skip + 1)
    for number, line in numbered:
        if '"' not in line or style is _Quoting.NONE:
            yield number, line.split() if separator == " " else line.rstrip("\r\n").split(separator)
            continue
        # A quoted value may go on over further lines, which the reader then takes from the loop.
        rest = chain([line], map(itemgetter(1), numbered))
        try:
            row = next(csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise _QuotingError(number) from None
        yield number, row
