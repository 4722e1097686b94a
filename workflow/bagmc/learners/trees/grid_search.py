"""The split search of small nodes, nearly pure nodes and few-valued columns: by counting.

A grid holds the ranks of a node's rows, sixteen columns to a block, and serves its whole subtree.
One pass over the rows counts those on either side of a *pivot* in all of a block's columns at once,
and needs no order, so no list is kept up. A best cut never lies between two rows of one class, so
the rows outside the commonest class are pivots enough. So is every second rank, if that is fewer.
"""

from typing import Any

import numpy as np

from bagmc.compiled import inlined
from bagmc.learners.trees.lanes import (
    bits,
    convert,
    greatest,
    largest,
    least,
    load,
    lowest_bit,
    repeat,
    store,
    where,
)
from bagmc.learners.trees.layout import (
    BELOW_ROW,
    GRID_PIVOTS,
    GRID_WEIGHT,
    GRID_WIDTH,
    ROW_SHIFT,
    Node,
    Scratch,
    class_of,
    rank_of,
    row_of,
    same_rank,
)
from bagmc.learners.trees.splits import NO_SPLIT, Split, better, purity

_SLACK = 1 - 2e-6
"""Allows for more than the rounding error of a purity in float32."""
_TRIAL = 4 * GRID_WIDTH
"""A cut's record in `trials`: its near weight, near squares, far squares and first far rank."""


@inlined
def _passed_over(scratch: Scratch, node: Node, min_leaf: int) -> tuple[int, int]:
    """Return the stretch of rows that are not pivots. A minimum leaf size can force any cut."""
    if min_leaf > 1:
        return node.end, node.end
    begin = scratch.class_ends[node.commonest - 1] if node.commonest else node.begin
    return begin, scratch.class_ends[node.commonest]


