"""Telling which columns identify rows or give the label away."""

import re

import numpy as np

from bagmc.io.categories import fold

_MOST_CATEGORIES = 1_000
_FEW_VALUES = 20
_JUDGED_ROWS = 20_000
_ROWS_PER_BIN = 8
_GIVEAWAY_ERROR_RATIO = 0.1
_THINGS = (
    "account|application|case|client|customer|employee|invoice|loan|member|order|participant"
    "|passenger|patient|person|record|row|sample|serial|student|subject|transaction|user|s[lr]?"
)
_IDENTIFIER = re.compile(
    rf"(.*[ .])?(id|uuid|guid)|id[ .](num|no|code).*|({_THINGS})[ .]*(id|no|nr|num|number|code|key)"
    r"|index|idx|rownames|unnamed: 0.*|index level \d+|#"
)
_CAMEL_CASE_IDENTIFIER = re.compile(r".*[a-z](Id|ID)")


def is_named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(fold(name).strip()) or _CAMEL_CASE_IDENTIFIER.fullmatch(name))


def are_whole(values: np.ndarray) -> bool:
    return bool((np.isnan(values) | (values == np.floor(values))).all())


def number_the_rows(values: np.ndarray, is_first_column: bool) -> bool:
    """Tell whether numbers are a running count: distinct, and in order or with few gaps.

    Past the first column, numbers in order with wide gaps are rather what the table is sorted by.
    """
    values = values[~np.isnan(values)]
    if len(values) < 10 or not are_whole(values):
        return False
    steps = np.diff(values)
    if (steps > 0).all() or (steps < 0).all():
        return (is_first_column and len(values) >= 100) or bool(np.median(np.abs(steps)) == 1)
    span = np.ptp(values) + 1
    return bool(len(values) <= span <= 1.25 * len(values)) and len(np.unique(values)) == len(values)


def why_not_categories(filled: int, distinct: int, is_named: bool) -> str | None:
    """Return the reason why a column is no use as categories, if there is one."""
    if distinct == filled and (is_named or filled >= 10):
        return "has a different value in every row, like an identifier"
    if distinct <= _FEW_VALUES:
        return None
    if is_named:
        return "is named like an identifier"
    if distinct > min(filled / 2, _MOST_CATEGORIES):
        return f"has {distinct:,} different values in {filled:,} rows, too many for categories"
    return None


def are_sentences(categories: list[str]) -> bool:
    first = categories[:100]
    return sum(category.count(" ") for category in first) > 4 * len(first)


def copies_target(values: np.ndarray, labels: np.ndarray, classes: int) -> bool:
    """Tell whether a column, with NaN for missing, is the target under other names."""
    known = ~np.isnan(values)
    if known.sum() < max(len(values) / 2, 4 * classes):
        return False
    values, labels = values[known], labels[known]
    name_of_class = np.full(classes, np.nan)
    name_of_class[labels] = values
    names = name_of_class[~np.isnan(name_of_class)]
    return len(np.unique(names)) == classes and bool((name_of_class[labels] == values).all())


def giveaway_accuracy(values: np.ndarray, is_numeric: bool, labels: np.ndarray) -> float | None:
    """Return the accuracy of a column by itself, if that is too good to be believed.

    Each row is given the commonest class of the other rows that have about its value.
    """
    if len(labels) > _JUDGED_ROWS:
        rows = np.random.default_rng(0).choice(len(labels), _JUDGED_ROWS, replace=False)
        values, labels = values[rows], labels[rows]
    class_sizes = np.bincount(labels)
    guessing_errors = len(labels) - class_sizes.max()
    if guessing_errors < 10:
        return None
    _, bins, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if is_numeric and len(sizes) > _FEW_VALUES:
        middles = np.cumsum(sizes) - sizes // 2
        bins = (middles // _ROWS_PER_BIN)[bins]
        bins[np.isnan(values)] = bins.max() + 1
    errors = len(labels) - _right_when_left_out(bins, labels, len(class_sizes))
    return 1 - errors / len(labels) if errors <= _GIVEAWAY_ERROR_RATIO * guessing_errors else None


def _right_when_left_out(bins: np.ndarray, labels: np.ndarray, classes: int) -> float:
    counts = np.bincount(bins * classes + labels, minlength=(bins.max() + 1) * classes)
    second, most = np.sort(counts.reshape(-1, classes))[:, -2:].T
    luck_in_a_tie = np.where(most > 1, 1 / 2, 1 / classes)
    return float(most @ ((most - 1 > second) + (most - 1 == second) * luck_in_a_tie))
