"""TF-IDF of words, the baseline for any encoder."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from bagmc.errors import InputError
from bagmc.preprocessing.corpus import Corpus, Embedding, words
from bagmc.preprocessing.matrices import check_size

MAX_FEATURES = 5000


def embed(corpus: Corpus, max_features: int = MAX_FEATURES) -> Embedding:
    vectorizer = fit_vectorizer(corpus.training, max_features, f"Dataset {corpus.dataset!r}")
    names = vectorizer.get_feature_names_out().tolist()
    check_size(corpus.dataset, len(corpus.texts), len(names))
    return Embedding(vectorizer.transform(corpus.texts).toarray(), names)


def fit_vectorizer(texts: list[str], max_features: int, source: str) -> TfidfVectorizer:
    if not any(map(words, texts)):
        raise InputError(
            f"{source}: the training rows' texts hold no words. Check which column `text` names."
        )
    return TfidfVectorizer(analyzer=words, max_features=max_features, dtype=np.float32).fit(texts)
