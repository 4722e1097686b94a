"""`from_ensemble` and `curve` for one forest, against retraining that forest 60 times.

scikit-learn's RandomForestClassifier grows 500 trees on 4,000 generated rows of 20 columns, and is
scored on 2,000 more. Retraining is timed on three seeds and scaled to 60. The curve has the 51 odd
sizes up to 101, and 500 itself. Times are CPU seconds on one thread, once the kernels are loaded.
"""

import time

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from bagmc import MonteCarloMatrix

RETRAININGS = 60


def compare(classes, rows, trees, timed):
    x, y = make_classification(
        3 * rows, 20, n_informative=10, n_classes=classes, flip_y=0.05, random_state=2005
    )
    training, test = (x[rows:], y[rows:]), (x[:rows], y[:rows])
    start, errors = time.process_time(), []
    for seed in range(timed):
        forest = RandomForestClassifier(trees, random_state=seed).fit(*training)
        errors.append(1 - forest.score(*test))
    retraining = (time.process_time() - start) / timed * RETRAININGS

    MonteCarloMatrix.from_ensemble(forest, *test).curve([3])
    start = time.process_time()
    curve = MonteCarloMatrix.from_ensemble(forest, *test).curve([*range(1, 102, 2), trees])
    ours = time.process_time() - start
    return {
        "classes": classes,
        "retraining s": retraining,
        "bagmc s": ours,
        "ratio": retraining / ours,
        "retrained error": float(np.mean(errors)),
        "curve's error": float(curve["error"].iloc[-1]),
    }


def measure(quick):
    shape = (300, 50, 1) if quick else (2000, 500, 3)
    return [compare(classes, *shape) for classes in (2, 5)]
