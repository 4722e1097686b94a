"""Records, such as those of `stats.records`, as the rows of a table, and back."""

from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from enum import StrEnum
from typing import Any, TypeVar

import pandas as pd

from bagmc.stats.intervals import Estimate

Record = TypeVar("Record")

_ESTIMATE_SUFFIXES = ("", "_low", "_high")


def to_table(records: Iterable[Any]) -> pd.DataFrame:
    return pd.DataFrame([_cells(record) for record in records])


def _cells(record: Any) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for field in fields(record):
        value = getattr(record, field.name)
        if isinstance(value, Estimate):
            cells |= zip([field.name + end for end in _ESTIMATE_SUFFIXES], value, strict=True)
        elif is_dataclass(value):
            cells |= _cells(value)
        else:
            cells[field.name] = value.value if isinstance(value, StrEnum) else value
    return cells


def from_cells(kind: type[Record], cells: dict[str, Any]) -> Record:
    """Build a record from one row of its table, given by column."""
    values: dict[str, Any] = {}
    for name, field_type in kind.__annotations__.items():
        if field_type is Estimate:
            values[name] = Estimate(*(cells[name + end] for end in _ESTIMATE_SUFFIXES))
        elif issubclass(field_type, StrEnum):
            values[name] = field_type(cells[name])
        elif isinstance(field_type, type) and is_dataclass(field_type):
            values[name] = from_cells(field_type, cells)
        else:
            values[name] = cells[name]
    return kind(**values)
