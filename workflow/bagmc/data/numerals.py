"""Cells as numbers, however a person or a spreadsheet wrote them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bagmc.data.categories import MISSING, look_up, sample, tidy

NO_NUMBER = MISSING | {"none", "missing", "unknown", "nil", "-", "--", "–", "—", ".", ".."}
_AS_NAN = dict.fromkeys(["", " ", "?", " ?", "NA", "N/A", "NULL", "null", "None"], "nan")
_CURRENCIES = "$€£¥₹"
_NUMERAL = re.compile(
    rf"""(?P<open>\()? (?P<sign>[-+]?) (?P<currency>[{_CURRENCIES}]?) \ ? (?P<late_sign>-?)
    (?P<digits>[.,]?\d(?:[\d.,'’ ]{{0,40}}\d)?\.?) (?P<exponent>[eE][-+]?\d+)? \ ?
    (?P<unit>[%‰{_CURRENCIES}] | °?[^\W\d_]{{0,12}} (?:/[^\W\d_]{{1,6}})? (?:(?<=m)[23])?)
    (?P<last_sign>-?) (?(open)\))""",
    re.VERBOSE,
)
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:{gap}\d{{2,3}})*{gap}\d{{3}})(?:[{mark}](\d*))?")
    for mark, gap in ((".", "[,'’ ]"), (",", "[.'’ ]"))
}
_GAPS = dict.fromkeys(map(ord, ".,'’ "))


class Numeral(NamedTuple):
    values: dict[str, float]
    """Its value under each decimal mark that makes sense of it."""
    unit: str


class Numbers(NamedTuple):
    values: np.ndarray
    strays: np.ndarray
    """Marks the cells that hold something other than a number or a sign for a missing value."""
    unit: str = ""


class AmbiguousCellError(Exception):
    """A cell has two readings, and nothing in the file tells which is meant."""

    def __init__(self, row: int, cell: str, cure: str) -> None:
        super().__init__(cure)
        self.row, self.cell, self.cure = row, cell, cure


def read_numeral(cell: str) -> Numeral | None:
    text = unicodedata.normalize("NFKC", tidy(cell)).replace("−", "-").replace("–", "-")
    if not (parts := _NUMERAL.fullmatch(text)):
        return None
    negative = parts["open"] or "-" in parts["sign"] + parts["late_sign"] + parts["last_sign"]
    values = {}
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(parts["digits"]):
            value = float(f"{digits[1].translate(_GAPS)}.{digits[2] or 0}{parts['exponent'] or ''}")
            values[mark] = -value if negative else value
    return Numeral(values, parts["currency"] + parts["unit"]) if values else None


def is_blank(cell: str) -> bool:
    """Tell whether a cell in a column of numbers stands for a missing one."""
    return tidy(cell).casefold() in NO_NUMBER


def proven_marks(numerals: Iterable[Numeral | None]) -> Counter[str]:
    """Count the numerals that only one decimal mark makes sense of, by that mark."""
    return Counter(next(iter(n.values)) for n in numerals if n and len(n.values) == 1)


def read_numbers(cells: list[str], decimal: str | None) -> Numbers | None:
    """Read a column as numbers, unless most of it plainly holds something else.

    `decimal` is the file's decimal mark, if known. It settles cells such as 1,234 where the rest
    of the column does not.
    """
    if (values := _plain_numbers(cells, decimal)) is not None:
        return Numbers(values, np.zeros(len(cells), bool))
    glimpse = [cell for cell in sample(cells) if not is_blank(cell)]
    if len(glimpse) >= 20 and 2 * sum(map(bool, map(read_numeral, glimpse))) < len(glimpse):
        return None
    counts = Counter(cells)
    numerals = {cell: numeral for cell in counts if (numeral := read_numeral(cell))}
    unit = _commonest_unit(numerals, counts)
    numerals = {cell: n for cell, n in numerals.items() if _fits_unit(n, unit)}
    mark = _choose_mark(cells, numerals, decimal)
    value_of = {cell: _value(cell, numerals.get(cell), mark) for cell in counts}
    is_stray = {cell: math.isnan(value_of[cell]) and not is_blank(cell) for cell in counts}
    return Numbers(look_up(cells, value_of, np.float64), look_up(cells, is_stray, bool), unit)


def _plain_numbers(cells: list[str], decimal: str | None) -> np.ndarray | None:
    """The fast way, for cells that `float` reads as they were meant."""
    text = "\0".join(cells)
    if "_" in text or (decimal != "." and "." in text):
        return None
    if decimal == "," and "," in text:
        if not proven_marks(map(read_numeral, sample(cells)))[","]:
            return None
        cells = text.replace(",", ".").split("\0")
    for spellings in (cells, map(_AS_NAN.get, cells, cells)):
        try:
            return np.fromiter(map(float, spellings), np.float64, len(cells))
        except ValueError:
            continue
    return None


def _commonest_unit(numerals: dict[str, Numeral], counts: Counter[str]) -> str:
    units: Counter[str] = Counter()
    for cell, numeral in numerals.items():
        units[numeral.unit] += counts[cell]
    if units.keys() & set(_CURRENCIES):
        del units[""]
    return max(units, key=units.__getitem__, default="")


def _fits_unit(numeral: Numeral, unit: str) -> bool:
    """5 kg must not pass for 5 g, nor 5k for 5. A currency or a zero may go without its sign."""
    if not numeral.unit:
        return unit in _CURRENCIES or 0 in numeral.values.values()
    return numeral.unit == unit or (
        len(unit) > 2 and numeral.unit.casefold().rstrip("s") == unit.casefold().rstrip("s")
    )


def _choose_mark(cells: list[str], numerals: dict[str, Numeral], decimal: str | None) -> str:
    """Return the decimal mark for cells like 1,234, or '' if it is whichever mark they hold."""
    if proven := proven_marks(numerals.values()):
        return next(iter(proven)) if len(proven) == 1 else ""
    doubtful = [cell for cell, numeral in numerals.items() if len({*numeral.values.values()}) > 1]
    # If every cell is in doubt, the two readings differ by a factor only.
    if decimal or len(doubtful) in (0, len(numerals)):
        return decimal or ""
    raise AmbiguousCellError(
        cells.index(doubtful[0]),
        doubtful[0],
        "may hold a decimal mark or a thousands mark. Set `decimal` to '.' or ','.",
    )


def _value(cell: str, numeral: Numeral | None, mark: str) -> float:
    if numeral is None:
        return math.inf if tidy(cell).casefold().lstrip("+-") in ("inf", "infinity") else math.nan
    return numeral.values.get(mark, min(numeral.values.values(), key=abs))
