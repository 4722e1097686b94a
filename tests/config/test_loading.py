import pytest

from bagmc.config.loading import built_in_studies, find_study, load_study
from bagmc.errors import InputError
from bagmc.pipeline.provenance import standalone_text
from bagmc.pipeline.study_jobs import StudyJobs


def load(folder, text, encoding="utf-8"):
    file = folder / "mine.yaml"
    file.write_bytes(text.encode(encoding))
    return load_study(file).settings


def test_what_is_left_out_comes_from_the_schema_and_not_from_the_default_study(tmp_path):
    study = load(tmp_path, "datasets: [pima]")
    assert (study["name"], study["seed"], study["max_size"]) == ("mine", 2005, 101)
    assert [dataset["name"] for dataset in study["datasets"]] == ["pima"]
    assert [recipe["learner"] for recipe in study["recipes"]] == [{"name": "tree"}]
    assert study["datasets"][0]["split"] == {"test_fraction": 0.333, "repeats": 1, "stratify": True}


def test_paths_are_relative_to_the_study_file(tmp_path):
    (tmp_path / "customers.csv").touch()
    (dataset,) = load(tmp_path, "datasets: [{path: customers.csv, target: no}]")["datasets"]
    assert dataset["path"] == str(tmp_path / "customers.csv")
    assert (dataset["name"], dataset["target"]) == ("customers", "no")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = "title: Ünal\ndatasets: [pima]\nrecipes: [{learner: {name: logistic, C: 1e-3}}]\n"
    study = load(tmp_path, text.replace("\n", "\r\n"), encoding)
    assert study == load(tmp_path, text)
    assert study["recipes"][0]["learner"]["C"] == 0.001


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("repetitons: 3", "repetitons: unknown key. Did you mean 'repetitions'"),
        ("repetitions: 60.0", "expected a whole number"),
        ("repetitions: 0", "Use at least 1"),
        ("max_size: 100", "Use an odd number"),
        ("name: ../elsewhere", "Use a name with none of"),
        ("split: {folds: 5, test_fraction: 0.2}", "either test_fraction or folds"),
        ("recipes: [{scaling: standrd}]", "Did you mean 'standard'"),
        ("recipes: [{selection: corelation}]", "Did you mean 'correlation'"),
        ("recipes: [{selection: {method: forward, threshold: 1}}]", "threshold: unknown key"),
        ("recipes: [{encoder: {name: tfidf, width: 8}}]", "width: unknown key"),
        ("recipes: [logistc]", "Did you mean 'logistic'"),
        ("recipes: [tree, tree]", "two recipes are named 'tree'"),
        ("recipes: [{encoder: tfidf}]", "no dataset has text to encode"),
        ("split: {test_fraction: .nan}", "expected a number"),
        ("python_path: models", r'Write \["models"\]'),
        ("recipes: []", "List at least 1"),
        ("datasets: [wdbc]", "duplicate key"),
        ("\tseed: 1", "Correct the YAML"),
        ("published: [{dataset: iris, recipe: tree, error: 0.1, source: x}]", "not among"),
    ],
)
def test_a_mistake_is_named_with_its_file_line_and_cure(tmp_path, line, message):
    with pytest.raises(InputError, match=rf"mine\.yaml, line 2: .*{message}"):
        load(tmp_path, f"datasets: [pima]\n{line}\n")


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        ("pimaa", "Did you mean 'pima'"),
        ("{path: absent.csv, target: y}", "there is no file"),
        ("{path: mine.yaml}", "'target' is missing"),
        ("{url: 'http://127.0.0.1/a.csv', target: y}", "'sha256' is missing"),
        ("mine.csv", "write {path: mine.csv, target"),
        ("{catalogue: pima, openml: 3}", "Keep one"),
        ("{artificial: {xu: 70}}", "needs a name"),
    ],
)
def test_a_bad_dataset_is_refused(tmp_path, dataset, message):
    with pytest.raises(InputError, match=f"line 3: datasets.2..*{message}"):
        load(tmp_path, f"datasets:\n  - wdbc\n  - {dataset}\n")


@pytest.mark.parametrize("text", ["", "a,b\n1,2\n", "- pima"])
def test_a_file_that_is_no_study_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="not a study"):
        load(tmp_path, text)


def test_an_unknown_study_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'breiman'"):
        find_study("brieman")


@pytest.mark.parametrize("name", built_in_studies())
def test_a_built_in_study_and_the_copy_in_its_report_have_the_same_settings(tmp_path, name):
    study = load_study(find_study(name))
    assert study.study.name == name
    assert load(tmp_path, standalone_text(study)) == study.settings


def test_a_key_that_yaml_takes_for_a_date_is_refused(tmp_path):
    with pytest.raises(InputError, match="a key is a date"):
        load(tmp_path, "datasets: [pima]\n2024-01-31: a note")


def test_a_mistake_on_the_command_line_is_not_blamed_on_the_file():
    with pytest.raises(InputError, match=r"^--config: repetitions: 0 is out of range"):
        load_study(find_study("paper"), {"repetitions": 0})


def test_a_matrix_that_cannot_exist_is_refused_before_any_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "mine.yaml"
    file.write_text("datasets: [{name: m, artificial: {xu: 100, accuracy: 0.2}}]")
    with pytest.raises(InputError, match=r"mine\.yaml, 'm': .*accuracy"):
        StudyJobs(load_study(file))
