"""Fewer training rows, or noisier labels. Test rows are never touched.

The draws depend on the split and not on the recipe. So recipes are paired, a smaller fraction lies
within a larger one, and more noise keeps the wrong labels of less.
"""

from dataclasses import replace

import numpy as np

from bagmc.datasets.splits import SplitRows
from bagmc.datasets.table import Table
from bagmc.seeds import derive_seed


def with_fewer_rows(table: Table, rows: SplitRows, fraction: float, seed: int) -> SplitRows:
    """Keep this fraction of each class's training rows, and at least one of each."""
    if fraction == 1:
        return rows
    shuffled = np.random.default_rng(derive_seed(seed, "fraction")).permutation(rows.train)
    labels = table.labels[shuffled]
    by_class = [shuffled[labels == label] for label in np.unique(labels)]
    kept = [members[: max(1, round(fraction * len(members)))] for members in by_class]
    return rows._replace(train=rows.train[np.isin(rows.train, np.concatenate(kept))])


def with_label_noise(table: Table, rows: SplitRows, noise: float, seed: int) -> Table:
    """Give this share of the training rows another class, drawn evenly from the others."""
    if not noise:
        return table
    generator, classes = np.random.default_rng(derive_seed(seed, "noise")), len(table.classes)
    order = generator.permutation(len(table.labels))
    shifts = generator.integers(1, classes, len(table.labels))
    changed = order[np.isin(order, rows.train)][: round(noise * len(rows.train))]
    labels = table.labels.copy()
    labels[changed] = (labels[changed] + shifts[changed]) % classes
    return replace(table, labels=labels)
