"""Split a table, then encode and scale each split by what its training rows show."""

from pathlib import Path

from bagmc.datasets.split_settings import SplitSettings
from bagmc.datasets.splits import make_splits, split_notices
from bagmc.datasets.table import Table
from bagmc.preprocessing.assembly import prepare_split
from bagmc.preprocessing.prepared import write_prepared


def run(
    output: Path,
    threads: int,
    table: Path,
    vectors: Path | None,
    split: SplitSettings,
    seed: int,
    dataset: str,
    encoding: str,
    scaling: str,
) -> None:
    source = Table.load(table)
    for notice in split_notices(source, split):
        print(f"notice: {dataset}: {notice.text}")
    splits = (
        prepare_split(dataset, source, rows, encoding, scaling, vectors, index)
        for index, rows in enumerate(make_splits(source, split, seed, dataset))
    )
    write_prepared(output, len(source.classes), splits)