@inlined
def grid_is_faster(scratch: Scratch, node: Node, spans: Any, count: int, min_leaf: int) -> bool:
    """Compare the two searches' costs, in rough CPU cycles. Their splits are equally good."""
    if node.weight > GRID_WEIGHT:
        return False
    skip_begin, skip_end = _passed_over(scratch, node, min_leaf)
    rows = node.end - node.begin
    entries = passes = 0
    for first in range(0, count, GRID_WIDTH):
        depth = 0
        for place in range(first, min(first + GRID_WIDTH, count)):
            begin, end = spans[place].begin, spans[place].end
            ranks = rank_of(scratch.lists[end - 1]) - rank_of(scratch.lists[begin]) + 1
            depth = max(depth, min(ranks, end - begin))
            entries += end - begin
        pivots = min(rows - (skip_end - skip_begin), (depth + 1) // 2)
        if pivots > GRID_PIVOTS:
            return False
        passes += pivots
    on_grid = passes * (2 * rows + 15 * node.classes)
    on_lists = entries * (4 if node.classes == 2 else 10) + 150 * count
    return on_grid < on_lists


@inlined
def make_grid(scratch: Scratch, node: Node, spans: Any, count: int) -> None:
    """Give each row a line of ranks, which count down from 0 at a column's base."""
    lines = node.end - node.begin
    for line in range(lines):
        entry = scratch.rows[node.begin + line]
        scratch.line_of[row_of(entry)], scratch.row_on[line] = line, row_of(entry)
        scratch.rows[node.begin + line] = line << ROW_SHIFT | entry & BELOW_ROW
    for first in range(0, count, GRID_WIDTH):
        for line in range(lines):
            store(scratch.grid, first * lines + line * GRID_WIDTH, repeat(np.int16(0), GRID_WIDTH))
        depth = 0
        for place in range(first, min(first + GRID_WIDTH, count)):
            depth = max(
                depth, _rank_column(scratch, spans[place], grid_origin(place, lines), lines)
            )
        scratch.depths[first // GRID_WIDTH] = depth


@inlined
def _rank_column(scratch: Scratch, span: Any, origin: int, lines: int) -> int:
    """Copy a list's order into the grid, and return how many ranks lie below 0."""
    rank = 0
    previous = scratch.lists[span.end - 1] if span.end - span.begin == lines else 0
    for index in range(span.end - 1, span.begin - 1, -1):
        entry = scratch.lists[index]
        rank -= not same_rank(entry, previous)
        scratch.grid[origin + scratch.line_of[row_of(entry)] * GRID_WIDTH] = rank
        previous = entry
    return -rank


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
    row_pivots = node.end - node.begin - (skip_end - skip_begin)
    best = NO_SPLIT
    for first in range(0, count, GRID_WIDTH):
        drawn = load(scratch.drawn, first, GRID_WIDTH) > 0
        if not bits(drawn):
            continue
        origin = first * lines
        pivots = min(row_pivots, (scratch.depths[first // GRID_WIDTH] + 1) // 2)
        peaks = repeat(np.float32(0), GRID_WIDTH)
        for number in range(pivots):
            if pivots < row_pivots:
                pivot = repeat(np.int16(-1 - 2 * number), GRID_WIDTH)
            else:
                index = node.begin + number
                index += (skip_end - skip_begin) * (index >= skip_begin)
                pivot = _ranks(scratch, origin, scratch.rows[index])
            before, after = _count_sides(scratch, node, origin, pivot)
            peaks = _note_trial(scratch, 2 * number, node, before, pivot, min_leaf, peaks)
            peaks = _note_trial(scratch, 2 * number + 1, node, after, pivot + 1, min_leaf, peaks)
        peak = largest(where(drawn, peaks, 0))
        if peak > 0 and peak >= best.purity * _SLACK:
            best = _settle(
                scratch, node, spans, first, 2 * pivots, bits(drawn), peak * _SLACK, best
            )
    return best


@inlined
def _ranks(scratch: Scratch, origin: int, entry: int) -> Any:
    return load(scratch.grid, origin + row_of(entry) * GRID_WIDTH, GRID_WIDTH)


@inlined
def _count_sides(scratch: Scratch, node: Node, origin: int, pivot: Any) -> tuple[Any, Any]:
    """Return the sums of `_add_class` for the cuts just before and just after a pivot."""
    nothing = repeat(np.int16(0), GRID_WIDTH)
    before = after = (nothing, convert(nothing, np.int32), convert(nothing, np.int32))
    begin = node.begin
    for held in range(node.classes):
        end = scratch.class_ends[held]
        below = above = nothing
        for index in range(begin, end):
            ranks = _ranks(scratch, origin, scratch.rows[index])
            weight = repeat(np.int16(scratch.rows[index]), GRID_WIDTH)
            below += where(ranks < pivot, weight, 0)
            above += where(ranks > pivot, weight, 0)
        class_weight = scratch.class_weights[class_of(scratch.rows[begin])]
        before = _add_class(before, below, class_weight - below)
        after = _add_class(after, class_weight - above, above)
        begin = end
    return before, after


@inlined
def _add_class(sums: Any, near: Any, far: Any) -> Any:
    """Add one class to a cut's near weight, near squares and far squares."""
    wide_near, wide_far = convert(near, np.int32), convert(far, np.int32)
    return sums[0] + near, sums[1] + wide_near * wide_near, sums[2] + wide_far * wide_far


@inlined
def _note_trial(
    scratch: Scratch, trial: int, node: Node, sums: Any, cut: Any, min_leaf: int, peaks: Any
) -> Any:
    """Record a cut in each column of a block, and return each column's best rough purity."""
    store(scratch.trials, trial * _TRIAL, convert(sums[0], np.int32))
    store(scratch.trials, trial * _TRIAL + GRID_WIDTH, sums[1])
    store(scratch.trials, trial * _TRIAL + 2 * GRID_WIDTH, sums[2])
    store(scratch.trials, trial * _TRIAL + 3 * GRID_WIDTH, convert(cut, np.int32))
    near = convert(sums[0], np.float32)
    far = node.weight - near
    score = purity(near, convert(sums[1], np.float32), far, convert(sums[2], np.float32))
    score = where(least(near, far) >= min_leaf, score, 0)
    store(scratch.scores, trial * GRID_WIDTH, score)
    return greatest(score, peaks)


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
        close = bits(load(scratch.scores, trial * GRID_WIDTH, GRID_WIDTH) >= bar) & drawn
        while close:
            lane = lowest_bit(close)
            close &= close - 1
            record = trial * _TRIAL + lane
            near = np.int64(scratch.trials[record])
            near_squares = np.float64(scratch.trials[record + GRID_WIDTH])
            far_squares = np.float64(scratch.trials[record + 2 * GRID_WIDTH])
            cut = np.int64(scratch.trials[record + 3 * GRID_WIDTH])
            score = purity(float(near), near_squares, float(node.weight - near), far_squares)
            found = Split(score, spans[first + lane].column, first + lane, cut, near)
            best = better(best, found, node.seed)
    return best
