import re
import subprocess
import sys
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import matplotlib.style
import matplotlib.text
import numpy as np
import pytest
from markupsafe import escape

from bagmc.report.figures import artificial, curves, distributions, saving
from bagmc.report.figures.axes import log_ticks
from bagmc.report.figures.catalogue import KINDS
from bagmc.report.figures.chart import Chart, Panel, draw
from bagmc.report.figures.gallery import Gallery
from bagmc.report.figures.index import read_index
from bagmc.report.figures.style import STYLE
from finished_studies import MARKUP, ODD_NAME


@pytest.fixture
def drawn():
    """Draw a chart, and keep the style in force while the test looks at the figure."""
    with matplotlib.style.context(["default", STYLE]):
        yield draw


def svg_texts(path):
    return [text.text for text in ElementTree.parse(path).findall(".//{*}text")]


@pytest.mark.parametrize("study", ["paper", "answers"])
def test_every_figure_is_saved_twice_and_shown_with_a_caption(study, request):
    finished = request.getfixturevalue(study)
    folder, page = finished.outputs["figures"], finished.page
    files = {"index.json"}
    for figure in read_index(folder):
        (stem,) = figure.stems
        files |= {f"{stem}.svg", f"{stem}.pdf"}
        assert (folder / f"{stem}.pdf").read_bytes().startswith(b"%PDF")
        assert set(figure.panels) <= set(svg_texts(folder / f"{stem}.svg"))
        assert f"figures/{stem}.svg" in page
        assert escape(figure.caption) in page
    assert {path.name for path in folder.iterdir()} == files
    numbers = [int(n) for n in re.findall(r"<b>Figure (\d+)", page)]
    assert list(dict.fromkeys(numbers)) == list(range(1, max(numbers) + 1))


def test_figures_are_the_same_in_two_processes_and_under_a_users_style(answers, tmp_path):
    with matplotlib.style.context("dark_background"):
        again = answers.run("figures", tmp_path / "figures", threads=2)
    for path in answers.outputs["figures"].iterdir():
        assert path.read_bytes() == (again / path.name).read_bytes()


def test_users_names_stay_text_in_the_files_and_in_the_page(paper):
    folder = paper.outputs["figures"]
    assert {MARKUP, f"{ODD_NAME}: tree"} <= set(svg_texts(folder / "importance.svg"))
    embedded = {figure.saved.kind: figure.svg for figure in Gallery(folder).take("selection")}
    assert '&lt;g id="a"&gt;$x^$ &amp; =1' in embedded["importance"]


def test_the_error_panel_draws_the_tables_numbers(paper, drawn):
    axes = drawn(next(curves.errors(paper.results))).axes[0]
    lines = {line.get_label(): line for line in axes.lines}
    for label, method, column in [
        ("Bagging, measured", "bagging", "mean"),
        ("AmpMC, measured", "ampmc", "mean"),
        ("Theory", "bagging", "theory_mean"),
    ]:
        rows = paper.results.curves.query(f"recipe == 'tree' and method == '{method}'")
        np.testing.assert_array_equal(lines[label].get_xdata(), rows["size"])
        np.testing.assert_allclose(lines[label].get_ydata(), 100 * rows[column])


def test_the_legend_names_only_what_is_drawn(paper, drawn):
    chart = next(curves.errors(paper.results))
    for panel, extrapolated in zip(chart.panels, [False, True], strict=True):
        (legend,) = drawn(replace(chart, panels=[panel])).legends
        labels = [text.get_text() for text in legend.get_texts()]
        assert len(labels) == len(set(labels))
        assert ("Extrapolated: T exceeds the pool" in labels) == extrapolated


@pytest.mark.parametrize("charts", [distributions.ampmc_errors, distributions.row_accuracies])
def test_the_bars_of_a_distribution_add_up_to_everything(charts, paper, drawn):
    for axes in drawn(next(charts(paper.results))).axes:
        bars = [bar for collection in axes.collections for bar in collection.get_paths()]
        assert sum(bar.get_extents().height for bar in bars) == pytest.approx(100)


def test_a_curve_of_one_point_is_a_marker(answers, drawn):
    (axes,) = drawn(next(curves.errors(answers.results))).axes
    markers = {line.get_label(): line.get_marker() for line in axes.lines}
    assert markers["Bagging, measured"] == markers["Theory"] == "o"
    assert [label.get_text() for label in axes.get_xticklabels()] == ["1"]


def test_a_long_series_becomes_a_map_and_only_its_extremes_get_panels(paper, drawn):
    (chart,) = artificial.maps(paper.results)
    axes = drawn(chart).axes[0]
    columns = [label.get_text() for label in axes.get_xticklabels()]
    rows = [label.get_text() for label in axes.get_yticklabels()]
    cells = {text.get_position(): text.get_text() for text in axes.texts}
    grid = paper.results.artificial.query("series == 'grid'")
    for row in grid.itertuples():
        shown = cells[columns.index(f"{row.set_xu:g}"), rows.index(f"{row.set_phi1:g}")]
        assert float(shown.replace("−", "-")) == pytest.approx(100 * row.gain, abs=0.05)
    titles = {panel.title for each in curves.errors(paper.results) for panel in each.panels}
    assert {"tree", "few", "0", "1", grid.dataset[grid.gain.idxmax()]} <= titles
    assert len(titles & set(grid.dataset)) <= 4


def test_a_figure_of_many_panels_goes_on_in_further_files(paper, monkeypatch, tmp_path):
    monkeypatch.setattr(saving, "PANELS_PER_PAGE", 1)
    monkeypatch.setattr(saving, "KINDS", [kind for kind in KINDS if kind.name == "error"])
    folder = tmp_path / "figures"
    saving.write_figures(paper.results, folder, processes=1)
    first, second = read_index(folder)
    assert (first.stems, first.panels) == (["error", "error-2"], ["tree"])
    assert second.stems[:2] == ["error-artificial", "error-artificial-2"]
    assert "few" in svg_texts(folder / "error-2.svg")


def test_long_titles_are_shortened_to_fit(drawn):
    name = "W" * 40 + "\n" + "i" * 400 + "end"
    figure = drawn(Chart("", "", [Panel(name, lambda axes: None, note=name)] * 4))
    titles = [text for text in figure.findobj(matplotlib.text.Text) if "…" in text.get_text()]
    assert len(titles) == 8
    assert all(re.fullmatch("W+…i*end", title.get_text()) for title in titles)
    boxes = [title.get_window_extent() for title in titles]
    assert max(box.x1 for box in boxes) <= figure.bbox.x1
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.parametrize(
    ("limits", "labels"),
    [
        ((0.95, 1.45), ["1", "1.1", "1.2", "1.3", "1.4"]),
        ((0.9, 6), ["1", "2", "5"]),
        ((0.2, 20), ["0.3", "1", "3", "10"]),
        ((5e-7, 2e-3), ["10⁻⁶", "10⁻⁵", "10⁻⁴", "0.001"]),
    ],
)
def test_a_log_axis_of_any_range_has_round_ticks(limits, labels, drawn):
    def panel(axes):
        axes.set(yscale="log", ylim=limits)
        log_ticks(axes.yaxis)

    (axes,) = drawn(Chart("", "", [Panel("", panel)])).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == labels


def test_the_page_is_made_without_matplotlib():
    code = "import sys, bagmc.pipeline.steps.report; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
