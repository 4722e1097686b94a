"""Bagging and Monte Carlo ensemble classification, compared exactly."""

from importlib import import_module

TYPE_CHECKING = False  # Every job imports this module, and `typing` is slow to import.
if TYPE_CHECKING:
    from bagmc.classifiers.ampmc import AmpMCClassifier
    from bagmc.classifiers.bagged import BaggedClassifier
    from bagmc.classifiers.bagged_trees import BaggedTreesClassifier
    from bagmc.classifiers.random_forest import RandomForestClassifier
    from bagmc.datasets.frame import read
    from bagmc.errors import InputError, InputWarning
    from bagmc.frames.table_encoder import TableEncoder
    from bagmc.results.loading import load
    from bagmc.theory.matrix import MonteCarloMatrix
    from bagmc.theory.models.member_importances import importance_stability

__all__ = [
    "AmpMCClassifier",
    "BaggedClassifier",
    "BaggedTreesClassifier",
    "InputError",
    "InputWarning",
    "MonteCarloMatrix",
    "RandomForestClassifier",
    "TableEncoder",
    "importance_stability",
    "load",
    "read",
]

# Loaded on first use, because every job of the workflow pays for what this package imports.
_HOMES = {
    "AmpMCClassifier": "bagmc.classifiers.ampmc",
    "BaggedClassifier": "bagmc.classifiers.bagged",
    "BaggedTreesClassifier": "bagmc.classifiers.bagged_trees",
    "InputError": "bagmc.errors",
    "InputWarning": "bagmc.errors",
    "MonteCarloMatrix": "bagmc.theory.matrix",
    "RandomForestClassifier": "bagmc.classifiers.random_forest",
    "TableEncoder": "bagmc.frames.table_encoder",
    "importance_stability": "bagmc.theory.models.member_importances",
    "load": "bagmc.results.loading",
    "read": "bagmc.datasets.frame",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'bagmc' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
