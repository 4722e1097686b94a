"""Turn a table's texts into vectors, with no sight of the labels."""

import json
from importlib import import_module
from pathlib import Path

from bagmc.archive import ArchiveWriter
from bagmc.datasets.split_settings import SplitSettings
from bagmc.datasets.splits import make_splits
from bagmc.datasets.table import Table
from bagmc.preprocessing.corpus import Corpus
from bagmc.preprocessing.extras import require_extra
from bagmc.preprocessing.settings import TextEncoder
from bagmc.preprocessing.vectors import distinct_texts, write_vectors
from bagmc.seeds import derive_seed

_NOT_OPTIONS = ("model", "revision")


def run(
    output: Path,
    threads: int,
    table: str,
    encoder: TextEncoder,
    model: str | None,
    split: SplitSettings | None,
    seed: int,
    dataset: str,
) -> None:
    note = None
    if model:
        require_extra("text")
        note = json.loads(Path(model).read_bytes())
    embed = import_module(f"bagmc.preprocessing.encoders.{encoder.name}").embed
    options = {key: value for key, value in encoder.options.items() if key not in _NOT_OPTIONS}
    source = Table.load(table)
    with ArchiveWriter(output) as archive:
        for index, rows in _training_rows(source, split, seed, dataset).items():
            for place, column in enumerate(source.columns):
                if column.kind == "text":
                    texts = distinct_texts(column)
                    training = [texts[code] for code in column.values[rows].tolist()]
                    own_seed = derive_seed(seed, dataset, index or 0, "encoder")
                    corpus = Corpus(texts, training, dataset, own_seed, threads, note)
                    write_vectors(archive, place, index, embed(corpus, **options))
        archive.write_meta({"per_split": split is not None})


def _training_rows(table: Table, split: SplitSettings | None, seed: int, dataset: str) -> dict:
    """Map each split to its training rows. An encoder that fits nothing has one entry, empty."""
    if split is None:
        return {None: []}
    return dict(enumerate(train for train, _ in make_splits(table, split, seed, dataset)))
