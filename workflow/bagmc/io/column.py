"""A column once it has a type."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

MAX_INDICATORS = 100
"""The most columns that one column of categories becomes under one-hot encoding."""


@dataclass
class Column:
    """One predictor: float64 with NaN for missing, or int32 codes of `categories` with -1."""

    name: str
    kind: Literal["numeric", "categorical", "text"]
    values: np.ndarray
    categories: list[str] = field(default_factory=list)

    def strings(self) -> list[str]:
        """Return each row's category or text, and '' where it is missing."""
        spellings = [*self.categories, ""]
        return [spellings[code] for code in self.values.tolist()]
