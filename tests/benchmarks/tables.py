"""The tables on which trees are timed, each split into training and test rows."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from catalogue_splits import SEED, prepare
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfVectorizer

from bagmc.datasets.table import Table
from bagmc.preprocessing.prepared import Prepared

GENERATED = {
    "wide": {"n_samples": 1500, "n_features": 2000, "n_informative": 20},
    "tall": {"n_samples": 500_000, "n_features": 20, "n_informative": 10},
}


class Rows(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray


def load(name):
    """Return a generated or catalogue table. One that cannot be had raises InputError."""
    if name in GENERATED:
        x, y = make_classification(**GENERATED[name], random_state=SEED)
        cut = len(y) * 2 // 3
        return Rows(x[:cut], y[:cut], x[cut:], y[cut:])
    with tempfile.TemporaryDirectory() as folder:
        split = Prepared(prepare(name, Path(folder))).split(0)
        rows = Rows(*(np.array(part) for part in split[:4]))
        if name != "sentences":
            return rows
        texts = np.array(Table.load(Path(folder, f"{name}.table")).columns[0].strings())
    words = TfidfVectorizer(max_features=2000).fit(texts[split.train_rows])
    x, test_x = (words.transform(texts[part]).toarray() for part in split[4:])
    return rows._replace(x=x, test_x=test_x)
