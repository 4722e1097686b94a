"""How a study holds out test rows."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SplitSettings:
    """Exactly one of `test_fraction` and `folds` is set."""

    test_fraction: float | None = None
    folds: int | None = None
    repeats: int = 1
    stratify: bool = True
