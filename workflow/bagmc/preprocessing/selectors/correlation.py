"""Of two columns that are correlated, keep the one that goes better with the target."""

import numpy as np

from bagmc.preprocessing.prepared import SelectionTrace
from bagmc.preprocessing.relevance import DECIMALS, target_correlations, unit_columns
from bagmc.preprocessing.selection import FeatureDecision, SelectionInput, SelectionResult

MAX_FEATURES_SHOWN = 60
_COLUMNS_PER_BLOCK = 256


def select(training: SelectionInput, threshold: float = 0.5) -> SelectionResult:
    unit = unit_columns(training.x)
    scores = target_correlations(unit, training.y)
    order = np.argsort(-scores, kind="stable")
    rivals = _rivals(unit, order, threshold)
    candidates = training.candidates()
    decisions = []
    for column, candidate in enumerate(candidates):
        why = f"no better column is correlated with it beyond {threshold:g}"
        if column in rivals:
            rival, r = rivals[column]
            how = "as well" if scores[rival] == scores[column] else "better"
            why = (
                f"r = {r:.2f} with {candidates[rival].name}, which goes {how} with the target "
                f"({scores[rival]:.2f} against {scores[column]:.2f})"
            )
        decisions.append(
            FeatureDecision(candidate, column not in rivals, float(scores[column]), why)
        )
    if training.split > 0:  # The report draws only the first split's correlations.
        return SelectionResult(decisions, None)
    shown = np.sort(order[:MAX_FEATURES_SHOWN])
    block = unit[:, shown]
    trace = SelectionTrace(
        features=[candidates[column].name for column in shown],
        chosen=[decisions[column].kept for column in shown],
        correlations=(block.T @ block).round(4).tolist(),
    )
    return SelectionResult(decisions, trace)


def _rivals(unit: np.ndarray, order: np.ndarray, threshold: float) -> dict[int, tuple[int, float]]:
    """Go through the columns from the best, and map each dropped one to its kept rival and r."""
    kept = np.zeros(unit.shape[1], bool)
    rivals = {}
    # A block at a time, since the whole matrix of correlations may not fit in memory.
    step = max(1, min(_COLUMNS_PER_BLOCK, len(order) // 4))
    for start in range(0, len(order), step):
        block = order[start : start + step]
        correlations = (unit[:, block].T @ unit).round(DECIMALS)
        for column, r in zip(block.tolist(), correlations, strict=True):
            strength = np.where(kept, np.abs(r), 0)
            rival = int(strength.argmax())
            if strength[rival] > threshold:
                rivals[column] = rival, float(r[rival])
            else:
                kept[column] = True
    return rivals
