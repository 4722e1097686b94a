"""Cutting a pool into blocks, around the members that are already trained."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, product
from math import ceil, prod
from typing import NamedTuple, Self


class Block(NamedTuple):
    """A box in the grid of a pool's members. Its name is like s0-1.r0-60.p0-101."""

    splits: range
    repetitions: range
    positions: range

    @property
    def name(self) -> str:
        return ".".join(f"{axis[0]}{start}-{stop}" for axis, (start, stop) in self.bounds.items())

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(*(range(int(a), int(b)) for a, b in re.findall(r"(\d+)-(\d+)", name)))

    @property
    def bounds(self) -> dict[str, list[int]]:
        return {axis: [span.start, span.stop] for axis, span in self._asdict().items()}

    @property
    def size(self) -> int:
        return prod(map(len, self))

    def overlaps(self, other: Self) -> bool:
        return all(a.start < b.stop and b.start < a.stop for a, b in zip(self, other, strict=True))

    def without(self, other: Self) -> Iterator["Block"]:
        """Yield disjoint blocks that hold what is left once `other` is taken out."""
        if not self.overlaps(other):
            yield self
            return
        rest = list(self)
        for axis, (span, cut) in enumerate(zip(self, other, strict=True)):
            for side in (range(span.start, cut.start), range(cut.stop, span.stop)):
                if side:
                    yield Block._make([*rest[:axis], side, *rest[axis + 1 :]])
            rest[axis] = range(max(span.start, cut.start), min(span.stop, cut.stop))

    def cut(self, most_fits: int, most_per_split: int) -> Iterator["Block"]:
        """Yield blocks of at most `most_fits` members, and `most_per_split` on any one split."""
        per_split = min(most_fits, most_per_split)
        positions = min(len(self.positions), per_split)
        repetitions = min(len(self.repetitions), per_split // positions)
        limits = (most_fits // (positions * repetitions), repetitions, positions)
        return (Block(*spans) for spans in product(*map(_even_parts, self, limits)))


def _even_parts(span: range, longest: int) -> list[range]:
    count = ceil(len(span) / longest)
    edges = [span.start + len(span) * part // count for part in range(count + 1)]
    return [range(start, stop) for start, stop in pairwise(edges)]


def cover(
    pool: Block, trained: Iterable[Block], most_fits: int, most_per_split: int
) -> list[Block]:
    """Return blocks that together hold the pool, as many of them trained as can be."""
    reused, missing = [], [pool]
    for block in sorted(trained, key=lambda block: (-block.size, block.name)):
        if any(block.overlaps(gap) for gap in missing):
            reused.append(block)
            missing = [rest for gap in missing for rest in gap.without(block)]
    new = [block for gap in missing for block in gap.cut(most_fits, most_per_split)]
    return sorted(reused + new, key=lambda block: [span.start for span in block])
