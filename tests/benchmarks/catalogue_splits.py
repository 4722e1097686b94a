"""A catalogue dataset, taken through the workflow's own jobs without the workflow."""

from dataclasses import asdict

from bagmc.datasets.catalogue import describe
from bagmc.learners.pool import Pool
from bagmc.learners.registry import resolve
from bagmc.pipeline.steps import download, pool, read, scale

SEED = 2005
OFFLINE = [
    *("pima", "haberman", "hepatitis", "german", "wisconsin", "wdbc", "ionosphere"),
    *("cleveland", "hypothyroid", "spectf", "mammographic", "saheart"),
]


def prepare(name, folder):
    """Hold out a third of the rows, or the dataset's own test rows. Return the prepared file."""
    about, files = describe({"name": name}), []
    for place, file in enumerate(about["files"]):
        path = folder / f"{name}.{place}"
        download.run(path, 1, file, str(folder / "downloads"))
        files.append(file | {"path": str(path)})
    table, prepared = folder / f"{name}.table", folder / f"{name}.prepared"
    read.run(table, 1, name, files, about["reading"], 0, 0)
    split = {"test_fraction": 0.333, "repeats": 1}
    scale.run(prepared, 1, str(table), None, split, SEED, name, "onehot", "none")
    return prepared


def train(name, prepared, repetitions, positions, learner="tree"):
    """Train a full pool on one thread, and return its reference."""
    path = prepared.with_suffix(f".{learner}")
    grid = [0, repetitions], [0, positions]
    pool.run(path, 1, str(prepared), resolve({"name": learner}), SEED, name, [0, 1], *grid)
    return asdict(Pool([str(path)], 1, repetitions, positions, repetitions * positions, True))
