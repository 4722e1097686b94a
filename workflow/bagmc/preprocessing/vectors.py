"""The file of text vectors, which holds one vector for each distinct text of each text column."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bagmc.archive import Archive, ArchiveWriter
from bagmc.io.column import Column
from bagmc.preprocessing.encoding import Encoded
from bagmc.preprocessing.matrices import pack_json, read_matrix, unpack_json, write_matrix

if TYPE_CHECKING:
    from bagmc.preprocessing.corpus import Embedding


def distinct_texts(column: Column) -> list[str]:
    """Return the texts that a column's codes index. Code -1, a missing text, is the empty one."""
    return [*column.categories, ""]


def write_vectors(
    archive: ArchiveWriter, column: int, split: int | None, embedding: "Embedding"
) -> None:
    """Store a column's vectors for one split, or with `split` None for all of them."""
    names = embedding.names or [str(index + 1) for index in range(embedding.vectors.shape[1])]
    write_matrix(archive, f"{column}/{split}/vectors", embedding.vectors)
    archive[f"{column}/{split}/names"] = pack_json(names)


def read_vectors(path: Path | str, index: int, column: Column, split: int) -> Encoded:
    with Archive(path) as archive:
        key = f"{index}/{split if archive.meta['per_split'] else None}"
        vectors, names = (
            read_matrix(archive, f"{key}/vectors"),
            unpack_json(archive[f"{key}/names"]),
        )

    def fill(rows: np.ndarray, block: np.ndarray) -> None:
        block[:] = vectors[column.values[rows]]

    return Encoded([f"{column.name}[{name}]" for name in names], fill)
