"""What a user may say about how to read a file."""

from dataclasses import dataclass, field

ColumnReference = str | int
"""A column's name, or its number from 1."""


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """docs/input.md explains each option. What is left as None is found from the file."""

    target: ColumnReference | None = None
    group: ColumnReference | None = None
    time: ColumnReference | None = None
    text: ColumnReference | None = None
    ignore: list[ColumnReference] = field(default_factory=list)
    categorical: list[ColumnReference] = field(default_factory=list)
    keep: list[ColumnReference] = field(default_factory=list)
    sheet: str | int | None = None
    test_sheet: str | int | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    date_order: str | None = None
