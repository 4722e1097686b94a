"""Select features on each split, from its training rows."""

from pathlib import Path

from bagmc.learners.progress import Progress
from bagmc.preparation.prepared import Prepared, Stage, write_prepared
from bagmc.preparation.selection import apply_steps


def run(
    output: Path,
    threads: int,
    prepared: str,
    steps: list[dict],
    learner: dict | None,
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
