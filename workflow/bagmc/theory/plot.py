"""The picture that `MonteCarloMatrix.plot` draws."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bagmc.theory.votes import VoteMatrix

_BLUE, _ORANGE, _GREY = "#0072B2", "#D55E00", "#666666"


def draw(matrix: VoteMatrix, curve: pd.DataFrame) -> Figure:
    figure, (errors, deviations, rows) = plt.subplots(1, 3, figsize=(11, 3.3), layout="constrained")
    _draw_errors(errors, curve, matrix.limit_error)
    _draw_deviations(deviations, curve)
    _draw_rows(rows, matrix)
    for axes in figure.axes:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    return figure


def _draw_errors(axes: Axes, curve: pd.DataFrame, limit: float) -> None:
    size, error, sd = curve["size"], curve["error"], curve["bagging_variance"] ** 0.5
    axes.plot(size, error, ".-", color=_BLUE, markersize=3, label="mean")
    axes.fill_between(
        size, error - sd, error + sd, color=_BLUE, alpha=0.2, lw=0, label="±1 SD, bagging"
    )
    axes.axhline(limit, color=_GREY, linestyle=":", label="limit")
    axes.set(xlabel="Members that vote", ylabel="Test error")


def _draw_deviations(axes: Axes, curve: pd.DataFrame) -> None:
    bagging = "bagging (estimated)" if curve["estimated"].any() else "bagging"
    axes.plot(curve["size"], curve["bagging_variance"] ** 0.5, color=_BLUE, label=bagging)
    axes.plot(curve["size"], curve["ampmc_variance"] ** 0.5, "--", color=_ORANGE, label="AmpMC")
    axes.set(xlabel="Members that vote", ylabel="SD of the error between draws", ylim=(0, None))


def _draw_rows(axes: Axes, matrix: VoteMatrix) -> None:
    groups = [matrix.amplifiable, ~matrix.amplifiable]
    axes.hist(
        [matrix.p[group] for group in groups],
        np.linspace(0, 1, 21).tolist(),
        weights=[matrix.row_weights[group] for group in groups],
        stacked=True,
        color=[_BLUE, _ORANGE],
        label=[f"amplifiable ({matrix.amplifiable_share:.1%})", "not amplifiable"],
    )
    axes.set(xlabel="Share of members that get a row right", ylabel="Share of rows")
