"""One split of a table, encoded and scaled."""

from importlib import import_module

import numpy as np

from bagmc.datasets.table import Table
from bagmc.errors import InputError
from bagmc.preprocessing.encoding import Encoded
from bagmc.preprocessing.matrices import check_size, column_blocks
from bagmc.preprocessing.prepared import Feature, Split, Stage

_CELLS_IN_CACHE = 400_000


def assemble(
    dataset: str,
    table: Table,
    encoded: list[Encoded],
    rows: tuple[np.ndarray, np.ndarray],
    scaling: str,
) -> Stage:
    """Return the stage whose features are `encoded`, which has an entry for each column."""
    train_rows, test_rows = rows
    origins = [
        (name, column)
        for column, part in zip(table.columns, encoded, strict=True)
        for name in part.names
    ]
    check_size(dataset, len(train_rows) + len(test_rows), len(origins))
    train_x, test_x = _matrix(encoded, train_rows), _matrix(encoded, test_rows)
    features = [
        Feature(name, column.name, column.kind, variance, judged_as=column.name)
        for (name, column), variance in zip(origins, _variances(train_x), strict=True)
    ]
    _check_variances(dataset, features)
    if scaling != "none":
        import_module("bagmc.preprocessing.scaling").scale(scaling, train_x, test_x)
    labels = table.labels
    structure = {"groups": table.groups, "times": table.times}
    return Stage(
        Split(train_x, labels[train_rows], test_x, labels[test_rows], train_rows, test_rows),
        features,
        structure={name: part[train_rows] for name, part in structure.items() if part is not None},
    )


def _matrix(encoded: list[Encoded], rows: np.ndarray) -> np.ndarray:
    edges = np.cumsum([0, *(len(part.names) for part in encoded)])
    matrix = np.zeros((len(rows), edges[-1]))
    # A few rows at a time, so that writing down the columns stays within the cache.
    step = max(1000, _CELLS_IN_CACHE // edges[-1])
    for start in range(0, len(rows), step):
        band = slice(start, start + step)
        for part, left, right in zip(encoded, edges, edges[1:], strict=False):
            part.fill(rows[band], matrix[band, left:right])
    return matrix


def _variances(x: np.ndarray) -> list[float]:
    # Taking away the first row makes a constant column's variance exactly 0.
    with np.errstate(over="ignore", invalid="ignore"):
        blocks = [(x[:, block] - x[0, block]).var(axis=0) for block in column_blocks(x)]
    return np.concatenate(blocks).tolist()


def _check_variances(dataset: str, features: list[Feature]) -> None:
    for feature in features:
        if not np.isfinite(feature.variance):
            raise InputError(
                f"Dataset {dataset!r}: column {feature.column!r} has numbers too large to square. "
                "Rescale the column, blank them if they stand for missing values, or ignore it."
            )
