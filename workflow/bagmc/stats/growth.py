"""What more members would do. That follows from each row's own votes, so splits can be pooled."""

from typing import NamedTuple

import numpy as np

from bagmc.learners.pool import Pool
from bagmc.stats.row_errors import Case
from bagmc.theory.votes import MAX_SIZE, VoteMatrix
from bagmc.threads import in_order

SIZES = (25, 101, 501)
CURVE = np.array([1, 3, 5, 7, 11, 15, 25, 51, 101, 501])
_SEARCHED = np.array([*CURVE[:-1], 201, 501, 1_501, 5_001, 20_001, MAX_SIZE])
PARTS = 5
TOLERANCE = 0.02
_MOST_TESTS_PER_CLASS = 20_000


class _Cell(NamedTuple):
    """The tests of one class in one part of the data. Errors end with their limit."""

    label: int
    part: int
    weight: float
    tests: np.ndarray
    errors: np.ndarray
    disagreements: np.ndarray


class Growth:
    def __init__(self, case: Case, pool: Pool, threads: int) -> None:
        by_class = case.tests.groupby("label").row
        stride = -(-by_class.transform("size").to_numpy() // _MOST_TESTS_PER_CLASS)
        kept = by_class.cumcount().to_numpy() % stride == 0
        splits = case.tests.split.to_numpy()
        self._classes = pool.classes
        self._votes = np.hstack(
            [pool.split(split).votes[:, kept[splits == split]] for split in range(pool.splits)]
        )
        tests = case.tests.assign(weight=case.whole.weights * stride)[kept]
        self._labels, self._weights = tests.label.to_numpy(), tests.weight.to_numpy()
        parts = (tests.split.to_numpy() if pool.splits >= 3 else np.arange(len(tests))) % PARTS
        places = tests.assign(part=parts).groupby(["label", "part"]).indices
        self._cells = list(
            in_order(lambda key: self._cell(key[0], key[1], places[key]), sorted(places), threads)
        )

    def _cell(self, label: int, part: int, tests: np.ndarray) -> _Cell:
        weights = self._weights[tests]
        matrix = VoteMatrix(self._votes[:, tests], self._labels[tests], weights / weights.sum())
        errors = [*map(matrix.over_rows, matrix.row_errors(CURVE).T), matrix.limit_error]
        return _Cell(label, part, weights.sum(), tests, np.array(errors), disagreements(matrix))

    def measures(self, label: int | None, balanced: bool) -> tuple[np.ndarray, dict]:
        """Return the error at the sizes of `CURVE`, and the answers, for one class or for all."""
        cells = [cell for cell in self._cells if label in (None, cell.label)]
        parts = ([cell for cell in cells if cell.part == part] for part in range(PARTS))
        # Ranges take in the whole, which need not lie between parts that weigh classes otherwise.
        found = [self._measure(some, balanced) for some in (cells, *parts) if some]
        curves, needs = (np.array(column) for column in zip(*found, strict=True))
        curve = curves[0, :-1]
        lowest = int(curve.round(12).argmin())
        measures = _ranged("members_needed", needs)
        for size in SIZES:
            measures |= _ranged(f"left_{size}", curves[:, CURVE.searchsorted(size)] - curves[:, -1])
        return curve, measures | {
            "limit_error": curves[0, -1],
            "lowest_size": int(CURVE[lowest]),
            "upturn": curve[lowest:].max() - curve[lowest],
        }

    def _measure(self, cells: list[_Cell], balanced: bool) -> tuple[np.ndarray, float]:
        """Return the curve of error with its limit, and the members needed."""
        labels, _, weights, tests, errors, differ = zip(*cells, strict=True)
        scales = 1 / np.bincount(labels, weights)[list(labels)] if balanced else np.ones(len(cells))
        shares = scales * weights
        curve = np.average(errors, axis=0, weights=shares)
        if self._classes > 2:
            return curve, interpolated_need(np.average(differ, axis=0, weights=shares))
        rows = np.concatenate(tests)
        each = self._weights[rows] * np.repeat(scales, list(map(len, tests)))
        matrix = VoteMatrix(self._votes[:, rows], self._labels[rows], each / each.sum())
        return curve, matrix.members_needed(TOLERANCE) or np.inf


def disagreements(matrix: VoteMatrix) -> np.ndarray:
    """Return the curve that `interpolated_need` reads: exact where that is cheap."""
    curve = [
        matrix.disagreement(size) if size in CURVE else matrix.rough_disagreement(size)
        for size in _SEARCHED.tolist()
    ]
    return np.array(curve)


def interpolated_need(curve: np.ndarray, tolerance: float = TOLERANCE) -> float:
    """Read the members needed off a curve of disagreement, as a power law between its points.

    With more than two classes an exact search is slow.
    """
    if curve[0] < tolerance:
        return 1
    if curve[-1] >= tolerance:
        return np.inf
    end = np.argmax(curve < tolerance)
    high, low = np.log(np.maximum(curve[end - 1 : end + 1], 1e-300))
    start, stop = np.log(_SEARCHED[end - 1 : end + 1])
    log_size = start + (stop - start) * (high - np.log(tolerance)) / (high - low)
    return (int(np.exp(log_size)) + 1) | 1


def _ranged(name: str, values: np.ndarray) -> dict[str, float]:
    found = {name: values[0], f"{name}_low": values.min(), f"{name}_high": values.max()}
    return {key: np.nan if np.isinf(value) else float(value) for key, value in found.items()}
