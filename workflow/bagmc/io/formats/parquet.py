"""Parquet."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bagmc.errors import InputError
from bagmc.io.limits import check_shape
from bagmc.io.raw_table import DeclaredType, RawTable
from bagmc.io.string_columns import PackedStrings, pack

TARGET_KEY = b"bagmc.target"
"""The entry of a file's metadata in which a download from OpenML names its target."""


def read_parquet(data: bytes, source: str) -> RawTable:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_shape(source, file.metadata.num_rows, len(file.schema_arrow))
        table = file.read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} is damaged Parquet: {error} Save or fetch it again.") from None
    target = (table.schema.metadata or {}).get(TARGET_KEY)
    lines = np.arange(1, table.num_rows + 1)
    raw = RawTable(source, table.column_names, [], lines, "row")
    raw.declared_target = target.decode() if target else None
    # Categories that are numbers come back as plain numbers: only pandas' metadata marks them.
    noted = (table.schema.pandas_metadata or {}).get("columns", [])
    categories = {note.get("field_name") for note in noted if note["pandas_type"] == "categorical"}
    for index, column in enumerate(table.columns):
        if pa.types.is_dictionary(column.type) or raw.headings[index] in categories:
            raw.declared_types[index] = DeclaredType.CATEGORICAL
        try:
            raw.columns.append(_cells(column))
        except pa.ArrowException:
            raw.declared_types[index] = DeclaredType.UNREADABLE
            raw.columns.append(np.full(table.num_rows, np.nan))
    return raw


def _cells(column: pa.ChunkedArray) -> PackedStrings | np.ndarray:
    if pa.types.is_duration(column.type):
        column = column.cast(pa.int64())
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if is_number or pa.types.is_decimal(column.type):
        numbers = np.array(column.cast(pa.float64(), safe=False))
        # Long identifiers would run together as floats.
        if not (pa.types.is_integer(column.type) and (np.abs(numbers) >= 2**53).any()):
            return numbers
    return pack(column.cast(pa.large_string()).fill_null("").to_pylist())
