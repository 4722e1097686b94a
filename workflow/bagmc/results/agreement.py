"""Whether two reports agree: exactly, within seed error, or not at all."""

import json
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bagmc.results.loading import Results
from bagmc.results.table_files import existing

_LEVEL = 0.01


class ErrorPair(NamedTuple):
    """Bagging's error on one dataset and recipe, in two reports."""

    dataset: str
    recipe: str
    first: float
    second: float
    margin: float
    """The largest difference that seeds explain."""

    @property
    def differs(self) -> bool:
        return abs(self.first - self.second) > self.margin


class ProvenanceDifference(NamedTuple):
    """A value is None where its report lacks the key."""

    keys: tuple[str, ...]
    first: Any
    second: Any


def same_tables(first: Results, second: Results) -> bool:
    return first.tables == second.tables and all(
        _same_table(first[name], second[name]) for name in first.tables
    )


def _same_table(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Compare tables whatever the order in which their studies listed datasets and recipes."""
    if list(first) != list(second):
        return False
    keys = [key for key in ("claim", "dataset", "recipe") if key in first]
    first, second = (t.sort_values(keys, kind="stable", ignore_index=True) for t in (first, second))
    return first.equals(second)


def error_pairs(first: Results, second: Results) -> list[ErrorPair]:
    """Compare each dataset and recipe that both reports have, at the largest size of both."""
    first_curves, second_curves = _bagging_curves(first), _bagging_curves(second)
    shared = [pool for pool in first_curves if pool in second_curves]
    pairs = []
    for dataset, recipe in shared:
        first_curve, second_curve = first_curves[dataset, recipe], second_curves[dataset, recipe]
        size = min(first_curve["size"].max(), second_curve["size"].max())
        same_rows = np.array_equal(
            first.matrix(dataset, recipe).lines, second.matrix(dataset, recipe).lines
        )
        first_error, first_variance = _error(first, first_curve, size, same_rows)
        second_error, second_variance = _error(second, second_curve, size, same_rows)
        critical = NormalDist().inv_cdf(1 - _LEVEL / 2 / len(shared))
        margin = critical * np.sqrt(first_variance + second_variance)
        pairs.append(ErrorPair(dataset, recipe, first_error, second_error, margin))
    return pairs


def _bagging_curves(report: Results) -> dict[tuple, pd.DataFrame]:
    curves = report.curves[report.curves.method == "bagging"]
    return dict(iter(curves.groupby(["dataset", "recipe"])))


def _error(report: Results, curve: pd.DataFrame, size: int, same_rows: bool) -> tuple[float, float]:
    """Return bagging's mean error at a size, and its variance over the study's seed."""
    dataset, recipe = curve[["dataset", "recipe"]].iloc[0]
    splits = report.select("splits", dataset=dataset, recipe=recipe)
    members = splits.members.iloc[0]
    rows = min(splits.test_rows.sum(), report.select("datasets", dataset=dataset).rows.iloc[0])
    error = float(curve["mean"][curve["size"] == size].mean())

    # Ensembles redrawn from a small pool are worth no more than the members that it holds.
    ensembles = min(_provenance(report)["settings"]["repetitions"], max(1, members / size))
    variances = curve[curve["size"] <= min(size, members)].groupby("size").theory_variance.mean()
    # One row's worth is added, so that a pool which never varied still has a margin.
    variance = (variances.iloc[-1] / len(splits) + rows**-2.0) / ensembles
    if not same_rows:
        variance += (error * (1 - error) + 1 / rows) / rows
    return error, variance


def provenance_differences(
    first: Results, second: Results, keys: list[str]
) -> list[ProvenanceDifference]:
    """Return where two reports' provenance.json differ, under these of its keys."""
    ours, theirs = _provenance(first), _provenance(second)
    return [found for key in keys for found in _differences((key,), ours[key], theirs[key])]


def _provenance(report: Results) -> dict[str, Any]:
    return json.loads(existing(report.folder / "provenance.json").read_bytes())


def _differences(keys: tuple[str, ...], first: Any, second: Any) -> Iterator[ProvenanceDifference]:
    first, second = _by_name(first), _by_name(second)
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from _differences((*keys, key), first.get(key), second.get(key))
    elif first != second:
        yield ProvenanceDifference(keys, first, second)


def _by_name(value: Any) -> Any:
    """Turn a list of named entries, such as recipes, into a dict, so that order does not count."""
    entries = value if isinstance(value, list) else []
    if entries and all(isinstance(entry, dict) and "name" in entry for entry in entries):
        return {entry["name"]: entry for entry in entries}
    return value
