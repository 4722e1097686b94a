"""Artificial Monte Carlo matrices, with exactly the Φ₁ and X_u that are asked for.

Row and column sums are chosen first, with one total. Ryser's greedy method makes a matrix with
those sums, and trades between rows shuffle it. No sum that Φ₁ or X_u counts is ever exactly half.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bagmc.errors import InputError

MAX_CELLS = 4_000_000
_NARROWEST, _WIDEST = 1e-4, 10.0
_CORRELATION_TOLERANCE = 0.002


@dataclass
class ArtificialSettings:
    """The keys of a dataset's `artificial` entry, with their defaults."""

    xu: float
    phi1: float | None = None
    rows: int = 100
    members: int = 100
    accuracy: float = 0.54
    row_spread: float = 0.2
    member_spread: float = 0.05
    correlation: float | None = None


def check(settings: dict) -> None:
    """Raise InputError if no matrix has these settings."""
    _sums(settings)


def build(settings: dict, seed: int) -> np.ndarray:
    """Return [row, member]: whether the member is right."""
    generator = np.random.default_rng(seed)
    row_sums, remaining = map(generator.permutation, _sums(settings))
    right = np.zeros((len(row_sums), len(remaining)), bool)
    for row, count in zip(right, row_sums, strict=True):
        # The members with the most right answers left to give, with ties in random order.
        row[np.lexsort((generator.random(len(remaining)), -remaining))[:count]] = True
        remaining -= row
    for _ in range(8 * len(right).bit_length()):
        _trade(right, generator)
    return right


