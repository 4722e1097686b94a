"""The default study still gives the figures that docs/studies.md publishes."""

import pytest

from bagmc.config.loading import find_study, load_study
from bagmc.locations import ROOT
from finished_studies import finish

DATASETS = ["pima", "haberman"]
# Each column of the published table, its unit, and half of its last digit.
COLUMNS = [
    ("single_error", 100, 0.005),
    ("member_error", 100, 0.005),
    ("ensemble_error", 100, 0.005),
    ("limit_error", 100, 0.005),
    ("amplifiable_share", 100, 0.05),
    ("variance_ratio", 1, 0.005),
    ("members_needed", 1, 0),
]


def test_trees_and_stumps_match_the_published_summary(tmp_path):
    """Logistic models are left out, since BLAS rounds differently on other CPUs."""
    paper = load_study(find_study("paper")).settings
    recipes = [recipe["name"] for recipe in paper["recipes"][:2]]
    protocol = {key: paper[key] for key in ("seed", "max_size", "repetitions", "split")}
    summary = finish(tmp_path, datasets=DATASETS, recipes=recipes, **protocol).results.summary
    page = (ROOT / "docs/studies.md").read_text("utf-8").splitlines()
    assert len(summary) == 4
    for row in summary.itertuples():
        line = next(line for line in page if line.startswith(f"| {row.dataset} | {row.recipe} |"))
        for cell, (column, unit, rounding) in zip(line.split("|")[3:-1], COLUMNS, strict=True):
            ours = unit * getattr(row, column)
            assert ours == pytest.approx(float(cell), abs=rounding + 1e-9), (line, column)
