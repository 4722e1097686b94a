"""Growth: from a member's seed to its tree."""

from typing import Any, NamedTuple

import numpy as np

from bagmc.compiled import compiled, inlined
from bagmc.learners.trees.grid_search import grid_is_faster, make_grid, search_grid
from bagmc.learners.trees.lanes import pointer, repeat, store
from bagmc.learners.trees.layout import (
    BYTE,
    CLASS_SHIFT,
    GRID_WIDTH,
    LEAF,
    ROW_SHIFT,
    Node,
    Rules,
    Scratch,
    class_of,
    pointers_to,
    row_of,
    weight_of,
)
from bagmc.learners.trees.list_search import search_lists
from bagmc.learners.trees.partition import (
    AT_BASE,
    Border,
    add_span,
    mark_by_grid,
    mark_by_list,
    separate,
    separate_lists,
)
from bagmc.learners.trees.splits import NO_SPLIT, Split, random_below, random_bits
from bagmc.learners.trees.table import SortedTable


class Stack(NamedTuple):
    """The nodes that wait to be grown."""

    tasks: np.ndarray
    spans: np.ndarray
    """[task, column that varies]"""
    stretches: np.ndarray


class Job(NamedTuple):
    """What all the trees of one call have in common."""

    columns: np.ndarray
    """The table's columns that may be used. Trees number them by their position here."""
    names: np.ndarray
    """What a leaf votes for each class."""
    rules: Rules
    bootstrap: bool


@compiled
def grow_trees(
    table: SortedTable,
    job: Job,
    seeds: np.ndarray,
    arrays: Scratch,
    stack: Stack,
    nodes: np.ndarray,
    ends: np.ndarray,
    gains: np.ndarray,
) -> int:
    """Grow a tree for each seed while `nodes` has room for the largest, and return their number.

    Tree i ends at `ends[i]`. Row i of `gains`, if there is one, receives each column's Gini gain.
    """
    scratch = pointers_to(arrays)
    used = 0
    for member in range(len(seeds)):
        if used + 2 * len(table.x) > len(nodes):
            return member
        _plant(table, job, seeds[member], scratch, stack)
        tree_gains = gains[min(member, len(gains) - 1)]
        used += _grow(table, job, seeds[member], scratch, stack, nodes[used:], tree_gains)
        ends[member] = used
    return len(seeds)


@inlined
def _plant(table: SortedTable, job: Job, seed: np.uint64, scratch: Scratch, stack: Stack) -> None:
    """Draw the sample, and make of it the root's rows and lists."""
    rows = len(table.x)
    for row in range(rows):
        scratch.tags[row] = not job.bootstrap
    if job.bootstrap:
        for draw in range(rows):
            scratch.tags[random_below(seed, np.uint64(draw), np.uint64(rows))] += 1
    by_class, entries = pointer(table.by_class), pointer(table.entries)
    sampled = 0
    for index in range(rows):
        row = by_class[index]
        label, weight = np.int64(scratch.labels[row]), np.int64(scratch.tags[row])
        scratch.rows[sampled] = row << ROW_SHIFT | label << CLASS_SHIFT | weight
        scratch.tags[row] = weight | (weight * (label & 1)) << BYTE
        sampled += weight > 0
    root = stack.tasks[0]
    root.node = root.depth = root.begin = root.columns = root.entries = root.lines = 0
    root.end = sampled
    end = 0
    for column in range(len(job.columns)):
        begin = end
        for index in range(
            table.offsets[job.columns[column]], table.offsets[job.columns[column] + 1]
        ):
            tag = np.int64(scratch.tags[row_of(entries[index])])
            scratch.lists[end] = entries[index] | tag
            end += tag > 0
        add_span(scratch, root, stack.spans[0], column, begin, end)


