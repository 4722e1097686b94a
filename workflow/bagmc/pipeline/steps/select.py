"""Select features on each split, from its training rows."""

from pathlib import Path

from bagmc.learners.progress import ProgressLog
from bagmc.learners.settings import ResolvedLearner
from bagmc.preprocessing.prepared import Prepared, PreparedSplit, TracedStep, write_prepared
from bagmc.preprocessing.selection import SelectionInput, apply_step
from bagmc.preprocessing.settings import SelectionStep
from bagmc.seeds import derive_seed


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
    progress = ProgressLog(source.splits, "splits have their features")

    def select(split: int) -> PreparedSplit:
        narrowed = source.with_features(split)
        for number, step in enumerate(steps):
            training = SelectionInput(
                narrowed.data.train_x,
                narrowed.data.train_y,
                source.classes,
                [feature for feature in narrowed.features if feature.selected],
                learner and learner.for_classes(source.class_names),
                dataset,
                split,
                derive_seed(seed, dataset, split, "selection", step.method),
                threads,
                narrowed.groups,
                narrowed.times,
            )
            if trace := apply_step(step, training):
                narrowed.traces.append(TracedStep(split, number, step.method, trace))
            narrowed.keep_columns([feature.selected for feature in training.features])
        progress.advance()
        return narrowed

    write_prepared(output, source.class_names, map(select, range(source.splits)))
