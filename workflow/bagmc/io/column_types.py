"""Deciding what each column holds, and whether it can serve as a predictor."""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from bagmc.errors import InputError
from bagmc.io import leak_checks as screening
from bagmc.io.aligned_files import Grid
from bagmc.io.categories import MISSING, Categories, read_categories, read_texts
from bagmc.io.column import Column
from bagmc.io.notices import Notice, notice, warning
from bagmc.io.numerals import AmbiguousCellError, Numbers
from bagmc.phrases import counted, quoted

_MOST_STRAYS = 0.1
_FEW_NUMBERS = 10
_FEW_MARKS = 3
_KEEP = "To use it, list it under `keep`."
_GROUP = "If rows that share a value are related, name it as `group`."


@dataclass
class Reading:
    """What became of one column of the file."""

    read_as: str
    note: str = ""
    column: Column | None = None
    notices: list[Notice] = field(default_factory=list)
    obstacle: str = ""
    """What kept a column of mostly numbers from being read as numbers."""


def left_out(name: str, reason: str, cure: str = "") -> Reading:
    text = f"{quoted(name)} {reason}, so it is left out. {cure}".strip()
    return Reading("left out", reason, notices=[notice(text)])


def read_as_text(grid: Grid, index: int) -> Reading:
    texts = read_texts(grid.strings(index))
    column = Column(grid.names[index], "text", texts.codes, texts.names)
    return Reading("text", _notes(counted(len(texts.names), "text"), texts.codes < 0), column)


def _categories(grid: Grid, index: int) -> Categories:
    """Among codes of a letter or two, NA is one more: Namibia, North America or sodium."""
    found = read_categories(cells := grid.strings(index))
    if found.names and all(name.isalpha() and len(name) <= 2 for name in found.names):
        has_pairs = any(len(name) == 2 and name.casefold() != "no" for name in found.names)
        return read_categories(cells, MISSING - {"na"}) if has_pairs else found
    return found


def read_as_categories(grid: Grid, index: int) -> Reading:
    found = _categories(grid, index)
    name, count = grid.names[index], len(found.names)
    note = _notes(f"{count:,} categor{'y' if count == 1 else 'ies'}", found.codes < 0)
    reading = Reading("categorical", note, Column(name, "categorical", found.codes, found.names))
    if found.merged:
        reading.notices.append(notice(f"In {quoted(name)}, read {found.describe_merges()}."))
    return reading


def read_by_content(grid: Grid, index: int, date_order: str | None) -> Reading:
    """Read a column as numbers, dates or categories: the first that suits it."""
    kind, name = grid.first.kinds.get(index), grid.names[index]
    if kind == "unreadable":
        return left_out(name, "holds lists, records or bytes")
    if kind == "categorical":
        return read_as_categories(grid, index)
    numbers = grid.numbers(index)
    if numbers and (kind == "numeric" or _is_convincing(grid, index, numbers)):
        return _numeric_reading(grid, index, numbers, "numeric")
    try:
        dates = grid.dates(index, date_order)
    except AmbiguousCellError as doubt:
        return left_out(name, "holds dates with two readings", grid.describe(doubt, index))
    if dates and _is_convincing(grid, index, dates):
        return _numeric_reading(grid, index, dates, "date")
    reading = read_as_categories(grid, index)
    if numbers and _distinct(numbers) > _FEW_NUMBERS and _share_of_strays(numbers) <= 0.5:
        mixture = _describe_strays(grid, index, numbers.strays)
        obstacle = f"{mixture}: too many for it to be read as numbers."
        reading.notices.append(notice(obstacle))
        reading.obstacle = obstacle if _share_of_strays(numbers) < 0.25 else ""
    return reading


def _distinct(numbers: Numbers) -> int:
    return len(np.unique(numbers.values[~np.isnan(numbers.values)]))


def _is_convincing(grid: Grid, index: int, numbers: Numbers) -> bool:
    """Among many numbers, words are slips if rare, and marks such as ND or <5 if much repeated.

    Among few, as in 0, 1, 2, 3+, they are values. A test file has no say.
    """
    rows = len(grid.first.lines)
    numbers = Numbers(numbers.values[:rows], numbers.strays[:rows])
    if (share := _share_of_strays(numbers)) == 0:
        return True
    if _distinct(numbers) <= _FEW_NUMBERS:
        return False
    marks = compress(grid.strings(index), numbers.strays)
    return share <= _MOST_STRAYS or len(set(marks)) <= _FEW_MARKS


def _share_of_strays(numbers: Numbers) -> float:
    strays = int(numbers.strays.sum())
    return strays / max(strays + int((~np.isnan(numbers.values)).sum()), 1)


