"""The split search of small and of nearly pure nodes: by counting, in many columns at once.

A best cut never lies between two rows of one class, so only the cuts just before and just after
each row outside the commonest class need trying. Those rows are the *pivots*. Counting the rows on
a pivot's near side needs no order, so below the node where the grid is made no list is kept up.
"""

from typing import Any

import numpy as np

from bagmc.compiled import inlined
from bagmc.learners.trees.lanes import (
    bits,
    convert,
    largest,
    load,
    lowest_bit,
    repeat,
    store,
    where,
)
from bagmc.learners.trees.layout import (
    BYTE,
    GRID_PIVOTS,
    GRID_WEIGHT,
    GRID_WIDTH,
    Node,
    Scratch,
    class_of,
    line_of,
    row_of,
    same_rank,
    weight_of,
)
from bagmc.learners.trees.splits import NO_SPLIT, Split, better, purity

BASE_RANK = GRID_WEIGHT
_SLACK = 1 - 1e-6
_TRIAL = 4 * GRID_WIDTH
"""A cut's record in `trials`: its rough purity, near weight, near squares and far squares."""


@inlined
def _passed_over(scratch: Scratch, node: Node, min_leaf: int) -> tuple[int, int]:
    """Return the stretch of rows that are not pivots. A minimum leaf size can force any cut."""
    if min_leaf > 1:
        return node.end, node.end
    begin = scratch.class_ends[node.commonest - 1] if node.commonest else node.begin
    return begin, scratch.class_ends[node.commonest]


@inlined
def grid_is_faster(scratch: Scratch, node: Node, columns: int, entries: int, min_leaf: int) -> bool:
    """Compare the two searches' costs, in rough CPU cycles. Both find the same splits."""
    begin, end = _passed_over(scratch, node, min_leaf)
    rows = node.end - node.begin
    pivots = rows - (end - begin)
    blocks = (columns + GRID_WIDTH - 1) // GRID_WIDTH
    on_grid = pivots * blocks * (2 * rows + 15 * node.classes)
    on_lists = entries * (4 if node.classes == 2 else 8) + 150 * columns
    return on_grid < on_lists and node.weight <= GRID_WEIGHT and pivots <= GRID_PIVOTS


