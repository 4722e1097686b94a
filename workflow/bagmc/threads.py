"""Parallel work whose result does not depend on the number of threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def spans(total: int, length: int) -> list[slice]:
    """Cut range(total) into slices of at most `length`."""
    return [slice(start, min(start + length, total)) for start in range(0, total, length)]


def in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    """Yield each task's result in the tasks' order, so that sums of them round alike."""
    if threads <= 1:
        yield from map(work, tasks)
        return
    with ThreadPoolExecutor(threads) as executor:
        yield from executor.map(work, tasks)
