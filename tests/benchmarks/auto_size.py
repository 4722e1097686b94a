"""`n_estimators="auto"` against retraining, and against the cost of the size that it chose.

Six forests choose their sizes, each from its own seed. Their disagreement is the share of test rows
on which two of them differ, averaged over the pairs. Its standard error is that of the sample of
test rows. The cost is the CPU time of "auto" over that of the same forests with their sizes given.
Tables are cut to 4,000 training rows. Tables marked † played no part in tuning.
"""

import time
from itertools import combinations

import numpy as np
from peers import summary
from tables import available, load_case, title
from threadpoolctl import threadpool_limits

from bagmc import RandomForestClassifier

SEEDS, TRAINING_ROWS = 6, 4000
CASES = (
    *(("pima", None, 0.02), ("german", None, 0.02), ("spambase", None, 0.005)),
    *(("magic", variant, 0.01) for variant in (None, "mixed leaves", "gaps", "weights")),
    *(("adult", None, 0.015), ("letter", None, 0.02), ("20 classes", "mixed leaves", 0.15)),
    *(("wide", None, 0.3), ("sonar", None, 0.02), ("satimage", None, 0.01)),
)
RATIOS = ("disagreement / tolerance", "cost")


def timed_fit(size, rows, **settings):
    start = time.process_time()
    forest = RandomForestClassifier(size, **settings).fit(rows.x, rows.y, rows.weights)
    return forest, time.process_time() - start


def compare(name, variant, tolerance, **settings):
    rows, usual = load_case(name, variant, TRAINING_ROWS)
    settings |= usual | {"tolerance": tolerance}
    timed_fit("auto", rows, max_estimators=100, **settings | {"tolerance": 0.9})
    sizes, predictions, seconds = [], [], []
    for seed in range(SEEDS):
        forest, chosen = timed_fit("auto", rows, random_state=seed, **settings)
        sizes.append(forest.n_estimators_)
        predictions.append(forest.predict(rows.test_x))
        if seed < SEEDS // 2:
            seconds.append((chosen, timed_fit(sizes[-1], rows, random_state=seed, **settings)[1]))
    by_row = np.mean([first != second for first, second in combinations(predictions, 2)], axis=0)
    return {
        "table": title(name, variant),
        "tolerance": tolerance,
        "trees": f"{min(sizes):,} to {max(sizes):,}",
        RATIOS[0]: by_row.mean() / tolerance,
        "its SE": by_row.std() / len(by_row) ** 0.5 / tolerance,
        RATIOS[1]: float(np.divide(*np.sum(seconds, axis=0))),
    }


def measure(quick: bool) -> list[dict]:
    cases = [case for case in (CASES[:1] if quick else CASES) if available(case[:1])]
    with threadpool_limits(1):
        results = [compare(*case) for case in cases]
    return results + summary(results, RATIOS)[:1]
