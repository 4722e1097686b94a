"""Whether two reports agree: exactly, within seed error, or not at all."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from bagmc.errors import InputError
from bagmc.files import read_json
from bagmc.results.loading import Results, load

_LEVEL = 0.01
_MOST_LINES = 12
_COMPARED = {
    "Data": ["data"],
    "Versions": ["python", "platform", "commit", "versions"],
    "Settings": ["settings"],
}


@dataclass
class Agreement:
    agrees: bool
    lines: list[str]


def compare_reports(first: Path, second: Path) -> Agreement:
    reports = load(first), load(second)
    agreement = _compare_results(*reports)
    origins = [_provenance(report) for report in reports]
    for title, keys in _COMPARED.items():
        a, b = ({key: origin[key] for key in keys} for origin in origins)
        found = list(_differences(a, b))
        agreement.lines += [f"{title}: {'' if found else 'the same.'}".strip(), *_listed(found)]
    return agreement


def _provenance(report: Results) -> dict[str, Any]:
    path = report.folder / "provenance.json"
    if (origin := read_json(path)) is None:
        raise InputError(f"{path} is missing. Run the study again to restore it.")
    return origin


def _listed(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return [f"  {line}" for line in lines[:_MOST_LINES] + more]


def _differences(first: Any, second: Any, place: tuple[str, ...] = ()) -> Iterator[str]:
    first, second = _by_name(first), _by_name(second)
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from _differences(first.get(key), second.get(key), (*place, key))
    elif first != second:
        shown = [
            "absent" if value is None else "present" if isinstance(value, dict) else value
            for value in (first, second)
        ]
        yield f"{'.'.join(place[1:] or place)}: {shown[0]} in A, {shown[1]} in B"


def _by_name(value: Any) -> Any:
    if (
        isinstance(value, list)
        and value
        and all(isinstance(v, dict) and "name" in v for v in value)
    ):
        return {entry["name"]: entry for entry in value}
    return value


def _compare_results(first: Results, second: Results) -> Agreement:
    if first.tables == second.tables and all(_same(first[t], second[t]) for t in first.tables):
        return Agreement(True, ["The reports agree exactly: every table is the same."])
    curves = [
        dict(iter(r.curves[r.curves["method"] == "bagging"].groupby(["dataset", "recipe"])))
        for r in (first, second)
    ]
    shared = [pair for pair in curves[0] if pair in curves[1]]
    if not shared:
        return Agreement(False, ["The reports do not agree: they share no dataset and recipe."])
    critical = NormalDist().inv_cdf(1 - _LEVEL / 2 / len(shared))
    outside = []
    for pair in shared:
        size = min(curve[pair]["size"].max() for curve in curves)
        same_rows = _test_rows(first, *pair) == _test_rows(second, *pair)
        (a, a_variance), (b, b_variance) = (
            _error(report, curve[pair], size, same_rows)
            for report, curve in zip((first, second), curves, strict=True)
        )
        margin = critical * np.sqrt(a_variance + b_variance)
        if abs(a - b) > margin:
            outside.append(
                f"{', '.join(pair)}: {a:.2%} in A, {b:.2%} in B; seeds explain {100 * margin:.2f} "
                "points"
            )
    scope = f"of the {len(shared)} pairs of dataset and recipe that both have"
    if outside:
        headline = f"The reports do not agree: bagging's error differs on {len(outside)} {scope}."
        return Agreement(False, [headline, *_listed(outside)])
    return Agreement(True, [f"The reports agree within seed error, on each {scope}."])


def _same(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Compare tables whatever the order in which their studies listed datasets and recipes."""
    if list(first) != list(second):
        return False
    keys = [key for key in ("claim", "dataset", "recipe") if key in first]
    first, second = (t.sort_values(keys, kind="stable", ignore_index=True) for t in (first, second))
    return first.equals(second)


def _test_rows(report: Results, dataset: str, recipe: str) -> bytes:
    return report.matrix(dataset, recipe).lines.tobytes()


def _error(report: Results, curve: pd.DataFrame, size: int, same_rows: bool) -> tuple[float, float]:
    """Return bagging's mean error at a size, and its variance over the study's seed."""
    dataset, recipe = curve[["dataset", "recipe"]].iloc[0]
    splits = pd.DataFrame(report.records("splits", dataset=dataset, recipe=recipe))
    at_size = curve[curve["size"] == size]
    repetitions = _provenance(report)["settings"]["repetitions"]
    # Ensembles redrawn from a small pool are worth no more than the members that it holds.
    members = splits["members"].iloc[0]
    independent = min(repetitions, max(1, members / size))
    seed = curve[curve["size"] <= min(size, members)].groupby("size")["theory_variance"].mean()
    rows = min(splits["test_rows"].sum(), report.records("datasets", dataset=dataset)[0]["rows"])
    error = float(at_size["mean"].mean())
    # One row's worth, so that a pool which never varied still has a margin.
    variance = (seed.iloc[-1] / len(at_size) + rows**-2.0) / independent
    return error, variance if same_rows else variance + (error * (1 - error) + 1 / rows) / rows
