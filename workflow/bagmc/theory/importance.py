"""How far the ranking of columns by their mean importance depends on the seed.

Up to half the pool, pairs of disjoint ensembles give unbiased figures. Larger ensembles are
simulated around *plausible means*: the pool's own means would not do, as their noise sets apart
columns that are really alike.
"""

from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from bagmc.errors import InputError
from bagmc.theory.inputs import check_level
from bagmc.theory.votes import checked_sizes

_FEWEST_MEMBERS = 4
_CELLS_PER_SIZE = 2**19
_FEWEST_PAIRS, _MOST_PAIRS = 32, 4_096
_PRIOR_POINTS, _PRIOR_STEPS = 200, 30
_SMOOTHING = 0.5


def rank_stability(
    importances: ArrayLike, sizes: ArrayLike, top: int = 10, level: float = 0.95
) -> pd.DataFrame:
    """Predict how alike two ensembles of new members rank the columns.

    `importances` is [member, column], and an ensemble ranks by its members' mean. The result has
    the columns of `bagmc.importance_stability`.
    """
    values, sizes = np.asarray(importances, float), checked_sizes(sizes)
    check_level(level)
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top is a number of columns, such as 10, not {top!r}.")
    if values.ndim != 2 or len(values) < _FEWEST_MEMBERS or values.shape[1] < 2:
        raise InputError(
            f"A ranking's stability needs the importances of at least {_FEWEST_MEMBERS} members "
            f"for 2 columns, not of shape {values.shape}."
        )
    rankings = _Rankings(values, min(top, values.shape[1]))
    found = np.array([rankings.estimate(size, level) for size in sizes.tolist()])
    correlation, overlap = found[..., 0].clip(-1, 1), found[..., 1].clip(0, rankings.top)
    ends = ("", "_low", "_high")
    return pd.DataFrame(
        {
            "size": sizes,
            **{f"correlation{end}": each for end, each in zip(ends, correlation.T, strict=True)},
            "top": rankings.top,
            **{f"top_overlap{end}": each for end, each in zip(ends, overlap.T, strict=True)},
            "extrapolated": sizes > rankings.half,
        }
    )


class _Rankings:
    def __init__(self, values: np.ndarray, top: int) -> None:
        self.top, self.half = top, len(values) // 2
        self._values = values
        members, columns = values.shape
        generator = np.random.default_rng(0)
        pairs = int(np.clip(_CELLS_PER_SIZE // columns, _FEWEST_PAIRS, _MOST_PAIRS))
        self._pairs = pairs
        side = int(np.sqrt(pairs))
        deviations = (values - values.mean(axis=0)) / np.sqrt(members - 1)
        self._noise = generator.standard_normal((2, side, members)) @ deviations
        self._means = _plausible_means(values, side, generator)

    def estimate(self, size: int, level: float) -> np.ndarray:
        from statistics import NormalDist

        within = min(size, self.half)
        drawn = self._disjoint(within)
        value = drawn.mean(axis=0)
        z = NormalDist().inv_cdf((1 + level) / 2)
        margin = z * drawn.std(axis=0) * np.sqrt(2 * within / len(self._values) + 1 / len(drawn))
        if size > self.half:
            here, there = self._simulated(size), self._simulated(within)
            value = here.mean(axis=0) + (value - there.mean(axis=0)) * within / size
            margin = np.hypot(margin * within / size, z * here.std(axis=0))
        return np.array([value, value - margin, value + margin])

    def _disjoint(self, size: int) -> np.ndarray:
        members = len(self._values)
        places = np.tile(np.arange(members), (min(self._pairs, 1000), 1))
        places = np.random.default_rng(size).permuted(places, axis=1)
        first, second = places < size, places >= members - size
        return _agreement(first @ self._values, second @ self._values, self.top)

    def _simulated(self, size: int) -> np.ndarray:
        first, second = self._means[:, None] + self._noise[:, None] / np.sqrt(size)
        return _agreement(first, second, self.top).mean(axis=1)


def _plausible_means(values: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Draw the true means [draw, column] from their posterior, under a prior fitted to them all."""
    means = values.mean(axis=0)
    errors = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    varies = np.flatnonzero(errors > 0)
    drawn = np.tile(means, (count, 1))
    if not len(varies):
        return drawn
    means, errors = means[varies], errors[varies]
    points = np.quantile(means, np.linspace(0, 1, min(len(means), _PRIOR_POINTS)))
    distances = ((means[:, None] - points) / errors[:, None]) ** 2
    likelihoods = np.exp((distances.min(axis=1, keepdims=True) - distances) / 2)
    posterior = likelihoods / likelihoods.sum(axis=1, keepdims=True)
    for _ in range(_PRIOR_STEPS):
        posterior = likelihoods * posterior.mean(axis=0)
        posterior /= posterior.sum(axis=1, keepdims=True)
    bounds = posterior.cumsum(axis=1)[:, :-1]
    for row in drawn:
        chosen = points[(generator.random((len(means), 1)) > bounds).sum(axis=1)]
        row[varies] = chosen + _SMOOTHING * errors * generator.standard_normal(len(means))
    return drawn


def _agreement(first: np.ndarray, second: np.ndarray, top: int) -> np.ndarray:
    """Return [..., (Spearman's correlation, columns in both tops)] of importances [..., column]."""
    (ranks, in_top), (other_ranks, in_other_top) = _ranked(first, top), _ranked(second, top)
    return np.stack([np.vecdot(ranks, other_ranks), np.vecdot(in_top, in_other_top)], axis=-1)


def _ranked(values: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Return standardised ranks, and each column's chance to be in the top if lots settle ties."""
    ranks = rankdata(values, axis=-1) - (values.shape[-1] + 1) / 2
    ranks /= np.maximum(np.linalg.norm(ranks, axis=-1, keepdims=True), 0.5)
    last = np.partition(values, -top, axis=-1)[..., [-top]]
    above, tied = values > last, values == last
    places_left = top - above.sum(axis=-1, keepdims=True)
    return ranks, above + tied * places_left / tied.sum(axis=-1, keepdims=True)
