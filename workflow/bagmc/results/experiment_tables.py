"""The tables that set the runs of bagging and AmpMC beside the theory."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bagmc.results.claims import claims_table
from bagmc.stats.cells import Cell, read_cells
from bagmc.stats.inputs import DatasetOutputs
from bagmc.theory.variance import variance_ratio

_METHODS = ("bagging", "ampmc")
_SMALLEST_SHOWN_PROBABILITY = 1e-9


def experiment_tables(datasets: list[DatasetOutputs]) -> dict[str, pd.DataFrame]:
    """Return the tables `curves`, `runs`, `splits`, `distributions` and `claims`."""
    cells = read_cells(datasets)
    parts = {"curves": _curves, "runs": _runs, "splits": _splits, "distributions": _distributions}
    tables = {
        name: pd.concat(
            [_frame(cell, columns) for cell in cells for columns in part(cell)], ignore_index=True
        )
        for name, part in parts.items()
    }
    tables["splits"] = tables["splits"].astype({"members_needed": "Int64"})
    return tables | {"claims": claims_table(cells)}


def _frame(cell: Cell, columns: dict) -> pd.DataFrame:
    """Flatten arrays that broadcast against each other. Strings are the same on every line."""
    arrays = {name: value for name, value in columns.items() if not isinstance(value, str)}
    flat = zip(arrays, np.broadcast_arrays(*arrays.values()), strict=True)
    names = {"dataset": cell.dataset, "recipe": cell.recipe}
    return pd.DataFrame(names | columns | {name: array.ravel() for name, array in flat})


def _curves(cell: Cell) -> Iterator[dict]:
    theory = cell.theory
    for method in _METHODS:
        runs, is_bagging = getattr(cell, method), method == "bagging"
        errors = runs["errors"]
        yield {
            "split": np.arange(len(errors))[:, None],
            "method": method,
            "size": cell.sizes,
            "mean": errors.mean(axis=1),
            "variance": (errors - errors[:, :1]).var(axis=1, ddof=1)
            if errors.shape[1] > 1
            else np.nan,
            "theory_mean": theory["error"],
            "theory_variance": theory[f"{method}_variance"],
            "draws": "independent" if cell.full and is_bagging else "resampled",
            "extrapolated": cell.out_of_sample & (cell.sizes > cell.members),
            "estimated": theory["estimated"] & is_bagging,
            "theory_variance_se": theory["bagging_variance_se"] * is_bagging,
            "variance_ratio": _ratios(cell),
            "hypotheses": runs["hypotheses"],
        }


def _ratios(cell: Cell) -> np.ndarray:
    names = ("bagging_variance", "ampmc_variance", "bagging_variance_se")
    return variance_ratio(*(cell.theory[name] for name in names))


def _runs(cell: Cell) -> Iterator[dict]:
    for method in _METHODS:
        errors = getattr(cell, method)["errors"].transpose(0, 2, 1)
        split, place, repetition = np.indices(errors.shape, sparse=True)
        yield {
            "split": split,
            "method": method,
            "size": cell.sizes[place],
            "repetition": repetition,
            "error": errors,
        }


def _splits(cell: Cell) -> Iterator[dict]:
    theory = cell.theory
    ratios = _ratios(cell)
    yield {
        "split": np.arange(len(ratios)),
        **{name: theory[name] for name in ("test_rows", "members", "single_error", "member_error")},
        "ensemble_error": cell.bagging["errors"][:, :, -1].mean(axis=1),
        **{
            name: theory[name]
            for name in ("limit_error", "amplifiable_share", "phi1", "mean_correlation")
        },
        "variance_ratio": ratios[:, -1],
        "members_needed": theory["members_needed"],
    }


def _distributions(cell: Cell) -> Iterator[dict]:
    for size, exact in zip(cell.shown_sizes, cell.theory["shown_distribution"][0], strict=True):
        rows = len(exact) - 1
        wrong = np.rint(cell.ampmc["errors"][0, :, size // 2] * rows).astype(int)
        observed = np.bincount(wrong, minlength=rows + 1) / len(wrong)
        first, last = np.flatnonzero((exact > _SMALLEST_SHOWN_PROBABILITY) | (observed > 0))[
            [0, -1]
        ]
        counts = np.arange(first, last + 1)
        yield {
            "split": 0,
            "size": size,
            "error": counts / rows,
            "exact_probability": exact[counts],
            "observed_share": observed[counts],
        }
