"""The split search of large nodes, along each column's sorted list.

With two classes, `ones` is a weight of class 1. The `excess` of the rows before a cut is their ones
less the node's share, times the node's weight: its square over the two sides' weights orders cuts
as their Gini gains do.
"""

from typing import Any

import numpy as np

from bagmc.compiled import inlined
from bagmc.learners.trees.layout import (
    BYTE,
    RANK_BITS,
    RANK_SHIFT,
    Node,
    Scratch,
    held_class,
    row_of,
    same_rank,
    weight_of,
)
from bagmc.learners.trees.simd import (
    convert,
    greatest,
    largest,
    last,
    least,
    load,
    repeat,
    running_sum,
    total,
    where,
)
from bagmc.learners.trees.splits import NO_SPLIT, Split, better, purity

_CHUNK = 32
_SLACK = 2e-4


@inlined
def search_lists(
    scratch: Scratch,
    node: Node,
    spans: Any,
    count: int,
    stretches: Any,
    binary: bool,
    min_leaf: int,
) -> Split:
    """Return the best split among the drawn columns.

    With two classes a rough, fast pass finds the few stretches that need an exact one.
    """
    bar = -_SLACK * node.weight
    if binary:
        for place in range(count):
            if scratch.drawn[place] > 0:
                _screen(scratch, node, spans[place], stretches[place], bar, min_leaf)
                bar = max(bar, _lowered(stretches[place].peak, node))
    best = NO_SPLIT
    for place in range(count):
        span, stretch = spans[place], stretches[place]
        if scratch.drawn[place] <= 0 or (binary and stretch.peak < bar):
            continue
        if binary:
            begin, end = stretch.begin, stretch.end
            scratch.near_weights[0] = stretch.weight - stretch.ones
            scratch.near_weights[1] = stretch.ones
        else:
            begin, end = span.begin, span.end
            for held in range(node.classes):
                scratch.near_weights[held_class(scratch, held)] = 0
        best = _scan(scratch, node, span, place, begin, end, min_leaf, best)
    return best


@inlined
def _scan(
    scratch: Scratch,
    node: Node,
    span: Any,
    place: int,
    begin: int,
    end: int,
    min_leaf: int,
    best: Split,
) -> Split:
    """Try exactly the cut after each entry from `begin` to `end`, given the weights before them."""
    near = near_squares = overlap = 0
    for held in range(node.classes):
        label = held_class(scratch, held)
        near += scratch.near_weights[label]
        near_squares += scratch.near_weights[label] * scratch.near_weights[label]
        overlap += scratch.near_weights[label] * scratch.class_weights[label]
    column, final = span.column, span.end - 1
    for index in range(begin, end):
        entry = scratch.lists[index]
        label, weight = scratch.labels[row_of(entry)], weight_of(entry)
        before = scratch.near_weights[label]
        scratch.near_weights[label] = before + weight
        near += weight
        near_squares += weight * (2 * before + weight)
        overlap += weight * scratch.class_weights[label]
        if same_rank(entry, scratch.lists[index + 1]) and index < final:
            continue
        far, far_squares = node.weight - near, node.squares - 2 * overlap + near_squares
        score = purity(float(near), float(near_squares), float(far), float(far_squares))
        if score >= best.purity and near >= min_leaf and far >= min_leaf:
            best = better(best, Split(score, column, place, index + 1, near), node.seed)
    return best


@inlined
def _screen(
    scratch: Scratch, node: Node, span: Any, stretch: Any, bar: float, min_leaf: int
) -> None:
    """Find the stretch that holds a span's best cut, unless its rough gain is under `bar`."""
    lists, end = scratch.lists, span.end
    node_ones = scratch.class_weights[1]
    # For the while, a rank that no row has follows the span, so that its end counts as a cut.
    following, lists[end] = lists[end], 0
    weight = ones = 0
    peak = -np.inf
    for begin in range(span.begin, end, _CHUNK):
        stop = min(begin + _CHUNK, end)
        if stop < end:
            more, more_ones = _chunk_weights(lists, begin)
            if same_rank(lists[begin], lists[stop]) or _is_hopeless(
                weight, ones, more, more_ones, node.weight, node_ones, bar
            ):
                weight, ones = weight + more, ones + more_ones
                continue
        gain, more, more_ones = _rough_gain(
            lists, begin, stop, weight, ones, node.weight, node_ones, min_leaf
        )
        if gain >= bar:
            if _lowered(gain, node) > peak:
                stretch.begin, stretch.weight, stretch.ones = begin, weight, ones
            stretch.end = stop
            peak = max(peak, gain)
            bar = max(bar, _lowered(gain, node))
        weight, ones = weight + more, ones + more_ones
    lists[end] = following
    stretch.peak = peak


@inlined
def _lowered(gain: float, node: Node) -> float:
    """Take off more than a rough gain's rounding error."""
    return gain * (1 - _SLACK) - _SLACK * node.weight


@inlined
def _chunk_weights(lists: Any, begin: int) -> tuple[int, int]:
    """Return a whole chunk's weight, and that of class 1."""
    sums = load(lists, begin, 4)
    for offset in range(4, _CHUNK, 4):
        sums += load(lists, begin + offset, 4)
    return total(sums & 0xFF), total(sums >> BYTE & 0xFF)


@inlined
def _is_hopeless(
    weight: int, ones: int, more: int, more_ones: int, node_weight: int, node_ones: int, bar: float
) -> bool:
    """Say whether no cut in a chunk can reach the bar, in whatever order its classes come."""
    excess = ones * node_weight - weight * node_ones
    highest = excess + more_ones * (node_weight - node_ones)
    lowest = excess - (more - more_ones) * node_ones
    widest = float(max(highest, -lowest))
    sizes = min(weight * (node_weight - weight), (weight + more) * (node_weight - weight - more))
    return widest * widest < bar * sizes


@inlined
def _rough_gain(
    lists: Any,
    begin: int,
    stop: int,
    weight: int,
    ones: int,
    node_weight: int,
    node_ones: int,
    min_leaf: int,
) -> tuple[float, int, int]:
    """Return a chunk's best rough gain, and the weights of a whole chunk.

    A rough gain is the Gini gain times half the node's weight, in float32.
    """
    gains = repeat(np.float32(-np.inf), 8)
    positions = convert(running_sum(repeat(np.int32(1), 8)), np.float32)
    more = more_ones = 0
    for index in range(begin, stop, 8):
        entries = load(lists, index, 8)
        sums = running_sum(convert(entries, np.int32) & 0xFFFF)
        added, added_ones = convert(sums & 0xFF, np.float32), convert(sums >> BYTE, np.float32)
        near = added + (weight + more)
        far = node_weight - near
        excess_before = (ones + more_ones) * node_weight - (weight + more) * node_ones
        excess = added_ones * node_weight - added * node_ones + excess_before
        gain = excess * excess / (near * far)
        # A cut needs a new rank after it, a place in the chunk, and a leaf's weight on each side.
        # One comparison of the least margin is faster than four.
        changes = convert((entries ^ load(lists, index + 1, 8)) >> RANK_SHIFT, np.int32)
        margin = least(
            convert(changes & (RANK_BITS >> RANK_SHIFT), np.float32), stop + 1 - index - positions
        )
        margin = least(margin, least(near, far) - (min_leaf - 1))
        gains = greatest(where(margin > 0, gain, -np.inf), gains)
        more, more_ones = more + weight_of(last(sums)), more_ones + (last(sums) >> BYTE)
    return np.float64(largest(gains)), more, more_ones
