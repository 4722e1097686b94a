"""Dividing a node's rows and spans between its children.

The larger child stays where it is, and the smaller one *moves* to the end of the node's range.
"""

from typing import Any, NamedTuple

import numpy as np

from bagmc.compiled import inlined
from bagmc.learners.trees.grid import grid_origin
from bagmc.learners.trees.layout import (
    BELOW_ROW,
    GRID_WIDTH,
    ROW_SHIFT,
    Node,
    Scratch,
    row_of,
    same_rank,
)
from bagmc.learners.trees.simd import load, store
from bagmc.learners.trees.splits import NodeSplit
from bagmc.learners.trees.table import SortedTable

AT_BASE = -1


class Border(NamedTuple):
    """The two rows that face each other across a cut."""

    near_row: int
    far_row: int
    """AT_BASE where the far side holds only the column's base."""


@inlined
def mark_by_list(scratch: Scratch, node: Node, span: Any, cut: int, near_moves: bool) -> Border:
    """Set `scratch.moves` for the node's rows, given a cut in a span."""
    for index in range(node.begin, node.end):
        scratch.moves[row_of(scratch.rows[index])] = not near_moves
    for index in range(span.begin, cut):
        scratch.moves[row_of(scratch.lists[index])] = near_moves
    far_row = row_of(scratch.lists[cut]) if cut < span.end else AT_BASE
    return Border(row_of(scratch.lists[cut - 1]), far_row)


@inlined
def mark_by_grid(
    scratch: Scratch, node: Node, split: NodeSplit, lines: int, near_moves: bool
) -> Border:
    """Set `scratch.moves` for the node's lines, given a cut on the grid."""
    origin = grid_origin(split.place, lines)
    last_near, first_far = np.uint64(0), ~np.uint64(0)
    for index in range(node.begin, node.end):
        line = row_of(scratch.rows[index])
        past_cut = scratch.grid[origin + line * GRID_WIDTH] - split.cut
        scratch.moves[line] = (past_cut < 0) == near_moves
        # Read as unsigned, a negative number is huge. So the largest key is that of the near line
        # closest to the cut, and the smallest that of the closest far line.
        key = np.uint64(past_cut << ROW_SHIFT | line)
        last_near, first_far = max(last_near, key), min(first_far, key)
    near_line, far_line = np.int64(last_near) & BELOW_ROW, np.int64(first_far) & BELOW_ROW
    return Border(np.int64(scratch.row_on[near_line]), np.int64(scratch.row_on[far_line]))


@inlined
def threshold_at(table: SortedTable, column: int, border: Border) -> tuple[float, bool]:
    """Return the value midway across a cut, and whether the near side lies below it."""
    near = table.x[border.near_row, column]
    far = table.bases[column] if border.far_row == AT_BASE else table.x[border.far_row, column]
    rises = table.signs[column] > 0
    low, high = (near, far) if rises else (far, near)
    middle = low / 2 + high / 2
    # Between neighbouring floats the middle may round to `high`, which must stay above it.
    return (middle if (low <= middle) & (middle < high) else low), rises


@inlined
def separate(scratch: Scratch, entries: Any, begin: int, end: int) -> int:
    """Put the entries that move after those that stay, each in order. Return where they begin."""
    middle, moved = begin, 0
    for index in range(begin, end):
        entry = entries[index]
        moves = np.int64(scratch.moves[row_of(entry)])
        entries[middle] = scratch.spare[moved] = entry
        middle, moved = middle + (moves ^ 1), moved + moves
    # Copying eight at a time may write past `end`, so save what is there and restore it.
    following = load(entries, end, 8)
    for index in range(0, moved, 8):
        store(entries, middle + index, load(scratch.spare, index, 8))
    store(entries, end, following)
    return middle


@inlined
def separate_lists(scratch: Scratch, spans: Any, moved_spans: Any, stays: Any, moves: Any) -> None:
    """Divide each span. The spans of the child that stays replace its parent's."""
    count = stays.columns
    stays.columns = moves.columns = 0
    for place in range(count):
        column, begin, end = spans[place].column, spans[place].begin, spans[place].end
        middle = separate(scratch, scratch.lists, begin, end)
        add_span(scratch, stays, spans, column, begin, middle)
        add_span(scratch, moves, moved_spans, column, middle, end)


@inlined
def add_span(scratch: Scratch, task: Any, spans: Any, column: int, begin: int, end: int) -> None:
    """Give a node its span of a column, unless the column is constant there."""
    span = spans[task.columns]
    span.column, span.begin, span.end = column, begin, end
    some_at_base = end - begin < task.end - task.begin
    several_ranks = not same_rank(scratch.lists[begin], scratch.lists[max(begin, end - 1)])
    task.columns += (end > begin) & (some_at_base | several_ranks)
