"""What the exact theory says of one trial."""

import copy

import numpy as np

from bagmc.experiments.protocol import Measures, Trial
from bagmc.theory.distribution import count_distribution
from bagmc.theory.variance import moments
from bagmc.theory.votes import VoteMatrix
from bagmc.theory.voting import bagging_errors, in_turn


def measure_theory(trial: Trial) -> Measures:
    matrix = trial.matrix
    facts = {
        "test_rows": matrix.rows,
        "members": matrix.members,
        "single_error": trial.single_error,
        "member_error": matrix.member_error,
        "limit_error": matrix.limit_error,
        "amplifiable_share": matrix.amplifiable_share,
        "phi1": matrix.phi1 if trial.pool.classes <= 2 else np.nan,
        "mean_correlation": matrix.mean_correlation,
        "out_of_sample": trial.out_of_sample,
        "shown_sizes": trial.shown_sizes,
        "tested_sizes": trial.tested_sizes,
        **moments(matrix, trial.sizes, trial.seed)._asdict(),
        "members_needed": matrix.members_needed() or np.nan,
    }
    measures = {name: np.asarray(value) for name, value in facts.items()}
    measures |= _predict_ampmc(matrix, trial.shown_sizes, trial.split, "shown")
    if len(trial.tested_sizes):
        measures |= _predict_ampmc(trial.predicting, trial.tested_sizes, trial.split, "predicted")
        doubts = [_variance_doubt(trial, size) for size in trial.tested_sizes.tolist()]
        measures["predicted_variance_doubt"] = np.array(doubts)
    return measures


def _predict_ampmc(matrix: VoteMatrix, sizes: np.ndarray, split: int, prefix: str) -> Measures:
    """Return the cumulants of AmpMC's error and, on the first split, its distribution."""
    errors = matrix.row_errors(sizes)
    doubts = errors * (1 - errors)
    measures = {
        f"{prefix}_mean": errors.mean(axis=0),
        f"{prefix}_variance": doubts.sum(axis=0) / float(matrix.rows) ** 2,
        f"{prefix}_fourth_cumulant": (doubts * (1 - 6 * doubts)).sum(0) / float(matrix.rows) ** 4,
    }
    if split == 0:
        measures[f"{prefix}_distribution"] = np.array([count_distribution(e) for e in errors.T])
    return measures


def _variance_doubt(trial: Trial, size: int) -> float:
    """Return the variance, between the halves of a pool, of the difference in AmpMC's variance.

    A change in a row's error e moves that variance by (1 - 2e) / N². With these as row weights it
    is a difference of mean errors, and the pool's disjoint ensembles show how much those vary.
    """
    if not trial.out_of_sample:
        return 0.0
    matrix = copy.copy(trial.matrix)
    matrix.row_weights = (1 - 2 * matrix.row_errors(size)) / float(matrix.rows) ** 2
    matrix.equal_rows = False
    runs = matrix.members // size
    changes = bagging_errors(matrix, np.array([size]), runs, in_turn(size), trial.seed)
    return float(changes.var(ddof=1) * 2 / (runs // 2))
