"""What more members would do. That follows from each row's own votes, so splits can be pooled."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bagmc.learners.pool import Pool
from bagmc.stats.evaluation import Evaluation
from bagmc.stats.intervals import Estimate
from bagmc.stats.records import RANGE_PARTS
from bagmc.theory.votes import ENOUGH_DISAGREEMENT, MAX_SIZE, VoteMatrix
from bagmc.threads import in_order

CURVE_SIZES = np.array([1, 3, 5, 7, 11, 15, 25, 51, 101, 501])
_SEARCHED_SIZES = np.array([*CURVE_SIZES[:-1], 201, 501, 1_501, 5_001, 20_001, MAX_SIZE])
_MOST_TESTS_PER_CLASS = 20_000


@dataclass
class SizeMeasures:
    """`left_25` is the error at 25 less its limit. NaN members means that no number is enough."""

    members_needed: Estimate
    left_25: Estimate
    left_101: Estimate
    left_501: Estimate
    limit_error: float
    lowest_size: int
    upturn: float


class _Stratum(NamedTuple):
    """The tests of one class in one part of the data."""

    label: int
    part: int
    tests: np.ndarray
    weight: float
    errors: np.ndarray
    """At `CURVE_SIZES`, and then in the limit."""
    disagreements: np.ndarray


class SizeCurves:
    """Error and disagreement by size, worked out once for each stratum and then averaged."""

    def __init__(self, evaluation: Evaluation, pool: Pool, threads: int) -> None:
        # Of a large class, every stride-th test stands for the others.
        by_class = evaluation.tests.groupby("label").row
        stride = np.ceil(by_class.transform("size").to_numpy() / _MOST_TESTS_PER_CLASS).astype(int)
        kept = by_class.cumcount().to_numpy() % stride == 0
        splits = evaluation.tests.split.to_numpy()
        self._classes = pool.classes
        self._votes = np.hstack(
            [pool.split(split).votes[:, kept[splits == split]] for split in range(pool.splits)]
        )
        tests = evaluation.tests.assign(weight=evaluation.full_sample.weights * stride)[kept]
        self._labels, self._weights = tests.label.to_numpy(), tests.weight.to_numpy()

        # Splits are dealt out into the parts, or single tests where splits are too few for a range.
        dealt = splits[kept] if pool.splits >= 3 else np.arange(len(tests))
        groups = tests.assign(part=dealt % RANGE_PARTS).groupby(["label", "part"]).indices
        self._strata = list(in_order(self._stratum, sorted(groups.items()), threads))

    def _matrix(self, tests: np.ndarray, weights: np.ndarray) -> VoteMatrix:
        return VoteMatrix(self._votes[:, tests], self._labels[tests], weights / weights.sum())

    def _stratum(self, group: tuple[tuple[int, int], np.ndarray]) -> _Stratum:
        (label, part), tests = group
        weights = self._weights[tests]
        matrix = self._matrix(tests, weights)
        errors = [*map(matrix.over_rows, matrix.row_errors(CURVE_SIZES).T), matrix.limit_error]
        return _Stratum(label, part, tests, weights.sum(), np.array(errors), disagreements(matrix))

    def measure(self, label: int | None, balanced: bool) -> tuple[np.ndarray, SizeMeasures]:
        """Return the error at `CURVE_SIZES` and what follows from it, for one class or for all."""
        strata = [each for each in self._strata if label is None or each.label == label]
        parts = [[each for each in strata if each.part == part] for part in range(RANGE_PARTS)]
        subsets = [strata, *(part for part in parts if part)]
        errors = np.array([self._errors(subset, balanced) for subset in subsets])
        needed = np.array([self._members_needed(subset, balanced) for subset in subsets])
        left = dict(zip(CURVE_SIZES, errors[:, :-1].T - errors[:, -1], strict=True))
        curve, limit = errors[0, :-1], errors[0, -1]
        lowest = int(curve.round(12).argmin())
        return curve, SizeMeasures(
            members_needed=_with_range(needed),
            left_25=_with_range(left[25]),
            left_101=_with_range(left[101]),
            left_501=_with_range(left[501]),
            limit_error=limit,
            lowest_size=int(CURVE_SIZES[lowest]),
            upturn=curve[lowest:].max() - curve[lowest],
        )

    def _errors(self, strata: list[_Stratum], balanced: bool) -> np.ndarray:
        shares = _scales(strata, balanced) * [each.weight for each in strata]
        return np.average([each.errors for each in strata], axis=0, weights=shares)

    def _members_needed(self, strata: list[_Stratum], balanced: bool) -> float:
        scales = _scales(strata, balanced)
        if self._classes > 2:
            shares = scales * [each.weight for each in strata]
            curve = np.average([each.disagreements for each in strata], axis=0, weights=shares)
            return interpolated_members_needed(curve)
        tests = np.concatenate([each.tests for each in strata])
        weights = self._weights[tests] * np.repeat(scales, [len(each.tests) for each in strata])
        return self._matrix(tests, weights).members_needed(ENOUGH_DISAGREEMENT) or np.inf


def _scales(strata: list[_Stratum], balanced: bool) -> np.ndarray:
    """Return a factor for each stratum's weight, which makes classes count alike if `balanced`."""
    if not balanced:
        return np.ones(len(strata))
    labels = [each.label for each in strata]
    return 1 / np.bincount(labels, [each.weight for each in strata])[labels]


def _with_range(values: np.ndarray) -> Estimate:
    """Return the first value, which is that of all the tests, with the range of it and the parts'.

    The first need not lie between the others, because the parts weigh the classes differently.
    """
    ends = (values[0], values.min(), values.max())
    return Estimate(*(np.nan if np.isinf(value) else float(value) for value in ends))


def disagreements(matrix: VoteMatrix) -> np.ndarray:
    """Return how often two ensembles disagree at each searched size: exact where that is cheap."""
    curve = [
        matrix.disagreement(size) if size in CURVE_SIZES else matrix.rough_disagreement(size)
        for size in _SEARCHED_SIZES.tolist()
    ]
    return np.array(curve)


def interpolated_members_needed(curve: np.ndarray, tolerance: float = ENOUGH_DISAGREEMENT) -> float:
    """Read the members needed off a curve of `disagreements`, as a power law between its points.

    With more than two classes an exact search is slow.
    """
    if curve[0] < tolerance:
        return 1
    if curve[-1] >= tolerance:
        return np.inf
    end = np.argmax(curve < tolerance)
    high, low = np.log(np.maximum(curve[end - 1 : end + 1], 1e-300))
    start, stop = np.log(_SEARCHED_SIZES[end - 1 : end + 1])
    log_size = start + (stop - start) * (high - np.log(tolerance)) / (high - low)
    size = math.floor(np.exp(log_size)) + 1
    return size if size % 2 else size + 1
