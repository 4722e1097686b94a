"""The split search of large nodes, along each column's sorted list.

With two classes, a fast pass in float32 first narrows each span down to the range that must hold
its best cut. There, `ones` is a weight of class 1, and a cut with `near` weight before it has

    excess = ones before the cut × the node's weight − near × the node's ones
    rough gain = excess² / (near × far)

The rough gain is the Gini gain times half the node's weight, so it orders the cuts alike.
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
    last_lane,
    load,
    max_lane,
    maximum,
    minimum,
    repeat,
    running_sum,
    sum_lanes,
    where,
)
from bagmc.learners.trees.splits import NO_SPLIT, NodeSplit, better, purity

_CHUNK = 32
"""Entries that the fast pass skips or scores together."""
_SLACK = 2e-4
"""More than the relative rounding error of a rough gain."""


@inlined
def search_lists(
    scratch: Scratch,
    node: Node,
    spans: Any,
    count: int,
    peak_ranges: Any,
    binary: bool,
    min_leaf: int,
) -> NodeSplit:
    """Return the best split among the drawn columns."""
    min_gain = -_SLACK * node.weight
    if binary:
        for place in range(count):
            if scratch.drawn[place] > 0:
                _screen(scratch, node, spans[place], peak_ranges[place], min_gain, min_leaf)
                min_gain = max(min_gain, _lower_bound(peak_ranges[place].peak, node))
    best = NO_SPLIT
    for place in range(count):
        span, peak_range = spans[place], peak_ranges[place]
        if scratch.drawn[place] <= 0 or (binary and peak_range.peak < min_gain):
            continue
        if binary:
            begin, end = peak_range.begin, peak_range.end
            scratch.near_weights[0] = peak_range.weight - peak_range.ones
            scratch.near_weights[1] = peak_range.ones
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
    best: NodeSplit,
) -> NodeSplit:
    """Score the cut after each entry from `begin` to `end` exactly, and return the best so far.

    `scratch.near_weights` must hold each class's weight before `begin`. `overlap` sums near weight
    times node weight over the classes, from which the far side's squares follow.
    """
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
            best = better(best, NodeSplit(score, column, place, index + 1, near), node.seed)
    return best


@inlined
def _screen(
    scratch: Scratch, node: Node, span: Any, peak_range: Any, min_gain: float, min_leaf: int
) -> None:
    """Find the range that holds a span's best cut, unless its rough gain is under `min_gain`."""
    lists, end = scratch.lists, span.end
    node_ones = scratch.class_weights[1]
    # A cut is found where the rank changes. To have one at the span's end too, overwrite the entry
    # after it with rank 0, which no row has, and restore that entry afterwards.
    following, lists[end] = lists[end], 0
    weight = ones = 0
    peak = -np.inf
    for begin in range(span.begin, end, _CHUNK):
        stop = min(begin + _CHUNK, end)
        if stop < end:
            chunk_weight, chunk_ones = _chunk_weights(lists, begin)
            if same_rank(lists[begin], lists[stop]) or _is_hopeless(
                weight, ones, chunk_weight, chunk_ones, node.weight, node_ones, min_gain
            ):
                weight, ones = weight + chunk_weight, ones + chunk_ones
                continue
        gain, chunk_weight, chunk_ones = _rough_gain(
            lists, begin, stop, weight, ones, node.weight, node_ones, min_leaf
        )
        if gain >= min_gain:
            # The range starts afresh only if this chunk surely beats all those before it.
            if _lower_bound(gain, node) > peak:
                peak_range.begin, peak_range.weight, peak_range.ones = begin, weight, ones
            peak_range.end = stop
            peak = max(peak, gain)
            min_gain = max(min_gain, _lower_bound(gain, node))
        weight, ones = weight + chunk_weight, ones + chunk_ones
    lists[end] = following
    peak_range.peak = peak


@inlined
def _lower_bound(gain: float, node: Node) -> float:
    """Return a bound that the true gain exceeds, however its rough value was rounded."""
    return gain * (1 - _SLACK) - _SLACK * node.weight


@inlined
def _chunk_weights(lists: Any, begin: int) -> tuple[int, int]:
    """Return a whole chunk's weight, and that of class 1."""
    sums = load(lists, begin, 4)
    for offset in range(4, _CHUNK, 4):
        sums += load(lists, begin + offset, 4)
    return sum_lanes(sums & 0xFF), sum_lanes(sums >> BYTE & 0xFF)


@inlined
def _is_hopeless(
    weight: int,
    ones: int,
    chunk_weight: int,
    chunk_ones: int,
    node_weight: int,
    node_ones: int,
    min_gain: float,
) -> bool:
    """Say whether no cut in a chunk can reach `min_gain`, in whatever order its classes come."""
    excess = ones * node_weight - weight * node_ones
    highest = excess + chunk_ones * (node_weight - node_ones)
    lowest = excess - (chunk_weight - chunk_ones) * node_ones
    widest = float(max(highest, -lowest))
    sizes = min(
        weight * (node_weight - weight),
        (weight + chunk_weight) * (node_weight - weight - chunk_weight),
    )
    return widest * widest < min_gain * sizes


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
    """Return a chunk's best rough gain, its weight, and its weight of class 1.

    The weights hold only for a whole chunk. A shorter one ends its span, and they are not used.
    """
    gains = repeat(np.float32(-np.inf), 8)
    positions = convert(running_sum(repeat(np.int32(1), 8)), np.float32)
    chunk_weight = chunk_ones = 0
    for index in range(begin, stop, 8):
        entries = load(lists, index, 8)
        sums = running_sum(convert(entries, np.int32) & 0xFFFF)
        added, added_ones = convert(sums & 0xFF, np.float32), convert(sums >> BYTE, np.float32)
        near = added + (weight + chunk_weight)
        far = node_weight - near
        excess_before = (ones + chunk_ones) * node_weight - (weight + chunk_weight) * node_ones
        excess = added_ones * node_weight - added * node_ones + excess_before
        gain = excess * excess / (near * far)
        # A cut counts if the rank changes after it, it is inside the chunk, and each side weighs
        # `min_leaf`. Each test is a margin that must be positive, so one comparison does for all.
        changes = convert((entries ^ load(lists, index + 1, 8)) >> RANK_SHIFT, np.int32)
        margin = minimum(
            convert(changes & (RANK_BITS >> RANK_SHIFT), np.float32), stop + 1 - index - positions
        )
        margin = minimum(margin, minimum(near, far) - (min_leaf - 1))
        gains = maximum(where(margin > 0, gain, -np.inf), gains)
        chunk_weight, chunk_ones = (
            chunk_weight + weight_of(last_lane(sums)),
            chunk_ones + (last_lane(sums) >> BYTE),
        )
    return np.float64(max_lane(gains)), chunk_weight, chunk_ones
