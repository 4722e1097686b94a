"""The kernels that send rows down trees.

The CPU cannot predict which way a row goes, so no step branches. A *walker* is one row in one
tree. Many walkers take a few steps in turn, which lets the CPU overlap their waits for memory, and
those that have reached a leaf drop out. That serves one row in many trees as well as a batch.

Values and thresholds are compared as *keys*: integers of the floats' size and in the floats' order.
Nodes are packed into an array of such integers, two siblings to a group of eight:

    low key, high key, low column, high column, low child, high child, low outcome, high outcome

A node is known by the place of its key. A leaf is its own child, and has a key that none exceeds.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from bagmc.compiled import compiled, inlined
from bagmc.learners.bootstrap import Sampling, drawn_row, random_bits
from bagmc.learners.trees.layout import LEAF
from bagmc.learners.trees.simd import load, pointer, store

COLUMN, CHILD, OUTCOME = 2, 4, 6
"""A node's fields, by their distance from its key."""
NOWHERE = 0
"""A leaf of no tree, at which the walkers that are not wanted stay."""
CLASSES_AT_ONCE = 4
WALKERS_AT_ONCE = 4
_STEPS_AT_ONCE = 4

register_jitable(forceinline=True)(random_bits)
register_jitable(forceinline=True)(drawn_row)


@compiled
def pack(
    nodes: np.ndarray, roots: np.ndarray, packed: np.ndarray, floats: np.ndarray, no_vote: int
) -> None:
    """Pack the nodes, with votes as outcomes. `floats` is a view of `packed`.

    Each root has an unused sibling before it, of which the first is NOWHERE. A column is stored
    doubled, plus one if missing values go to the high child.
    """
    highest = np.iinfo(packed.dtype).max
    packed[NOWHERE], packed[NOWHERE + COLUMN] = highest, 0
    packed[NOWHERE + CHILD], packed[NOWHERE + OUTCOME] = NOWHERE, no_vote
    tree = 0
    for index in range(len(nodes)):
        tree += tree < len(roots) and roots[tree] == index
        node, place = nodes[index], _place(index + tree)
        floats[place] = node.threshold
        key = _key(packed[place], highest) - (floats[place] > node.threshold)
        splits = np.int64(node.column != LEAF)
        packed[place] = key if splits else highest
        packed[place + COLUMN] = (2 * node.column + (not node.missing_low)) * splits
        packed[place + CHILD] = _place(roots[tree - 1] + node.child + tree) if splits else place
        packed[place + OUTCOME] = node.child


@compiled
def encode(bits: np.ndarray, keys: np.ndarray, infinity: int) -> tuple[bool, bool]:
    """Turn floats, viewed as integers, into keys. Return whether any is missing, or infinite.

    If any is missing, each value gets two keys: a missing one the lowest and then the highest.
    """
    highest, source, target = np.iinfo(keys.dtype).max, pointer(bits), pointer(keys)
    largest = np.int32(0)
    for index in range(bits.size):
        target[index] = _key(source[index], highest)
        largest = max(largest, keys.dtype.type(source[index] & highest))
    gaps = infinite = 0
    for index in range(bits.size * (largest >= infinity)):
        gaps |= source[index] & highest > infinity
        infinite |= source[index] & highest == infinity
    for index in range(bits.size * gaps):
        key, missing = _key(source[index], highest), source[index] & highest > infinity
        target[2 * index] = -highest if missing else key
        target[2 * index + 1] = highest if missing else key
    return gaps > 0, infinite > 0


