"""Remove the column that the cross-validated accuracy misses least, again and again."""

import numpy as np

from bagmc.learners.progress import Progress
from bagmc.preprocessing.selection import Candidate, Choice, Training, Verdict
from bagmc.preprocessing.wrapping import CrossValidation, by_relevance


def select(training: Training, k: int | None = None, folds: int = 5) -> Choice:
    """Keep the last `k` columns or, where there is no `k`, the smallest of the best sets seen."""
    validation = CrossValidation(training, folds)
    left = by_relevance(training)[::-1]
    steps = max(0, len(left) - (k or 1))
    progress = Progress(steps, "steps of backward selection")
    removed: list[Candidate] = []
    path = [validation.accuracy(left)]
    for _ in range(steps):
        scores = validation.accuracies([left[:i] + left[i + 1 :] for i in range(len(left))])
        removed.append(left.pop(int(np.argmax(scores))))
        path.append(max(scores))
        progress.advance()
    chosen = steps if k else steps - int(np.argmax(path[::-1]))
    verdicts = [
        Verdict(
            group,
            False,
            path[step],
            f"removed at step {step}, for a cross-validated accuracy of {path[step]:.1%}",
        )
        for step, group in enumerate(removed[:chosen], start=1)
    ]
    kept = left + removed[chosen:]
    which = f"the last {len(kept)}" if k else "the best set seen"
    why = f"among {which}, with a cross-validated accuracy of {path[chosen]:.1%}"
    verdicts += [Verdict(group, True, path[chosen], why) for group in kept]
    names = ["(none)", *(group.name for group in removed)]
    return Choice(verdicts, {"features": names, "scores": path, "chosen": chosen})
