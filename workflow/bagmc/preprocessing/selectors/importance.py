"""Keep the columns on which a model of trees gains most."""

from importlib import import_module

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from bagmc.preprocessing.extras import require_extra
from bagmc.preprocessing.selection import Choice, Training, Verdict, choice_by_score

FOREST_SIZE = 200


def select(
    training: Training, model: str = "forest", k: int | None = None, threshold: float | None = None
) -> Choice:
    """A column must pass both `k` and `threshold`. Given neither, it must reach the mean."""
    gains = _gains(training, model).astype(float)
    candidates = training.candidates(whole=("numeric", "categorical"))
    shares = np.array([gains[group.columns].sum() for group in candidates]) / (gains.sum() or 1)
    ranks = np.argsort(np.argsort(-shares, kind="stable")) + 1
    bar = "the threshold"
    if k is None and threshold is None:
        threshold, bar = 1 / len(candidates), "the mean"
    verdicts = []
    for candidate, share, rank in zip(candidates, shares.tolist(), ranks.tolist(), strict=True):
        tests = {}
        if k is not None:
            tests[f"{'within' if rank <= k else 'outside'} the best {k}"] = rank <= k
        if threshold is not None:
            passes = share >= threshold
            tests[f"{'at or over' if passes else 'under'} {bar} of {threshold:.3g}"] = passes
        why = f"its importance in the {model} model is {share:.3g}, rank {rank}, "
        verdicts.append(Verdict(candidate, all(tests.values()), share, why + " and ".join(tests)))
    return choice_by_score(training, verdicts)


def _gains(training: Training, model: str) -> np.ndarray:
    seed = training.seed % 2**31
    # All three models work in single precision, and refuse what overflows it.
    with np.errstate(over="ignore"):
        x = np.nan_to_num(training.x.astype(np.float32), copy=False)
    if model == "xgboost":
        require_extra("xgboost")
        return import_module("bagmc.preprocessing.boosting").gains(x, training.y, seed)
    if model == "tree":
        trees = DecisionTreeClassifier(random_state=seed)
    else:
        trees = RandomForestClassifier(FOREST_SIZE, random_state=seed, n_jobs=training.threads)
    return trees.fit(x, training.y).feature_importances_
