"""Drop columns that hardly vary, as they were before scaling."""

from bagmc.preprocessing.selection import Choice, Training, Verdict, choice_by_score


def select(training: Training, threshold: float = 0.0) -> Choice:
    verdicts = []
    for candidate, feature in zip(training.candidates(), training.features, strict=True):
        kept = feature.variance > threshold
        why = (
            f"its variance before scaling, {feature.variance:.3g}, is "
            f"{'over' if kept else 'not over'} {threshold:g}"
        )
        verdicts.append(Verdict(candidate, kept, feature.variance, why))
    return choice_by_score(training, verdicts)
