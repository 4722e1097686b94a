"""The runs of one trial: on the whole pool, and on its held-out members."""

import numpy as np

from bagmc.experiments.protocol import Measures, Trial
from bagmc.seeds import derive_seed
from bagmc.theory.voting import ampmc_errors, bagging_errors, in_turn, with_replacement

_HELD_OUT_BALLOTS = 1_000_000
_ARTIFICIAL_ENSEMBLES = 4_000


def measure_ampmc(trial: Trial) -> Measures:
    measures = {
        "errors": ampmc_errors(trial.matrix, trial.sizes, trial.repetitions, trial.seed),
        "hypotheses": trial.sizes * trial.matrix.rows,
    }
    for size in trial.tested_sizes.tolist():
        # Few rows or a small size make a noisy error, but also a cheap run.
        affordable = min(max(_HELD_OUT_BALLOTS // (trial.first_rows * size), 30), 2_000)
        runs = max(affordable // trial.pool.splits, 4)
        seed = derive_seed(trial.seed, "held out", size)
        errors = ampmc_errors(trial.held_out, np.array([size]), runs, seed)
        measures[f"held_out_errors_{size}"] = errors[:, 0]
    return measures


def measure_bagging(trial: Trial) -> Measures:
    if trial.pool.full:
        choose = in_turn(trial.pool.positions)
    else:
        choose = with_replacement(trial.matrix, trial.repetitions, trial.seed)
    measures = {
        "errors": bagging_errors(trial.matrix, trial.sizes, trial.repetitions, choose, trial.seed),
        "hypotheses": trial.sizes,
    }
    for size in trial.tested_sizes.tolist():
        measures |= _held_out_ensembles(trial, size)
    return measures


def _held_out_ensembles(trial: Trial, size: int) -> Measures:
    """Deal the held-out members into as many independent ensembles of `size` as they make.

    At the largest size, also find by how much each ensemble's error is below its members' mean
    error, on the rows that the *other* half of the members finds amplifiable, or outvoted.
    """
    matrix, seed = trial.held_out, derive_seed(trial.seed, "held out", size)
    if trial.out_of_sample:
        runs, choose = matrix.members // size, in_turn(size)
    else:
        runs = _ARTIFICIAL_ENSEMBLES
        choose = with_replacement(matrix, runs, seed)

    def errors(among: np.ndarray | None) -> np.ndarray:
        return bagging_errors(matrix, np.array([size]), runs, choose, seed, among)[:, 0]

    measures = {f"held_out_errors_{size}": errors(None)}
    if size == trial.tested_sizes[-1] > 1:
        members = np.array([choose(slice(0, runs), position) for position in range(size)])
        for name in ("amplifiable", "outvoted"):
            rows = getattr(trial.predicting, name)
            alone = matrix.wrong_totals(rows.astype(float))[members].mean(axis=0) / matrix.rows
            measures[f"{name}_gains"] = alone - errors(rows)
    return measures
