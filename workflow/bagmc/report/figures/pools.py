"""Which pools get a panel, their curves, and the charts that have a panel for each."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from bagmc.report.figures.chart import Chart, Panel
from bagmc.results.artificial_series import in_long_series
from bagmc.results.loading import Results


class PoolCurves(NamedTuple):
    """The curves of one dataset and recipe, averaged over its splits."""

    dataset: str
    recipe: str
    artificial: bool
    bagging: pd.DataFrame
    ampmc: pd.DataFrame
    ratios: pd.DataFrame
    """Its rows of variance_ratios.csv."""


@lru_cache(maxsize=1)
def all_pools(results: Results) -> list[PoolCurves]:
    keys = ["dataset", "recipe", "method"]
    flags = ["resampled", "extrapolated", "estimated"]
    values = ["mean", "variance", "theory_mean", "theory_variance", "variance_ratio", "hypotheses"]
    table = results.curves.assign(resampled=results.curves.draws == "resampled")
    means = table.groupby([*keys, "size"], sort=False)[values + flags].mean().astype(float)
    means[flags] = means[flags] > 0
    curves = dict(iter(means.reset_index().groupby(keys, sort=False)))
    ratios = dict(iter(results.variance_ratios.groupby(["dataset", "recipe"])))
    artificial = set(results.artificial.dataset) if "artificial" in results else set()
    return [
        PoolCurves(
            dataset,
            recipe,
            artificial=dataset in artificial,
            bagging=curves[dataset, recipe, "bagging"],
            ampmc=curves[dataset, recipe, "ampmc"],
            ratios=ratios[dataset, recipe],
        )
        for dataset, recipe in zip(results.summary.dataset, results.summary.recipe, strict=True)
    ]


def shown_pools(results: Results) -> list[PoolCurves]:
    """Return all pools, but of long series only those with an extreme gain or variance ratio."""
    hidden = set()
    if "artificial" in results:
        mapped = results.artificial[in_long_series(results.artificial)].set_index("dataset")
        hidden = set(mapped.index)
        for values in (mapped.gain, mapped.variance_ratio.dropna()):
            hidden -= {*values.nsmallest(1).index, *values.nlargest(1).index}
    return [pool for pool in all_pools(results) if pool.dataset not in hidden]


def charts_of_pools(
    results: Results, title: str, caption: str, panel_of: Callable[[PoolCurves], Panel]
) -> Iterator[Chart]:
    """Yield a chart for each recipe, or one for all of them where there are few datasets."""
    pools = shown_pools(results)
    datasets = {pool.dataset for pool in pools if not pool.artificial}
    recipes = {pool.recipe for pool in pools if not pool.artificial}
    parts: dict[str, list[Panel]] = {}
    for pool in pools:
        panel, part = panel_of(pool), ""
        if pool.artificial:
            part = "artificial"
        elif len(datasets) > 3:
            part = f"recipe {pool.recipe}"
        elif len(recipes) > 1:
            name = pool.recipe if len(datasets) == 1 else f"{pool.dataset}: {pool.recipe}"
            panel = panel._replace(title=name)
        parts.setdefault(part, []).append(panel)
    for part, panels in parts.items():
        yield Chart(title, caption, panels, part)
