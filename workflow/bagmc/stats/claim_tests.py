"""The verdict of one cell on each of the paper's five claims.

Every judge takes the cell and its share of the chance, over the whole study, of rejecting a true
claim. It divides that share among its own tests and sizes. Such Bonferroni bounds hold under any
dependence, so nested sizes need nothing more.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bagmc.stats import goodness_of_fit as departures
from bagmc.stats.cells import Cell
from bagmc.stats.goodness_of_fit import Departure
from bagmc.theory.variance import variance_ratio

SUPPORTED, NOT_SUPPORTED, TOO_LITTLE = "supported", "not supported", "too little evidence"
LEVEL = 0.05
EQUIVALENCE_BOUND = 0.01
"""Two errors are the same if they differ by less than this."""
_EQUAL_VARIANCES = 1e-6


class Finding(NamedTuple):
    verdict: str
    evidence: str
    check: str = ""
    """For a theorem, whether the runs on the whole pool agree with it: passed or failed."""


def holds_on(count: int, total: int) -> str:
    if total == 0:
        return TOO_LITTLE
    return {total: SUPPORTED, 0: NOT_SUPPORTED}.get(count, f"holds on {count} of {total}")


def theory_predicts_ampmc(cell: Cell, level: float) -> Finding:
    level /= 6
    errors, theory = cell.ampmc["errors"], cell.theory
    shown = [errors[:, :, size // 2] for size in cell.shown_sizes]
    failures = _failures(
        level,
        mean=[departure.p_value for departure in _in_sample(cell, "ampmc")],
        **_shape_p_values(cell, "shown", shown, np.zeros_like(theory["shown_mean"]), level),
    )
    if failures:
        return Finding(NOT_SUPPORTED, f"The runs depart from the exact {failures}.", "failed")
    if not len(cell.tested_sizes):
        return _too_few_members(cell)._replace(check=_passed(cell))
    held_out = [cell.ampmc[f"held_out_errors_{size}"] for size in cell.tested_sizes]
    doubts = 2 * _doubts(cell)  # Both halves are samples, and AmpMC redraws from one of them.
    rows = theory["test_rows"][:, None].astype(float)
    in_rows = np.maximum(doubts * rows**2, theory["predicted_variance_doubt"] * rows**4)
    if failures := _failures(level, **_shape_p_values(cell, "predicted", held_out, in_rows, level)):
        evidence = f"The held-out runs depart from the predicted {failures}."
        return Finding(NOT_SUPPORTED, evidence, _passed(cell))
    means, variances = theory["predicted_mean"].T, theory["predicted_variance"].T
    gaps = list(map(departures.of_mean, held_out, means, variances, doubts.T))
    verdict, evidence, _ = _equivalence(cell, gaps, level, "AmpMC's error minus the prediction")
    evidence += " Its variance and distribution show no departure."
    return Finding(verdict, evidence, _passed(cell))


def same_expected_error(cell: Cell, level: float) -> Finding:
    level /= 2
    if _failures(level, mean=[departure.p_value for departure in _in_sample(cell, "bagging")]):
        return Finding(NOT_SUPPORTED, "Bagging's runs depart from AmpMC's exact mean.", "failed")
    if not len(cell.tested_sizes):
        return _too_few_members(cell)._replace(check=_passed(cell))
    held_out = [cell.bagging[f"held_out_errors_{size}"] for size in cell.tested_sizes]
    means = cell.theory["predicted_mean"].T
    variances = cell.theory["bagging_variance"][:, cell.tested_sizes // 2].T
    gaps = list(map(departures.of_mean, held_out, means, variances, _doubts(cell).T))
    finding = _equivalence(cell, gaps, level, "Bagging's error minus AmpMC's")
    return finding._replace(check=_passed(cell))


def bagging_varies_more(cell: Cell, level: float) -> Finding:
    ratios, signs = variance_signs(cell, level)
    larger, smaller = int(np.sum(signs > 0)), int(np.sum(signs < 0))
    if np.isnan(ratios).all():
        return Finding(TOO_LITTLE, "Both variances are negligible at every size.")
    kind = "estimated" if cell.theory["estimated"].any() else "exact"
    evidence = (
        f"Bagging's {kind} variance is the larger at {larger} of {len(signs)} sizes and the "
        f"smaller at {smaller}; the ratio runs from {np.nanmin(ratios):.2f} to "
        f"{np.nanmax(ratios):.2f}."
    )
    return Finding(holds_on(larger, larger + smaller), evidence)


def variance_signs(cell: Cell, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each size's ratio of the variances, and its side of 1: 1, -1, or 0 if unclear."""
    bagging, ampmc = (cell.theory[f"{name}_variance"].sum(axis=0) for name in ("bagging", "ampmc"))
    standard_errors = np.linalg.norm(cell.theory["bagging_variance_se"], axis=0)
    margins = -NormalDist().inv_cdf(level / 2 / len(cell.sizes)) * standard_errors
    ratios = variance_ratio(bagging, ampmc, standard_errors)
    clear = np.abs(ratios - 1) > variance_ratio(margins, ampmc) + _EQUAL_VARIANCES
    return ratios, np.where(clear, np.sign(ratios - 1), 0)


def bagging_is_cheaper(cell: Cell, level: float) -> Finding:
    bagging, ampmc = (runs["hypotheses"].mean(axis=0) for runs in (cell.bagging, cell.ampmc))
    evidence = (
        f"At size {cell.sizes[-1]}, a run of bagging draws {bagging[-1]:,.0f} "
        f"against AmpMC's {ampmc[-1]:,.0f} hypotheses."
    )
    return Finding(holds_on(int(np.sum(bagging < ampmc)), len(cell.sizes)), evidence)


