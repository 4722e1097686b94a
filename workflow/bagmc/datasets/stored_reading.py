"""How the columns of a frame from `bagmc.read` were read, kept in its `attrs` for `TableEncoder`.

It is one JSON string, which pandas copies for nothing and can save with the frame.
"""

import json
from typing import NamedTuple, Self

from bagmc.datasets.table import Table
from bagmc.io.column import CellFormat

ATTRIBUTE = "reading"


class StoredReading(NamedTuple):
    names: list[str]
    """All of the file's columns, in order."""
    target: str | None
    predictors: dict[str, tuple[str, CellFormat]]
    """Each one's kind and format."""

    @classmethod
    def of(cls, table: Table) -> Self:
        predictors = {column.name: (str(column.kind), column.format) for column in table.columns}
        return cls([reading.column for reading in table.readings], table.target, predictors)

    def to_json(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_attrs(cls, attrs: dict) -> Self:
        names, target, predictors = json.loads(attrs.get(ATTRIBUTE, "[[], null, {}]"))
        formats = {name: (kind, CellFormat(*fields)) for name, (kind, fields) in predictors.items()}
        return cls(names, target, formats)
