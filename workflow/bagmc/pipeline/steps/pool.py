"""Train one block of a pool, and keep its members' votes on the test rows."""

import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from bagmc.learners.bootstrap import member_seeds
from bagmc.learners.parallel import parallel_map
from bagmc.learners.pool import SplitVotes, write_block
from bagmc.learners.progress import Progress
from bagmc.learners.settings import ResolvedLearner
from bagmc.preprocessing.prepared import Prepared, Split
from bagmc.seeds import derive_seed

_SECONDS_PER_BATCH = 10.0


def run(
    output: Path,
    threads: int,
    prepared: str,
    learner: ResolvedLearner,
    seed: int,
    dataset: str,
    splits: list[int],
    repetitions: list[int],
    positions: list[int],
    shuffle_labels: bool = False,
) -> None:
    source = Prepared(prepared)
    grid = range(*repetitions), range(*positions)
    progress = Progress(len(range(*splits)) * len(grid[0]) * len(grid[1]), "members trained")

    def train(index: int) -> SplitVotes:
        split = source.split(index)
        vote = (_shuffled_voter if shuffle_labels else _voter)(
            learner, split, source.classes, threads
        )
        seeds = member_seeds(derive_seed(seed, dataset, index, "members"), *grid)
        votes = _in_batches(vote, seeds, threads, progress)
        single = None
        if repetitions[0] == positions[0] == 0:
            own_seed = np.array([derive_seed(seed, dataset, index, "single")], np.uint64)
            single = vote(own_seed, bootstrap=False)[0]
        return SplitVotes(votes, split.test_y, split.test_rows, single)

    write_block(output, range(*splits), *grid, source.classes, map(train, range(*splits)))


def _voter(
    learner: ResolvedLearner, split: Split, classes: int, threads: int
) -> Callable[..., np.ndarray]:
    backend = import_module(learner.backend)
    trainer = backend.Trainer(learner.settings, split.train_x, split.train_y, classes, threads)
    return partial(trainer.votes, split.test_x, threads=threads)


def _shuffled_voter(
    learner: ResolvedLearner, split: Split, classes: int, threads: int
) -> Callable[..., np.ndarray]:
    def vote(seeds: np.ndarray, bootstrap: bool = True) -> np.ndarray:
        member = partial(_shuffled_member, learner, split, classes, bootstrap)
        return np.concatenate(parallel_map(member, seeds.tolist(), threads))

    return vote


def _shuffled_member(
    learner: ResolvedLearner, split: Split, classes: int, bootstrap: bool, seed: int
) -> np.ndarray:
    shuffled = split._replace(train_y=np.random.default_rng(seed).permutation(split.train_y))
    return _voter(learner, shuffled, classes, 1)(np.array([seed], np.uint64), bootstrap=bootstrap)


def _in_batches(
    vote: Callable[..., np.ndarray], seeds: np.ndarray, threads: int, progress: Progress
) -> np.ndarray:
    """Train in batches of a few seconds, to report progress. Their sizes change no vote."""
    batches, rounds = [], 1
    while len(seeds):
        batch, seeds = np.split(seeds, [rounds * threads])
        start = time.perf_counter()
        batches.append(vote(batch))
        rounds = max(1, int(rounds * _SECONDS_PER_BATCH / (time.perf_counter() - start)))
        progress.advance(len(batch))
    return np.concatenate(batches)
