import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from bagmc.locations import ROOT
from bagmc.report import findings, gallery, views, wording
from bagmc.report.figures import artificial, curves
from bagmc.results import artificial_series as series
from finished_studies import finish, noisy_table, saved

MARKUP = "<b>$x^$ & =1"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(re.sub(r"<style>.*?</style>", "", html, flags=re.S))
        self.text = " ".join(" ".join(self.pieces).split())
        self.sections = [attributes["id"] for tag, attributes in self.tags if tag == "section"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)


def matrices(label, settings):
    return [
        {"name": f"{label}{number}", "artificial": each} | ({"series": label} if label else {})
        for number, each in enumerate(settings)
    ]


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    table = noisy_table().rename(columns={"a": MARKUP})
    steps = ["correlation", {"method": "forward", "k": 2}]
    return finish(
        folder,
        report=True,
        title=MARKUP,
        datasets=[
            saved(table, folder / "t.csv", name="日本 $x^$ & co"),
            *matrices("", [{"phi1": 53, "xu": 70}, {"phi1": 53, "xu": 95}]),
            *matrices("grid", [{"phi1": p, "xu": x} for p in (55, 70) for x in (55, 60, 65, 70)]),
        ],
        recipes=[
            {"name": "tree", "learner": "tree", "selection": "variance"},
            {"name": "few", "learner": "stump", "members": 3, "selection": steps},
        ],
        published=[{"dataset": "日本 $x^$ & co", "recipe": "tree", "error": 0.9, "source": MARKUP}],
    )


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """One member, one repetition and three classes, so that much is undefined."""
    folder = tmp_path_factory.mktemp("answers")
    table = noisy_table(classes=("NA?", MARKUP, "007"))
    datasets = [saved(pd.concat([table, table.head(20)]), folder / "t.csv")]
    protocol = {"max_size": 1, "repetitions": 1, "split": {"folds": 3}}
    return finish(folder, report=True, focus="answers", datasets=datasets, **protocol)


@pytest.fixture(params=["paper", "answers"])
def finished(request):
    return request.getfixturevalue(request.param)


def test_the_page_loads_nothing_and_its_links_lead_somewhere(finished):
    page = Page(finished.page)
    assert not {"script", "img", "iframe", "image"} & {tag for tag, _ in page.tags}
    assert not re.search(r"@import|url\(|https?://", re.sub(r"<td.*?</td>", "", finished.page))
    ids = [attributes["id"] for _, attributes in page.tags if "id" in attributes]
    assert len(ids) == len(set(ids))
    for link in {attributes.get("href", "data:,") for _, attributes in page.tags} - {"data:,"}:
        home = finished.outputs["figures"] if link.startswith("figures/") else None
        file = (
            home / link.removeprefix("figures/") if home else finished.outputs["aggregate"] / link
        )
        assert link[1:] in ids if link.startswith("#") else file.is_file()


def test_users_text_stays_text_and_nothing_undefined_shows(finished):
    page = Page(finished.page)
    assert MARKUP in page.text
    assert MARKUP not in finished.page
    assert not re.search(r"\b(nan|inf)\b|<NA>|\bNone\b(?! of)", page.text + finished.findings)


def test_every_figure_is_saved_twice_and_shown_with_a_caption(finished):
    folder, page = finished.outputs["figures"], Page(finished.page)
    for entry in json.loads((folder / "index.json").read_bytes()):
        assert (folder / f"{entry['stem']}.pdf").read_bytes().startswith(b"%PDF")
        assert ElementTree.parse(folder / f"{entry['stem']}.svg").findall(".//{*}text")
        assert f"figures/{entry['stem']}.svg" in finished.page
        assert entry["caption"] in page.text
    numbers = [int(n) for n in re.findall(r"<b>Figure (\d+)", finished.page)]
    assert list(dict.fromkeys(numbers)) == list(range(1, max(numbers) + 1))


