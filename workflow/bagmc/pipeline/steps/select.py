"""Select features on each split, from its training rows."""

from pathlib import Path

from bagmc.learners.settings import ResolvedLearner
from bagmc.preprocessing.prepared import Prepared, write_prepared
from bagmc.preprocessing.selection import FeatureSelection
from bagmc.preprocessing.settings import SelectionStep


def run(
    output: Path,
    threads: int,
    prepared: Path,
    steps: list[SelectionStep],
    learner: ResolvedLearner | None,
    seed: int,
    dataset: str,
) -> None:
    source = Prepared(prepared)
    selection = FeatureSelection(source, steps, learner, seed, dataset, threads)
    write_prepared(output, source.classes, map(selection.apply, range(source.splits)))
