"""The best cut among unsorted ranks, without sorting them.

Each class's weight on the near side of some cuts is *tallied*, and 16 cuts are scored at a time.

- If there are few rows or few ranks, comparing each row with every cut tallies them all.
- Otherwise the rows are counted into *bins* of ranks, which tallies the cuts between bins. A bin's
  class weights bound the purity of any cut inside it. The few *windows* of bins whose bound reaches
  the best split so far are then searched in turn, in the same way.

Cuts are compared in float32, and the best again exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from bagmc.compiled import inlined
from bagmc.learners.trees.layout import MAX_ROWS, PADDING, Node, Sample
from bagmc.learners.trees.simd import (
    LANES,
    compress,
    convert,
    count_lanes,
    highest_bit,
    lane_numbers,
    load,
    lowest_bit,
    mask_bits,
    max_lane,
    maximum,
    min_lane,
    minimum,
    repeat,
    running_sum,
    store,
    where,
)
from bagmc.learners.trees.splits import NodeSplit, better, purity
from bagmc.learners.trees.table import NOT_KEPT, RankedTable

_FEW_ROWS = 48
_MAX_BINS = 2048
_MAX_TALLIES = 1 << 15
_WINDOW = np.dtype([("bound", np.float64), ("low", np.int64), ("high", np.int64)])


class RankMemory(NamedTuple):
    """One thread's memory for the search of drawn columns."""

    rankings: Any
    first_rankings: Any
    dense: Any
    sparse_rows: Any
    sparse_ranks: Any
    row_labels: Any
    """These six are the table's, and are only read."""
    has_sparse: bool
    owners: Any
    """For each row of the table, the `owner` of the task that holds it."""
    row_ranks: Any
    """A sparse ranking, spread out over the table's rows."""
    undrawn: Any
    """The columns. The first `constants` of a task are known not to vary in it."""
    ranks: Any
    weights: Any
    labels: Any
    """The rows that are being searched, in order of class, and after them those of one window."""
    slots: Any
    """Where in `tallies` each of them is counted."""
    tallies: Any
    """[class, cut], with the weight before the first cut at -1. See `_start_of`."""
    cuts: Any
    scores: Any
    """The cuts that were tallied, and their rough purities."""
    max_bins: int
    classes: int
    windows: Any
    """A stack of the ranges of ranks that are still to be searched."""
    window_weights: Any
    """[window, class]: the weight above each of those ranges."""


