from bagmc.cli.analyzing import prepare_analysis
from bagmc.config.loading import load_study
from studies import write_table


def test_word_counts_are_scaled_so_that_they_stay_sparse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = {"path": str(write_table(tmp_path / "table.csv")), "target": "level"}
    for options, scaling in (({}, "standard"), ({"text": "colour"}, "minmax")):
        study = load_study(prepare_analysis("table", dataset | options, "logistic", 5))
        assert study.study.recipes[0].scaling == scaling
