"""The steps of growth where each node draws some columns, and fetches only their ranks."""

from typing import Any

import numpy as np

from bagmc.compiled import inlined
from bagmc.learners.bootstrap import random_below
from bagmc.learners.trees.layout import Node, Rules, Sample
from bagmc.learners.trees.partition import Border, find_border
from bagmc.learners.trees.rank_search import RankMemory, append_rows, search_ranks
from bagmc.learners.trees.simd import LANES, gather, lane_numbers, load, mask_bits, store
from bagmc.learners.trees.splits import NO_SPLIT, NodeSplit
from bagmc.learners.trees.table import NOT_KEPT


@inlined
def start_draws(memory: RankMemory, rows: int, columns: int, root: Any) -> None:
    root.constants = 0
    for column in range(columns):
        memory.undrawn[column] = column
    if memory.has_sparse:
        for row in range(rows):
            memory.owners[row] = -1


@inlined
def claim_rows(memory: RankMemory, sample: Sample, task: Any) -> None:
    """Note the owner of a new range of rows. A child that stays keeps its parent's number."""
    task.owner = task.node
    if memory.has_sparse:
        for index in range(task.begin, task.end):
            memory.owners[sample.rows[index]] = task.node


@inlined
def search_drawn(
    memory: RankMemory, sample: Sample, node: Node, task: Any, columns: np.ndarray, rules: Rules
) -> NodeSplit:
    """Search `max_features` columns, constant ones included, and more while none will do."""
    undrawn, seed = memory.undrawn, ~node.seed  # A stream apart from the one that breaks ties.
    known, end = task.constants, len(columns)
    best, draws, any_varies = NO_SPLIT, 0, False
    while task.constants < end:
        if draws >= rules.max_features:
            if best.place >= 0 or (any_varies and not rules.redraw):
                break
            known = 0
        choices = end - task.constants
        choice = np.int64(random_below(seed, np.uint64(draws), np.uint64(choices + known)))
        draws += 1
        if choice >= choices:
            known -= 1
            continue
        column, varies = np.int64(undrawn[task.constants + choice]), False
        source = columns[column]
        for place in range(memory.first_rankings[source], memory.first_rankings[source + 1]):
            count = _collect(memory, sample, node, memory.rankings[place], task.owner)
            if count:
                best, differ = search_ranks(
                    memory, sample, node, count, column, place, rules.min_leaf_rows, best
                )
                varies |= differ
        target = end - 1 if varies else task.constants
        undrawn[task.constants + choice], undrawn[target] = undrawn[target], column
        end, any_varies = end - varies, any_varies | varies
        task.constants += not varies
    return best


@inlined
def _collect(memory: RankMemory, sample: Sample, node: Node, ranking: Any, owner: int) -> int:
    """Copy the node's rows that are off the base to the search's arrays, and return their number.

    They are found among the node's rows, or among the ranking's if it lists fewer.
    """
    count, origin, width = 0, ranking.dense, ranking.width
    begin, end = ranking.sparse, ranking.sparse + ranking.length
    if origin == NOT_KEPT or (begin != NOT_KEPT and 2 * ranking.length < node.end - node.begin):
        for index in range(begin, end, LANES):
            rows, inside = load(memory.sparse_rows, index, LANES), lane_numbers() < end - index
            held = (gather(memory.owners, 0, rows, inside) == owner) & inside
            if mask_bits(held):
                ranks = load(memory.sparse_ranks, index, LANES)
                weights = gather(sample.counts, 0, rows, held)
                labels = gather(memory.row_labels, 0, rows, held)
                count = append_rows(memory, count, ranks, weights, labels, held)
        return count
    for index in range(node.begin, node.end, LANES):
        ranks = _dense_ranks(memory.dense, origin, width, sample.rows, index, node.end)
        weights, labels = load(sample.weights, index, LANES), load(sample.labels, index, LANES)
        count = append_rows(memory, count, ranks, weights, labels, ranks > 0)
    return count


@inlined
def _dense_ranks(dense: Any, origin: int, width: int, rows: Any, index: int, end: int) -> Any:
    """Return the ranks of a vector of rows, and 0 in the lanes past `end`."""
    bytes_in = load(rows, index, LANES) << width
    return gather(dense, origin, bytes_in, lane_numbers() < end - index) & (1 << (8 << width)) - 1


@inlined
def fetch_ranks(memory: RankMemory, sample: Sample, node: Node, split: NodeSplit) -> Border:
    """Fill in `sample.ranks` from the ranking that splits a node."""
    ranking = memory.rankings[split.place]
    dense, origin, width = memory.dense, ranking.dense, ranking.width
    if origin == NOT_KEPT:
        for index in range(node.begin, node.end):
            memory.row_ranks[sample.rows[index]] = 0
        for index in range(ranking.sparse, ranking.sparse + ranking.length):
            memory.row_ranks[memory.sparse_rows[index]] = memory.sparse_ranks[index]
        for index in range(node.begin, node.end):
            sample.ranks[index] = memory.row_ranks[sample.rows[index]]
    else:
        for index in range(node.begin, node.end, LANES):
            store(
                sample.ranks,
                index,
                _dense_ranks(dense, origin, width, sample.rows, index, node.end),
            )
    return find_border(sample, node, split.cut)