def new_rank_memory(table: RankedTable, classes: int) -> RankMemory:
    rows = len(table.labels)
    max_bins = min(_MAX_BINS, max(4 * LANES, 1 << (_MAX_TALLIES // classes).bit_length()))
    # Each search pushes at most one window for a vector of bins, and halves the range of ranks.
    windows = max_bins // LANES * MAX_ROWS.bit_length()
    searched = 4 * rows + 2 * PADDING
    return RankMemory(
        table.rankings,
        table.first_rankings,
        table.dense,
        table.sparse_rows,
        table.sparse_ranks,
        table.labels,
        has_sparse=bool((table.rankings["sparse"] != NOT_KEPT).any()),
        owners=np.empty(rows, np.int32),
        row_ranks=np.empty(rows, np.int32),
        undrawn=np.empty(len(table.first_rankings), np.int32),
        ranks=np.empty(searched, np.int32),
        weights=np.empty(searched, np.int32),
        labels=np.empty(searched, np.int32),
        slots=np.empty(searched, np.int32),
        tallies=np.empty((classes + 2) * (max_bins + LANES), np.int32),
        cuts=np.empty(_MAX_BINS, np.int32),
        scores=np.empty(_MAX_BINS, np.float32),
        max_bins=max_bins,
        classes=classes,
        windows=np.empty(windows, _WINDOW),
        window_weights=np.empty(windows * (classes + 1), np.int32),
    )


@inlined
def append_rows(
    memory: RankMemory, end: int, ranks: Any, weights: Any, labels: Any, chosen: Any
) -> int:
    """Write the chosen lanes to the search's arrays from `end` on, and return the new end."""
    store(memory.ranks, end, compress(ranks, chosen))
    store(memory.weights, end, compress(weights, chosen))
    store(memory.labels, end, compress(labels, chosen))
    return end + count_lanes(chosen)


@inlined
def search_ranks(
    memory: RankMemory,
    sample: Sample,
    node: Node,
    count: int,
    column: int,
    place: int,
    min_rows: int,
    best: NodeSplit,
) -> tuple[NodeSplit, bool]:
    """Search the first `count` rows of `memory`, which are all of the node's rows off the base.

    Return the best split so far, and whether the node's ranks differ at all.
    """
    low, high = _extremes(memory.ranks, 0, count)
    if low == high and count == node.end - node.begin:
        return best, False
    tallied = node.classes
    if min_rows > 1:
        # To count rows as well as weigh them, each is listed again, in a class apart, at weight 1.
        for index in range(count):
            memory.ranks[count + index], memory.weights[count + index] = memory.ranks[index], 1
            memory.labels[count + index] = memory.classes
        sample.classes[tallied] = memory.classes
        count, tallied = 2 * count, tallied + 1
    for held in range(tallied):
        memory.tallies[_start_of(memory, sample.classes[held]) - 1] = 0
    begin, end, windows = 0, count, 0
    while True:
        is_binned = high - low >= LANES and end - begin > _FEW_ROWS
        if is_binned:
            shift = _bin_shift(high - low, end - begin, memory.max_bins)
            cut_count = ((high - low) >> shift) + 1
            _tally_bins(memory, sample, tallied, begin, end, high, shift, cut_count)
        else:
            shift, cut_count = 0, high - low + 1 if high - low < LANES else end - begin
        peaks = repeat(np.float32(0), LANES)
        for first in range(0, cut_count, LANES):
            if is_binned or high - low < LANES:
                cuts = high - ((lane_numbers() + (first + 1)) << shift)
            else:
                cuts = load(memory.ranks, begin + first, LANES) - 1
            cuts = maximum(cuts, repeat(np.int32(low - 1), LANES))
            if not is_binned:
                _tally_cuts(memory, sample, tallied, begin, end, cuts, first)
            scores = where(
                lane_numbers() < cut_count - first, _score(memory, sample, node, first, min_rows), 0
            )
            store(memory.cuts, first, cuts)
            store(memory.scores, first, scores)
            peaks = maximum(scores, peaks)
        if mask_bits(peaks > np.float32(best.purity) * _slack(node)):
            best = _rescore(memory, sample, node, cut_count, max_lane(peaks), column, place, best)
        if shift:
            windows = _push_windows(
                memory, sample, node, tallied, cut_count, high, low, shift, best.purity, windows
            )
        while windows and memory.windows[windows - 1].bound < best.purity * _slack(node):
            windows -= 1
        if not windows:
            return best, True
        windows -= 1
        begin, end = count, _open_window(memory, sample, tallied, count, windows)
        low, high = _extremes(memory.ranks, begin, end)


@inlined
def _start_of(memory: RankMemory, label: Any) -> Any:
    """Return where a class's tallies begin. After the last class come those of rows and totals."""
    return label * (memory.max_bins + LANES) + LANES


@inlined
def _slack(node: Node) -> float:
    """Return a factor that allows for more than the rounding error of a purity in float32."""
    return np.float32(1) - np.float32(2e-7) * np.float32(node.classes + 10)


@inlined
def _extremes(ranks: Any, begin: int, end: int) -> tuple[int, int]:
    low = high = repeat(ranks[begin], LANES)
    for index in range(begin, end, LANES):
        some = where(lane_numbers() < end - index, load(ranks, index, LANES), ranks[begin])
        low, high = minimum(some, low), maximum(some, high)
    return np.int64(min_lane(low)), np.int64(max_lane(high))


@inlined
def _bin_shift(span: int, rows: int, max_bins: int) -> int:
    """Return log2 of the ranks in a bin. Bins of under √rows rows seldom hide a better cut."""
    bins_bit = min(max(5, (highest_bit(rows) + 4) >> 1), highest_bit(max_bins))
    return max(0, highest_bit(span) + 1 - bins_bit)


@inlined
def _tally_cuts(
    memory: RankMemory, sample: Sample, tallied: int, begin: int, end: int, cuts: Any, first: int
) -> None:
    index, memory.labels[end] = begin, -1
    for held in range(tallied):
        label = sample.classes[held]
        start = _start_of(memory, label)
        near = repeat(memory.tallies[start - 1], LANES)
        while memory.labels[index] == label:
            near += where(memory.ranks[index] > cuts, repeat(memory.weights[index], LANES), 0)
            index += 1
        store(memory.tallies, start + first, near)


@inlined
def _tally_bins(
    memory: RankMemory,
    sample: Sample,
    tallied: int,
    begin: int,
    end: int,
    high: int,
    shift: int,
    bins: int,
) -> None:
    tallies = memory.tallies
    for first in range(0, bins, LANES):
        for held in range(tallied):
            store(
                tallies, _start_of(memory, sample.classes[held]) + first, repeat(np.int32(0), LANES)
            )
    for index in range(begin, end, LANES):
        starts = _start_of(memory, load(memory.labels, index, LANES))
        store(memory.slots, index, starts + ((high - load(memory.ranks, index, LANES)) >> shift))
    for index in range(begin, end):
        tallies[memory.slots[index]] += memory.weights[index]
    for first in range(0, bins, LANES):
        for held in range(tallied):
            start = _start_of(memory, sample.classes[held]) + first
            store(tallies, start, running_sum(load(tallies, start, LANES)) + tallies[start - 1])


@inlined
def _score(memory: RankMemory, sample: Sample, node: Node, first: int, min_rows: int) -> Any:
    """Return the rough purities of a vector of cuts, or 0 where a side would be too small."""
    near = repeat(np.int32(0), LANES)
    near_squares = far_squares = repeat(np.float32(0), LANES)
    for held in range(node.classes):
        label = sample.classes[held]
        tally = load(memory.tallies, _start_of(memory, label) + first, LANES)
        near += tally
        near_squares += _square(tally)
        far_squares += _square(sample.class_weights[label] - tally)
    far = node.weight - near
    allowed = minimum(near, far) >= node.min_leaf
    if min_rows > 1:
        rows = load(memory.tallies, _start_of(memory, memory.classes) + first, LANES)
        allowed = allowed & (minimum(rows, node.end - node.begin - rows) >= min_rows)
    store(memory.tallies, _start_of(memory, memory.classes + 1) + first, near)
    scores = purity(convert(near, np.float32), near_squares, convert(far, np.float32), far_squares)
    return where(allowed, scores, 0)


@inlined
def _square(weights: Any) -> Any:
    return convert(weights, np.float32) * convert(weights, np.float32)


@inlined
def _rescore(
    memory: RankMemory,
    sample: Sample,
    node: Node,
    cut_count: int,
    peak: float,
    column: int,
    place: int,
    best: NodeSplit,
) -> NodeSplit:
    """Score exactly the cuts that roughly reach `peak`, and return the best split so far."""
    totals, rises = _start_of(memory, memory.classes + 1), memory.rankings[place].sign > 0
    for first in range(0, cut_count, LANES):
        close = mask_bits(load(memory.scores, first, LANES) >= peak * _slack(node))
        while close:
            number = first + lowest_bit(close)
            near, near_squares, far_squares = np.int64(memory.tallies[totals + number]), 0, 0
            # Cuts with the same near weight are the same split.
            close &= ~mask_bits(load(memory.tallies, totals + first, LANES) == near)
            for held in range(node.classes):
                label = sample.classes[held]
                tally = np.int64(memory.tallies[_start_of(memory, label) + number])
                near_squares += tally * tally
                far_squares += (sample.class_weights[label] - tally) ** 2
            far = node.weight - near
            score = purity(float(near), float(near_squares), float(far), float(far_squares))
            cut = np.int64(memory.cuts[number])
            best = better(
                best, NodeSplit(score, column, place, cut, near if rises else far), node.seed
            )
    return best


@inlined
def _push_windows(
    memory: RankMemory,
    sample: Sample,
    node: Node,
    tallied: int,
    bins: int,
    high: int,
    low: int,
    shift: int,
    best: float,
    windows: int,
) -> int:
    """Push the bins that may hide a cut as pure as `best`, and return the stack's new height."""
    totals, before = _start_of(memory, memory.classes + 1), 0
    for held in range(node.classes):
        before += memory.tallies[_start_of(memory, sample.classes[held]) - 1]
    memory.tallies[totals - 1] = before
    for first in range(0, bins, LANES):
        bounds = _bounds(memory, sample, node, first)
        hopeful = mask_bits(bounds > np.float32(best) * _slack(node))
        if hopeful:
            begin, end = first + lowest_bit(hopeful), first + highest_bit(hopeful) + 1
            window = memory.windows[windows]
            window.high, window.low = high - (begin << shift), max(low, high + 1 - (end << shift))
            window.bound = max_lane(bounds)
            for held in range(tallied):
                above = memory.tallies[_start_of(memory, sample.classes[held]) + begin - 1]
                memory.window_weights[windows * tallied + held] = above
            windows += 1
    return windows


@inlined
def _bounds(memory: RankMemory, sample: Sample, node: Node, first: int) -> Any:
    """Return, for a vector of bins, a purity that no cut inside a bin exceeds.

    It is the lesser of two bounds. One gives the bin's rows a pure leaf of their own. The other
    uses that a cut gains weight × Σ excess² / (near × far), where a class's *excess* is its near
    weight less its share of all near weight; the bin can move each excess only so far.
    """
    totals = _start_of(memory, memory.classes + 1) + first
    before, after = load(memory.tallies, totals - 1, LANES), load(memory.tallies, totals, LANES)
    near, far = convert(before, np.float32), convert(node.weight - after, np.float32)
    inside = convert(after - before, np.float32)
    near_squares = far_squares = excesses = repeat(np.float32(0), LANES)
    for held in range(node.classes):
        label = sample.classes[held]
        start, class_weight = _start_of(memory, label) + first, sample.class_weights[label]
        class_before = load(memory.tallies, start - 1, LANES)
        class_after = load(memory.tallies, start, LANES)
        near_squares += _square(class_before)
        far_squares += _square(class_weight - class_after)
        share = np.float32(class_weight) / np.float32(node.weight)
        own = convert(class_after - class_before, np.float32)
        excess = convert(class_before, np.float32) - near * share
        widest = maximum(excess + own * (np.float32(1) - share), (inside - own) * share - excess)
        excesses += widest * widest
    ones = repeat(np.float32(1), LANES)
    with_pure_leaf = purity(maximum(near, ones), near_squares, maximum(far, ones), far_squares)
    sizes = minimum((near + 1) * (far + inside - 1), (near + inside - 1) * (far + 1))
    by_excess = excesses * node.weight / sizes + node.squares / node.weight
    has_cuts = (after - before > 1) & (minimum(after, node.weight - before) > node.min_leaf)
    return where(has_cuts, minimum(with_pure_leaf + inside, by_excess), 0)


@inlined
def _open_window(memory: RankMemory, sample: Sample, tallied: int, count: int, number: int) -> int:
    """Copy a window's rows to after the first `count`, and return where the copy ends."""
    low, high, end = memory.windows[number].low, memory.windows[number].high, count
    for held in range(tallied):
        above = memory.window_weights[number * tallied + held]
        memory.tallies[_start_of(memory, sample.classes[held]) - 1] = above
    for index in range(0, count, LANES):
        ranks = load(memory.ranks, index, LANES)
        chosen = (ranks >= low) & (ranks < high + 1) & (lane_numbers() < count - index)
        weights, labels = load(memory.weights, index, LANES), load(memory.labels, index, LANES)
        end = append_rows(memory, end, ranks, weights, labels, chosen)
    return end
