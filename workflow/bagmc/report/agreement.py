"""What `bagmc compare` says of two reports."""

from pathlib import Path
from typing import Any, NamedTuple

from bagmc.results.agreement import error_pairs, provenance_differences, same_tables
from bagmc.results.loading import Results, load

_MOST_LINES = 12
_PROVENANCE_KEYS = {
    "Data": ["data"],
    "Versions": ["python", "platform", "commit", "versions"],
    "Settings": ["settings"],
}


class Agreement(NamedTuple):
    agrees: bool
    lines: list[str]


def compare_reports(first_folder: Path, second_folder: Path) -> Agreement:
    first, second = load(first_folder), load(second_folder)
    agrees, lines = _compare_results(first, second)
    for title, keys in _PROVENANCE_KEYS.items():
        # The title stands for the outermost key, unless that is the only one.
        differences = [
            f"{'.'.join(place[1:] or place)}: {_shown(in_first)} in A, {_shown(in_second)} in B"
            for place, in_first, in_second in provenance_differences(first, second, keys)
        ]
        lines += [f"{title}:", *_indented(differences)] if differences else [f"{title}: the same."]
    return Agreement(agrees, lines)


def _compare_results(first: Results, second: Results) -> Agreement:
    if same_tables(first, second):
        return Agreement(True, ["The reports agree exactly: every table is the same."])
    pairs = error_pairs(first, second)
    if not pairs:
        return Agreement(False, ["The reports do not agree: they share no dataset and recipe."])
    differing = [
        f"{pair.dataset}, {pair.recipe}: {pair.first:.2%} in A, {pair.second:.2%} in B; "
        f"seeds explain {100 * pair.margin:.2f} points"
        for pair in pairs
        if pair.differs
    ]
    of_all = f"of the {len(pairs)} pairs of dataset and recipe that both have"
    if not differing:
        return Agreement(True, [f"The reports agree within seed error, on each {of_all}."])
    verdict = f"The reports do not agree: bagging's error differs on {len(differing)} {of_all}."
    return Agreement(False, [verdict, *_indented(differing)])


def _shown(value: Any) -> str:
    if value is None:
        return "absent"
    return "present" if isinstance(value, dict) else str(value)


def _indented(lines: list[str]) -> list[str]:
    if len(lines) > _MOST_LINES:
        lines = [*lines[:_MOST_LINES], f"and {len(lines) - _MOST_LINES} more"]
    return [f"  {line}" for line in lines]
