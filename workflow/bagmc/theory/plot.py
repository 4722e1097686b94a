"""The pictures that `MonteCarloMatrix.plot` draws."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bagmc.theory.votes import VoteMatrix

_BLUE, _ORANGE, _GREY = "#0072B2", "#D55E00", "#666666"


def draw(matrix: VoteMatrix, curve: pd.DataFrame) -> Figure:
    figure, (errors, spreads, rows) = plt.subplots(1, 3, figsize=(11, 3.3), layout="constrained")
    size, error, sd = curve["size"], curve["error"], curve["bagging_variance"] ** 0.5

    rows_kind = "Test" if matrix.observed is None else "Out-of-bag"
    errors.plot(size, error, ".-", color=_BLUE, markersize=3, label="mean")
    low, high = error - sd, error + sd
    if matrix.observed is None:
        errors.fill_between(size, low, high, color=_BLUE, alpha=0.2, lw=0, label="±1 SD, bagging")
        bagging = "bagging (estimated)" if curve["estimated"].any() else "bagging"
        spreads.plot(size, sd, color=_BLUE, label=bagging)
    errors.axhline(matrix.limit_error, color=_GREY, linestyle=":", label="the whole pool")
    errors.set(xlabel="Members that vote", ylabel=f"{rows_kind} error")

    spreads.plot(size, curve["ampmc_variance"] ** 0.5, "--", color=_ORANGE, label="AmpMC")
    spreads.set(xlabel="Members that vote", ylabel="SD of the error between draws", ylim=(0, None))

    groups = [matrix.amplifiable, ~matrix.amplifiable]
    rows.hist(
        [matrix.p[group] for group in groups],
        np.linspace(0, 1, 21).tolist(),
        weights=[matrix.row_weights[group] for group in groups],
        stacked=True,
        color=[_BLUE, _ORANGE],
        label=[f"amplifiable in this pool ({matrix.amplifiable_share:.1%})", "not amplifiable"],
    )
    rows.set(xlabel="Share of members that get a row right", ylabel="Share of rows")
    voting = "Soft" if matrix.soft else "Hard"
    return _finished(figure, f"{voting} votes of ensembles drawn from these {matrix.members:,} members")


def draw_disagreement(matrix: VoteMatrix, forecast: pd.DataFrame, flips: np.ndarray) -> Figure:
    figure, (sizes, rows) = plt.subplots(1, 2, figsize=(8, 3.3), layout="constrained")
    size, low, high = forecast["size"], forecast["disagreement_low"], forecast["disagreement_high"]
    sizes.plot(size, forecast["disagreement"], ".-", color=_BLUE, markersize=3, label="expected")
    sizes.fill_between(size, low, high, color=_BLUE, alpha=0.2, lw=0, label="95% interval")
    sizes.set(xlabel="Members that vote", ylabel="Rows on which two differ", ylim=(0, None))

    label = f"{matrix.members:,} members"
    rows.hist(flips, 20, weights=matrix.row_weights, color=_BLUE, label=label)
    rows.set(xlabel="Chance that another seed changes a row", ylabel="Share of rows")
    return _finished(figure, "Ensembles of new members")


def _finished(figure: Figure, title: str) -> Figure:
    figure.suptitle(title)
    for axes in figure.axes:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    return figure
