"""How AmpMC's error is distributed over runs, and p(x) over rows."""

from collections.abc import Iterator

import numpy as np

from bagmc.report.figures.common import mean_curves, sheets_of_pools
from bagmc.report.panel import Axis, Panel, Sheet
from bagmc.report.style import BLUE, EXACT, ORANGE, REFERENCE, VERMILLION, Pen
from bagmc.report.wording import percent
from bagmc.results.loading import Results

_MOST_BARS = 16
_NEGLIGIBLE = 5e-4


def ampmc_distribution(results: Results) -> Iterator[Sheet]:
    table = results.distributions
    size = table["size"].max()
    pools = dict(iter(table[table["size"] == size].groupby(["dataset", "recipe"])))
    test_rows = results.splits.groupby("dataset").test_rows.first()
    observed, exact = Pen(VERMILLION, alpha=0.45), EXACT.but(marker="o", size=3.2)

    def draw(dataset: str, recipe: str) -> Panel:
        rows, scale = pools[dataset, recipe], 100 / test_rows[dataset]
        wrong = np.rint(rows.error * test_rows[dataset]).astype(int)
        likely = wrong[
            (rows.exact_probability > _NEGLIGIBLE * rows.exact_probability.max())
            | (rows.observed_share > 0)
        ]
        step = -(-(likely.max() - likely.min() + 1) // _MOST_BARS)
        shown = rows[wrong.between(likely.min(), likely.max())]
        bars = shown.groupby((wrong - likely.min()) // step)[
            ["exact_probability", "observed_share"]
        ].sum()
        middle = scale * (likely.min() + step * bars.index.to_numpy() + (step - 1) / 2)
        half = 0.44 * step * scale
        limits = (middle[0] - 2.5 * half, middle[-1] + 2.5 * half)
        panel = Panel(dataset, Axis("Error of a run (%)", limits=limits), Axis("Share of runs (%)"))
        if mean_curves(results)[dataset, recipe, "ampmc"].extrapolated.any():
            panel.note = "extrapolated past the pool"
        panel.boxes(middle - half, middle + half, 0, 100 * bars.observed_share, observed)
        panel.plot(middle, 100 * bars.exact_probability, exact)
        return panel

    caption = (
        f"At T = {size}, on the first split. The exact distribution is Poisson-binomial, and the "
        "runs are real votes that never use it. Neighbouring counts of errors share a bar where "
        "there are many."
    )
    legend = {"Observed in the runs": observed, "Exact": exact}
    return sheets_of_pools(results, "The distribution of AmpMC's error", caption, legend, draw)


def row_accuracies(results: Results) -> Iterator[Sheet]:
    pools = dict(iter(results.histograms.groupby(["dataset", "recipe"])))
    good, other = Pen(BLUE), Pen(ORANGE)

    def draw(dataset: str, recipe: str) -> Panel:
        bins = pools[dataset, recipe]
        note = f"{percent(bins.amplifiable.sum())} amplifiable"
        across = Axis("Members right, p(x)", limits=(0, 1), ticks={0: "0", 0.5: "½", 1: "1"})
        panel = Panel(dataset, across, Axis("Test rows (%)"), note)
        stacks = ((other, 0 * bins.other, bins.other), (good, bins.other, bins.amplifiable))
        for pen, base, share in stacks:
            on = share > 0
            bottom, top = 100 * base[on], 100 * (base + share)[on]
            panel.boxes(bins.p_low[on] + 0.003, bins.p_high[on] - 0.003, bottom, top, pen)
        panel.upright(0.5, REFERENCE)
        return panel

    caption = (
        "p(x) is the share of members that get a test row right. Enough votes get every "
        "amplifiable row right, and none of the rest but for ties."
    )
    if (results.datasets.classes > 2).any():
        caption += " With more than two classes, a row under ½ is amplifiable if its class leads."
    legend = {"Amplifiable": good, "Not amplifiable": other}
    return sheets_of_pools(results, "Which rows voting can fix", caption, legend, draw)
