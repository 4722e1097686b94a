"""The backend for trees and stumps. The package's docstring explains the builder by an example."""

import math
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from bagmc.errors import InputError, suggestion
from bagmc.learners.parameters import unmet_requirement
from bagmc.learners.pool import vote_type
from bagmc.learners.trees.forest import Forest, joined, transposed
from bagmc.learners.trees.growth import GrowthPlan, NodeStack, grow_trees
from bagmc.learners.trees.layout import (
    CLASS_WEIGHT,
    MAX_ROWS,
    NODE,
    PEAK_RANGE,
    SPAN,
    STACK_DEPTH,
    TASK,
    Rules,
    Scratch,
    new_scratch,
)
from bagmc.learners.trees.table import read_only, sort_table
from bagmc.threads import in_pieces

DEFAULTS = {"max_depth": None, "min_samples_split": 2, "min_samples_leaf": 1, "max_features": None}
_BATCH_NODES = 1 << 14
"""Room for this many nodes lets one call into the builder grow many small trees."""


class Trainer:
    """A table that is sorted once, and the trees that can be grown on it.

    `settings` are those of DEFAULTS, with the meanings that scikit-learn gives them. `x` is not
    copied, and must not change while the trainer is in use.
    """

    def __init__(
        self, settings: dict, x: np.ndarray, y: np.ndarray, classes: int, threads: int = 1
    ) -> None:
        _check_table(x, y, classes)
        for name, value in settings.items():
            if name not in DEFAULTS:
                raise InputError(f"A tree has no setting {name!r}. {suggestion(name, DEFAULTS)}")
            if requirement := unmet_requirement(name, value):
                raise InputError(f"A tree's {name} is {value!r}: give {requirement}.")
        self._settings = DEFAULTS | settings
        self._classes = classes
        self._names, self._labels = number_by_first_row(y)
        self._rules: dict[int, Rules] = {}  # By number of columns, for selection's many calls.
        self._table = sort_table(x, self._labels, threads)
        self._rank_counts = self._table.rank_counts()
        self._cells = len(y) + len(self._table.entries)
        # Memory that a thread has finished with, for the next call to take up.
        self._idle: list[tuple[Scratch, NodeStack, np.ndarray]] = []

    def votes(
        self,
        test_x: np.ndarray,
        seeds: np.ndarray,
        *,
        threads: int = 1,
        bootstrap: bool = True,
        columns: Sequence[int] | np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the votes [member, test row] of one tree for each seed, and keep no tree."""
        if test_x.shape[1:] != self._table.x.shape[1:]:
            raise InputError(
                f"The test rows have shape {test_x.shape}: give them the "
                f"{self._table.x.shape[1]} columns of the training rows."
            )
        plan = self._plan(columns, bootstrap)
        by_column = transposed(test_x if columns is None else test_x[:, plan.columns])
        votes = np.empty((len(seeds), len(test_x)), vote_type(self._classes))

        def vote(members: slice) -> None:
            for batch, forest in self._batches(plan, seeds, members):
                forest.vote(by_column, votes[batch])

        in_pieces(vote, len(seeds), self._cells, threads)
        return votes

    def grow(self, seeds: np.ndarray, *, threads: int = 1, bootstrap: bool = True) -> Forest:
        """Return one tree for each seed."""
        plan = self._plan(None, bootstrap)

        def keep(members: slice) -> list[Forest]:
            return [joined([forest]) for _, forest in self._batches(plan, seeds, members)]

        pieces = in_pieces(keep, len(seeds), self._cells, threads)
        return joined([forest for piece in pieces for forest in piece])

    def _plan(self, columns: Sequence[int] | np.ndarray | None, bootstrap: bool) -> GrowthPlan:
        rows, width = self._table.x.shape
        chosen = np.arange(width)
        if columns is not None:
            chosen = chosen[columns]
            if len(set(chosen.tolist())) < len(chosen):
                raise InputError("A column is chosen twice: name each once.")
        if len(chosen) not in self._rules:
            self._rules[len(chosen)] = _rules(self._settings, rows, len(chosen))
        order = (-self._rank_counts[chosen]).argsort(kind="stable")
        return GrowthPlan(chosen, order, self._names, self._rules[len(chosen)], bool(bootstrap))

    def _batches(
        self, plan: GrowthPlan, seeds: np.ndarray, members: slice
    ) -> Iterator[tuple[slice, Forest]]:
        """Grow some members. Each batch of trees is overwritten by the next."""
        try:
            memory = self._idle.pop()
        except IndexError:
            memory = self._new_memory()
        seeds = read_only(seeds, np.uint64)
        first, nodes = members.start, memory[-1]
        while first < members.stop:
            batch = seeds[first : members.stop]
            roots = np.zeros(len(batch) + 1, np.int64)
            starts, weights = roots.copy(), np.empty(len(nodes), CLASS_WEIGHT)
            grown = grow_trees(self._table, plan, batch, *memory, roots, weights, starts)
            forest = Forest(
                nodes[: roots[grown]], roots[:grown], weights[: starts[grown]], starts[:grown]
            )
            yield slice(first, first + grown), forest
            first += grown
        self._idle.append(memory)

    def _new_memory(self) -> tuple[Scratch, NodeStack, np.ndarray]:
        rows, columns = self._table.x.shape
        scratch = new_scratch(self._labels, len(self._names), columns, len(self._table.entries))
        spans = np.empty((STACK_DEPTH, columns + 1), SPAN)
        stack = NodeStack(np.empty(STACK_DEPTH, TASK), spans, np.empty(columns, PEAK_RANGE))
        return scratch, stack, np.empty(2 * rows + _BATCH_NODES, NODE)


def warm_up() -> None:
    """Compile and cache all that pools use."""
    x, seeds = np.eye(2), np.zeros(1, np.uint64)
    for classes in (2, 257):  # Votes take one byte or two.
        Trainer({}, x, np.arange(2), classes).votes(x, seeds)


def _check_table(x: np.ndarray, y: np.ndarray, classes: int) -> None:
    if x.ndim != 2 or y.shape != x.shape[:1] or not len(y):
        raise InputError(f"Rows of shape {x.shape} have {y.shape} labels: give each row one label.")
    if len(y) > MAX_ROWS:
        raise InputError(f"Trees take at most {MAX_ROWS:,} rows, not {len(y):,}: use a sample.")
    if y.min() < 0 or y.max() >= classes:
        raise InputError(f"Labels must be class numbers from 0 to {classes - 1}.")
    if x.size and np.isnan(x.min()):
        raise InputError("The training rows have missing values: fill them in first.")


def number_by_first_row(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Renumber the classes in order of appearance, so that their names can decide nothing.

    Return the old number of each new one, and each row's new number.
    """
    names, first_rows, labels = np.unique(y, return_index=True, return_inverse=True)
    order = first_rows.argsort()
    return names[order].astype(np.int32), order.argsort().astype(np.int32)[labels]


def _rules(settings: dict, rows: int, columns: int) -> Rules:
    features = settings["max_features"] or columns
    if features in ("sqrt", "log2"):
        features = int(getattr(math, features)(max(1, columns)))
    return Rules(
        max_depth=int(_count(settings["max_depth"] or rows, rows)),
        min_split=math.ceil(_count(settings["min_samples_split"], rows)),
        min_leaf=math.ceil(_count(settings["min_samples_leaf"], rows)),
        max_features=max(1, int(_count(features, columns))),
    )


def _count(setting: Any, total: int) -> float:
    """Read a setting that is either a count or a share of `total`."""
    if isinstance(setting, Integral):
        return min(int(setting), 2 * MAX_ROWS)  # A larger one might not fit the kernels' integers.
    return float(setting) * total
