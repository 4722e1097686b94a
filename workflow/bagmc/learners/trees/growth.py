"""Growing a tree from a member's seed, depth first and smaller child first."""

from typing import Any, NamedTuple

import numpy as np

from bagmc.compiled import compiled, inlined
from bagmc.learners.trees.grid import make_grid
from bagmc.learners.trees.grid_search import grid_is_faster, search_grid
from bagmc.learners.trees.layout import (
    LEAF,
    Node,
    Rules,
    Scratch,
    class_of,
    held_class,
    pointers_to,
    weight_of,
)
from bagmc.learners.trees.list_search import search_lists
from bagmc.learners.trees.partition import (
    add_span,
    mark_by_grid,
    mark_by_list,
    separate,
    separate_lists,
    threshold_at,
)
from bagmc.learners.trees.sampling import (
    draw_another,
    draw_columns,
    draw_rows,
    random_below,
    random_bits,
    sample_list,
)
from bagmc.learners.trees.splits import NO_SPLIT, NodeSplit
from bagmc.learners.trees.table import SortedTable


class NodeStack(NamedTuple):
    """The nodes that wait to be grown."""

    tasks: np.ndarray
    spans: np.ndarray
    """[frame, column that varies]. A task's frame is its own position in `tasks`, except that all
    the nodes on a grid share the frame of the node that made it."""
    peak_ranges: np.ndarray
    """Work space of the search along lists."""


class GrowthPlan(NamedTuple):
    """What all the trees of one call have in common."""

    columns: np.ndarray
    """The table's columns that may be used. Trees number them by their position here."""
    order: np.ndarray
    """Those numbers, from most ranks to fewest, since a block is as slow as its slowest column."""
    names: np.ndarray
    """What a leaf votes for each class."""
    rules: Rules
    bootstrap: bool


@compiled
def grow_trees(
    table: SortedTable,
    plan: GrowthPlan,
    seeds: np.ndarray,
    arrays: Scratch,
    stack: NodeStack,
    nodes: np.ndarray,
    roots: np.ndarray,
    class_weights: np.ndarray,
    weight_roots: np.ndarray,
) -> int:
    """Grow a tree for each seed while `nodes` has room for the largest, and return their number.

    Tree i ends at `roots[i + 1]`. Its class weights end at `weight_roots[i + 1]`.
    """
    scratch = pointers_to(arrays)
    for member in range(len(seeds)):
        tree, weights = nodes[roots[member] :], class_weights[weight_roots[member] :]
        if len(tree) < 2 * len(table.x) or len(weights) < len(table.x):
            return member
        _make_root(table, plan, seeds[member], scratch, stack)
        size, used = _grow(table, plan, seeds[member], scratch, stack, tree, weights)
        weight_roots[member + 1] = weight_roots[member] + used
        roots[member + 1] = roots[member] + size
    return len(seeds)


@inlined
def _make_root(
    table: SortedTable, plan: GrowthPlan, seed: np.uint64, scratch: Scratch, stack: NodeStack
) -> None:
    """Draw the bootstrap sample, and put the root on the stack with its rows and spans."""
    root = stack.tasks[0]
    root.node = root.depth = root.begin = root.columns = root.frame = root.lines = 0
    root.end = draw_rows(scratch, table.by_class, seed, plan.bootstrap)
    end = 0
    for column in plan.order:
        source, begin = plan.columns[column], end
        entries = table.entries[table.offsets[source] : table.offsets[source + 1]]
        end = sample_list(scratch, entries, begin)
        add_span(scratch, root, stack.spans[0], column, begin, end)


@inlined
def _grow(
    table: SortedTable,
    plan: GrowthPlan,
    seed: np.uint64,
    scratch: Scratch,
    stack: NodeStack,
    tree: Any,
    weights: Any,
) -> tuple[int, int]:
    """Grow the root on the stack into `tree`, and return its number of nodes."""
    size, used, top = 1, 0, 0
    while top >= 0:
        task = stack.tasks[top]
        record, spans = tree[task.node], stack.spans[task.frame]
        # The bootstrap used the first random numbers of the member's stream. Nodes use the next.
        node_seed = random_bits(seed, np.uint64(len(table.x) + task.node))
        node = _count_classes(scratch, task.begin, task.end, node_seed)
        split = _best_split(plan, scratch, node, task, spans, stack.peak_ranges)
        record.rows, record.first_class, record.classes = task.end - task.begin, used, 0
        if split.place < 0:
            _make_leaf(record, plan.names[_vote(scratch, node)])
            record.classes = node.classes
            for held in range(node.classes):
                label = held_class(scratch, held)
                weights[used].label = plan.names[label]
                weights[used].weight = scratch.class_weights[label]
                used += 1
            top -= 1
            continue
        near_moves = 2 * split.near_weight < node.weight
        if task.lines:
            border = mark_by_grid(scratch, node, split, task.lines, near_moves)
        else:
            border = mark_by_list(scratch, node, spans[split.place], split.cut, near_moves)
        threshold, near_is_low = threshold_at(table, plan.columns[split.column], border)
        record.threshold, record.column, record.child = threshold, split.column, size
        record.gain = max(0.0, split.purity - node.squares / node.weight)
        _divide(scratch, stack, top, size, near_moves == near_is_low, plan.rules)
        more_move = 2 * (stack.tasks[top + 1].end - stack.tasks[top + 1].begin) - record.rows
        record.missing_low = more_move > 0 if near_moves == near_is_low else more_move < 0
        size, top = size + 2, top + 1
    return size, used


