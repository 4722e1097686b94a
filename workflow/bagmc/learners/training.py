"""Training a block of a pool, with any learner.

A learner's *backend* is a module with a class `Trainer(settings, x, y, classes, threads)`. Its
method `votes(test_x, seeds, *, threads, bootstrap, columns)` trains one member for each seed, and
returns their votes [member, test row].
"""

import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from bagmc.learners.bootstrap import member_seeds
from bagmc.learners.parallel import parallel_map
from bagmc.learners.pool import SplitVotes, write_block
from bagmc.learners.progress import ProgressLog
from bagmc.learners.settings import ResolvedLearner
from bagmc.learners.split_data import SplitData
from bagmc.seeds import derive_seed

_SECONDS_PER_BATCH = 10.0


def make_trainer(
    learner: ResolvedLearner, x: np.ndarray, y: np.ndarray, classes: int, threads: int = 1
) -> Any:
    return import_module(learner.backend).Trainer(learner.settings, x, y, classes, threads)


def train_block(
    path: Path,
    learner: ResolvedLearner,
    read_split: Callable[[int], SplitData],
    classes: int,
    *,
    splits: range,
    repetitions: range,
    positions: range,
    shuffle_labels: bool,
    seed: int,
    dataset: str,
    threads: int,
) -> None:
    """Train the members at these repetitions and positions on each split, and store their votes."""
    progress = ProgressLog(len(splits) * len(repetitions) * len(positions), "members trained")

    def train(split: int) -> SplitVotes:
        data = read_split(split)
        if shuffle_labels:
            vote = partial(_votes_on_shuffled_labels, learner, data, classes, threads)
        else:
            trainer = make_trainer(learner, data.train_x, data.train_y, classes, threads)
            vote = partial(trainer.votes, data.test_x, threads=threads)
        seeds = member_seeds(derive_seed(seed, dataset, split, "members"), repetitions, positions)
        votes = _in_batches(vote, seeds, threads, progress)
        single = None
        if repetitions.start == positions.start == 0:
            single_seed = derive_seed(seed, dataset, split, "single")
            single = vote(np.array([single_seed], np.uint64), bootstrap=False)[0]
        return SplitVotes(votes, data.test_y, data.test_rows, single)

    write_block(path, splits, repetitions, positions, classes, map(train, splits))


def _votes_on_shuffled_labels(
    learner: ResolvedLearner,
    data: SplitData,
    classes: int,
    threads: int,
    seeds: np.ndarray,
    bootstrap: bool = True,
) -> np.ndarray:
    """Give each member its own permutation of the training labels, as a control."""
    member = partial(_shuffled_member, learner, data, classes, bootstrap)
    return np.concatenate(parallel_map(member, seeds.tolist(), threads))


def _shuffled_member(
    learner: ResolvedLearner, data: SplitData, classes: int, bootstrap: bool, seed: int
) -> np.ndarray:
    labels = np.random.default_rng(seed).permutation(data.train_y)
    trainer = make_trainer(learner, data.train_x, labels, classes)
    return trainer.votes(data.test_x, np.array([seed], np.uint64), bootstrap=bootstrap)


def _in_batches(
    vote: Callable[[np.ndarray], np.ndarray], seeds: np.ndarray, threads: int, progress: ProgressLog
) -> np.ndarray:
    """Train in batches of a few seconds, to report progress. Their sizes change no vote."""
    batches, per_thread = [], 1
    while len(seeds):
        batch, seeds = np.split(seeds, [per_thread * threads])
        start = time.perf_counter()
        batches.append(vote(batch))
        per_thread = max(1, int(per_thread * _SECONDS_PER_BATCH / (time.perf_counter() - start)))
        progress.advance(len(batch))
    return np.concatenate(batches)
