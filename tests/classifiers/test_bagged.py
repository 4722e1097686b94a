"""tests/report/test_snippet.py holds BaggedClassifier to what `bagmc predict` gives."""

import numpy as np
import pytest
from sklearn.datasets import load_iris

from bagmc import BaggedClassifier, InputError

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize("learner", ["forest", "sklearn.tree.ExtraTreeClassifier"])
def test_neither_cores_nor_the_names_of_classes_change_it(learner):
    state = np.random.get_state()[1].copy()
    plain = BaggedClassifier(learner, 4).fit(X[::3], y[::3]).predict_proba(X)
    renamed = BaggedClassifier(learner, 4, n_jobs=2).fit(X[::3], -y[::3]).predict_proba(X)
    np.testing.assert_array_equal(renamed[:, ::-1], plain)
    np.testing.assert_array_equal(np.random.get_state()[1], state)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner": "forrest"}, "Did you mean 'forest'"),
        ({"parameters": {"depth": 2}}, "no parameter 'depth'"),
        ({"fraction": 2}, "a share of the rows"),
        ({"learner": "linear", "voting": "soft"}, "gives no probabilities"),
    ],
)
def test_mistakes_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        BaggedClassifier(**settings).fit(X, y)
