"""One layer of self-attention with random weights: what the architecture gives without training."""

from itertools import chain

import numpy as np

from bagmc.preprocessing.corpus import Corpus, Embedding, batches_by_length, words
from bagmc.preprocessing.matrices import check_size

_WEIGHT_SCALE = 0.5
_EPSILON = 1e-5
_CELLS_PER_BATCH = 500_000


def embed(
    corpus: Corpus, seed: int | None = None, width: int = 64, max_tokens: int = 128
) -> Embedding:
    """Words unknown in training are skipped, and a text with no known word is the zero vector."""
    in_order = dict.fromkeys(chain(["<pad>"], chain.from_iterable(map(words, corpus.training))))
    vocabulary = {word: token for token, word in enumerate(in_order)}
    check_size(corpus.dataset, max(len(corpus.texts), len(vocabulary)), width)
    rng = np.random.default_rng(corpus.seed if seed is None else seed)
    embeddings = rng.standard_normal((len(vocabulary), width)) * _WEIGHT_SCALE
    projections = rng.standard_normal((3, width, width)) * _WEIGHT_SCALE
    sequences = [
        [vocabulary[word] for word in words(text)[:max_tokens] if word in vocabulary]
        for text in corpus.texts
    ]
    vectors = np.zeros((len(sequences), width))
    batches = batches_by_length(sequences, lambda size: _CELLS_PER_BATCH // (size * (size + width)))
    for indices, tokens in batches:
        vectors[indices] = _encode(embeddings[tokens], projections)
    return Embedding(vectors)


def _encode(x: np.ndarray, projections: np.ndarray) -> np.ndarray:
    """Return a vector for each text of x[text, token, width]. With no padding, none is masked."""
    queries, keys, values = (x @ projection for projection in projections)
    scores = queries @ keys.swapaxes(1, 2) / np.sqrt(x.shape[2])
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    hidden = x + weights / weights.sum(axis=2, keepdims=True) @ values
    hidden -= hidden.mean(axis=2, keepdims=True)
    hidden /= np.sqrt(hidden.var(axis=2, keepdims=True) + _EPSILON)
    return hidden.mean(axis=1)
