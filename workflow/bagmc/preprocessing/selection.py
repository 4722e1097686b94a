"""Steps of feature selection, applied in turn to one split.

A method is a module of `selectors` with `select(training: Training, **options) -> Choice`. It is
handed the training rows and nothing else. To add one, write that module and name it in the schema.
"""

from collections.abc import Collection
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

import numpy as np

from bagmc.learners.settings import ResolvedLearner
from bagmc.preprocessing.prepared import Feature, Stage
from bagmc.preprocessing.settings import SelectionStep
from bagmc.seeds import derive_seed


class Candidate(NamedTuple):
    """Columns that are kept or dropped together."""

    name: str
    columns: list[int]


class Verdict(NamedTuple):
    candidate: Candidate
    kept: bool
    score: float | None
    why: str


class Choice(NamedTuple):
    verdicts: list[Verdict]
    trace: dict | None
    """What a figure needs to show how the choice was made."""


@dataclass
class Training:
    """What a method may see."""

    x: np.ndarray
    y: np.ndarray
    classes: int
    features: list[Feature]
    """One for each column of x."""
    structure: dict[str, np.ndarray]
    learner: ResolvedLearner | None
    dataset: str
    split: int
    seed: int
    threads: int

    def candidates(self, whole: Collection[str] = ()) -> list[Candidate]:
        """Return the columns, in groups where they come from one column of a kind in `whole`."""
        groups: dict[str | int, list[int]] = {}
        for index, feature in enumerate(self.features):
            groups.setdefault(feature.column if feature.kind in whole else index, []).append(index)
        firsts = [self.features[group[0]] for group in groups.values()]
        return [
            Candidate(first.column if len(group) > 1 else first.name, group)
            for first, group in zip(firsts, groups.values(), strict=True)
        ]


def apply_steps(
    stage: Stage,
    steps: list[SelectionStep],
    *,
    classes: int,
    learner: ResolvedLearner | None,
    dataset: str,
    split: int,
    seed: int,
    threads: int,
) -> Stage:
    """Narrow a stage down, in place, to the features that pass every step."""
    for number, step in enumerate(steps):
        method, options = step.method, step.options
        features = [feature for feature in stage.features if feature.selected]
        training = Training(
            stage.split.train_x,
            stage.split.train_y,
            classes,
            features,
            stage.structure,
            learner,
            dataset,
            split,
            derive_seed(seed, dataset, split, "selection", method),
            threads,
        )
        choice = import_module(f"bagmc.preprocessing.selectors.{method}").select(
            training, **options
        )
        del training
        _record(choice.verdicts, features, method)
        if choice.trace is not None:
            stage.traces.append({"step": number, "method": method, **choice.trace})
        kept = np.array([feature.selected for feature in features])
        if not kept.all():
            stage.split = stage.split._replace(
                train_x=stage.split.train_x.compress(kept, axis=1),
                test_x=stage.split.test_x.compress(kept, axis=1),
            )
    return stage


def _record(verdicts: list[Verdict], features: list[Feature], method: str) -> None:
    for candidate, kept, score, why in verdicts:
        for column in candidate.columns:
            feature = features[column]
            feature.judged_as, feature.method = candidate.name, method
            feature.selected, feature.score = kept, score
            feature.reason = f"{'kept' if kept else 'dropped'}: {why}"


def choice_by_score(training: Training, verdicts: list[Verdict]) -> Choice:
    """Return verdicts on scores as a choice, keeping the best where none has passed."""
    scores = [verdict.score or 0.0 for verdict in verdicts]
    if not any(verdict.kept for verdict in verdicts):
        index = int(np.argmax(scores))
        best = verdicts[index]
        why = f"{best.why}, but no column passed, and a learner needs one"
        verdicts[index] = best._replace(kept=True, why=why)
        if training.split == 0:
            print(
                f"notice: {training.dataset}: selection kept only {best.candidate.name!r}: {why}."
            )
    trace = {
        "features": [verdict.candidate.name for verdict in verdicts],
        "scores": scores,
        "kept": [verdict.kept for verdict in verdicts],
    }
    return Choice(verdicts, trace)