def voting_amplifies(cell: Cell, level: float) -> Finding:
    if cell.sizes[-1] == 1:
        return Finding(TOO_LITTLE, "At size 1 nobody votes.")
    if "amplifiable_gains" not in cell.bagging:
        return _too_few_members(cell)
    gain, loss = (
        departures.of_mean(sign * cell.bagging[f"{rows}_gains"], 0.0, 0.0)
        for sign, rows in ((1, "amplifiable"), (-1, "outvoted"))
    )
    # A group in which no vote changed anything, as when it is empty, says nothing either way.
    moved = [effect for effect in (gain, loss) if effect.p_value < 1 or effect.standard_error > 0]
    if any(effect.value < -effect.margin(level / 2) for effect in moved):
        verdict = NOT_SUPPORTED
    elif moved and all(effect.value > effect.margin(LEVEL) for effect in moved):
        verdict = SUPPORTED
    else:
        verdict = TOO_LITTLE
    evidence = (
        f"{_where(cell)}, a vote of {cell.tested_sizes[-1]} changes the members' error by "
        f"{_points(-gain.value, gain)} on the amplifiable rows, and by "
        f"{_points(loss.value, loss)} on those where a wrong class leads."
    )
    return Finding(verdict, evidence)


def _in_sample(cell: Cell, method: str) -> list[Departure]:
    """Compare a method's runs with the exact mean of the whole pool, at every size."""
    errors = getattr(cell, method)["errors"].transpose(2, 0, 1)
    means, variances = cell.theory["error"].T, cell.theory[f"{method}_variance"].T
    if method == "bagging" and cell.full:
        # These runs never repeat a member, and the formula's draws may. That is worth a share T/H
        # of the size, so allow that share of the change from half the size, and of one SD.
        halved = means[cell.sizes // 4]
        shifts = (np.abs(means - halved) + np.sqrt(variances)) * cell.sizes[:, None] / cell.members
        return list(map(departures.of_mean, errors, means, variances, shifts**2 * means.shape[1]))
    return list(map(departures.of_mean, errors, means, variances))


def _doubts(cell: Cell) -> np.ndarray:
    """Return [split, tested size]: the variance of a mean error predicted from half of the members.

    By Hoeffding's bound it is at most that of the mean of the disjoint ensembles in that half.
    """
    variances = cell.theory["bagging_variance"][:, cell.tested_sizes // 2]
    return variances * cell.tested_sizes / (cell.members // 2) * cell.out_of_sample


def _shape_p_values(
    cell: Cell, prefix: str, errors: list[np.ndarray], doubts: np.ndarray, level: float
) -> dict[str, list[float]]:
    """Test AmpMC's variance and distribution at a few sizes, in units of wrong rows.

    `doubts` [split, size] is the variance of the prediction's own error, in those units.
    """
    rows = cell.theory["test_rows"].astype(float)
    found: dict[str, list[float]] = {"variance": [], "distribution": []}
    for place, (runs, doubt) in enumerate(zip(errors, doubts.T, strict=True)):
        counts = np.rint(runs * rows[:, None]).astype(int)
        variance = cell.theory[f"{prefix}_variance"][:, place] * rows**2
        cumulant = cell.theory[f"{prefix}_fourth_cumulant"][:, place] * rows**4
        found["variance"].append(departures.of_variance(counts, variance, cumulant, doubt).p_value)
        slack = math.ceil(-NormalDist().inv_cdf(level / len(errors)) * math.sqrt(doubt[0]))
        predicted = cell.theory[f"{prefix}_distribution"][0, place]
        found["distribution"].append(departures.distribution_p_value(counts[0], predicted, slack))
    return found


def _failures(level: float, **p_values: list[float]) -> str:
    """Name the quantities that depart at some size."""
    return " and ".join(name for name, found in p_values.items() if min(found) * len(found) < level)


def _equivalence(cell: Cell, gaps: list[Departure], level: float, what: str) -> Finding:
    """Two one-sided tests at each size. Support needs all of them, so it needs no correction."""
    reaches = [abs(gap.value) + gap.margin(LEVEL) for gap in gaps]
    beyond = [abs(gap.value) - gap.margin(level / 2 / len(gaps)) for gap in gaps]
    if max(beyond) > EQUIVALENCE_BOUND:
        verdict, worst = NOT_SUPPORTED, np.argmax(beyond)
    else:
        verdict = SUPPORTED if max(reaches) < EQUIVALENCE_BOUND else TOO_LITTLE
        worst = np.argmax(reaches)
    sizes = ", ".join(map(str, cell.tested_sizes))
    evidence = (
        f"{_where(cell)}: {what} is {_points(gaps[worst].value, gaps[worst])} at size "
        f"{cell.tested_sizes[worst]}, the least favourable of the sizes tested ({sizes})."
    )
    return Finding(verdict, evidence)


def _passed(cell: Cell) -> str:
    repetitions = cell.bagging["errors"].shape[1]
    return "passed" if repetitions > 1 else ""


def _too_few_members(cell: Cell) -> Finding:
    return Finding(TOO_LITTLE, f"A pool of {cell.members} leaves too few members to hold out.")


def _where(cell: Cell) -> str:
    return "On held-out members" if cell.out_of_sample else "On the matrix itself"


def _points(value: float, departure: Departure) -> str:
    """A difference with its 90% interval, whose two ends are one-sided tests at 5%."""
    return f"{round(100 * value, 2) + 0.0:+.2f} ± {100 * departure.margin(LEVEL):.2f} points"