@inlined
def _grow(
    table: SortedTable,
    job: Job,
    seed: np.uint64,
    scratch: Scratch,
    stack: Stack,
    tree: Any,
    gains: Any,
) -> int:
    """Grow the planted root into `tree`, and return its number of nodes."""
    rules = job.rules
    size, top, grid_top = 1, 0, 0
    while top >= 0:
        task = stack.tasks[top]
        record = tree[task.node]
        # The sample took the first numbers of the member's stream; nodes take the next.
        node_seed = random_bits(seed, np.uint64(len(table.x) + task.node))
        node = _count_classes(scratch, task.begin, task.end, node_seed)
        split = NO_SPLIT
        if _may_split(scratch, task, rules) and node.weight >= rules.min_split:
            if (
                not task.lines
                and task.depth + 1 < rules.max_depth
                and grid_is_faster(scratch, node, task.columns, task.entries, rules.min_leaf)
            ):
                make_grid(scratch, node, stack.spans[top], task.columns)
                task.lines, grid_top = task.end - task.begin, top
            spans = stack.spans[grid_top if task.lines else top]
            split = _search(job, scratch, node, task, spans, stack.stretches)
        if split.place < 0:
            record.column, record.child = LEAF, job.names[_vote(scratch, node)]
            top -= 1
            continue
        gains[split.column] += split.purity - node.squares / node.weight
        near_moves = 2 * split.near_weight < node.weight
        if task.lines:
            border = mark_by_grid(scratch, node, split, task.lines, near_moves)
        else:
            border = mark_by_list(
                scratch, node, stack.spans[top, split.place], split.cut, near_moves
            )
        threshold, near_is_low = _threshold(table, job.columns[split.column], border)
        record.threshold, record.column, record.child = threshold, split.column, size
        _divide(scratch, stack, top, size, near_moves == near_is_low, rules)
        size, top = size + 2, top + 1
    return size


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
def _may_split(scratch: Scratch, task: Any, rules: Rules) -> bool:
    is_mixed = class_of(scratch.rows[task.begin]) != class_of(scratch.rows[task.end - 1])
    return is_mixed and task.depth < rules.max_depth


@inlined
def _vote(scratch: Scratch, node: Node) -> int:
    """Return a leaf's heaviest class, or a fair draw among the heaviest."""
    vote = heaviest = ties = 0
    for held in range(node.classes):
        label = class_of(scratch.rows[scratch.class_ends[held] - 1])
        if scratch.class_weights[label] > heaviest:
            vote, heaviest, ties = label, scratch.class_weights[label], 1
        elif scratch.class_weights[label] == heaviest:
            ties += 1
            if random_below(node.seed, np.uint64(held), np.uint64(ties)) == 0:
                vote = label
    return vote


@inlined
def _search(job: Job, scratch: Scratch, node: Node, task: Any, spans: Any, stretches: Any) -> Split:
    """Search `max_features` columns and, while none of those can be split, one more at a time."""
    count, min_leaf = task.columns, job.rules.min_leaf
    untried = count - _draw_columns(
        scratch.drawn, count, len(job.columns), job.rules.max_features, ~node.seed
    )
    while True:
        if task.lines:
            split = search_grid(scratch, node, spans, count, task.lines, min_leaf)
        else:
            split = search_lists(
                scratch, node, spans, count, stretches, len(job.names) == 2, min_leaf
            )
        if split.place >= 0 or not untried:
            return split
        _draw_another(
            scratch.drawn,
            count,
            random_below(~node.seed, np.uint64(count + untried), np.uint64(untried)),
        )
        untried -= 1


@inlined
def _draw_columns(drawn: Any, count: int, columns: int, wanted: int, seed: np.uint64) -> int:
    """Draw `wanted` of all `columns`, and mark and count those among the `count` that vary."""
    taken = 0
    if wanted >= columns:
        for place in range(0, count, GRID_WIDTH):
            store(drawn, place, repeat(np.int8(1), GRID_WIDTH))
        return count
    for place in range(count):
        lot = np.int64(random_below(seed, np.uint64(place), np.uint64(columns - place)))
        drawn[place] = lot < wanted - taken
        taken += drawn[place]
    return taken


@inlined
def _draw_another(drawn: Any, count: int, choice: np.uint64) -> None:
    """Retire the columns that were drawn (as -1), and draw number `choice` of the others."""
    skip = np.int64(choice)
    for place in range(count):
        if drawn[place]:
            drawn[place] = -1
        else:
            drawn[place] = skip == 0
            skip -= 1


@inlined
def _threshold(table: SortedTable, column: int, border: Border) -> tuple[float, bool]:
    """Return the value midway across a cut, and whether the near side lies below it."""
    near = table.x[border.near_row, column]
    far = table.bases[column] if border.far_row == AT_BASE else table.x[border.far_row, column]
    low, high = (near, far) if near < far else (far, near)
    middle = low / 2 + high / 2
    return (middle if low <= middle < high else low), near < far


@inlined
def _divide(
    scratch: Scratch, stack: Stack, top: int, child: int, low_moves: bool, rules: Rules
) -> None:
    """Replace the task at the top of the stack by its two children, the smaller one above."""
    stays, moves = stack.tasks[top], stack.tasks[top + 1]
    moves.end = stays.end
    stays.end = moves.begin = separate(scratch, scratch.rows, stays.begin, stays.end)
    stays.node, moves.node = child + low_moves, child + 1 - low_moves
    stays.depth = moves.depth = stays.depth + 1
    moves.columns, moves.lines = stays.columns, stays.lines
    if not stays.lines and (_may_split(scratch, stays, rules) or _may_split(scratch, moves, rules)):
        separate_lists(scratch, stack.spans[top], stack.spans[top + 1], stays, moves)
