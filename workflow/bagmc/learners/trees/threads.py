"""Threads for kernels that release the GIL."""

import math
from collections.abc import Callable
from typing import TypeVar

from bagmc.threads import in_order

Result = TypeVar("Result")

_LEAST_SHARED = 1 << 17
"""Cells of work that take about as long as starting threads does."""
_MOST_AT_ONCE = 1 << 23
"""Cells of work in a piece. Ctrl-C is heard between pieces."""


def share_out(
    work: Callable[[range], Result], count: int, cells: int, threads: int
) -> list[Result]:
    """Do `work` on pieces of `range(count)`, and return the results in order.

    `cells` is the rough cost of one item, in cells of a table.
    """
    if count * cells < _LEAST_SHARED:
        threads = 1
    rounds = math.ceil(count * cells / (threads * _MOST_AT_ONCE))
    number = min(count, max(1, rounds) * threads)
    pieces = [range(count * i // number, count * (i + 1) // number) for i in range(number)]
    return list(in_order(work, pieces, min(threads, number)))