@inlined
def make_grid(scratch: Scratch, node: Node, spans: Any, count: int) -> None:
    """Give each of a node's rows a line, which holds its rank in each column that varies."""
    lines = node.end - node.begin
    for line in range(lines):
        scratch.rows[node.begin + line] |= line << BYTE
        scratch.line_of[row_of(scratch.rows[node.begin + line])] = line
    for line in range(lines * ((count + GRID_WIDTH - 1) // GRID_WIDTH)):
        store(scratch.grid, line * GRID_WIDTH, repeat(np.int16(BASE_RANK), GRID_WIDTH))
    for place in range(count):
        origin = grid_origin(place, lines)
        rank = previous = 0
        for index in range(spans[place].begin, spans[place].end):
            entry = scratch.lists[index]
            rank += not same_rank(entry, previous)
            scratch.grid[origin + scratch.line_of[row_of(entry)] * GRID_WIDTH] = rank - 1
            previous = entry


@inlined
def grid_origin(place: int, lines: int) -> int:
    """Return where a column's rank on line 0 is."""
    lane = place & (GRID_WIDTH - 1)
    return (place - lane) * lines + lane


@inlined
def search_grid(
    scratch: Scratch, node: Node, spans: Any, count: int, lines: int, min_leaf: int
) -> Split:
    """Return the best split among the drawn columns."""
    skip_begin, skip_end = _passed_over(scratch, node, min_leaf)
    pivots = node.end - node.begin - (skip_end - skip_begin)
    best = NO_SPLIT
    for first in range(0, count, GRID_WIDTH):
        drawn = load(scratch.drawn, first, GRID_WIDTH) > 0
        if not bits(drawn):
            continue
        origin = first * lines
        peaks = repeat(np.float32(0), GRID_WIDTH)
        for pivot in range(pivots):
            index = node.begin + pivot
            index += skip_end - skip_begin if index >= skip_begin else 0
            scratch.spare[pivot] = origin + line_of(scratch.rows[index]) * GRID_WIDTH
            ranks = load(scratch.grid, scratch.spare[pivot], GRID_WIDTH)
            before, after = _count_sides(scratch, node, origin, ranks)
            peaks = _note_trial(scratch.trials, 2 * pivot, node, before, min_leaf, peaks)
            peaks = _note_trial(scratch.trials, 2 * pivot + 1, node, after, min_leaf, peaks)
        peak = largest(where(drawn, peaks, 0))
        if peak > 0 and peak >= best.purity * _SLACK:
            best = _settle(
                scratch, node, spans, first, 2 * pivots, bits(drawn), peak * _SLACK, best
            )
    return best


@inlined
def _count_sides(scratch: Scratch, node: Node, origin: int, pivot: Any) -> tuple[Any, Any]:
    """Return the sums of `_add_class` for the rows before a pivot, and for the rows after it."""
    zero = repeat(np.float32(0), GRID_WIDTH)
    before = after = (zero, zero, zero)
    begin = node.begin
    for held in range(node.classes):
        end = scratch.class_ends[held]
        below = above = repeat(np.int16(0), GRID_WIDTH)
        for index in range(begin, end):
            entry = scratch.rows[index]
            ranks = load(scratch.grid, origin + line_of(entry) * GRID_WIDTH, GRID_WIDTH)
            weight = repeat(np.int16(weight_of(entry)), GRID_WIDTH)
            below += where(ranks < pivot, weight, 0)
            above += where(ranks > pivot, weight, 0)
        class_weight = scratch.class_weights[class_of(scratch.rows[begin])]
        before = _add_class(before, convert(below, np.float32), class_weight)
        after = _add_class(after, class_weight - convert(above, np.float32), class_weight)
        begin = end
    return before, after


@inlined
def _add_class(sums: Any, near: Any, class_weight: int) -> Any:
    """Add one class to a cut's near weight, near squares and far squares."""
    far = class_weight - near
    return sums[0] + near, sums[1] + near * near, sums[2] + far * far


@inlined
def _note_trial(trials: Any, trial: int, node: Node, sums: Any, min_leaf: int, peaks: Any) -> Any:
    near, near_squares, far_squares = sums
    far = node.weight - near
    score = where(
        (near >= min_leaf) & (far >= min_leaf), purity(near, near_squares, far, far_squares), 0
    )
    store(trials, trial * _TRIAL, score)
    store(trials, trial * _TRIAL + GRID_WIDTH, near)
    store(trials, trial * _TRIAL + 2 * GRID_WIDTH, near_squares)
    store(trials, trial * _TRIAL + 3 * GRID_WIDTH, far_squares)
    return where(score > peaks, score, peaks)


@inlined
def _settle(
    scratch: Scratch,
    node: Node,
    spans: Any,
    first: int,
    trials: int,
    drawn: int,
    bar: float,
    best: Split,
) -> Split:
    """Score exactly those of a block's trials that float32 cannot tell from its best."""
    for trial in range(trials):
        close = bits(load(scratch.trials, trial * _TRIAL, GRID_WIDTH) >= bar) & drawn
        while close:
            lane = lowest_bit(close)
            close &= close - 1
            record = trial * _TRIAL + lane
            near = np.float64(scratch.trials[record + GRID_WIDTH])
            near_squares = np.float64(scratch.trials[record + 2 * GRID_WIDTH])
            far_squares = np.float64(scratch.trials[record + 3 * GRID_WIDTH])
            score = purity(near, near_squares, node.weight - near, far_squares)
            cut = scratch.grid[scratch.spare[trial >> 1] + lane] + (trial & 1)
            found = Split(score, spans[first + lane].column, first + lane, cut, int(near))
            best = better(best, found, node.seed)
    return best