@compiled
def descend(
    packed: np.ndarray,
    roots: np.ndarray,
    keys: np.ndarray,
    rows: int,
    width: int,
    gaps: bool,
    wanted: np.ndarray,
    work: np.ndarray,
    field: int,
    found: np.ndarray,
    shares: np.ndarray,
    pure: int,
    sums: np.ndarray,
) -> None:
    """Send a block of rows down all trees, or where `wanted[tree, row]` is true if it is not empty.

    Either write a `field` of each leaf to `found[tree, row]`, or add its outcome to `sums[row]`:
    one under `pure` is a vote, and the others number the lines of `shares`.
    """
    nodes, values, totals, table = pointer(packed), pointer(keys), pointer(sums), pointer(shares)
    places, origins, active = pointer(work[0]), pointer(work[1]), pointer(work[2])
    spare = work.shape[1] - WALKERS_AT_ONCE
    places[spare] = origins[spare] = NOWHERE
    trees_at_once, classes = min(len(roots), spare // rows), sums.shape[1]
    for tree in range(trees_at_once):
        for row in range(rows):
            origins[tree * rows + row] = row * width << gaps
    for first in range(0, len(roots), trees_at_once):
        trees, count = min(trees_at_once, len(roots) - first), 0
        for tree in range(trees):
            root, chosen = roots[first + tree], pointer(wanted)
            for row in range(rows):
                walks = chosen[(first + tree) * rows + row] if len(wanted) else 1
                places[tree * rows + row], active[count] = root * walks, tree * rows + row
                count += walks
        while count:
            for extra in range(WALKERS_AT_ONCE):
                active[count + extra] = spare
            count = _advance(nodes, values, not gaps, places, origins, active, count)
        for walker in range(trees * rows if len(found) else 0):
            pointer(found)[first * rows + walker] = nodes[places[walker] + field]
        for tree in range(trees if len(sums) else 0):
            for row in range(rows):
                outcome, total = nodes[places[tree * rows + row] + OUTCOME], row * classes
                if outcome < pure:
                    totals[total + outcome] += 1
                    continue
                for part in range(0, classes, CLASSES_AT_ONCE):
                    share = load(table, (outcome - pure) * classes + part, CLASSES_AT_ONCE)
                    store(totals, total + part, load(totals, total + part, CLASSES_AT_ONCE) + share)


@compiled
def strike_drawn(sampling: Sampling, seeds: np.ndarray, marks: np.ndarray) -> None:
    """Clear `marks[tree, row]` where the tree of each seed drew the row, with replacement."""
    for tree in range(len(seeds)):
        for draw in range(sampling.draws):
            marks[tree, drawn_row(sampling, seeds[tree], np.uint64(draw))] = False


@inlined
def _advance(
    nodes: Any, keys: Any, shift: int, places: Any, origins: Any, active: Any, count: int
) -> int:
    """Move the `count` active walkers a few steps down, and return how many are still active."""
    kept = 0
    for first in range(0, count, WALKERS_AT_ONCE):
        a, at_a = _start(places, origins, active[first])
        b, at_b = _start(places, origins, active[first + 1])
        c, at_c = _start(places, origins, active[first + 2])
        d, at_d = _start(places, origins, active[first + 3])
        for _ in range(_STEPS_AT_ONCE):
            a, b = _step(nodes, keys, shift, a, at_a), _step(nodes, keys, shift, b, at_b)
            c, d = _step(nodes, keys, shift, c, at_c), _step(nodes, keys, shift, d, at_d)
        kept += _stop(nodes, places, active, active[first], a, kept)
        kept += _stop(nodes, places, active, active[first + 1], b, kept)
        kept += _stop(nodes, places, active, active[first + 2], c, kept)
        kept += _stop(nodes, places, active, active[first + 3], d, kept)
    return kept


@inlined
def _start(places: Any, origins: Any, walker: int) -> tuple[int, int]:
    return np.int64(places[walker]), np.int64(origins[walker])


@inlined
def _step(nodes: Any, keys: Any, shift: int, place: int, origin: int) -> int:
    value = keys[origin + (nodes[place + COLUMN] >> shift)]
    return np.int64(np.uint32(nodes[place + CHILD] + (value > nodes[place])))


@inlined
def _stop(nodes: Any, places: Any, active: Any, walker: int, place: int, kept: int) -> bool:
    places[walker], active[kept] = place, walker
    return nodes[place + CHILD] != place


@inlined
def _place(position: int) -> int:
    return 4 * position - 3 * (position & 1)


@inlined
def _key(bits: int, highest: int) -> int:
    return -(bits & highest) if bits < 0 else bits
