"""Turn a table's texts into vectors, with no sight of the labels."""

from pathlib import Path

from bagmc.datasets.split_settings import SplitSettings
from bagmc.datasets.splits import make_splits
from bagmc.datasets.table import Table
from bagmc.preprocessing.embedding import embed_texts
from bagmc.preprocessing.settings import TextEncoder


def run(
    output: Path,
    threads: int,
    table: Path,
    encoder: TextEncoder,
    model: Path | None,
    split: SplitSettings | None,
    seed: int,
    dataset: str,
) -> None:
    source = Table.load(table)
    train_rows = None
    if split:
        train_rows = [train for train, _ in make_splits(source, split, seed, dataset)]
    embed_texts(output, source, encoder, model, train_rows, seed, dataset, threads)