@inlined
def _make_leaf(record: Any, vote: int) -> None:
    record.threshold, record.column, record.child = 0.0, LEAF, vote
    record.gain = record.missing_low = 0


@inlined
def _count_classes(scratch: Scratch, begin: int, end: int, seed: np.uint64) -> Node:
    """Weigh each class of a node, and note where its rows end."""
    classes = commonest = most_rows = weight = squares = 0
    index = begin
    while index < end:
        first, label, class_weight = index, class_of(scratch.rows[index]), 0
        while index < end and class_of(scratch.rows[index]) == label:
            class_weight += weight_of(scratch.rows[index])
            index += 1
        scratch.class_ends[classes], scratch.class_weights[label] = index, class_weight
        if index - first > most_rows:
            commonest, most_rows = classes, index - first
        classes += 1
        weight += class_weight
        squares += class_weight * class_weight
    return Node(begin, end, classes, commonest, weight, squares, seed)


@inlined
def _is_pure(scratch: Scratch, task: Any) -> bool:
    """A node's rows are in order of class, so the first and the last tell."""
    return class_of(scratch.rows[task.begin]) == class_of(scratch.rows[task.end - 1])


@inlined
def _vote(scratch: Scratch, node: Node) -> int:
    """Return a leaf's heaviest class, or a fair draw among the heaviest."""
    vote = heaviest = ties = 0
    for held in range(node.classes):
        label = held_class(scratch, held)
        if scratch.class_weights[label] > heaviest:
            vote, heaviest, ties = label, scratch.class_weights[label], 1
        elif scratch.class_weights[label] == heaviest:
            ties += 1
            if random_below(node.seed, np.uint64(held), np.uint64(ties)) == 0:
                vote = label
    return vote


@inlined
def _best_split(
    plan: GrowthPlan, scratch: Scratch, node: Node, task: Any, spans: Any, peak_ranges: Any
) -> NodeSplit:
    """Search `max_features` columns and, while none of those can be split, one more at a time."""
    rules, count, min_leaf = plan.rules, task.columns, plan.rules.min_leaf
    if node.classes == 1 or task.depth == rules.max_depth or node.weight < rules.min_split:
        return NO_SPLIT
    may_make_grid = not task.lines and task.depth + 1 < rules.max_depth
    if may_make_grid and grid_is_faster(scratch, node, spans, count, min_leaf):
        make_grid(scratch, node, spans, count)
        task.lines = node.end - node.begin
    seed = ~node.seed  # A stream apart from the one that breaks ties.
    untried = count - draw_columns(
        scratch.drawn, count, len(plan.columns), rules.max_features, seed
    )
    while True:
        if task.lines:
            split = search_grid(scratch, node, spans, count, task.lines, min_leaf)
        else:
            split = search_lists(
                scratch, node, spans, count, peak_ranges, len(plan.names) == 2, min_leaf
            )
        if split.place >= 0 or not untried:
            return split
        choice = random_below(seed, np.uint64(count + untried), np.uint64(untried))
        draw_another(scratch.drawn, count, choice)
        untried -= 1


@inlined
def _divide(
    scratch: Scratch, stack: NodeStack, top: int, child: int, low_moves: bool, rules: Rules
) -> None:
    """Replace the task at the top of the stack by its two children, the smaller one above."""
    stays, moves = stack.tasks[top], stack.tasks[top + 1]
    moves.end = stays.end
    stays.end = moves.begin = separate(scratch, scratch.rows, stays.begin, stays.end)
    stays.node, moves.node = child + low_moves, child + 1 - low_moves
    stays.depth = moves.depth = stays.depth + 1
    moves.columns, moves.lines = stays.columns, stays.lines
    moves.frame = stays.frame if stays.lines else top + 1
    both_pure = _is_pure(scratch, stays) and _is_pure(scratch, moves)
    if not (stays.lines or both_pure or stays.depth == rules.max_depth):
        separate_lists(scratch, stack.spans[top], stack.spans[top + 1], stays, moves)
