"""Threads for kernels that release the GIL."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


def share_out(work: Callable[[range], Result], count: int, threads: int) -> list[Result]:
    """Cut `range(count)` into a share for each thread, and return their results in order."""
    threads = max(1, min(threads, count))
    shares = [range(count * i // threads, count * (i + 1) // threads) for i in range(threads)]
    if threads == 1:
        return [work(shares[0])]
    with ThreadPoolExecutor(threads - 1) as executor:
        others = executor.map(work, shares[1:])
        return [work(shares[0]), *others]
