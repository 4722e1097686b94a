import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from bagmc import BaggedTreesClassifier, InputError, MonteCarloMatrix
from bagmc.theory.ensembles import member_votes

pytestmark = pytest.mark.filterwarnings("error")

_x, _y = load_wine(return_X_y=True, as_frame=True)
X, TEST_X, Y, TEST_Y = train_test_split(
    _x, _y.map({0: "red", 1: "amber", 2: "white"}), test_size=0.5, random_state=0
)
NINE = {"n_estimators": 9, "random_state": 0}


@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestClassifier(**NINE),
        ensemble.ExtraTreesClassifier(**NINE),
        ensemble.BaggingClassifier(**NINE),
        ensemble.BaggingClassifier(max_features=3, bootstrap_features=True, **NINE),
        ensemble.BaggingClassifier(KNeighborsClassifier(1), max_samples=3, max_features=2, **NINE),
        BaggedTreesClassifier(**NINE),
        make_pipeline(ensemble.RandomForestClassifier(**NINE)),
        make_pipeline(
            make_column_transformer((StandardScaler(), ["proline", "hue", "ash"])),
            make_pipeline(StandardScaler(), ensemble.BaggingClassifier(**NINE)),
        ),
        GridSearchCV(ensemble.RandomForestClassifier(**NINE), {"max_features": [1]}, cv=2),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_the_members_votes_add_up_to_the_ensembles_probabilities(model):
    """With pure leaves, averaged probabilities are shares of the hard votes."""
    model.fit(X, Y)
    truth = np.searchsorted(model.classes_, TEST_Y)
    matrix = MonteCarloMatrix.from_ensemble(model, TEST_X, TEST_Y)
    assert (matrix.rows, matrix.members) == (len(TEST_Y), 9)
    assert matrix.p == pytest.approx(model.predict_proba(TEST_X)[np.arange(len(truth)), truth])
    assert 0 < matrix.member_error < 0.7


def test_shallow_trees_cast_hard_votes():
    forest = ensemble.RandomForestClassifier(max_depth=1, **NINE).fit(X, Y)
    numbers = np.array([tree.predict(TEST_X.to_numpy()) for tree in forest.estimators_], int)
    assert np.array_equal(member_votes(forest, TEST_X), forest.classes_[numbers.T])


@pytest.mark.parametrize("kind", [ensemble.RandomForestClassifier, ensemble.BaggingClassifier])
def test_sparse_and_incomplete_rows_work(kind):
    x, labels = X.to_numpy(copy=True), Y.map({"red": 10, "amber": 20, "white": 5})
    model = kind(**NINE).fit(x, labels)
    assert np.array_equal(member_votes(model, sparse.csr_array(x)), member_votes(model, x))
    x[::3, ::2] = np.nan
    shares = (member_votes(model, x) == 20).mean(axis=1)
    assert shares == pytest.approx(model.predict_proba(x)[:, 2])


def test_a_list_of_models_votes_with_their_own_predictions():
    models = [GaussianNB().fit(X, Y), DecisionTreeClassifier(max_depth=1).fit(X, Y)]
    matrix = MonteCarloMatrix.from_ensemble(models, TEST_X, TEST_Y)
    assert matrix.member_accuracies == pytest.approx([m.score(TEST_X, TEST_Y) for m in models])


def test_anything_with_member_votes_is_accepted():
    class Committee:
        def member_votes(self, rows):
            return [["red", "red", "white"]] * len(rows)

    matrix = MonteCarloMatrix.from_ensemble(Committee(), TEST_X, TEST_Y)
    assert matrix.limit_error == pytest.approx(np.mean(TEST_Y != "red"))


def test_a_forests_own_trees_in_a_list_are_not_mistaken_for_classifiers_of_its_labels():
    labels = Y.map({"red": 1, "amber": 2, "white": 3})
    trees = ensemble.RandomForestClassifier(**NINE).fit(X.to_numpy(), labels).estimators_
    with pytest.raises(InputError, match="Pass the ensemble itself"):
        MonteCarloMatrix.from_ensemble(trees, X.to_numpy(), labels)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ensemble.AdaBoostClassifier(), "boosting"),
        (ensemble.GradientBoostingClassifier(), "boosting"),
        (ensemble.HistGradientBoostingClassifier(), "boosting"),
        (make_pipeline(ensemble.AdaBoostClassifier(**NINE)).fit(X, Y), "boosting"),
        (ensemble.RandomForestRegressor(), "predicts numbers"),
        (ensemble.RandomForestClassifier(), "not fitted"),
        (make_pipeline(StandardScaler(), ensemble.BaggingClassifier()), "not fitted"),
        (ensemble.RandomForestClassifier(**NINE).fit(X, np.c_[Y, Y]), "several targets"),
        (GaussianNB(), "not a bagged ensemble"),
        ([], "empty"),
        ([LinearRegression()], "no classifier"),
        ([GaussianNB()], "not fitted"),
    ],
)
def test_what_the_theory_does_not_cover_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        MonteCarloMatrix.from_ensemble(model, TEST_X, TEST_Y)
