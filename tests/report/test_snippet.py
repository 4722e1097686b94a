import numpy as np
import pandas as pd
import pytest

from bagmc.config.loading import study_from
from bagmc.config.study import Study
from bagmc.learners.registry import LEARNERS
from bagmc.report.snippet import snippet
from finished_studies import noisy_table


def fitted(dataset, recipe, size, columns):
    settings = {"datasets": [dataset], "recipes": [{"name": "r", "learner": "tree"} | recipe]}
    study, names = Study.from_settings(study_from(settings).settings), {}
    exec(snippet(study.datasets[0], study.recipes[0], size, columns), names)
    return names["model"], names["X"], names["y"]


@pytest.mark.parametrize(
    ("recipe", "size", "columns"),
    [
        ({}, 25, None),
        ({}, None, None),
        ({"learner": {"name": "stump"}, "encoding": "ordinal"}, 25, ["a", 'it\'s "red"']),
        ({"learner": {"name": "logistic", "C": 10}, "scaling": "standard"}, 3, None),
        ({"learner": {"name": "logistic", "C": float("inf")}, "scaling": "standard"}, None, ["a"]),
        ({"learner": {"name": "knn"}, "scaling": "robust"}, 3, ["a"]),
        ({"learner": {"name": "sklearn.svm.SVC"}, "scaling": "minmax"}, 3, None),
    ],
)
def test_the_snippet_runs_on_an_untidy_file(tmp_path, recipe, size, columns):
    table = noisy_table(noise=0.2).astype({"b": str})
    table.insert(0, 'it\'s "red"', np.resize(["red", "tan", "", "?"], 150))
    table.insert(0, "id", range(150))
    table.insert(0, "day", pd.date_range("2020-01-01", periods=150)[::-1])
    table.insert(0, "note", np.resize(["a good one", "not good", ""], 150))
    table.loc[::7, "b"], table.loc[3, "c"], table.loc[5, "label"] = "?", np.inf, None
    path = tmp_path / "it's untidy.csv"
    table.to_csv(path, sep=";", decimal=",", index=False)
    dataset = {"name": "t", "path": str(path), "target": "label", "ignore": ["twin"]}
    dataset |= {"text": "note"} if columns is None else {}
    model, x, y = fitted(dataset, recipe, size, columns)
    assert "twin" not in x
    assert len(y) == 149
    assert model.score(x, y) > 0.65
    assert getattr(model[-1], "n_estimators", None) == size


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", LEARNERS)
def test_the_snippet_gives_each_learner_its_defaults(tmp_path, name):
    noisy_table().to_csv(path := tmp_path / "table.csv", index=False)
    dataset = {"path": str(path), "target": "label"}
    model, _, _ = fitted(dataset, {"learner": name}, None, None)
    assert LEARNERS[name].defaults.items() <= model[-1].get_params().items()


@pytest.mark.parametrize(
    ("file", "target"), [("titanic_train.csv", "Survived"), ("kidney_disease.csv", "ckd")]
)
def test_the_snippet_runs_on_published_files(shared, file, target):
    dataset = {"path": str(shared / "data/files" / file), "target": target}
    model, x, y = fitted(dataset, {}, 25, None)
    assert model.score(x, y) > 0.9
