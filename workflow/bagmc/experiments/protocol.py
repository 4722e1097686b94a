"""What the bagging, AmpMC and theory jobs agree on: sizes, held-out members and their files."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from bagmc.archive import Archive, ArchiveWriter
from bagmc.learners.pool import Pool
from bagmc.seeds import derive_seed
from bagmc.theory.votes import VoteMatrix

Measures = dict[str, np.ndarray]

_FEWEST_HELD_OUT_ENSEMBLES = 4


@dataclass
class Trial:
    """One pool on one split, under the study's protocol."""

    pool: Pool
    split: int
    matrix: VoteMatrix
    single_error: float
    """Of one model trained on all the rows. NaN for an artificial matrix."""
    first_rows: int
    """The number of test rows on the first split, for choices that all splits must share."""
    max_size: int
    repetitions: int
    seed: int

    @property
    def sizes(self) -> np.ndarray:
        return np.arange(1, self.max_size + 1, 2)

    @property
    def out_of_sample(self) -> bool:
        """Whether the members are a sample. An artificial matrix is all that there is."""
        return not np.isnan(self.single_error)

    @property
    def shown_sizes(self) -> np.ndarray:
        """The few sizes at which whole distributions are kept."""
        return np.unique(np.minimum([1, 11, self.max_size], self.max_size))

    @property
    def tested_sizes(self) -> np.ndarray:
        """The shown sizes, cut down to what the held-out members can test. May be empty."""
        if not self.out_of_sample:
            return self.shown_sizes
        most = self.matrix.members // 2 // _FEWEST_HELD_OUT_ENSEMBLES
        sizes = np.unique(np.minimum(self.shown_sizes, most - 1 + most % 2))
        return sizes[sizes > 0]

    @cached_property
    def predicting(self) -> VoteMatrix:
        """The first half of the members."""
        return self._half(0)

    @cached_property
    def held_out(self) -> VoteMatrix:
        """The second half of the members."""
        return self._half(1)

    def _half(self, which: int) -> VoteMatrix:
        if not self.out_of_sample:
            return self.matrix
        half = self.matrix.members // 2
        return self.matrix.subset(slice(which * half, (which + 1) * half))


def measure_pool(
    output: Path,
    measure: Callable[[Trial], Measures],
    purpose: str,
    threads: int,
    dataset: str,
    seed: int,
    max_size: int,
    repetitions: int,
    pool: Pool,
) -> None:
    """Measure every split of a pool. Each measure is stored with the split as first axis."""
    by_split, first_rows = [], 0
    for split in range(pool.splits):
        stream = derive_seed(seed, dataset, split, purpose)
        matrix, single_error = _read(pool, split, threads)
        first_rows = first_rows or matrix.rows
        trial = Trial(pool, split, matrix, single_error, first_rows, max_size, repetitions, stream)
        by_split.append(measure(trial))
    with ArchiveWriter(output) as archive:
        for name in by_split[0]:
            # A measure that only the first split has stays on an axis of length 1.
            archive[name] = np.array([measures[name] for measures in by_split if name in measures])
        archive.write_meta({"names": list(by_split[0])})


def read_measures(path: Path) -> Measures:
    """Return what `measure_pool` wrote."""
    with Archive(path) as archive:
        return {name: archive[name] for name in archive.meta["names"]}


def _read(pool: Pool, split: int, threads: int) -> tuple[VoteMatrix, float]:
    content = pool.split(split)
    single_error = np.nan if content.single is None else np.mean(content.single != content.labels)
    return VoteMatrix(content.votes, content.labels, threads=threads), float(single_error)
