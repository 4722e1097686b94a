"""Deciding whether a column holds numbers, dates or categories, and reading it as such."""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from bagmc.errors import InputError
from bagmc.io.aligned_files import AlignedFiles
from bagmc.io.categories import MISSING, Categories, look_up, read_categories
from bagmc.io.column import Column
from bagmc.io.dates import read_dates
from bagmc.io.notices import Notice, ReadAs, notice, warning
from bagmc.io.numerals import AmbiguousCellError, Numbers
from bagmc.io.raw_table import DeclaredType
from bagmc.phrases import counted, quoted

_MOST_UNPARSED = 0.1
_FEW_NUMBERS = 10
_FEW_MARKS = 3


@dataclass
class ColumnOutcome:
    """How a column was read, the predictor that came of it if any, and what to tell the user."""

    read_as: ReadAs
    note: str = ""
    column: Column | None = None
    notices: list[Notice] = field(default_factory=list)
    why_not_numeric: str = ""
    """Given for a column that is mostly numbers, and was read as categories."""


def left_out(name: str, reason: str, cure: str = "") -> ColumnOutcome:
    text = f"{quoted(name)} {reason}, so it is left out. {cure}".strip()
    return ColumnOutcome(ReadAs.LEFT_OUT, reason, notices=[notice(text)])


def read_as_text(files: AlignedFiles, index: int) -> ColumnOutcome:
    """Number the distinct texts, which stay as they were written."""
    cells = [cell.strip() for cell in files.strings(index)]
    texts = [text for text in dict.fromkeys(cells) if text]
    codes = look_up(cells, {"": -1} | {text: code for code, text in enumerate(texts)}, np.int32)
    note = _with_missing(counted(len(texts), "text"), codes < 0)
    return ColumnOutcome(ReadAs.TEXT, note, Column(files.names[index], "text", codes, texts))


def _categories(files: AlignedFiles, index: int) -> Categories:
    """Among two-letter codes, NA is not missing: it is Namibia, North America or sodium."""
    cells = files.strings(index)
    found = read_categories(cells)
    are_codes = all(name.isalpha() and len(name) <= 2 for name in found.names)
    if are_codes and any(len(name) == 2 and name.casefold() != "no" for name in found.names):
        return read_categories(cells, MISSING - {"na"})
    return found


def read_as_categories(files: AlignedFiles, index: int) -> ColumnOutcome:
    found = _categories(files, index)
    name, count = files.names[index], len(found.names)
    note = _with_missing("1 category" if count == 1 else f"{count:,} categories", found.codes < 0)
    column = Column(name, "categorical", found.codes, found.names)
    outcome = ColumnOutcome(ReadAs.CATEGORICAL, note, column)
    if found.merged:
        outcome.notices.append(notice(f"In {quoted(name)}, read {found.describe_merges()}."))
    return outcome


def read_by_content(files: AlignedFiles, index: int, date_order: str | None) -> ColumnOutcome:
    """Read a column as numbers, dates or categories: the first that suits it."""
    declared, name = files.first.declared_types.get(index), files.names[index]
    if declared is DeclaredType.UNREADABLE:
        return left_out(name, "holds lists, records or bytes")
    if declared is DeclaredType.CATEGORICAL:
        return read_as_categories(files, index)
    numbers = files.numbers(index)
    if numbers and (declared is DeclaredType.NUMERIC or _parsed_well(files, index, numbers)):
        return _numeric_outcome(files, index, numbers, ReadAs.NUMERIC)
    try:
        dates = read_dates(files.packed(index), date_order)
    except AmbiguousCellError as error:
        return left_out(name, "holds dates with two readings", files.explain(error, index))
    if dates and _parsed_well(files, index, dates):
        return _numeric_outcome(files, index, dates, ReadAs.DATE)
    outcome = read_as_categories(files, index)
    if numbers and numbers.distinct > _FEW_NUMBERS and numbers.unparsed_share <= 0.5:
        mixture = _describe_unparsed(files, index, numbers.unparsed)
        text = f"{mixture}: too many for it to be read as numbers."
        outcome.notices.append(notice(text))
        if numbers.unparsed_share < 0.25:
            outcome.why_not_numeric = text
    return outcome


def _parsed_well(files: AlignedFiles, index: int, numbers: Numbers) -> bool:
    """Tell whether a column is numbers or dates, whatever cells did not parse.

    Beside many different numbers, other cells are taken for missing if they are rare (typing
    errors) or repeat a few marks (ND, <5). Beside a few, as in 0, 1, 2, 3+, they are categories.
    Only the first file counts, so that test rows cannot affect training.
    """
    rows = len(files.first.lines)
    numbers = Numbers(numbers.values[:rows], numbers.unparsed[:rows])
    if not numbers.unparsed.any():
        return True
    if numbers.distinct <= _FEW_NUMBERS:
        return False
    marks = compress(files.strings(index), numbers.unparsed)
    return numbers.unparsed_share <= _MOST_UNPARSED or len(set(marks)) <= _FEW_MARKS


def _numeric_outcome(
    files: AlignedFiles, index: int, numbers: Numbers, read_as: ReadAs
) -> ColumnOutcome:
    name, values, notices = files.names[index], numbers.values, []
    unusable = numbers.unparsed | np.isinf(values)
    if unusable.any():
        values = np.where(unusable, np.nan, values)
        notices.append(warning(f"{_describe_unparsed(files, index, unusable)}: read as missing."))
    if read_as is ReadAs.DATE:
        notices.append(notice(f"{quoted(name)} is read as {numbers.unit}."))
    note = _with_missing(f"in {numbers.unit}" if numbers.unit else "", np.isnan(values))
    return ColumnOutcome(read_as, note, Column(name, "numeric", values), notices)


def _describe_unparsed(files: AlignedFiles, index: int, unparsed: np.ndarray) -> str:
    rows = np.flatnonzero(unparsed)
    return (
        f"{files.locate(rows)}: {quoted(files.names[index])} has {counted(len(rows), 'value')} "
        f"unlike the rest, such as {quoted(files.strings(index)[rows[0]])}"
    )


def _with_missing(note: str, is_missing: np.ndarray) -> str:
    missing = f"{is_missing.sum():,} missing" if is_missing.any() else ""
    return "; ".join(filter(None, [note, missing]))


def read_times(files: AlignedFiles, index: int, date_order: str | None) -> np.ndarray:
    """Return the column that orders the rows, with NaN where it is blank."""
    try:
        times = read_dates(files.packed(index), date_order) or files.numbers(index)
    except AmbiguousCellError as error:
        raise InputError(files.explain(error, index)) from None
    if times is None or times.unparsed.any():
        row = int(times.unparsed.argmax()) if times else 0
        raise InputError(
            f"{files.locate([row])}: {quoted(files.strings(index)[row])} in the `time` column "
            f"{quoted(files.names[index])} is no date or number. Write it like 2024-01-31."
        )
    return times.values


def read_groups(files: AlignedFiles, index: int) -> tuple[np.ndarray, ColumnOutcome]:
    """Return each row's group. A row that names none is alone in its own."""
    found = _categories(files, index)
    groups, alone = found.codes, found.codes < 0
    outcome = ColumnOutcome(ReadAs.GROUP, _with_missing(counted(len(found.names), "group"), alone))
    if alone.any():
        groups[alone] = len(found.names) + np.arange(alone.sum())
        place = files.locate(np.flatnonzero(alone))
        outcome.notices.append(notice(f"{place}: no group is given, so each row stands alone."))
    return groups, outcome
