"""Numbers and lists as the report and the terminal write them."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

UNDEFINED = "–"


class Finding(NamedTuple):
    lead: str
    detail: str


def defined(value: float | None) -> bool:
    return value is not None and not math.isnan(value)


def percent(share: float, digits: int = 1) -> str:
    """Write a fraction as a percentage, which is 0% or 100% only if it is exactly that."""
    if not defined(share):
        return UNDEFINED
    step = 10.0**-digits
    if 1e-9 < 100 * share < step / 2:
        return f"<{step:.{digits}f}%"
    if 1e-9 < 100 - 100 * share < step / 2:
        return f">{100 - step:.{digits}f}%"
    return f"{100 * abs(share):.{digits}f}%"


def points(difference: float, signed: bool = False) -> str:
    """Write a difference of fractions in percentage points, finely enough to show its sign."""
    if not defined(difference):
        return UNDEFINED
    size = abs(100 * difference)
    if size < 0.0005:
        return "0.0"
    text = f"{size:.{1 if size >= 0.95 else 2 if size >= 0.0095 else 3}f}"
    return ("−" if difference < 0 else "+" if signed else "") + text


def signed(difference: float) -> str:
    return points(difference, signed=True)


def interval(row: dict, name: str) -> str:
    return f"{signed(row[f'{name}_low'])} to {signed(row[f'{name}_high'])}"


def ratio(value: float) -> str:
    if not defined(value):
        return UNDEFINED
    return f"{value:.2f}" if 0.1 <= value < 10 else f"{value:.2g}" if value < 10 else f"{value:.0f}"


def whole(number: float) -> str:
    return f"{number:,.0f}" if defined(number) else UNDEFINED


def named(recipe: str) -> str:
    """Quote a recipe in a sentence, since its name is often an ordinary word such as none."""
    return f"“{recipe}”"


def span(values: Iterable[float], write: Callable[[float], str]) -> str:
    """Write the range of the defined values, or one value where both ends read the same."""
    known = [value for value in values if defined(value)]
    if not known:
        return UNDEFINED
    low, high = write(min(known)), write(max(known))
    return low if low == high else f"{low} to {high}"


def shortened(text: str, length: int) -> str:
    """Return `text` on one line, with its middle cut out if it is longer than `length`."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    tail = length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"
