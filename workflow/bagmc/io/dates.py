"""Cells as dates, counted in days since 1970, or as times of day, counted in hours."""

import re
import warnings
from collections import Counter

import numpy as np

from bagmc.io.categories import tidy
from bagmc.io.numerals import AmbiguousCellError, Numbers, is_blank
from bagmc.io.string_columns import PackedStrings, sample_cells, unpack

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(?:1[6-9]|2[01])\d\d"
_THREE_NUMBERS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:,?[ T](.*))?")
_MONTH_AND_YEAR = re.compile(rf"(0?[1-9]|1[0-2])[-/.]({_YEAR})")
# Dates whose order is beyond doubt: the year comes first, or the month is a word.
_PLAIN_DATE = re.compile(
    rf"""{_YEAR} (?: ([-/.])\d\d?\1\d\d? (?:[ T].*)? | [-/]\d\d | -?Q[1-4] )
    | (?:[a-z]{{3,9}},?\ )? (?:
        \d\d?(?:st|nd|rd|th|\.)? [- /]? {_MONTH} ,?[- /]? (?:\d{{4}}|\d\d)
        | {_MONTH} [- ] (?:\d\d?(?:st|nd|rd|th)?,?[- ])? {_YEAR}
    ) (?:,?[ :].*)?""",
    re.VERBOSE | re.IGNORECASE,
)
_CLOCK = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?", re.IGNORECASE)
# For each order, the groups of _THREE_NUMBERS that hold the year, the month and the day.
_GROUPS = {"dmy": (4, 3, 1), "mdy": (4, 1, 3), "ymd": (1, 3, 4)}


def read_dates(column: PackedStrings, order: str | None) -> Numbers | None:
    """Read a column as dates or times, unless most of it plainly holds something else."""
    sample = [cell for cell in sample_cells(column) if not is_blank(cell)]
    if len(sample) < 20:
        sample = [cell for cell in dict.fromkeys(unpack(column)) if not is_blank(cell)][:200]
    are_clocks = 2 * sum(bool(_CLOCK.fullmatch(tidy(cell))) for cell in sample) > len(sample)
    are_dates = 2 * sum(_is_date(_with_day(cell)) for cell in sample) > len(sample)
    if not (are_clocks or are_dates):
        return None
    cells = unpack(column)
    if are_clocks:
        return Numbers.from_cells(cells, {cell: _hours(tidy(cell)) for cell in set(cells)}, "hours")
    return Numbers.from_cells(cells, _days_by_cell(cells, order), "days since 1970")


def _with_day(cell: str) -> str:
    """Tidy a cell, and turn a month such as 12.2023 into its first day."""
    text = tidy(cell)
    month = _MONTH_AND_YEAR.fullmatch(text)
    return f"{month[2]}-{month[1]}-1" if month else text


def _is_date(text: str) -> bool:
    return bool(_PLAIN_DATE.fullmatch(text) or _THREE_NUMBERS.fullmatch(text))


def _hours(text: str) -> float:
    if not (clock := _CLOCK.fullmatch(text)):
        return np.nan
    hour = int(clock[1])
    if clock[4]:
        hour = hour % 12 + (12 if clock[4].lower() == "pm" else 0)
    return hour + int(clock[2]) / 60 + float(clock[3] or 0) / 3600


def _days_by_cell(cells: list[str], order: str | None) -> dict[str, float]:
    texts = {cell: _with_day(cell) for cell in dict.fromkeys(cells)}
    plain = {cell: text for cell, text in texts.items() if _PLAIN_DATE.fullmatch(text)}
    triples = {c: parts for c, text in texts.items() if (parts := _THREE_NUMBERS.fullmatch(text))}
    if triples:
        order = order or _order(cells, triples)
        fitting = {cell: parts for cell, parts in triples.items() if _fits(parts, order)}
        plain |= {cell: _year_first(parts, order) for cell, parts in fitting.items()}
    days = _days(list(plain.values())).tolist()
    return dict.fromkeys(texts, np.nan) | dict(zip(plain, days, strict=True))


def _fits(parts: re.Match[str], order: str) -> bool:
    _, month, day = (int(parts[group]) for group in _GROUPS[order])
    return 1 <= month <= 12 and 1 <= day <= 31


def _order(cells: list[str], triples: dict[str, re.Match[str]]) -> str:
    """Return the one order of day, month and year that suits the whole column."""
    first = next(iter(triples.values()))
    orders = ["dmy", "mdy", "ymd"] if first[2] == "-" and len(first[4]) == 2 else ["dmy", "mdy"]
    fitting = Counter({o: sum(_fits(parts, o) for parts in triples.values()) for o in orders})
    (best, best_count), (rival, rival_count) = fitting.most_common(2)
    for cell, parts in triples.items():
        if _fits(parts, best):
            is_tie = best_count == rival_count
            is_in_doubt = is_tie and _year_first(parts, best) != _year_first(parts, rival)
        else:
            is_in_doubt = _fits(parts, rival)
        if is_in_doubt:
            cure = f"leaves day and month in doubt. Set `date_order` to {best} or {rival}."
            raise AmbiguousCellError(cells.index(cell), cell, cure)
    return best


def _year_first(parts: re.Match[str], order: str) -> str:
    year, month, day = (int(parts[group]) for group in _GROUPS[order])
    if year < 100:
        year += 2000 if year < 69 else 1900
    return f"{year}-{month:02}-{day:02} {parts[5] or ''}".strip()


def _days(texts: list[str]) -> np.ndarray:
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    spellings = np.array(texts, object)
    days = np.full(len(texts), np.nan)
    with warnings.catch_warnings(action="ignore"):
        # Each parser takes what the faster ones left. None stands for the first date's format.
        for date_format in ("ISO8601", None, "mixed"):
            if not len(left := np.flatnonzero(np.isnan(days))):
                break
            moments = pd.to_datetime(
                spellings[left],
                format=date_format or guess_datetime_format(spellings[left[0]]) or "mixed",
                utc=True,
                errors="coerce",
            )
            since = moments.tz_localize(None).as_unit("us").to_numpy() - np.datetime64("1970")
            days[left] = since / np.timedelta64(1, "D")
    return days
