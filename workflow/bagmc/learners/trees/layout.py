"""The data that the kernels share: packed entries, the scratch memory and a tree's nodes."""

from typing import Any, NamedTuple

import numpy as np

from bagmc.compiled import inlined
from bagmc.learners.trees.simd import pointer

# An *entry* is a row of the bootstrap sample, packed into a 64-bit integer in either of two forms.
#   In a column's list:    row (23 bits) | rank (24) | weight if of class 1, else 0 (8) | weight (8)
#   Among a node's rows:   row, or its line of the grid (23) | class (24) | weight (16)
# The weight is how often the row was drawn. It is under 32 but for a chance of 1e-35, so eight
# entries can be added without one byte spilling into the next.
ROW_SHIFT = 40
RANK_SHIFT = CLASS_SHIFT = 16
BYTE = 8
BELOW_ROW = (1 << ROW_SHIFT) - 1
RANK_BITS = BELOW_ROW >> RANK_SHIFT << RANK_SHIFT
MAX_ROWS = 1 << 23

GRID_WIDTH = 16
"""Columns in one block of the grid."""
GRID_WEIGHT = (1 << 15) - 1
"""The heaviest node that a grid can hold, since it counts in 16 bits."""
GRID_PIVOTS = 128
"""The most pivots that one block of the grid may need."""
STACK_DEPTH = 26
"""Growing the smaller child first leaves at most log2(rows) nodes waiting."""
PADDING = 40
"""Entries that a vector may read past the end of the last list."""
LEAF = -1

NODE = np.dtype(
    [("threshold", np.float64), ("gain", np.float32)]
    + [(name, np.int32) for name in ("column", "child", "rows", "first_class")]
    + [("classes", np.uint16), ("missing_low", np.uint16)]
)
"""Values up to `threshold`, and missing ones if `missing_low`, go to node `child`, and others to
the next. `rows` counts distinct rows, and `gain` is the node's weight times the fall in impurity.
A LEAF's child is its vote, and it owns `classes` of its tree's class weights, from `first_class`.
"""

CLASS_WEIGHT = np.dtype([("label", np.int32), ("weight", np.int32)])

SPAN = np.dtype([(name, np.int64) for name in ("column", "begin", "end")])
"""The part of a column's list that belongs to one node."""

PEAK_RANGE = np.dtype(
    [("peak", np.float64)] + [(name, np.int64) for name in ("begin", "end", "weight", "ones")]
)
"""The part of a span in which its best cut must lie. `peak` is the rough gain of that cut, and
`weight` and `ones` weigh the entries before `begin`: all of them, and those of class 1."""

TASK = np.dtype(
    [(name, np.int64) for name in ("node", "depth", "begin", "end", "columns", "frame", "lines")]
)
"""A node that waits to be grown. `node` is its index in the tree, and `begin` and `end` delimit its
rows. Its spans are the first `columns` in row `frame` of the stack's. `lines` is the height of its
grid, or 0 if it has none."""


class Rules(NamedTuple):
    """When a node may be split. Sizes count a row as often as it was drawn."""

    max_depth: int
    min_split: int
    min_leaf: int
    max_features: int


class Node(NamedTuple):
    """The node that is being split."""

    begin: int
    end: int
    """Where its rows lie in `Scratch.rows`."""
    classes: int
    """How many classes it holds."""
    commonest: int
    """The position among those of the class with the most rows."""
    weight: int
    squares: int
    """The sum of its classes' squared weights."""
    seed: np.uint64


class Scratch(NamedTuple):
    """One thread's flat memory: arrays in Python, pointers in the kernels."""

    lists: Any
    """Each column's sorted list, cut down to the sample; a node owns one span of each."""
    rows: Any
    """The sample, class by class; a node owns one range."""
    spare: Any
    """Holds the smaller child's entries while a range is divided."""
    weight_bytes: Any
    """For each row of the table, the two lowest bytes of its entries in the lists."""
    moves: Any
    """For each row of the table, or line of the grid, whether it goes to the smaller child."""
    labels: Any
    class_ends: Any
    """Where each class that the node holds ends among its rows."""
    class_weights: Any
    """The node's weight in each class of the table that it holds."""
    near_weights: Any
    """The same for the rows before a cut."""
    drawn: Any
    """For each of the node's columns, 1 if it is to be searched, and -1 if it has been."""
    grid: Any
    """Ranks within a small subtree: [block of columns, line, column]."""
    rank_counts: Any
    """For each block of the grid, the most ranks that a column has below its base."""
    line_of: Any
    row_on: Any
    """A row's line of the grid, and a line's row."""
    tallies: Any
    """One class's weight at each rank, in each column of a block."""
    scores: Any
    """The rough purity of each cut that was tried on one block of the grid."""
    trials: Any
    """The whole-number sums of those cuts, from which their exact purities follow."""


def new_scratch(labels: np.ndarray, classes: int, columns: int, entries: int) -> Scratch:
    rows = len(labels)
    padded_columns = columns + GRID_WIDTH
    return Scratch(
        lists=np.empty(entries + PADDING, np.int64),
        rows=np.empty(rows + PADDING, np.int64),
        spare=np.empty(rows + PADDING, np.int64),
        weight_bytes=np.empty(rows, np.uint16),
        moves=np.empty(rows, np.uint8),
        labels=labels,
        class_ends=np.empty(classes + 1, np.int64),
        class_weights=np.empty(classes, np.int64),
        near_weights=np.empty(classes, np.int64),
        drawn=np.empty(padded_columns, np.int8),
        grid=np.empty(min(rows, GRID_WEIGHT) * padded_columns, np.int16),
        rank_counts=np.empty(padded_columns // GRID_WIDTH, np.int64),
        line_of=np.empty(rows, np.int16),
        row_on=np.empty(min(rows, GRID_WEIGHT), np.int32),
        tallies=np.empty((2 * GRID_PIVOTS + 1, GRID_WIDTH), np.int16),
        scores=np.empty((2 * GRID_PIVOTS, GRID_WIDTH), np.float32),
        trials=np.empty((2 * GRID_PIVOTS, 4, GRID_WIDTH), np.int32),
    )


@inlined
def pointers_to(arrays: Scratch) -> Scratch:
    return Scratch(
        pointer(arrays.lists),
        pointer(arrays.rows),
        pointer(arrays.spare),
        pointer(arrays.weight_bytes),
        pointer(arrays.moves),
        pointer(arrays.labels),
        pointer(arrays.class_ends),
        pointer(arrays.class_weights),
        pointer(arrays.near_weights),
        pointer(arrays.drawn),
        pointer(arrays.grid),
        pointer(arrays.rank_counts),
        pointer(arrays.line_of),
        pointer(arrays.row_on),
        pointer(arrays.tallies),
        pointer(arrays.scores),
        pointer(arrays.trials),
    )


@inlined
def row_of(entry: int) -> int:
    return entry >> ROW_SHIFT


@inlined
def weight_of(entry: int) -> int:
    return entry & 0xFF


@inlined
def class_of(entry: int) -> int:
    return (entry & BELOW_ROW) >> CLASS_SHIFT


@inlined
def held_class(scratch: Scratch, held: int) -> int:
    """Return the class at position `held` among those that the node being split holds."""
    return class_of(scratch.rows[scratch.class_ends[held] - 1])


@inlined
def rank_of(entry: int) -> int:
    return (entry & BELOW_ROW) >> RANK_SHIFT


@inlined
def same_rank(entry: int, other: int) -> bool:
    return (entry ^ other) & RANK_BITS == 0
