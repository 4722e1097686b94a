"""How feature selection made its choice, on the first split."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from bagmc.report.figures.common import used
from bagmc.report.panel import Axis, Panel, Sheet
from bagmc.report.style import BLUE, SILVER, VERMILLION, Pen, diverging
from bagmc.results.loading import Results

_MOST_NAMES = 15
_ROW = 10.5
_WRAPPERS = ("forward", "backward")


def _panels(table: pd.DataFrame, draw: Callable[[str, pd.DataFrame], Panel]) -> list[Panel]:
    steps = table[table.split == 0].groupby(["dataset", "recipe", "step"], sort=False)
    return [draw(f"{dataset}: {recipe}", rows) for (dataset, recipe, _), rows in steps]


def heat_maps(results: Results) -> Iterator[Sheet]:
    if "correlations" not in results:
        return
    caption = (
        "Pearson's r between features, on the training rows of the first split. The columns are "
        "numbered as the rows are, and ✓ marks the features that were kept. A panel shows at most "
        f"{_MOST_NAMES} features, first those dropped, each beside the kept one nearest to it."
    )
    legend = {f"r = {r:g}".replace("-", "−"): Pen(diverging(r)) for r in (-1, -0.5, 0, 0.5, 1)}
    panels = _panels(results.correlations, _heat_map)
    yield Sheet("Correlations between features", caption, panels, legend, wide=True)


def _heat_map(title: str, pairs: pd.DataFrame) -> Panel:
    # The pairs are the lower triangle, row by row.
    count = int(np.sqrt(2 * len(pairs)))
    rows, columns = np.tril_indices(count)
    matrix = np.zeros((count, count))
    matrix[rows, columns] = matrix[columns, rows] = pairs.r.fillna(0)
    shown = _telling_features(matrix, pairs.kept[rows == columns].to_numpy())
    features = pairs[rows == columns].iloc[shown]
    numbers = [str(number + 1) for number in range(len(shown))]
    names = [
        f"{'✓ ' * kept}{name} ({number})"
        for kept, name, number in zip(features.kept, features.feature, numbers, strict=True)
    ]
    across = Axis.of_names(numbers, "Feature", downward=False)
    panel = Panel(title, across, Axis.of_names(names), height=_ROW * max(len(shown), 5))
    colours = np.array([[diverging(r) for r in row] for row in matrix[np.ix_(shown, shown)]])
    for colour in np.unique(colours):
        y, x = np.nonzero(colours == colour)
        panel.boxes(x - 0.48, x + 0.48, y - 0.48, y + 0.48, Pen(str(colour)))
    return panel


def _telling_features(matrix: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Choose dropped features with their closest kept rivals, closest first, and then the rest."""
    with_kept = np.abs(matrix) * kept
    dropped = sorted(np.flatnonzero(~kept), key=lambda feature: -with_kept[feature].max())
    order = [each for feature in dropped for each in (with_kept[feature].argmax(), feature)]
    return np.sort(list(dict.fromkeys([*order, *range(len(kept))]))[:_MOST_NAMES])


def steps(results: Results) -> Iterator[Sheet]:
    if "selection_steps" not in results:
        return
    table = results.selection_steps
    path, chosen = Pen(BLUE, 1.3, marker="o", size=3), Pen(VERMILLION, marker="D", size=6)

    def draw(title: str, rows: pd.DataFrame) -> Panel:
        forward = rows.method.iloc[0] == "forward"
        step = rows.position + forward
        across = Axis(f"Features {'added' if forward else 'removed'}", whole=True)
        panel = Panel(title, across, Axis("Accuracy (%)"))
        panel.plot(step, 100 * rows.score, path)
        panel.plot(step[rows.chosen], 100 * rows.score[rows.chosen], chosen)
        return panel

    caption = (
        "The accuracy of the recipe's own learner, cross-validated inside the training rows of the "
        "first split. It chose the features, so it flatters them, and is not a test score."
    )
    if panels := _panels(table[table.method.isin(_WRAPPERS)], draw):
        legend = {"Best set at each step": path, "The set that was kept": chosen}
        yield Sheet("Score against step", caption, panels, legend, wide=len(panels) <= 6)


def scores(results: Results) -> Iterator[Sheet]:
    if "selection_steps" not in results:
        return
    table = results.selection_steps
    kept, dropped = Pen(BLUE), Pen(SILVER)

    def draw(title: str, rows: pd.DataFrame) -> Panel:
        method = rows.method.iloc[0]
        by_variance = method == "variance"
        shown = rows.sort_values("score", ascending=by_variance, kind="stable").head(_MOST_NAMES)
        note = f"{rows.chosen.sum()} of {len(rows)} kept"
        if len(shown) < len(rows):
            note += f"; the {len(shown)} {'lowest' if by_variance else 'highest'} shown"
        # Variances are in each column's own units, and span many powers of ten.
        positive = shown.score[shown.score > 0]
        axis = Axis(method.capitalize(), log=by_variance and len(positive) > 0)
        start = positive.min() / 3 if axis.log else 0
        ends = shown.score.clip(lower=start)
        panel = Panel(title, axis, Axis.of_names(list(shown.feature)), note)
        panel.height = _ROW * max(len(shown), 3)
        places = np.arange(len(shown))
        for pen, on in ((kept, shown.chosen), (dropped, ~shown.chosen)):
            panel.boxes(start, ends[on], places[on] - 0.36, places[on] + 0.36, pen)
        return panel

    caption = (
        "Each feature's importance, or its variance on a log scale, on the training rows of the "
        "first split."
    )
    if panels := _panels(table[~table.method.isin(_WRAPPERS)], draw):
        legend = used({"Kept": kept, "Dropped": dropped}, panels)
        yield Sheet("The scores that selection ranked", caption, panels, legend, wide=True)
