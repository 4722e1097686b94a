"""The whole workflow, by wall clock on all cores, once the tree builder is compiled.

The default study runs in an empty folder, from its first download to its report. Against it,
scikit-learn's BaggingClassifier only trains and scores the same members, on the same prepared
tables, with as many processes as there are cores. Reruns are medians of five, and the empty
workflow has one rule, whose input exists.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import bagmc
from bagmc.learners.trees.trainer import warm_up
from bagmc.locations import ROOT
from bagmc.preprocessing.prepared import Prepared

BAGMC = [sys.executable, "-m", "bagmc", "run"]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "all"]
PEERS = {
    "tree": DecisionTreeClassifier(),
    "stump": DecisionTreeClassifier(max_depth=1),
    "logistic": LogisticRegression(max_iter=1000),
}


def seconds(command, folder):
    folder.mkdir(exist_ok=True)
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def rerun_seconds(command, folder):
    return statistics.median(seconds(command, folder) for _ in range(5))


def bagging_classifier(folder):
    """Return the seconds that scikit-learn takes over a finished study's pools, and its error."""
    (record,) = folder.glob("data/work/study-*/job.json")
    total, errors = 0, []
    for dataset in json.loads(record.read_text())["settings"]["datasets"]:
        for recipe in dataset["recipes"].keys() & PEERS.keys():
            outputs = dataset["recipes"][recipe]
            split = Prepared(folder / outputs["prepared"]).split(0)
            members = outputs["pool"]["members"]
            model = BaggingClassifier(PEERS[recipe], members, n_jobs=-1, random_state=0)
            started = time.perf_counter()
            accuracy = model.fit(split.train_x, split.train_y).score(split.test_x, split.test_y)
            total += time.perf_counter() - started
            errors.append(1 - accuracy)
    return total, statistics.mean(errors)


def row(work, ours, against, peer, errors=(None, None)):
    return {
        "work": work,
        "seconds": ours,
        "against": against,
        "its seconds": peer,
        "ours ÷ its": ours / peer,
        "error": errors[0],
        "its error": errors[1],
    }


def measure(quick):
    warm_up()
    options = ["--config", "repetitions=3"] if quick else []
    commands = {
        "bagmc run": [*BAGMC, *options],
        "snakemake": [*SNAKEMAKE, "--snakefile", ROOT / "Snakefile", *options],
    }
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
        first = {name: seconds(command, root / name) for name, command in commands.items()}
        again = {name: rerun_seconds(command, root / name) for name, command in commands.items()}
        empty = rerun_seconds(SNAKEMAKE, root)
        peer, peer_error = bagging_classifier(root / "bagmc run")
        summary = bagmc.load(root / "bagmc run/reports/paper").summary
        errors = float(summary[summary["recipe"] != "matrix"]["limit_error"].mean()), peer_error
    return [
        *(row(f"default study, `{n}`", first[n], "BaggingClassifier", peer, errors) for n in first),
        *(row(f"nothing to do, `{n}`", again[n], "an empty workflow", empty) for n in again),
    ]
