"""Large matrices: their limit, their blocks, and their storage, sparse where that is smaller."""

import json
from typing import Any

import numpy as np

from bagmc.archive import Archive, ArchiveWriter
from bagmc.errors import InputError

MAX_CELLS = 1_000_000_000
_SPARSE_UNDER_DENSITY = 0.25
_CELLS_PER_BLOCK = 8_000_000


def check_size(dataset: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"Dataset {dataset!r}: {rows:,} rows of {columns:,} encoded columns are over the limit "
            f"of {MAX_CELLS:,} cells. Use ordinal encoding, narrower text vectors or fewer rows."
        )


def column_blocks(matrix: np.ndarray) -> list[slice]:
    """Return ranges of columns that are small enough to copy freely."""
    width = max(1, _CELLS_PER_BLOCK // len(matrix))
    return [slice(start, start + width) for start in range(0, matrix.shape[1], width)]


def write_matrix(archive: ArchiveWriter, name: str, matrix: np.ndarray) -> None:
    filled = matrix != 0
    if np.count_nonzero(filled) >= _SPARSE_UNDER_DENSITY * matrix.size:
        archive[name] = matrix
        return
    archive[f"{name}/shape"] = np.array(matrix.shape)
    archive[f"{name}/cells"] = np.flatnonzero(filled)
    archive[f"{name}/values"] = matrix[filled]


def read_matrix(archive: Archive, name: str) -> np.ndarray:
    if name in archive:
        return archive[name]
    values = archive[f"{name}/values"]
    matrix = np.zeros(archive[f"{name}/shape"], values.dtype)
    matrix.put(archive[f"{name}/cells"], values)
    return matrix


def pack_json(value: Any) -> np.ndarray:
    """Return JSON as an array, for details of a split that are read only with that split."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack_json(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())
