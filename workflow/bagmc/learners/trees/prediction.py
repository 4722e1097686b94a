"""What grown trees say of new rows. A table is read in blocks, and never copied whole."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bagmc.errors import InputError
from bagmc.learners.bootstrap import Sampling
from bagmc.learners.trees.descent import (
    CHILD,
    CLASSES_AT_ONCE,
    OUTCOME,
    WALKERS_AT_ONCE,
    descend,
    encode,
    pack,
    strike_drawn,
)
from bagmc.learners.trees.forest import Forest, leaf_weights
from bagmc.learners.trees.layout import LEAF
from bagmc.threads import in_pieces

_BLOCK_BYTES = 1 << 18
"""A block's keys stay in the CPU's second cache."""
_MOST_ROWS = 2048
_LEAST_WALKERS = 1024
_CACHE_LINE = 64
_ALL = np.empty((0, 0), np.uint8)
_NO_LEAVES = np.empty((0, 0), np.int32)
_NO_SUMS = np.empty((0, 0))


class Predictor:
    """A forest, packed for prediction.

    Rows are rounded to `float_type`, and may be any table of numbers, dense or CSR. If `soft`, a
    leaf gives its classes' shares of its weight, and otherwise its vote. Where a method takes
    `wanted[tree, row]`, it uses as many trees as that has, and skips the pairs that are not marked.
    """

    def __init__(self, forest: Forest, classes: int, float_type: type, soft: bool = False) -> None:
        self.forest, self.classes, self.float_type, self.soft = forest, classes, float_type, soft
        self._key_type = np.dtype(np.int32 if float_type == np.float32 else np.int64)
        self._infinity = int(float_type(np.inf).view(self._key_type))
        size = 4 * (len(forest.nodes) + len(forest.roots))
        if size >= 2**31:
            raise InputError("The trees have over 500 million nodes: use fewer, or smaller ones.")
        memory = np.empty(size + _CACHE_LINE, self._key_type)
        self._packed = memory[-memory.ctypes.data % _CACHE_LINE // memory.itemsize :][:size]
        nodes, roots = (np.require(part, requirements="CW") for part in forest[:2])
        pack(nodes, roots, self._packed, self._packed.view(float_type), classes)
        self._roots = 4 * (roots + np.arange(len(roots))) + 1
        # A skipped pair votes for one more class.
        self._pure = classes + 1
        self._shares = np.empty((0, self._pure + -self._pure % CLASSES_AT_ONCE))
        if soft and _has_mixed_leaves(forest):
            self._add_mixed_leaves()

    def __reduce__(self) -> tuple:
        return Predictor, (self.forest, self.classes, self.float_type, self.soft)

    @property
    def has_mixed_leaves(self) -> bool:
        return len(self._shares) > 0

    def with_voting(self, soft: bool) -> "Predictor":
        """Return a predictor of the same trees that is `soft`, or is not."""
        if soft == self.soft or not _has_mixed_leaves(self.forest):
            return self
        return Predictor(self.forest, self.classes, self.float_type, soft)

    def sums(
        self, x: Any, threads: int = 1, wanted: np.ndarray | None = None, first: int = 0
    ) -> np.ndarray:
        """Return the trees' total [row, class]."""
        sums = np.zeros((x.shape[0], self._shares.shape[1]))
        if len(sums) == 1 and wanted is None:
            self._descend(x, self._roots, _ALL, 0, _NO_LEAVES, sums)
        else:
            roots = self._roots if wanted is None else self._roots[first : first + len(wanted)]

            def add(rows: slice, block: Any, chosen: np.ndarray) -> None:
                self._descend(block, roots, chosen, 0, _NO_LEAVES, sums[rows])

            self._by_block(add, x, len(roots), threads, wanted)
        return sums[:, : self.classes]

    def outcomes(
        self, x: Any, dtype: Any, threads: int = 1, wanted: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the votes [tree, row] or, if `soft`, numbers that `probabilities` reads."""
        return self._fields(x, OUTCOME, dtype, threads, wanted)

    def probabilities(self, outcomes: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Return the shares that outcomes give to classes. The arrays broadcast together."""
        if not self.has_mixed_leaves:
            return (outcomes == classes).astype(float)
        shares = self._shares[(outcomes - self._pure).clip(0), classes]
        return np.where(outcomes < self._pure, outcomes == classes, shares)

    def leaves(self, x: Any, threads: int = 1) -> np.ndarray:
        """Return the leaves [tree, row], numbered from their tree's root."""
        places = self._fields(x, CHILD, np.intp, threads, None) - (self._roots[:, None] - 1)
        return (places >> 2) + (places & 1) - 1

    def _fields(
        self, x: Any, field: int, dtype: Any, threads: int, wanted: np.ndarray | None
    ) -> np.ndarray:
        roots = self._roots if wanted is None else self._roots[: len(wanted)]
        fields = np.empty((len(roots), x.shape[0]), dtype)

        def fill(rows: slice, block: Any, chosen: np.ndarray) -> None:
            found = np.empty((len(roots), block.shape[0]), np.int32)
            self._descend(block, roots, chosen, field, found, _NO_SUMS)
            fields[:, rows] = found

        self._by_block(fill, x, len(roots), threads, wanted)
        return fields

    def _by_block(
        self, work: Callable, x: Any, trees: int, threads: int, wanted: np.ndarray | None
    ) -> None:
        rows, width = x.shape
        height = min(_MOST_ROWS, 1 + _BLOCK_BYTES // (width * self._key_type.itemsize))

        def work_on(piece: slice) -> None:
            for first in range(piece.start, piece.stop, height):
                part = slice(first, min(first + height, piece.stop))
                chosen = _ALL if wanted is None else wanted[:, part].astype(np.uint8, "C")
                work(part, x[part], chosen)

        in_pieces(work_on, rows, trees, threads)

    def _descend(
        self,
        block: Any,
        roots: np.ndarray,
        wanted: np.ndarray,
        field: int,
        found: np.ndarray,
        sums: np.ndarray,
    ) -> None:
        rows, width = block.shape
        block = block if isinstance(block, np.ndarray) else block.toarray()
        bits = np.ascontiguousarray(block, self.float_type).view(self._key_type)
        bits.setflags(write=False)
        keys = np.empty(2 * bits.size + 1, self._key_type)
        gaps, infinite = encode(bits, keys, self._infinity)
        if infinite:
            raise InputError(
                f"X holds infinity, or a value too large for {self.float_type.__name__}: "
                "replace it, by NaN if it is missing."
            )
        work = np.empty((3, max(rows, _LEAST_WALKERS) + WALKERS_AT_ONCE), np.uint32)
        descend(
            self._packed, roots, keys, rows, width, gaps, wanted, work,
            field, found, self._shares, self._pure, sums,
        )  # fmt: skip

    def _add_mixed_leaves(self) -> None:
        """Give each leaf of several classes a line of shares, and that line as its outcome."""
        nodes, roots = self.forest.nodes, self.forest.roots
        mixed = np.flatnonzero((nodes["column"] == LEAF) & (nodes["classes"] > 1))
        lines, labels, weights = leaf_weights(self.forest, mixed)
        positions = mixed + roots.searchsorted(mixed, "right")
        self._packed[4 * positions - 3 * (positions & 1) + OUTCOME] = self._pure + np.arange(
            len(mixed)
        )
        width = self._shares.shape[1]
        self._shares = np.zeros((len(mixed), width))
        self._shares[lines, labels] = weights / np.bincount(lines, weights)[lines]
        if width <= 2 * CLASSES_AT_ONCE:  # Adding a short line is quicker than a branch.
            self._shares, self._pure = np.vstack([np.eye(self._pure, width), self._shares]), 0


def unseen_rows(sampling: Sampling, seeds: np.ndarray) -> np.ndarray:
    """Mark as [tree, row] the rows that the tree of each seed did not draw."""
    unseen = np.full((len(seeds), sampling.rows), sampling.replace)
    if sampling.replace:  # The classifiers' only sampling without replacement takes every row.
        strike_drawn(sampling, seeds, unseen)
    return unseen


def _has_mixed_leaves(forest: Forest) -> bool:
    leaves = (len(forest.nodes) + len(forest.roots)) // 2
    return len(forest.class_weights) > leaves
