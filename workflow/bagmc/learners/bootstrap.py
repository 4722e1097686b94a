"""Members' seeds and bootstrap samples, the same for every learner.

The generator is SplitMix64, which computes any draw from its index. The functions that draw use
nothing but unsigned arithmetic, so NumPy runs them on arrays and the tree builder compiles them.
"""

from typing import Any

import numpy as np

_STEP = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def random_bits(seed: Any, index: Any) -> Any:
    """Return 64 random bits: number `index` of the stream `seed`, both of type uint64."""
    bits = seed + (index + np.uint64(1)) * _STEP
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def random_below(seed: Any, index: Any, bound: Any) -> Any:
    """Return number `index` of the stream `seed` as an integer under `bound` (at most 2³²)."""
    return ((random_bits(seed, index) >> _HALF) * bound) >> _HALF


def member_seeds(pool_seed: int, repetitions: range, positions: range) -> np.ndarray:
    """Return the seed of each member (repetition, position), repetition by repetition."""
    streams = random_bits(np.uint64(pool_seed), np.array(repetitions, dtype=np.uint64))
    return random_bits(streams[:, None], np.array(positions, dtype=np.uint64)).ravel()


def bootstrap_rows(seed: int | np.uint64, rows: int) -> np.ndarray:
    """Return a member's bootstrap sample, which takes the first `rows` numbers of its stream."""
    draws = np.arange(rows, dtype=np.uint64)
    return random_below(np.uint64(seed), draws, np.uint64(rows)).astype(np.intp)
