"""How well each column goes with the target."""

import numpy as np

# Correlations that are equal but for rounding must tie, as those of a yes/no pair of indicators do.
DECIMALS = 10


def unit_columns(x: np.ndarray) -> np.ndarray:
    """Return columns centred and of length 1, whose products are Pearson's r. Constants are 0."""
    unit = x - x[0]
    unit -= unit.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", unit, unit))
    unit /= np.where(lengths > 0, lengths, 1)
    return unit


def target_correlations(unit: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each unit column's correlation ratio with the classes: for two classes, |r|."""
    explained = np.zeros(unit.shape[1])
    for label in np.unique(y):
        in_class = y == label
        explained += unit.sum(axis=0, where=in_class[:, None]) ** 2 / in_class.sum()
    return np.sqrt(explained).round(DECIMALS)
