"""Columns of text, kept as a few long strings. One for each cell would take ten times the room."""

from itertools import compress

import numpy as np

Packs = list[str]

END = "\0"
_CELLS_PER_BATCH = 20_000


def pack(cells: list[str]) -> Packs:
    packed = END.join(cells)
    if packed.count(END) >= len(cells):
        packed = END.join(cell.replace(END, "") for cell in cells)
    return [packed] if cells else []


def unpack(packs: Packs) -> list[str]:
    return END.join(packs).split(END) if packs else []


def glimpse(packs: Packs) -> list[str]:
    """Return some cells from all over a column."""
    chosen = packs[:: 1 + len(packs) // 20]
    each = 100 // len(chosen)
    seen = []
    for packed in chosen:
        cells = packed.split(END, each)
        seen += cells[:each]
        if len(cells) > each:
            seen += cells[each].rsplit(END, each)[-each:]
    return seen


def select(packs: Packs, wanted: bytes) -> Packs:
    """Keep the cells whose byte in `wanted` is not zero."""
    selected, stop = [], 0
    for packed in packs:
        marks = wanted[stop : (stop := stop + packed.count(END) + 1)]
        selected += pack([*compress(packed.split(END), marks)]) if 0 in marks else [packed]
    return selected


class RowPacker:
    """Turns rows of one width into columns."""

    def __init__(self, width: int) -> None:
        self._columns: list[Packs] = [[] for _ in range(width)]
        self._batch: list[str] = []
        self._batch_size = max(_CELLS_PER_BATCH, 32 * width)
        self._lines: list[int] = []

    def add(self, line: int, row: list[str]) -> None:
        if len(self._batch) >= self._batch_size:
            self._flush()
        self._batch += row
        self._lines.append(line)

    def finish(self) -> tuple[list[Packs | np.ndarray], np.ndarray]:
        """Return the columns and each row's line."""
        self._flush()
        return list(self._columns), np.array(self._lines, np.int64)

    def _flush(self) -> None:
        for index, packs in enumerate(self._columns):
            packs += pack(self._batch[index :: len(self._columns)])
        self._batch = []
