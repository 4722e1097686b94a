"""Parquet."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bagmc.errors import InputError
from bagmc.io.limits import check_shape
from bagmc.io.raw_table import Sheet
from bagmc.io.string_columns import Packs, pack

TARGET_KEY = b"bagmc.target"


def read_parquet(data: bytes, source: str) -> Sheet:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_shape(source, file.metadata.num_rows, len(file.schema_arrow))
        table = file.read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} is damaged Parquet: {error} Save or fetch it again.") from None
    target = (table.schema.metadata or {}).get(TARGET_KEY)
    lines = np.arange(1, table.num_rows + 1)
    sheet = Sheet(source, table.column_names, [], lines, "row")
    sheet.declared_target = target.decode() if target else None
    # Arrow gives back only text as a dictionary, but pandas notes all its categories.
    noted = (table.schema.pandas_metadata or {}).get("columns", [])
    categories = {note.get("field_name") for note in noted if note["pandas_type"] == "categorical"}
    for index, column in enumerate(table.columns):
        if pa.types.is_dictionary(column.type) or sheet.headings[index] in categories:
            sheet.kinds[index] = "categorical"
        try:
            sheet.columns.append(_cells(column))
        except pa.ArrowException:
            sheet.kinds[index] = "unreadable"
            sheet.columns.append(np.full(table.num_rows, np.nan))
    return sheet


def _cells(column: pa.ChunkedArray) -> Packs | np.ndarray:
    if pa.types.is_duration(column.type):
        column = column.cast(pa.int64())
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if is_number or pa.types.is_decimal(column.type):
        numbers = np.array(column.cast(pa.float64(), safe=False))
        # Long identifiers would run together as floats.
        if not (pa.types.is_integer(column.type) and (np.abs(numbers) >= 2**53).any()):
            return numbers
    return pack(column.cast(pa.large_string()).fill_null("").to_pylist())
