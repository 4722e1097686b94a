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
    """Weigh the rows as `bootstrap_rows` draws them, list those drawn, and return their number."""
    rows = len(by_class)
    for row in range(rows):
        scratch.tags[row] = not resample
    if resample:
        for draw in range(rows):
            scratch.tags[random_below(seed, np.uint64(draw), np.uint64(rows))] += 1
    sampled = 0
    for row in by_class:
        label, weight = np.int64(scratch.labels[row]), np.int64(scratch.tags[row])
        scratch.rows[sampled] = row << ROW_SHIFT | label << CLASS_SHIFT | weight
        scratch.tags[row] = weight | (weight * (label & 1)) << BYTE
        sampled += weight > 0
    return sampled


@inlined
def cut_list(scratch: Scratch, entries: np.ndarray, begin: int) -> int:
    """Copy the entries of drawn rows, with their weights, and return where the copy ends."""
    end = begin
    for entry in entries:
        tag = np.int64(scratch.tags[row_of(entry)])
        scratch.lists[end] = entry | tag
        end += tag > 0
    return end


@inlined
def draw_columns(drawn: Any, count: int, columns: int, wanted: int, seed: np.uint64) -> int:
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
def draw_another(drawn: Any, count: int, choice: np.uint64) -> None:
    """Retire the columns that were drawn (as -1), and draw number `choice` of the others."""
    skip = np.int64(choice)
    for place in range(count):
        if drawn[place]:
            drawn[place] = -1
        else:
            drawn[place] = skip == 0
            skip -= 1
