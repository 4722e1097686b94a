"""Partition: dealing a node's rows and lists out to its children.

The larger child stays where it is, and the smaller one *moves* to the end of the node's stretch.
"""

from typing import Any, NamedTuple

from bagmc.compiled import inlined
from bagmc.learners.trees.grid_search import BASE_RANK, grid_origin
from bagmc.learners.trees.lanes import load, store
from bagmc.learners.trees.layout import (
    GRID_WIDTH,
    ROW_SHIFT,
    Node,
    Scratch,
    line_of,
    row_of,
    same_rank,
)
from bagmc.learners.trees.splits import Split

AT_BASE = -1


class Border(NamedTuple):
    """The two rows that face each other across a cut."""

    near_row: int
    far_row: int
    """AT_BASE where the far side holds only the column's base."""


@inlined
def mark_by_list(scratch: Scratch, node: Node, span: Any, cut: int, near_moves: bool) -> Border:
    for index in range(node.begin, node.end):
        scratch.moves[row_of(scratch.rows[index])] = not near_moves
    for index in range(span.begin, cut):
        scratch.moves[row_of(scratch.lists[index])] = near_moves
    far_row = row_of(scratch.lists[cut]) if cut < span.end else AT_BASE
    return Border(row_of(scratch.lists[cut - 1]), far_row)


@inlined
def mark_by_grid(
    scratch: Scratch, node: Node, split: Split, lines: int, near_moves: bool
) -> Border:
    origin = grid_origin(split.place, lines)
    nearest, farthest = -1, (BASE_RANK + 1) << ROW_SHIFT
    last_near, first_far = nearest, farthest
    for index in range(node.begin, node.end):
        entry = scratch.rows[index]
        rank = scratch.grid[origin + line_of(entry) * GRID_WIDTH]
        is_near = rank < split.cut
        scratch.moves[row_of(entry)] = is_near == near_moves
        ranked_row = rank << ROW_SHIFT | row_of(entry)
        last_near = max(last_near, ranked_row | (is_near - 1))
        first_far = min(first_far, ranked_row | (-is_near & farthest << 1))
    row_bits = (1 << ROW_SHIFT) - 1
    return Border(last_near & row_bits, first_far & row_bits)


@inlined
def separate(scratch: Scratch, entries: Any, begin: int, end: int) -> int:
    """Put the entries that move after those that stay, each in order, and return where they begin."""
    moved = 0
    for index in range(begin, end):
        entry = entries[index]
        entries[index - moved] = entry
        scratch.spare[moved] = entry
        moved += scratch.moves[row_of(entry)]
    middle = end - moved
    # Copying eight at a time overruns the end, which is then put back.
    following = load(entries, end, 8)
    for index in range(0, moved, 8):
        store(entries, middle + index, load(scratch.spare, index, 8))
    store(entries, end, following)
    return middle


@inlined
def separate_lists(scratch: Scratch, spans: Any, moved_spans: Any, stays: Any, moves: Any) -> None:
    """Deal out each list. The spans of the child that stays replace its parent's."""
    count = stays.columns
    stays.columns = stays.entries = moves.columns = moves.entries = 0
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
    varies = (end > begin) & (some_at_base | several_ranks)
    task.columns += varies
    task.entries += varies * (end - begin)
