"""Drop columns that hardly vary, as they were before scaling."""

from bagmc.preprocessing.selection import (
    FeatureDecision,
    SelectionInput,
    SelectionResult,
    result_by_score,
)


def select(training: SelectionInput, threshold: float = 0.0) -> SelectionResult:
    decisions = []
    for candidate, feature in zip(training.candidates(), training.features, strict=True):
        kept = feature.variance > threshold
        why = (
            f"its variance before scaling, {feature.variance:.3g}, is "
            f"{'over' if kept else 'not over'} {threshold:g}"
        )
        decisions.append(FeatureDecision(candidate, kept, feature.variance, why))
    return result_by_score(training, decisions)
