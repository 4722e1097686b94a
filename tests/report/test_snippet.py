import pickle

import numpy as np
import pandas as pd
import pytest

import bagmc
from bagmc.config.loading import study_from
from bagmc.config.study import Study
from bagmc.datasets.data_file import DataFile
from bagmc.datasets.new_rows import read_with_new_rows
from bagmc.io.options import ReadingSettings
from bagmc.learners.bootstrap import member_seeds
from bagmc.learners.registry import LEARNERS
from bagmc.report.snippet import snippet
from bagmc.results.new_row_scores import score_new_rows
from bagmc.seeds import derive_seed
from finished_studies import noisy_table
from preprocessing.pipeline import SEED, Pipeline

pytestmark = pytest.mark.filterwarnings("ignore:Duplicate rows")


def printed(dataset, recipe, size, columns=None):
    settings = {"datasets": [dataset], "recipes": [{"name": "r", "learner": "tree"} | recipe]}
    study = Study.from_settings(study_from(settings).settings)
    return snippet(study.datasets[0], study.recipes[0], size, columns)


def fitted(*arguments):
    exec(printed(*arguments), names := {})
    return names["model"], names["X"], names["y"]


def test_it_is_a_few_lines_with_no_default_in_them(tmp_path):
    (path := tmp_path / "table.csv").touch()
    recipe = {"learner": {"name": "forest", "max_features": "sqrt"}, "sampling": {"balanced": True}}
    lines = printed({"path": str(path), "target": "label"}, recipe, 301).splitlines()
    assert lines[3:-1] == [
        f'X, y = bagmc.read("{path}", target="label")',
        "model = make_pipeline(",
        "    bagmc.TableEncoder(),",
        '    bagmc.BaggedClassifier("forest", 301, balanced=True),',
        ").fit(X, y)",
    ]


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer", "ignore:The inner solver")
@pytest.mark.parametrize(
    ("recipe", "size"),
    [
        *(({"learner": name, "scaling": "standard"}, 3) for name in LEARNERS if name != "mlp"),
        ({"learner": {"name": "mlp", "max_iter": 3, "hidden_layer_sizes": [4]}}, 3),
        ({"learner": "forest", "sampling": {"balanced": True}}, 25),
        ({"learner": {"name": "tree", "max_depth": 2}, "voting": "soft"}, 8),
        ({"learner": "tree", "sampling": {"fraction": 0.5, "replace": False}}, 7),
        ({"learner": "knn", "sampling": {"balanced": True, "replace": False}}, 3),
        ({"learner": {"name": "logistic", "class_weight": {0: 5}}, "voting": "soft"}, 3),
        ({"learner": {"name": "logistic", "C": float("inf")}, "voting": "soft"}, None),
        ({"learner": "sklearn.svm.SVC", "scaling": "robust", "encoding": "ordinal"}, 3),
        ({"learner": "tree"}, None),
    ],
)
def test_with_the_same_seeds_it_gives_the_probabilities_of_predict(
    tmp_path, monkeypatch, recipe, size
):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=160), "sex": rng.choice(["male", "female"], 160)})
    frame["label"] = np.digitize(frame.a + (frame.sex == "male") + rng.normal(size=160), [0, 2])
    frame.loc[0, "label"], frame.loc[::9, "a"] = 2, np.nan
    frame[:120].to_csv(path := tmp_path / "train.csv", index=False)
    new = frame[120:].replace("male", " Male").iloc[:, ::-1]
    new.to_csv(new_path := tmp_path / "new.csv", index=False)

    files = [DataFile(name=each.name, path=str(each)) for each in (path, new_path)]
    table = read_with_new_rows(files[:1], ReadingSettings(target="label"), files[1])
    jobs, members = Pipeline(tmp_path), size or 1
    jobs.prepare(table, **{key: recipe[key] for key in recipe.keys() & {"scaling", "encoding"}})
    sampling = recipe.get("sampling", {}) if size else {"replace": False}
    voting = recipe.get("voting", "hard")
    pool = jobs.pool(recipe["learner"], members + 1, sampling=sampling, voting=voting)
    scores = score_new_rows(table, pool.split(0), members)

    seeds = member_seeds(derive_seed(SEED, "made-up", 0, "members"), range(1), range(members))
    monkeypatch.setattr(bagmc.BaggedClassifier, "_seeds", lambda *_: seeds)
    model, _, _ = fitted({"path": str(path), "target": "label"}, recipe, size)
    model = pickle.loads(pickle.dumps(model))
    assert model.classes_.tolist() == [0, 1, 2]
    found = model.predict_proba(pd.read_csv(new_path))
    rounding = 5e-4 if voting == "soft" else 1e-6  # A pool keeps probabilities in 16 bits.
    np.testing.assert_allclose(found, scores.filter(like="probability_"), atol=rounding)


@pytest.mark.filterwarnings("ignore:.*such as .inf")
@pytest.mark.parametrize("columns", [None, ["a", 'it\'s "red"']])
def test_it_runs_on_an_untidy_file(tmp_path, columns):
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
    model, x, y = fitted(dataset, {}, 25, columns)
    assert "twin" not in x
    assert len(y) == 149
    assert model.score(x, y) > 0.65
    raw = pd.read_csv(path, sep=";").dropna(subset="label")
    np.testing.assert_array_equal(model.predict_proba(raw), model.predict_proba(x))


def test_titanic_may_say_male_in_capitals(shared):
    path = shared / "data/files/titanic_train.csv"
    model, x, _ = fitted({"path": str(path), "target": "Survived"}, {}, 25)
    raw = pd.read_csv(path).replace({"male": "Male", "female": "FEMALE"})
    np.testing.assert_array_equal(model.predict_proba(raw), model.predict_proba(x))
    assert model.score(raw, raw.Survived) > 0.9
