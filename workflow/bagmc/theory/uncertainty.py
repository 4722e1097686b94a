"""Estimates from a sample of members, and their intervals."""

import math
from dataclasses import dataclass
from enum import Enum
from statistics import NormalDist
from typing import Any

import numpy as np


class Scale(Enum):
    """The power of an estimate that is about normal, so that its interval is symmetric."""

    LINEAR = 1
    CUBE_ROOT = 1 / 3
    """For sums over the few rows in doubt, which are skewed as a gamma variable is."""
    LOG = 0
    """For ratios of variances."""


@dataclass
class Figure:
    """An estimate and its standard error: numbers, or arrays of one shape."""

    value: Any
    se: Any
    degrees_of_freedom: float = math.inf
    scale: Scale = Scale.LINEAR
    bounds: tuple[float, float] = (0, math.inf)

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """Return the ends that hold the true value with probability `level`."""
        margin = student_quantile((1 + level) / 2, self.degrees_of_freedom) * self.se
        low, high = (np.clip(self._moved(by), *self.bounds) for by in (-margin, margin))
        return low, high

    def _moved(self, margin: Any) -> Any:
        if self.scale is Scale.LINEAR:
            return self.value + margin
        relative = margin / np.maximum(self.value, np.finfo(float).tiny)
        if self.scale is Scale.LOG:
            return self.value * np.exp(np.minimum(relative, 50))
        return self.value * np.clip(1 + relative / 3, 0, 1e50) ** 3


def pooled_ratio(ratios: Figure, ampmc_variances: np.ndarray) -> Figure:
    """Return the ratio of the variances summed over independent splits, from [split, size].

    A split whose ratio is NaN has no variance to add.
    """
    weights = np.where(np.isnan(ratios.value), 0, ampmc_variances)
    totals = weights.sum(axis=0)
    weights = weights / np.where(totals > 0, totals, np.nan)
    value = (weights * np.nan_to_num(ratios.value)).sum(axis=0)
    se = np.sqrt(((weights * np.nan_to_num(ratios.se)) ** 2).sum(axis=0))
    return Figure(value, se, ratios.degrees_of_freedom * len(weights), Scale.LOG)


def student_quantile(probability: float, degrees_of_freedom: float) -> float:
    """Return an upper quantile of Student's t, by Wallace's approximation.

    It is within 1% from three degrees of freedom up, and spares jobs the import of SciPy.
    """
    normal = NormalDist().inv_cdf(probability)
    if math.isinf(degrees_of_freedom):
        return normal
    corrected = normal * (8 * degrees_of_freedom + 3) / (8 * degrees_of_freedom + 1)
    return math.sqrt(degrees_of_freedom * math.expm1(corrected**2 / degrees_of_freedom))
