import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import bagmc
from bagmc.errors import InputError
from bagmc.preprocessing.transformer import TableEncoder
from preprocessing.pipeline import read_csv


@pytest.fixture
def untidy(tmp_path):
    """A file with gaps, a crowded category, a rare one, and a text."""
    rng = np.random.default_rng(0)
    rows = 900
    frame = pd.DataFrame(
        {
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(40, 9, rows).round(1)),
            "height": [np.nan, *rng.normal(size=rows - 1)],
            "grade": [*rng.choice(["g2", "g10", "g7", ""], rows - 1), "g99"],
            "town": [f"town {number}" for number in rng.integers(130, size=rows)],
            "note": [
                " ".join(rng.choice(["I", "don't", "Like", "it", ""], 2)) for _ in range(rows)
            ],
            "label": rng.choice(["yes", "no"], rows),
        }
    )
    frame.to_csv(path := tmp_path / "untidy.csv", index=False)
    return path


@pytest.mark.parametrize("encoding", ["onehot", "ordinal"])
def test_it_gives_the_very_matrix_of_a_study(pipeline, untidy, encoding):
    study = pipeline.prepare(
        read_csv(untidy, target="label", text="note"),
        split={"folds": 3},
        encoding=encoding,
        encoder={"name": "tfidf", "max_features": 3},
    )
    X, _ = bagmc.read(untidy, "label", text="note")
    assert list(X) == ["age", "height", "grade", "town", "note"]
    for split in range(study.splits):
        prepared = study.with_features(split)
        data = prepared.data
        encoder = TableEncoder(encoding, max_features=3)
        np.testing.assert_array_equal(encoder.fit_transform(X.iloc[data.train_rows]), data.train_x)
        np.testing.assert_array_equal(encoder.transform(X.iloc[data.test_rows]), data.test_x)
        assert list(encoder.get_feature_names_out()) == [part.name for part in prepared.features]


TRAIN = pd.DataFrame({"size": [1, 2, 9], "colour": pd.Categorical(["red", "tan", None])})


def test_a_new_frame_is_matched_by_the_names_of_its_columns_and_categories():
    encoder = pickle.loads(pickle.dumps(clone(TableEncoder()).fit(TRAIN)))
    new = pd.DataFrame({"colour": ["tan", "blue", None], "extra": 0, "size": [None, 5, np.inf]})
    assert encoder.transform(new).tolist() == [[2, 0, 0, 1], [5, 0, 0, 0], [2, 1, 0, 0]]
    named = encoder.set_output(transform="pandas").transform(new)
    assert list(named) == ["size", "colour (missing)", "colour=red", "colour=tan"]


def test_mistakes_are_explained():
    with pytest.raises(NotFittedError):
        TableEncoder().transform(TRAIN)
    with pytest.raises(InputError, match="Did you mean 'onehot'"):
        TableEncoder("one-hot").fit(TRAIN)
    with pytest.raises(InputError, match="must be a DataFrame"):
        TableEncoder().fit(np.eye(2))
    with pytest.raises(InputError, match="no column 'colour'"):
        TableEncoder().fit(TRAIN).transform(TRAIN[["size"]])
    with pytest.raises(InputError, match="'size' must hold numbers"):
        TableEncoder().fit(TRAIN).transform(TRAIN.assign(size="big"))
