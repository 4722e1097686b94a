"""What an encoder of text is given and gives back.

An encoder is a module of `encoders` with `embed(corpus: Corpus, **options) -> Embedding`. It never
sees a label. To add one, write that module, and name it in `costs` and in the schema.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_WORD = re.compile(r"\w+(?:'\w+)*")


@dataclass
class Corpus:
    texts: list[str]
    """The distinct texts, each of which needs a vector."""
    training: list[str]
    """The training rows' texts, in order: all that may be fitted."""
    dataset: str
    seed: int
    threads: int


class Embedding(NamedTuple):
    vectors: np.ndarray
    names: list[str] | None = None
    """A name for each dimension, where they have a meaning."""


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower().replace("’", "'"))


def batches_by_length(
    sequences: Sequence[Sequence[int]], batch_size: Callable[[int], int]
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Yield the indices and tokens of sequences of one length, so that none needs padding."""
    by_length = defaultdict(list)
    for index, sequence in enumerate(sequences):
        if sequence:
            by_length[len(sequence)].append(index)
    for length, indices in sorted(by_length.items(), reverse=True):
        size = max(1, batch_size(length))
        for start in range(0, len(indices), size):
            batch = indices[start : start + size]
            yield batch, np.array([sequences[index] for index in batch], np.int64)
