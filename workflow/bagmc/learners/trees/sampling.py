"""A member's random draws: its bootstrap sample, and the columns that a node may search."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from bagmc.compiled import inlined
from bagmc.learners.bootstrap import random_below, random_bits
from bagmc.learners.trees.layout import BYTE, CLASS_SHIFT, GRID_WIDTH, ROW_SHIFT, Scratch, row_of
from bagmc.learners.trees.simd import repeat, store

# Kernels may now call these two plain functions.
register_jitable(forceinline=True)(random_bits)
register_jitable(forceinline=True)(random_below)


@inlined
def draw_rows(scratch: Scratch, by_class: np.ndarray, seed: np.uint64, resample: bool) -> int:
    """Draw as `bootstrap_rows` does, fill `scratch.rows`, and return how many rows it holds."""
    rows = len(by_class)
    for row in range(rows):
        scratch.weight_bytes[row] = not resample
    if resample:
        for draw in range(rows):
            scratch.weight_bytes[random_below(seed, np.uint64(draw), np.uint64(rows))] += 1
    sampled = 0
    for row in by_class:
        label, weight = np.int64(scratch.labels[row]), np.int64(scratch.weight_bytes[row])
        scratch.rows[sampled] = row << ROW_SHIFT | label << CLASS_SHIFT | weight
        scratch.weight_bytes[row] = weight | (weight * (label & 1)) << BYTE
        sampled += weight > 0
    return sampled


@inlined
def sample_list(scratch: Scratch, entries: np.ndarray, begin: int) -> int:
    """Copy a list's drawn rows to `begin`, with their weights, and return where the copy ends."""
    end = begin
    for entry in entries:
        weight_bytes = np.int64(scratch.weight_bytes[row_of(entry)])
        scratch.lists[end] = entry | weight_bytes
        end += weight_bytes > 0
    return end


@inlined
def draw_columns(drawn: Any, count: int, columns: int, wanted: int, seed: np.uint64) -> int:
    """Draw `wanted` of all `columns`, and return how many of the drawn ones vary in the node.

    Only the `count` columns that vary have a place in `drawn`. Each is taken with the chance that
    an even draw would give it, given those before it.
    """
    taken = 0
    if wanted >= columns:
        for place in range(0, count, GRID_WIDTH):
            store(drawn, place, repeat(np.int8(1), GRID_WIDTH))
        return count
    for place in range(count):
        draw = np.int64(random_below(seed, np.uint64(place), np.uint64(columns - place)))
        drawn[place] = draw < wanted - taken
        taken += drawn[place]
    return taken


@inlined
def draw_another(drawn: Any, count: int, choice: np.uint64) -> None:
    """Mark the drawn columns as searched, and draw the one at position `choice` of the others."""
    skip = np.int64(choice)
    for place in range(count):
        if drawn[place]:
            drawn[place] = -1
        else:
            drawn[place] = skip == 0
            skip -= 1
