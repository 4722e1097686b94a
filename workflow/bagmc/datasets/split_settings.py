"""How a study holds out test rows."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SplitSettings:
    """Exactly one of `test_fraction` and `folds` is set."""

    test_fraction: float | None = None
    folds: int | None = None
    repeats: int = 1
    stratify: bool = True


@dataclass(frozen=True)
class TrainingRowSettings:
    """What a recipe does to each split's training rows before anything is fitted."""

    train_fraction: float = 1.0
    label_noise: float = 0.0
