"""BaggedTreesClassifier against scikit-learn, scikit-learn-intelex, YDF and XGBoost's forest.

Each fits fully grown trees, with all columns open to every split, and predicts the test rows (a
third, or the dataset's own). Times are wall-clock seconds once compiled, the best of as many runs
as begin within half a second. Peers keep their other defaults: intelex and XGBoost round columns
to 256 bins. XGBoost samples 63.2% of the rows without replacement. Where a table is under 5% full,
scikit-learn and XGBoost also try it as a sparse matrix. The ratio is to the fastest peer.
Errors are those of one seed; the seed SD is that of bagmc's error over eight others. Held-out
tables played no part in tuning the builder.
"""

import math
import time
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean, stdev

import numpy as np
from catalogue_splits import SEED
from joblib import cpu_count
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier
from tables import Rows, load
from threadpoolctl import threadpool_limits

from bagmc import BaggedTreesClassifier, InputError

# Each table's kind and number of trees, fewer where the slowest peer would take minutes.
TUNED_ON = {
    "pima": ("small, dense", 101),
    "wdbc": ("small, dense", 101),
    "german": ("small, one-hot", 101),
    "spambase": ("mostly zero", 101),
    "magic": ("dense", 51),
    "adult": ("one-hot", 21),
    "letter": ("26 classes", 21),
    "satimage": ("6 classes", 51),
    "wide": ("wide", 11),
    "tall": ("500,000 rows", 6),
}
HELD_OUT = {
    "sonar": ("held out: small, dense", 101),
    "soybean": ("held out: 19 classes", 101),
    "kr-vs-kp": ("held out: one-hot", 101),
    "glass": ("held out: small, 6 classes", 101),
    "mushroom": ("held out: one-hot", 101),
    "sentences": ("held out: wide, mostly zero", 11),
}
QUICK = ("pima", "wdbc", "german")


def bagmc(rows, trees, threads, seed=SEED):
    model = BaggedTreesClassifier(trees, random_state=seed, n_jobs=threads)
    return model.fit(rows.x, rows.y).predict(rows.test_x)


def scikit_learn(rows, trees, threads, forest=RandomForestClassifier):
    """On all columns a random forest is bagging, with less overhead than BaggingClassifier."""
    model = forest(trees, max_features=None, random_state=SEED, n_jobs=threads)
    return model.fit(rows.x, rows.y).predict(rows.test_x)


def intelex(rows, trees, threads):
    from sklearnex.ensemble import RandomForestClassifier

    return scikit_learn(rows, trees, threads, RandomForestClassifier)


def ydf(rows, trees, threads):
    import ydf

    learner = ydf.RandomForestLearner(
        label="y",
        num_trees=trees,
        max_depth=-1,
        min_examples=1,
        num_candidate_attributes=-1,
        compute_oob_performances=False,
        random_seed=SEED,
        num_threads=threads,
    )
    model = learner.train({"x": rows.x, "y": rows.y}, verbose=0)
    return model.predict_class({"x": rows.test_x}, num_threads=threads).astype(int)


def xgboost(rows, trees, threads):
    from xgboost import XGBRFClassifier

    model = XGBRFClassifier(
        n_estimators=trees,
        max_depth=0,
        min_child_weight=0.001,
        subsample=0.632,
        colsample_bynode=1,
        random_state=SEED,
        n_jobs=threads,
    )
    return model.fit(rows.x, rows.y).predict(rows.test_x)


PEERS = {
    "scikit-learn": ("sklearn", scikit_learn),
    "intelex": ("sklearnex", intelex),
    "YDF": ("ydf", ydf),
    "XGBoost": ("xgboost", xgboost),
}
TAKE_SPARSE = ("scikit-learn", "XGBoost")


def timed(contender, rows, trees, threads):
    """Return the best time and the test error."""
    contender(Rows(np.eye(4), np.arange(4) % 2, np.eye(4), None), 1, threads)
    best, deadline = math.inf, time.perf_counter() + 0.5
    with threadpool_limits(threads):
        while (start := time.perf_counter()) < deadline or best == math.inf:
            predicted = contender(rows, trees, threads)
            best = min(best, time.perf_counter() - start)
    return best, float(np.mean(predicted != rows.test_y))


def compare(rows, trees, threads, seed_sd):
    run = partial(timed, trees=trees, threads=threads)
    seconds, error = run(bagmc, rows)
    peers = {name: run(peer, rows) for name, (module, peer) in PEERS.items() if find_spec(module)}
    if np.mean(rows.x != 0) < 0.05:
        sparse = rows._replace(x=csr_matrix(rows.x), test_x=csr_matrix(rows.test_x))
        for name in peers.keys() & TAKE_SPARSE:
            peers[name] = min(peers[name], run(PEERS[name][1], sparse))
    peer_seconds, peer_error = min(peers.values())
    return {
        "bagmc s": seconds,
        **{f"{name} s": peers[name][0] if name in peers else "not installed" for name in PEERS},
        "times faster": peer_seconds / seconds,
        "bagmc error": error,
        "fastest peer's error": peer_error,
        "seed SD": seed_sd,
    }


def measure_table(name, kind, trees, thread_counts):
    try:
        rows = load(name)
    except InputError:
        return [{"table": name, "kind": "could not be downloaded: see BAGMC_MIRROR"}]
    seed_sd = stdev(
        float(np.mean(bagmc(rows, trees, -1, seed) != rows.test_y)) for seed in range(8)
    )
    about = {
        "table": name,
        "kind": kind,
        "training rows × columns": "{:,} × {:,}".format(*rows.x.shape),
        "trees": trees,
    }
    return [
        about | {"threads": count} | compare(rows, trees, count, seed_sd) for count in thread_counts
    ]


def measure(quick: bool) -> list[dict]:
    tables = {name: TUNED_ON[name] for name in QUICK} if quick else TUNED_ON | HELD_OUT
    thread_counts = sorted({1, cpu_count()})
    results = [
        row for name, entry in tables.items() for row in measure_table(name, *entry, thread_counts)
    ]
    for count in thread_counts:
        ratio = geometric_mean(
            row["times faster"] for row in results if row.get("threads") == count
        )
        results.append({"table": "geometric mean", "threads": count, "times faster": ratio})
    blank = dict.fromkeys(results[0])
    return [blank | row for row in results]