def _trade(right: np.ndarray, generator: np.random.Generator) -> None:
    """Pair the rows off, and within each pair shuffle the members that are right on just one."""
    first, second = generator.permutation(len(right))[: len(right) // 2 * 2].reshape(2, -1)
    pair, member = np.nonzero(right[first] != right[second])
    shuffled = right[first[pair], member][np.argsort(pair + generator.random(len(pair)))]
    right[first[pair], member], right[second[pair], member] = shuffled, ~shuffled


def _sums(given: dict) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of right members for each row, and of right rows for each member."""
    settings = ArtificialSettings(**given)
    if settings.rows * settings.members > MAX_CELLS:
        raise InputError(f"An artificial matrix has at most {MAX_CELLS:,} cells (rows × members).")
    if "correlation" in given and "member_spread" in given:
        raise InputError("correlation is set through member_spread: give only one of the two.")
    total = round(settings.accuracy * settings.rows * settings.members)
    by_row = _Margin("xu", settings.xu, "rows", settings.rows, settings.members, total)
    by_member = _Margin("phi1", settings.phi1, "members", settings.members, settings.rows, total)
    row_sums = by_row.stretched(min(settings.row_spread, _WIDEST))
    if settings.correlation is None:
        shape = by_member.shifted if settings.phi1 is None else by_member.stretched
        member_sums = shape(min(settings.member_spread, _WIDEST))
    else:
        member_sums = _correlated_sums(by_member, row_sums, settings.correlation)
    if not _realisable(row_sums, member_sums):
        lever = "member_spread" if settings.correlation is None else "correlation"
        raise InputError(
            "No matrix has rows and members that both differ so widely: a member that is nearly "
            f"always right leaves no row that is nearly always wrong. Lower row_spread or {lever}, "
            "or choose an accuracy nearer to what xu and phi1 suggest."
        )
    return row_sums, member_sums


def _realisable(row_sums: np.ndarray, member_sums: np.ndarray) -> bool:
    """Say whether any matrix has these sums, by the Gale–Ryser theorem."""
    counts = np.bincount(row_sums, minlength=len(member_sums) + 1)
    reaching = len(row_sums) - np.cumsum(counts)[:-1]
    return bool(np.all(np.cumsum(np.sort(member_sums)[::-1]) <= np.cumsum(reaching)))


class _Margin:
    """The sums of the rows, or of the members: `count` numbers from 0 to `length`.

    They add up to `total`, and `percent` of them are over half. `key` and `what` are for messages.
    """

    def __init__(
        self, key: str, percent: float | None, what: str, count: int, length: int, total: int
    ) -> None:
        self.length, self.total = length, total
        if percent is None:
            self.scores = _normal_scores(count, 0)
            self.low, self.high = np.zeros(count), np.full(count, length)
            return
        above = round(percent * count / 100)
        if abs(above - percent * count / 100) > 1e-9:
            raise InputError(
                f"{key}: {percent:g}% of {count} {what} is not a whole number. "
                f"Change {what} or {key}."
            )
        self.scores = np.append(_normal_scores(above, 0.5), -_normal_scores(count - above, 0.5))
        self.low = np.where(self.scores > 0, length // 2 + 1, 0)
        self.high = np.where(self.scores > 0, length, (length - 1) // 2)
        least, most = self.low.sum() / (count * length), self.high.sum() / (count * length)
        if not self.low.sum() <= total <= self.high.sum():
            raise InputError(
                f"With {key}: {percent:g} the accuracy must be from {least:.4g} to {most:.4g}, "
                f"not {total / (count * length):.4g}. Change accuracy or {key}."
            )

    def shifted(self, spread: float) -> np.ndarray:
        """A normal curve, moved to meet the total. With no spread, the sums vary least."""
        return self._fit_total(lambda shift: shift + spread * self.scores)

    def stretched(self, spread: float) -> np.ndarray:
        """Two halves of a normal curve at ½, one widened and one narrowed to meet the total."""
        distances, sides = max(spread, _NARROWEST) * self.scores, np.sign(self.scores)
        return self._fit_total(lambda tilt: 0.5 + distances * np.exp(tilt * sides))

    def _fit_total(self, shares: Callable[[float], np.ndarray]) -> np.ndarray:
        """Find the argument at which `shares` meets the total, and round by largest remainder."""

        def bounded(argument: float) -> np.ndarray:
            return np.clip(shares(argument) * self.length, self.low, self.high)

        ideal = bounded(_bisect(lambda argument: bounded(argument).sum(), self.total, -60, 60))
        sums = np.floor(ideal).astype(int)
        remainders = np.where(sums < self.high, ideal - sums, -1)
        sums[np.argsort(-remainders, kind="stable")[: self.total - sums.sum()]] += 1
        return sums


def _correlated_sums(margin: _Margin, row_sums: np.ndarray, correlation: float) -> np.ndarray:
    """Spread the members' sums until their variance gives the rows this mean correlation."""
    p = row_sums / len(margin.scores)
    deviations = np.sqrt(p * (1 - p))
    # The variance of the members' sums is own + correlation × shared.
    own = (deviations**2).sum()
    shared = deviations.sum() ** 2 - own
    if correlation < (floor := -1 / (len(p) - 1)) or shared <= 0:
        raise InputError(
            f"The mean correlation between {len(p)} rows cannot be below {floor:.4g}, and needs "
            "two rows on which members differ. Raise correlation, or change rows."
        )

    def reached(spread: float) -> float:
        return float((margin.shifted(spread).var() - own) / shared)

    spread = _bisect(reached, correlation, 0, _WIDEST, steps=24)
    if abs(reached(spread) - correlation) > _CORRELATION_TOLERANCE + abs(correlation) / 50:
        raise InputError(
            f"These members cannot give a correlation of {correlation:g}: the nearest is "
            f"{reached(spread):.3g}. Change correlation, leave out phi1, or add members."
        )
    return margin.shifted(spread)


def _normal_scores(count: int, start: float) -> np.ndarray:
    """Evenly spaced quantiles of the standard normal distribution, from `start` up."""
    quantile = NormalDist().inv_cdf
    return np.array([quantile(start + (1 - start) * (i + 0.5) / count) for i in range(count)])


def _bisect(
    rising: Callable[[float], float], target: float, low: float, high: float, steps: int = 48
) -> float:
    """Return by bisection the last point at which a rising function is not above its target."""
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) <= target else (low, middle)
    return low
