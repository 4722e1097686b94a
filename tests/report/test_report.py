import re
from html.parser import HTMLParser

import numpy as np
import pytest

from bagmc.locations import ROOT
from bagmc.report import wording
from bagmc.report.page import with_code
from bagmc.report.report_data import ReportData
from finished_studies import MARKUP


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


def test_the_paper_opens_with_findings_and_ends_with_provenance(paper):
    page = Page(paper.page)
    assert page.sections[:3] == ["findings", "idea", "claims"]
    assert page.sections[-3:] == ["method", "data", "provenance"]
    data = ReportData(paper.results, paper.study)
    assert [row.claim for row in data.overall_claims] == [1, 2, 3, 4, 5]
    for row in data.overall_claims:
        assert f"{row.verdict} {row.evidence}" in page.text
    for gain in data.gains:
        assert f"({wording.interval(gain.gain)}) {gain.verdict}" in page.text
    for mark in ("bagging resampled", "Extrapolated: T exceeds the pool", "over 1.5 points off"):
        assert mark in page.text
    assert paper.results.sources.sha256[0] in page.text
    stems = {path.stem for path in paper.outputs["figures"].glob("*.pdf")}
    assert {"correlation", "steps", "importance", "recipes", "map-grid", "artificial"} <= stems


def test_answers_come_after_the_warnings_and_leave_ampmc_out(answers):
    page = Page(answers.page)
    assert page.sections[:2] == ["answers", "columns"]
    order = ["Duplicate rows", "Train ", "1. Does bagging help?", ").fit(X, y)"]
    assert sorted(order, key=page.text.index) == order
    assert "AmpMC" not in page.text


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
    assert with_code("<b> needs `group`") == "&lt;b&gt; needs <code>group</code>"
