"""Steps of feature selection, applied in turn to one split.

A method is a module of `selectors` with `select(training: SelectionInput, **options)`, which
returns a `SelectionResult`. It is handed the training rows and nothing else. To add one, write
that module and name it in the schema.
"""

from collections.abc import Collection
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

import numpy as np

from bagmc.learners.progress import ProgressLog
from bagmc.learners.settings import ResolvedLearner
from bagmc.preprocessing.prepared import (
    Feature,
    Prepared,
    PreparedSplit,
    SelectionTrace,
    TracedStep,
)
from bagmc.preprocessing.settings import SelectionStep
from bagmc.seeds import derive_seed


class Candidate(NamedTuple):
    """Columns that are kept or dropped together."""

    name: str
    columns: list[int]


class FeatureDecision(NamedTuple):
    candidate: Candidate
    kept: bool
    score: float | None
    why: str


class SelectionResult(NamedTuple):
    decisions: list[FeatureDecision]
    trace: SelectionTrace | None


@dataclass
class SelectionInput:
    """What a method may see."""

    x: np.ndarray
    y: np.ndarray
    classes: int
    features: list[Feature]
    """One for each column of x."""
    learner: ResolvedLearner | None
    dataset: str
    split: int
    seed: int
    threads: int
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

    def candidates(self, whole: Collection[str] = ()) -> list[Candidate]:
        """Return the columns, in groups where they come from one column of a kind in `whole`."""
        parts: dict[str | int, list[int]] = {}
        for index, feature in enumerate(self.features):
            parts.setdefault(feature.column if feature.kind in whole else index, []).append(index)
        candidates = []
        for columns in parts.values():
            first = self.features[columns[0]]
            candidates.append(Candidate(first.column if len(columns) > 1 else first.name, columns))
        return candidates


@dataclass
class FeatureSelection:
    """A recipe's steps of selection, and the dataset that they are applied to."""

    source: Prepared
    steps: list[SelectionStep]
    learner: ResolvedLearner | None
    seed: int
    dataset: str
    threads: int

    def __post_init__(self) -> None:
        self._progress = ProgressLog(self.source.splits, "splits have their features")

    def apply(self, split: int) -> PreparedSplit:
        """Return a split with only the features that pass every step."""
        prepared = self.source.with_features(split)
        for number, step in enumerate(self.steps):
            features = [feature for feature in prepared.features if feature.selected]
            decisions, trace = self._select(step, prepared, features, split)
            _record(decisions, features, step.method)
            if trace is not None:
                prepared.traces.append(TracedStep(split, number, step.method, trace))
            kept = np.array([feature.selected for feature in features])
            if not kept.all():
                prepared.data = prepared.data._replace(
                    train_x=prepared.data.train_x.compress(kept, axis=1),
                    test_x=prepared.data.test_x.compress(kept, axis=1),
                )
        self._progress.advance()
        return prepared

    def _select(
        self, step: SelectionStep, prepared: PreparedSplit, features: list[Feature], split: int
    ) -> SelectionResult:
        training = SelectionInput(
            prepared.data.train_x,
            prepared.data.train_y,
            self.source.classes,
            features,
            self.learner,
            self.dataset,
            split,
            derive_seed(self.seed, self.dataset, split, "selection", step.method),
            self.threads,
            prepared.groups,
            prepared.times,
        )
        method = import_module(f"bagmc.preprocessing.selectors.{step.method}")
        return method.select(training, **step.options)


def _record(decisions: list[FeatureDecision], features: list[Feature], method: str) -> None:
    for candidate, kept, score, why in decisions:
        for column in candidate.columns:
            feature = features[column]
            feature.judged_as, feature.method = candidate.name, method
            feature.selected, feature.score = kept, score
            feature.reason = f"{'kept' if kept else 'dropped'}: {why}"


def result_by_score(training: SelectionInput, decisions: list[FeatureDecision]) -> SelectionResult:
    """Return decisions that rest on a score each. If none is to keep, keep the best scored."""
    scores = [decision.score or 0.0 for decision in decisions]
    if not any(decision.kept for decision in decisions):
        index = int(np.argmax(scores))
        best = decisions[index]
        why = f"{best.why}, but no column passed, and a learner needs one"
        decisions[index] = best._replace(kept=True, why=why)
        if training.split == 0:
            print(
                f"notice: {training.dataset}: selection kept only {best.candidate.name!r}: {why}."
            )
    names = [decision.candidate.name for decision in decisions]
    kept = [decision.kept for decision in decisions]
    return SelectionResult(decisions, SelectionTrace(names, kept, scores))
