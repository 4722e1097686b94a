"""The scale and ticks of a panel's axis."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from bagmc.report.panel import Axis


class Ruler:
    """An axis fitted to its values: its ticks, and where on the panel a value lies."""

    def __init__(self, axis: Axis, values: np.ndarray, ticks: int) -> None:
        self._log = axis.log
        self._ends = self._scaled(axis.limits) if axis.limits else self._fit(values)
        self.ticks = self._round_ticks(axis, ticks) if axis.ticks is None else axis.ticks

    def place(self, values: Any, start: float, stop: float) -> np.ndarray:
        share = (self._scaled(values) - self._ends[0]) / (self._ends[1] - self._ends[0])
        return start + np.clip(share, 0, 1) * (stop - start)

    def _scaled(self, values: Any) -> np.ndarray:
        values = np.asarray(values, float)
        if not self._log:
            return values
        logs = np.log10(values, out=np.full(values.shape, np.nan), where=values > 0)
        return np.where(np.isinf(values), values, logs)

    def _fit(self, values: np.ndarray) -> np.ndarray:
        scaled = self._scaled(values)
        scaled = scaled[np.isfinite(scaled)]
        low, high = (scaled.min(), scaled.max()) if len(scaled) else (0, 1)
        margin = 0.05 * (high - low) if high - low > 1e-6 else 0.3 if self._log else 1
        grounded = low == 0 and not self._log
        return np.array([low if grounded else low - margin, high + margin])

    def _round_ticks(self, axis: Axis, count: int) -> dict[float, str]:
        found = self._log_ticks(count) if axis.log else self._linear_ticks(count, axis.whole)
        return found or self._linear_ticks(count, whole=False)

    def _linear_ticks(self, count: int, whole: bool) -> dict[float, str]:
        low, high = np.sort(10**self._ends if self._log else self._ends)
        locator = MaxNLocator(count, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=2 - whole)
        slack = 1e-9 * (high - low)
        return {
            tick: _number(tick)
            for tick in locator.tick_values(low, high)
            if low - slack <= tick <= high + slack
        }

    def _log_ticks(self, count: int) -> dict[float, str]:
        """Return round ticks, or none if the axis is so short that linear ones serve better."""
        low, high = self._ends
        stride = int(np.ceil((high - low) / count))
        powers = [p for p in range(int(np.floor(low)), int(high) + 1) if p % stride == 0]
        for leads in ((1,), (1, 3), (1, 2, 5)):
            ticks = [lead * 10.0**power for power in powers for lead in leads]
            ticks = [tick for tick in ticks if low <= np.log10(tick) <= high]
            if len(ticks) >= 3 or stride > 1:
                return {tick: _power(tick) for tick in ticks}
        return {}


def _number(value: float) -> str:
    return f"{round(value, 12) + 0:,.10g}".replace("-", "−")


def _power(value: float) -> str:
    if 1e-3 <= value < 1e5:
        return _number(value)
    lead, exponent = f"{value:.0e}".split("e")
    raised = str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"10{raised}" if lead == "1" else f"{lead}·10{raised}"
