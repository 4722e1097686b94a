"""Train one block of a pool, and keep its members' votes on the test rows."""

from pathlib import Path

from bagmc.learners.settings import ResolvedLearner
from bagmc.learners.training import train_block
from bagmc.preprocessing.prepared import Prepared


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
    shuffle_labels: bool = False,
) -> None:
    source = Prepared(prepared)
    train_block(
        output,
        learner,
        source.split,
        source.classes,
        splits=range(*splits),
        repetitions=range(*repetitions),
        positions=range(*positions),
        shuffle_labels=shuffle_labels,
        seed=seed,
        dataset=dataset,
        threads=threads,
    )
