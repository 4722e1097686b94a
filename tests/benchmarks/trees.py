"""Fitting a RandomForestClassifier, against intelex, scikit-learn, Snap ML, YDF and XGBoost.

Each fits fully grown trees, on √d columns a split or on all. Times are wall-clock seconds once
compiled, the best of as many runs as begin within 0.2 s. Peers keep their other defaults: intelex
and XGBoost round columns to 256 bins, and XGBoost samples 63.2% of the rows without replacement.
Those that take a sparse matrix also try one, where a table is under 5% full.

The ratio is to the fastest peer. A time marked ~ was projected from two smaller forests, and is
over 1.5 times the fastest peer's. Only peers within twice the fastest on one thread are run on
all. Errors are on the test rows, for one seed. Tables marked † played no part in tuning.

Variants: leaves of at least 20 rows, a tenth of the cells missing, log-normal row weights.
"""

import math
import time

import numpy as np
from joblib import cpu_count
from peers import PEERS, best_time, error, ours, summary
from scipy.sparse import csr_matrix, issparse
from tables import VARIANTS, Rows, available, load_case, title
from threadpoolctl import threadpool_limits

TREES = {
    "pima": (100, 100),
    "german": (100, 100),
    "spambase": (100, 50),
    "magic": (100, 30),
    "adult": (40, 16),
    "letter": (100, 30),
    "wide": (100, 10),
    "genotypes": (100, 10),
    "broad": (30, 4),
    "tall": (10, 4),
    "sonar": (100, 100),
    "satimage": (100, 50),
    "mushroom": (100, 100),
    "sentences": (100, 10),
    "counts": (100, 6),
}
"""On √d columns and on all: the usual 100, or fewer where the fastest peer would take seconds."""
QUICK = ("pima", "german")
WARM_UP = Rows(np.eye(8, dtype=np.float32), np.arange(8) % 2, None, None)


def fit_time(make, rows, trees, threads, settings, patience=0.2, clock=time.perf_counter):
    weights = {} if rows.weights is None else {"sample_weight": rows.weights}
    with threadpool_limits(threads):
        return best_time(
            lambda: make(trees, threads, **settings).fit(rows.x, rows.y, **weights), patience, clock
        )


def projected_time(make, rows, trees, settings, enough, clock):
    """Project one thread's time from one tree and a few. One tree may already take `enough`."""
    few = 2 + trees // 12
    first, _ = fit_time(make, rows, 1, 1, settings, 0, clock)
    if first > enough:
        return first
    second, _ = fit_time(make, rows, few, 1, settings, 0, clock)
    return first + max(0, second - first) * (trees - 1) / (few - 1)


def entrants(rows, settings):
    """Yield each peer that can do the job, with each form of the table that it should try."""
    needs = {
        "sparse": issparse(rows.x),
        "vast": rows.x.shape[1] > 20_000,
        "gaps": not issparse(rows.x) and np.isnan(rows.x).any(),
        "mixed leaves": "min_samples_leaf" in settings,
    }
    for name, peer in PEERS.items():
        if all(need in peer.takes for need in needs if needs[need]):
            if "sparse" in peer.takes and not needs["sparse"] and np.mean(rows.x != 0) < 0.05:
                yield name, rows._replace(x=csr_matrix(rows.x), test_x=csr_matrix(rows.test_x))
            yield name, rows


def race(rows, trees, settings, thread_counts, clock=time.perf_counter):
    """Return a line of results for each number of threads."""
    lines, running = [], list(entrants(rows, settings))
    for threads in thread_counts:
        fit_time(ours, rows, 1, threads, settings, 0)
        seconds, model = fit_time(ours, rows, trees, threads, settings, clock=clock)
        times, projected, fastest = [], set(), (math.inf, None, None)
        for name, form in running:
            make, enough, taken = PEERS[name].make, 1.5 * fastest[0], 0
            if threads == 1 and times:
                taken = projected_time(make, form, trees, settings, enough, clock)
            if taken > enough:
                projected.add(taken)
            else:
                taken, theirs = fit_time(make, form, trees, threads, settings, clock=clock)
                fastest = min(fastest, (taken, theirs, form), key=lambda entry: entry[0])
            times.append((taken, name, form))
        times.sort(key=lambda entry: entry[0], reverse=True)
        shown = {name: f"~{taken:.2g}" if taken in projected else taken for taken, name, _ in times}
        lines.append(
            {"threads": threads, "bagmc s": seconds}
            | {f"{name} s": shown.get(name) for name in PEERS}
            | {"times faster": fastest[0] / seconds, "bagmc error": error(model, rows)}
            | {"fastest peer's error": error(*fastest[1:])}
        )
        running = [(name, form) for taken, name, form in times[::-1] if taken < 2 * fastest[0]]
    return lines


def measure_group(work, cases, thread_counts, **common):
    results = []
    for name, variant, trees in cases:
        rows, settings = load_case(name, variant)
        about = {"work": work, "table": title(name, variant)}
        about |= {"training rows × columns": "{:,} × {:,}".format(*rows.x.shape), "trees": trees}
        results += [about | line for line in race(rows, trees, settings | common, thread_counts)]
    groups = {count: [row for row in results if row["threads"] == count] for count in thread_counts}
    return [
        row
        for count, group in groups.items()
        for row in group + summary(group, ["times faster"], work=work, threads=count)
    ]


def warm_up():
    for make in (ours, *(peer.make for peer in PEERS.values())):
        fit_time(make, WARM_UP, 1, 1, {"max_features": "sqrt"}, 0)


def measure(quick: bool) -> list[dict]:
    warm_up()
    names, threads = available(QUICK if quick else TREES), sorted({1, cpu_count()})
    drawn, every = ([(name, None, TREES[name][kind]) for name in names] for kind in (0, 1))
    variants = [(name, variant, 40) for name, variant in VARIANTS] + [("words", None, 10)]
    variants = [("pima", "gaps", 40)] if quick else [v for v in variants if available(v[:1])]
    return [
        *measure_group("√d columns", drawn, threads, max_features="sqrt"),
        *measure_group("all columns", every, threads, max_features=None),
        *measure_group("√d, variants", variants, [1], max_features="sqrt"),
    ]
