"""TF-IDF of words, the baseline for any encoder."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from bagmc.errors import InputError
from bagmc.preprocessing.corpus import Corpus, Embedding, words
from bagmc.preprocessing.matrices import check_size


def embed(corpus: Corpus, max_features: int = 5000) -> Embedding:
    if not any(map(words, corpus.training)):
        raise InputError(
            f"Dataset {corpus.dataset!r}: the training rows' texts hold no words. "
            "Check which column `text` names."
        )
    vectorizer = TfidfVectorizer(analyzer=words, max_features=max_features, dtype=np.float32)
    names = vectorizer.fit(corpus.training).get_feature_names_out().tolist()
    check_size(corpus.dataset, len(corpus.texts), len(names))
    return Embedding(vectorizer.transform(corpus.texts).toarray(), names)