def test_the_paper_opens_with_findings_and_ends_with_provenance(paper):
    page = Page(paper.page)
    assert page.sections[:3] == ["findings", "idea", "claims"]
    assert page.sections[-3:] == ["method", "data", "provenance"]
    for claim in findings.overall_claims(paper.results):
        assert f"{claim['verdict']} {claim['evidence']}" in page.text
    for gain in paper.results.records("gains"):
        assert f"({wording.interval(gain, 'gain')}) {gain['verdict']}" in page.text
    for mark in ("bagging resampled", "Extrapolated: T exceeds the pool", "over 1.5 points off"):
        assert mark in page.text
    assert paper.results.sources.sha256[0] in page.text
    stems = {path.stem for path in paper.outputs["figures"].glob("*.pdf")}
    assert {"correlation", "steps", "importance", "recipes", "map-grid", "artificial"} <= stems


def test_answers_come_before_the_claims_and_after_the_warnings(answers):
    page = Page(answers.page)
    assert page.sections[:2] == ["answers", "columns"]
    order = ["Duplicate rows", "1. Does bagging help?", "model.fit(X, y)", "Esposito"]
    assert sorted(order, key=page.text.index) == order


def test_figures_are_the_same_in_two_processes(answers, tmp_path):
    again = answers.run("figures", tmp_path / "figures", threads=2)
    for path in answers.outputs["figures"].iterdir():
        assert path.read_bytes() == (again / path.name).read_bytes()


def test_the_error_panel_draws_the_tables_numbers(paper):
    panel = next(curves.errors(paper.results)).panels[0]
    rows = paper.results.curves.query("recipe == 'tree' and method == 'bagging'")
    drawn = [mark.y for mark in panel.marks if np.array_equal(mark.x, rows["size"])]
    for column in ("mean", "theory_mean"):
        assert any(np.allclose(y, 100 * rows[column]) for y in drawn)


def test_a_long_series_becomes_a_map_and_only_its_extremes_get_panels(paper):
    (sheet,) = artificial.maps(paper.results)
    grid = paper.results.artificial.query("series == 'grid'")
    gain = sheet.panels[0]
    cells = {(gain.x.ticks[c.x], gain.y.ticks[c.y]): c.text for c in gain.labels}
    for row in grid.itertuples():
        shown = float(cells[f"{row.set_xu:g}", f"{row.set_phi1:g}"].replace("−", "-"))
        assert shown == pytest.approx(100 * row.gain, abs=0.05)
    titles = {panel.title for each in curves.errors(paper.results) for panel in each.panels}
    assert {"tree", "few", "0", "1", grid.dataset[grid.gain.idxmax()]} <= titles
    assert len(titles & set(grid.dataset)) <= 4


def test_a_sheet_of_many_panels_goes_on_in_further_files(paper, monkeypatch):
    monkeypatch.setattr(gallery, "PANELS_PER_PAGE", 1)
    entries = [entry for entry, _ in gallery.pages(paper.results) if entry["figure"] == "error"]
    assert [entry["page"] for entry in entries][:4] == [0, 1, 0, 1]
    assert len({entry["stem"] for entry in entries}) == len(entries)


def test_the_papers_six_matrices_form_its_two_series():
    pairs = [(53, 55), (55, 53), (53, 70), (70, 53), (53, 95), (95, 53)]
    table = pd.DataFrame(pairs, columns=["set_phi1", "set_xu"]).assign(series="")
    assert sorted(list(family.index) for family in series.families(table)) == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize(
    ("write", "value", "text"),
    [
        (wording.percent, 0.00001, "<0.1%"),
        (wording.percent, 0.99999, ">99.9%"),
        (wording.percent, 1, "100.0%"),
        (wording.percent, np.nan, "–"),
        (wording.signed, -0.00004, "−0.004"),
        (wording.signed, 0.0123, "+1.2"),
        (wording.signed, -1e-17, "0.0"),
        (wording.ratio, 0.0123, "0.012"),
    ],
)
def test_rounding_hides_no_sign_and_claims_no_perfection(write, value, text):
    assert write(value) == text


def test_the_manual_names_every_table_and_column(finished):
    manual = set(re.findall(r"`([\w.]+)`", (ROOT / "docs/results.md").read_text("utf-8")))
    for name in finished.results.tables:
        assert {f"{name}.csv", f"{name}.parquet"} & manual
        columns = {re.sub(r"_(low|high)$|^set_.*", "", column) for column in finished.results[name]}
        assert columns - {"", "p"} <= manual, name


def test_an_option_in_a_message_is_set_as_code_and_the_rest_stays_text():
    assert views.with_code("<b> needs `group`") == "&lt;b&gt; needs <code>group</code>"
