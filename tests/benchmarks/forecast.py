"""Forecasts from 500 trees against ensembles that are really retrained.

On each of the 12 offline datasets, with a third of the rows held out, five pools of 500 trees each
forecast the error of ensembles of 25, 101 and 501. Another 75,150 trees, with seeds of their own,
are dealt into independent ensembles of each size (3,006, 744 and 150 of them).
Coverage is the share of those ensembles inside a forecast's 95% interval. The SD's
miss is |forecast ÷ observed − 1|, and the mean's is in points. A line covers every pool.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from catalogue_splits import OFFLINE, SEED, prepare

from bagmc import MonteCarloMatrix
from bagmc.learners.bootstrap import member_seeds
from bagmc.learners.trees.trainer import Trainer
from bagmc.preprocessing.prepared import Prepared
from bagmc.seeds import derive_seed

SIZES = [25, 101, 501]
POOL = 500


def comparisons(name, folder, pools, ensembles):
    split = Prepared(prepare(name, folder)).split(0)
    trainer = Trainer({}, split.train_x, split.train_y, 2)

    def votes(purpose, members):
        seeds = member_seeds(derive_seed(SEED, name, purpose), range(1), range(members))
        return trainer.votes(split.test_x, seeds)

    wrong = votes("retrained", ensembles * max(SIZES)) != split.test_y
    retrained = {}
    for size in SIZES:
        dealt = wrong[: len(wrong) // size * size].reshape(-1, size, len(split.test_y))
        retrained[size] = (2 * dealt.sum(axis=1) > size).mean(axis=1)
    for pool in votes("pools", pools * POOL).reshape(pools, POOL, -1):
        for line in MonteCarloMatrix(pool.T, split.test_y).forecast(SIZES).itertuples():
            errors = retrained[line.size]
            observed_sd = errors.std(ddof=1)
            yield {
                "dataset": name,
                "size": line.size,
                "covered": np.mean((line.error_low <= errors) & (errors <= line.error_high)),
                # Retrained ensembles that never differ leave no ratio to judge.
                "sd_miss": abs(line.seed_sd / observed_sd - 1) if np.ptp(errors) else np.nan,
                "mean_miss": 100 * abs(line.error - errors.mean()),
            }


def summary(size, found):
    return {
        "size": size,
        "coverage %": 100 * found.covered.mean(),
        "lowest dataset's coverage %": 100 * found.groupby("dataset").covered.mean().min(),
        "median SD miss %": 100 * found.sd_miss.median(),
        "median miss of the mean": found.mean_miss.median(),
        "worst miss of the mean": found.mean_miss.max(),
    }


def measure(quick):
    names, pools, ensembles = (OFFLINE[:3], 2, 30) if quick else (OFFLINE, 5, 150)
    with tempfile.TemporaryDirectory() as folder:
        found = pd.DataFrame(
            line for name in names for line in comparisons(name, Path(folder), pools, ensembles)
        )
    return [
        *(summary(str(size), part) for size, part in found.groupby("size")),
        summary("all", found),
    ]
