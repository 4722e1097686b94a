"""Turning a table's texts into vectors, with no sight of the labels."""

from importlib import import_module
from pathlib import Path

import numpy as np

from bagmc.archive import ArchiveWriter
from bagmc.datasets.table import Table
from bagmc.preprocessing.corpus import Corpus
from bagmc.preprocessing.extras import require_extra
from bagmc.preprocessing.settings import TextEncoder
from bagmc.preprocessing.vectors import distinct_texts, write_vectors
from bagmc.seeds import derive_seed


def embed_texts(
    path: Path,
    table: Table,
    encoder: TextEncoder,
    pinned_model: Path | None,
    train_rows: list[np.ndarray] | None,
    seed: int,
    dataset: str,
    threads: int,
) -> None:
    """Store the vectors of each text column, by an encoder fitted on each split's `train_rows`.

    An encoder that fits nothing is given no `train_rows`, and its vectors serve every split.
    """
    options = dict(encoder.options)
    if pinned_model:
        require_extra("text")
        options.pop("revision", None)
        options["model"] = pinned_model
    embed = import_module(f"bagmc.preprocessing.encoders.{encoder.name}").embed
    with ArchiveWriter(path) as archive:
        for split, rows in enumerate(train_rows or [np.arange(0)]):
            encoder_seed = derive_seed(seed, dataset, split, "encoder")
            for index, column in enumerate(table.columns):
                if column.kind == "text":
                    texts = distinct_texts(column)
                    training = [texts[code] for code in column.values[rows].tolist()]
                    corpus = Corpus(texts, training, dataset, encoder_seed, threads)
                    write_vectors(archive, index, split, *embed(corpus, **options))
        archive.write_meta({"per_split": train_rows is not None})
