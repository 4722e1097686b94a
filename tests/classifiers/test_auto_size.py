"""`n_estimators="auto"`, against forests that are really trained again."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification

from bagmc import BaggedTreesClassifier, RandomForestClassifier


def table(rows, seed=0, **shape):
    return make_classification(rows, 8, n_informative=5, flip_y=0.1, random_state=seed, **shape)


@pytest.mark.parametrize(
    ("model", "settings", "shape"),
    [
        (RandomForestClassifier, {"tolerance": 0.015}, {}),
        (RandomForestClassifier, {"tolerance": 0.04}, {"n_classes": 5}),
        (RandomForestClassifier, {"tolerance": 0.012, "min_samples_leaf": 15}, {}),
        (BaggedTreesClassifier, {"tolerance": 0.015}, {}),
    ],
)
def test_two_such_forests_disagree_on_about_the_tolerance(model, settings, shape):
    shares, sizes = [], []
    for sample in range(4):
        x, y = table(2600, sample, **shape)
        forests = [model("auto", random_state=seed, **settings) for seed in range(3)]
        predictions = [forest.fit(x[:600], y[:600]).predict(x[600:]) for forest in forests]
        shares += [np.mean(first != second) for first, second in combinations(predictions, 2)]
        sizes += [forest.n_estimators_ for forest in forests]
    assert np.median(sizes) > 150
    # Each sample of 600 rows moves the ratio with an SD of 0.25, so these are 2.8 standard errors.
    assert 0.6 < np.mean(shares) / settings["tolerance"] < 1.3


def test_rows_that_are_never_out_of_bag_are_not_taken_to_be_clear_cut():
    rng = np.random.default_rng(0)
    y = np.arange(1000) < 40
    x = rng.normal(size=(1000, 2)) + 20 * y[:, None]
    settings = {"tolerance": 0.001, "random_state": 0}
    assert RandomForestClassifier("auto", **settings).fit(x, y).n_estimators_ == 100
    balanced = RandomForestClassifier("auto", class_weight="balanced", **settings)
    assert balanced.fit(x, y).n_estimators_ > 100


def test_it_is_the_forest_of_the_size_that_it_chose_on_any_threads_and_storage():
    x, y = table(2500)
    settings = {"tolerance": 0.025, "max_depth": 2, "max_features": 1, "random_state": 0}
    forest = RandomForestClassifier("auto", **settings).fit(x, y)
    assert 100 < forest.n_estimators_ == forest.to_sklearn().n_estimators
    fixed = RandomForestClassifier(forest.n_estimators_, **settings).fit(x, y)
    other = RandomForestClassifier("auto", n_jobs=2, **settings).fit(sparse.csc_array(x), y)
    for same in (fixed, other):
        np.testing.assert_array_equal(same.predict_proba(x), forest.predict_proba(x))


def test_it_warns_at_its_cap_and_a_warm_start_goes_on():
    x, y = table(300)
    forest = RandomForestClassifier("auto", max_estimators=120, warm_start=True, random_state=0)
    with pytest.warns(UserWarning, match=r"max_estimators=120, .* needs about [\d,]+ trees"):
        first = forest.fit(x, y).member_votes(x)
    assert forest.n_estimators_ == 120
    size = forest.set_params(max_estimators=9999).fit(x, y).n_estimators_
    assert 120 < size < 9999
    np.testing.assert_array_equal(forest.member_votes(x)[:, :120], first)


@pytest.mark.parametrize("y", [[0], [0, 0, 0], [0, 1], [0, 1, 2, 2]])
def test_tiny_tables_get_a_size(y):
    forest = RandomForestClassifier("auto", tolerance=0.3, random_state=0)
    assert forest.fit(np.arange(len(y))[:, None], y).n_estimators_ == 100
