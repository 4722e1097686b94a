"""Add the column that raises the cross-validated accuracy most, again and again."""

import numpy as np

from bagmc.learners.progress import Progress
from bagmc.preprocessing.selection import Candidate, Choice, Training, Verdict
from bagmc.preprocessing.wrapping import CrossValidation, by_relevance


def select(
    training: Training, k: int | None = None, target_score: float | None = None, folds: int = 5
) -> Choice:
    """Stop at `target_score`, at `k` columns or, where there is no `k`, at the first no gain."""
    validation = CrossValidation(training, folds)
    waiting = by_relevance(training)
    progress = Progress(min(k or len(waiting), len(waiting)), "possible steps of forward selection")
    chosen: list[Candidate] = []
    verdicts = []
    path: list[tuple[str, float]] = []
    while waiting:
        scores = validation.accuracies([[*chosen, candidate] for candidate in waiting])
        best = int(np.argmax(scores))
        score = scores[best]
        path.append((waiting[best].name, score))
        if k is None and chosen and score <= path[-2][1]:
            why = f"adding it did not raise the cross-validated accuracy over {path[-2][1]:.1%}"
            break
        chosen.append(waiting.pop(best))
        del scores[best]
        why = f"added at step {len(chosen)}, for a cross-validated accuracy of {score:.1%}"
        verdicts.append(Verdict(chosen[-1], True, score, why))
        progress.advance()
        if target_score is not None and score >= target_score:
            why = f"the target accuracy of {target_score:.1%} was reached without it"
            break
        if len(chosen) == k:
            why = f"the limit of k = {k} was reached without it"
            break
    verdicts += [
        Verdict(left, False, last, why) for left, last in zip(waiting, scores, strict=True)
    ]
    names, accuracies = zip(*path, strict=True)
    return Choice(verdicts, {"features": names, "scores": accuracies, "chosen": len(chosen) - 1})
