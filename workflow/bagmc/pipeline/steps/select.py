"""Select features on each split, from its training rows."""

from pathlib import Path

from bagmc.learners.progress import Progress
from bagmc.learners.settings import ResolvedLearner
from bagmc.preprocessing.prepared import Prepared, Stage, write_prepared
from bagmc.preprocessing.selection import apply_steps
from bagmc.preprocessing.settings import SelectionStep


def run(
    output: Path,
    threads: int,
    prepared: str,
    steps: list[SelectionStep],
    learner: ResolvedLearner | None,
    seed: int,
    dataset: str,
) -> None:
    source = Prepared(prepared)
    progress = Progress(source.splits, "splits have their features")

    def select(split: int) -> Stage:
        stage = apply_steps(
            source.stage(split),
            steps,
            classes=source.classes,
            learner=learner,
            dataset=dataset,
            split=split,
            seed=seed,
            threads=threads,
        )
        progress.advance()
        return stage

    write_prepared(output, source.classes, map(select, range(source.splits)))
