"""Train one block of a pool, and keep its members' votes on the test rows."""

from functools import partial
from pathlib import Path

from bagmc.learners.bootstrap import member_seeds
from bagmc.learners.pool import SplitVotes, write_block
from bagmc.learners.progress import ProgressLog
from bagmc.learners.settings import ResolvedLearner, SamplingSettings
from bagmc.learners.training import (
    ShuffledTrainer,
    make_trainer,
    sampling_of,
    train_in_batches,
    train_single_models,
)
from bagmc.preprocessing.prepared import Prepared
from bagmc.seeds import derive_seed


def run(
    output: Path,
    threads: int,
    prepared: Path,
    learner: ResolvedLearner,
    seed: int,
    dataset: str,
    splits: tuple[int, int],
    repetitions: tuple[int, int],
    positions: tuple[int, int],
    sampling: SamplingSettings,
    shuffle_labels: bool = False,
    single_models: int = 1,
) -> None:
    source = Prepared(prepared)
    numbers, grid = range(*splits), (range(*repetitions), range(*positions))
    progress = ProgressLog(len(numbers) * len(grid[0]) * len(grid[1]), "members trained")

    def train(split: int) -> SplitVotes:
        data = source.split(split)
        x, y = data.train_x, data.train_y
        if shuffle_labels:
            trainer = ShuffledTrainer(learner, x, y, source.classes, sampling)
            vote = partial(trainer.votes, data.test_x, threads=threads)
        else:
            votes_of = make_trainer(learner, x, y, source.classes, threads).votes
            vote = partial(votes_of, data.test_x, threads=threads)
            if sampling != SamplingSettings():
                vote = partial(vote, sampling=sampling_of(sampling, y))
        seeds = member_seeds(derive_seed(seed, dataset, split, "members"), *grid)
        votes = train_in_batches(vote, seeds, threads, progress)
        singles = None
        if single_models and repetitions[0] == positions[0] == 0:
            stream = derive_seed(seed, dataset, split, "single")
            singles = train_single_models(partial(vote, bootstrap=False), stream, single_models)
        return SplitVotes(votes, data.test_y, data.test_rows, singles)

    write_block(output, numbers, *grid, source.classes, map(train, numbers))
