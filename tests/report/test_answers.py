import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

import bagmc
from bagmc.report.answers import all_answers
from bagmc.report.data_warnings import warnings
from bagmc.report.report_data import ReportData
from bagmc.stats.intervals import Estimate
from finished_studies import finish, noisy_table, saved

HELPS, HARMS, UNCLEAR = Estimate(0.2, 0.1, 0.3), Estimate(-0.2, -0.3, -0.1), Estimate(0, -0.1, 0.1)
ANALYZE = {"focus": "answers", "split": {"folds": 5}, "max_size": 25, "repetitions": 8}


def words(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """A table with a rare class, whose clearest row of each class has the wrong label."""
    folder, table = tmp_path_factory.mktemp("uneven"), noisy_table(400)
    score = table.a + table.b
    table["label"] = np.where(score > 1.3, "rare", "common")
    flipped = {"common": score.idxmax(), "rare": score.idxmin()}
    for label, row in flipped.items():
        table.loc[row, "label"] = label
    return finish(folder, datasets=[saved(table, folder / "t.csv")], **ANALYZE), flipped


def test_mislabelled_rows_lead_their_classes_with_their_lines(uneven):
    finished, flipped = uneven
    hard = finished.results.hard_rows
    for label, row in flipped.items():
        of_class = hard[hard.label == label]
        assert row + 2 in of_class.line.head(2).tolist()
        assert of_class.right_share.is_monotonic_increasing
        assert of_class["rank"].tolist() == list(range(1, len(of_class) + 1))
    assert (hard.voted != hard.label).all()
    assert len(hard) == round(400 * (1 - finished.results.gains.amplifiable_share[0]))


def test_each_scope_agrees_with_votes_counted_afresh(uneven):
    results = uneven[0].results
    folds = [results.matrix("t", split=split) for split in range(5)]
    votes, labels = np.vstack([m.votes for m in folds]), np.hstack([m.labels for m in folds])
    rare = (votes == "rare").reshape(400, 8, 25).sum(axis=2) > 12
    overall, balanced, *classes = results.records("answers")
    truth = labels == "rare"
    scores = [balanced_accuracy_score(truth, voted) for voted in rare.T]
    assert balanced["bagged_error"] == pytest.approx(1 - np.mean(scores))
    assert balanced["majority_error"] == pytest.approx(0.5)
    assert overall["majority_error"] == pytest.approx(truth.mean())
    for row in classes:
        of_class = labels == row["label"]
        assert row["bagged_error"] == pytest.approx((truth != rare.T)[:, of_class].mean())
    matrix = bagmc.MonteCarloMatrix(votes, labels)
    assert overall["members_needed"] == matrix.members_needed()
    assert overall["left_101"] == pytest.approx(matrix.curve([101]).error[0] - matrix.limit_error)
    needed = results.splits.members_needed
    assert (overall["members_needed_low"], overall["members_needed_high"]) == (
        min(needed),
        max(needed),
    )


def test_the_seed_variation_is_that_of_the_mean_over_folds(uneven):
    results = uneven[0].results
    overall, balanced, *_ = results.records("answers")
    plain, weighted = [], []
    for split in range(5):
        matrix = results.matrix("t", split=split)
        weights = 1 / results.classes.set_index("label").rows[matrix.labels] / 2
        plain.append(matrix.curve([25]).bagging_variance[0])
        curve = bagmc.MonteCarloMatrix(matrix.votes, matrix.labels, weights).curve([25])
        weighted.append(curve.bagging_variance[0] * weights.sum() ** 2)
    assert overall["seed_sd"] == pytest.approx(np.sqrt(sum(plain)) / 5)
    assert balanced["seed_sd"] == pytest.approx(np.sqrt(sum(weighted)), rel=0.1)


def test_the_terminal_gets_five_answers_and_then_the_code(uneven):
    text = uneven[0].findings
    assert re.findall(r"^(.)\. ", text, re.MULTILINE) == list("12345")
    assert "The classes are uneven" in text
    assert text.endswith("model.fit(X, y)\n")


@pytest.mark.parametrize(
    ("changes", "needed", "phrase", "advised"),
    [
        ({"gain": HELPS}, 77, "Yes: it beats one model", 77),
        ({"gain": HARMS}, 3, "worse than one model", None),
        ({"gain": HELPS, "majority_gain": UNCLEAR}, 3, "but it is not shown to beat", 25),
        ({}, np.nan, "No number is enough", 1001),
        ({"upturn": 0.02, "lowest_size": 7}, 3, "lowest near 7 members and 2.0 points higher", 25),
    ],
)
def test_the_words_follow_the_numbers(uneven, changes, needed, phrase, advised):
    (recipe,) = all_answers(ReportData(uneven[0].results, uneven[0].study))
    vars(recipe.overall).update({"gain": UNCLEAR} | changes)
    recipe.overall.members_needed = Estimate(needed, needed, needed)
    assert phrase in " ".join(part for answer in recipe.answers() for part in answer)
    assert recipe.advised_size == advised


def test_noise_with_a_rare_class_is_not_praised(tmp_path):
    table = noisy_table(300).assign(label=np.where(np.arange(300) % 20, "common", "rare"))
    text = words(finish(tmp_path, datasets=[saved(table, tmp_path / "t.csv")], **ANALYZE).findings)
    assert "beats guessing" not in text
    assert re.search(
        r"highest error in a class is (9\d|100)\.\d%, on the 15 rows labelled 'rare'", text
    )


def test_leaks_and_duplicates_come_first_and_groups_cure_duplicates(tmp_path):
    table = noisy_table(120)
    table.insert(0, "leak", 2 * (table.label == "yes") + (table.c > 0))
    table.insert(0, "case", range(120))
    copies = table.head(30).copy()
    copies.loc[0, "label"] = "yes" if copies.label[0] == "no" else "no"
    table = pd.concat([table, copies])
    entries = [
        saved(table, tmp_path / "loose.csv", ignore=["case"]),
        saved(table, tmp_path / "grouped.csv", group="case", ignore=["leak"]),
    ]
    finished = finish(tmp_path, datasets=entries, **ANALYZE)
    loose, grouped = finished.results.records("datasets")
    assert (loose["duplicate_rows"], loose["conflicting_rows"]) == (30, 2)
    folds = [set(finished.results.matrix("loose", split=n).lines - 2) for n in range(5)]
    apart = sum((row in fold) != (row + 120 in fold) for fold in folds for row in range(30))
    assert (loose["seen_rows"], grouped["seen_rows"]) == (apart, 0)
    found = warnings(ReportData(finished.results, finished.study))
    assert "leak" in found[0]
    assert found[-1].startswith("loose: Duplicate rows")
    assert finished.findings.startswith("Warning: loose:")


def test_uneven_folds_count_by_their_rows(tmp_path):
    rng = np.random.default_rng(0)
    x, group = (
        rng.choice([-1, 1], 400) * (1 + rng.random(400)),
        np.maximum(np.arange(400) // 10, 35),
    )
    flipped = (group == 35) & (rng.random(400) < 0.3)
    table = pd.DataFrame({"x": x, "site": group, "label": (x > 0) ^ flipped})
    dataset = saved(table, tmp_path / "t.csv", group="site")
    results = finish(tmp_path, datasets=[dataset], recipes=["stump"], **ANALYZE).results
    (overall,) = results.records("answers", scope="overall")
    assert overall["bagged_error"] == pytest.approx(flipped.mean(), abs=0.02)
