"""The steps of preprocessing that take options, as a recipe names them."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class SelectionStep:
    method: str
    """A module of `selectors`."""
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class TextEncoder:
    name: str
    """A module of `encoders`."""
    options: dict[str, Any] = field(default_factory=dict)
