"""Pools of simulated members, and the three jobs run on them, for tests of theory and claims."""

import numpy as np

from bagmc.datasets.settings import Dataset
from bagmc.learners.pool import Pool, SplitVotes, write_block
from bagmc.pipeline.steps import ampmc, bagging, theory
from bagmc.stats.inputs import DatasetOutputs, RecipeOutputs


def simulated_votes(members, rows, seed, classes=2, together=0.3):
    """Return votes[member, row] of independent members, whose errors on rows are correlated."""
    generator = np.random.default_rng(seed)
    labels = generator.integers(classes, size=rows)
    ease = generator.normal(0.9, 1.2, rows)
    noise = generator.normal(size=(members, rows)) + together * generator.normal(size=(members, 1))
    wrong = (labels + generator.integers(1, classes, size=(members, rows))) % classes
    return np.where(ease + noise > 0, labels, wrong).astype(np.uint8), labels.astype(np.uint8)


def stored_pool(path, splits, repetitions=1, full=False, classes=2):
    """Store (votes, labels) for each split as one block, and return the pool."""
    members = len(splits[0][0])
    contents = [SplitVotes(v, labels, np.arange(len(labels)), v[:1]) for v, labels in splits]
    positions = members // repetitions
    write_block(path, range(len(splits)), range(repetitions), range(positions), classes, contents)
    return Pool([str(path)], len(splits), repetitions, positions, members, full)


def run_jobs(folder, pools, max_size, repetitions, name="made-up", seed=1, threads=1):
    """Run the jobs on each recipe's pool, and return the dataset as the aggregate job gets it."""
    recipes = {}
    for recipe, pool in pools.items():
        outputs = {}
        for job, step in {"bagging": bagging, "ampmc": ampmc, "theory": theory}.items():
            outputs[job] = folder / f"{name}.{recipe}.{job}.npz"
            step.run(outputs[job], threads, name, seed, max_size, repetitions, pool)
        recipes[recipe] = RecipeOutputs(pool, **outputs)
    return DatasetOutputs(Dataset(name=name), recipes)
