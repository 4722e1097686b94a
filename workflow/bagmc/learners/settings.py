"""A learner as a recipe names it, and as a job takes it."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Learner:
    name: str
    """A built-in learner's name, or a classifier's import path."""
    parameters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ResolvedLearner:
    """A learner with its defaults filled in, so that a job needs no registry."""

    backend: str
    """The module whose `Trainer` trains its members."""
    settings: dict[str, Any]
    """The first argument of that `Trainer`."""
    modules: list[str]
    """The other modules that it loads by name."""
