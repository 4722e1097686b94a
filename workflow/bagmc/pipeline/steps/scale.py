"""Split a table, then encode and scale each split by what its training rows show."""

from pathlib import Path

import numpy as np

from bagmc.datasets.split_settings import SplitSettings
from bagmc.datasets.splits import make_splits
from bagmc.datasets.table import Table
from bagmc.preprocessing.assembly import assemble
from bagmc.preprocessing.encoding import encode
from bagmc.preprocessing.prepared import Stage, write_prepared
from bagmc.preprocessing.vectors import read_vectors


def run(
    output: Path,
    threads: int,
    table: str,
    vectors: str | None,
    split: SplitSettings,
    seed: int,
    dataset: str,
    encoding: str,
    scaling: str,
) -> None:
    source = Table.load(table)

    def prepare(index: int, rows: tuple[np.ndarray, np.ndarray]) -> Stage:
        encoded = [
            read_vectors(vectors, place, column, index)
            if vectors and column.kind == "text"
            else encode(column, rows[0], encoding)
            for place, column in enumerate(source.columns)
        ]
        return assemble(dataset, source, encoded, rows, scaling)

    splits = make_splits(source, split, seed, dataset)
    write_prepared(output, len(source.classes), map(prepare, range(len(splits)), splits))