def _numeric_reading(grid: Grid, index: int, numbers: Numbers, read_as: str) -> Reading:
    values, unusable = numbers.values, numbers.strays | np.isinf(numbers.values)
    notices = []
    if unusable.any():
        values = np.where(unusable, np.nan, values)
        notices.append(warning(f"{_describe_strays(grid, index, unusable)}: read as missing."))
    note = _notes(f"in {numbers.unit}" if numbers.unit else "", np.isnan(values))
    if read_as == "date":
        notices.append(notice(f"{quoted(grid.names[index])} is read as {numbers.unit}."))
    return Reading(read_as, note, Column(grid.names[index], "numeric", values), notices)


def _describe_strays(grid: Grid, index: int, strays: np.ndarray) -> str:
    rows = np.flatnonzero(strays)
    return (
        f"{grid.place(rows)}: {quoted(grid.names[index])} has {counted(len(rows), 'value')} unlike "
        f"the rest, such as {quoted(grid.strings(index)[rows[0]])}"
    )


def _notes(note: str, missing: np.ndarray) -> str:
    gaps = f"{missing.sum():,} missing" if missing.any() else ""
    return "; ".join(filter(None, [note, gaps]))


def screen_for_leaks(reading: Reading, labels: np.ndarray) -> Reading:
    """Leave out a column that is the target over again, or that holds nothing.

    `labels` are the first file's: here and below, a test file has no say in what is trained on.
    """
    if (column := reading.column) is None:
        return reading
    values = _as_floats(column)[: len(labels)]
    if np.isnan(values).all():
        return left_out(column.name, "is empty")
    if screening.copies_target(values, labels, int(labels.max()) + 1):
        return left_out(column.name, "is the target under other labels", _KEEP)
    return reading


def screen_for_identifiers(grid: Grid, index: int, reading: Reading) -> Reading:
    """Leave out a column that tells rows apart instead of describing them."""
    if (column := reading.column) is None:
        return reading
    is_named = screening.is_named_as_identifier(column.name)
    is_row_name = index == 0 and grid.first.has_header and not grid.first.headings[0]
    values = _as_floats(column)[: len(grid.first.lines)]
    if column.kind != "categorical":
        if reading.read_as != "numeric" or not screening.are_whole(values):
            return reading
        if not (is_named or is_row_name):
            is_count = screening.number_the_rows(values, index == 0)
            return left_out(column.name, "numbers the rows", _KEEP) if is_count else reading
    known = values[~np.isnan(values)]
    filled, distinct = len(known), len(np.unique(known))
    may_group = is_named and distinct < filled
    if reason := screening.why_not_categories(filled, distinct, is_named or is_row_name):
        if screening.are_sentences(column.categories):
            return left_out(column.name, "holds free text", "Name it as `text` to use its words.")
        cure = f"{_GROUP} {_KEEP}" if may_group else reading.obstacle or _KEEP
        return left_out(column.name, reason, cure)
    if may_group:
        reading = read_as_categories(grid, index)
        reading.notices.append(notice(f"{quoted(column.name)} is read as categories. {_GROUP}"))
    return reading


def giveaway_warnings(column: Column, labels: np.ndarray) -> list[Notice]:
    is_numeric = column.kind == "numeric"
    accuracy = screening.giveaway_accuracy(_as_floats(column)[: len(labels)], is_numeric, labels)
    if accuracy is None:
        return []
    return [
        warning(
            f"{quoted(column.name)} all but gives the label away: by itself it is right on "
            f"{accuracy:.1%} of rows. If it is known only afterwards, list it under `ignore`."
        )
    ]


def _as_floats(column: Column) -> np.ndarray:
    if column.kind == "numeric":
        return column.values
    return np.where(column.values < 0, np.nan, column.values)


def read_times(grid: Grid, index: int, date_order: str | None) -> np.ndarray:
    """Return the column that orders the rows, with NaN where it is blank."""
    try:
        times = grid.dates(index, date_order) or grid.numbers(index)
    except AmbiguousCellError as doubt:
        raise InputError(grid.describe(doubt, index)) from None
    if times is None or times.strays.any():
        cells = grid.strings(index)
        row = int(times.strays.argmax()) if times else 0
        raise InputError(
            f"{grid.place([row])}: {quoted(cells[row])} in the `time` column "
            f"{quoted(grid.names[index])} is no date or number. Write it like 2024-01-31."
        )
    return times.values


def read_groups(grid: Grid, index: int) -> tuple[np.ndarray, Reading]:
    """Return each row's group. A row that names none is alone in its own."""
    found = _categories(grid, index)
    groups, alone = found.codes, found.codes < 0
    reading = Reading("group", _notes(counted(len(found.names), "group"), alone))
    if alone.any():
        groups[alone] = len(found.names) + np.arange(alone.sum())
        place = grid.place(np.flatnonzero(alone))
        reading.notices.append(notice(f"{place}: no group is given, so each row stands alone."))
    return groups, reading
