"""From files to a table. docs/input.md gives the options and the rules."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bagmc.datasets.data_file import DataFile
from bagmc.datasets.table import Table
from bagmc.errors import InputError
from bagmc.io import column_types as predictors
from bagmc.io.aligned_files import Grid
from bagmc.io.categories import Categories
from bagmc.io.column_types import Reading
from bagmc.io.formats.opening import read_sheet
from bagmc.io.labels import check_labels, check_test_labels, read_labels
from bagmc.io.notices import ColumnReading, Notice, ReadAs, notice
from bagmc.io.options import ReadingSettings
from bagmc.io.raw_table import Sheet
from bagmc.phrases import counted, listed, quoted

Notices = list[Notice]


@dataclass
class _Roles:
    """The columns that the options name, by index."""

    target: int
    ignore: set[int]
    keep: set[int]
    categorical: set[int]
    group: int | None
    time: int | None
    text: int | None


def read_table(files: Any, reading: Any) -> Table:
    """Read the `files` and `reading` that `catalogue.describe` gives, once each file has a `path`.

    Beside a study's options, `reading` may hold `test_file` (the last file has the test rows) and
    `curated` (nothing is left out or remarked on by guesswork), and the catalogue's own keys.
    """
    files = [asdict(file) if isinstance(file, DataFile) else file for file in files]
    if isinstance(reading, ReadingSettings):
        reading = {key: value for key, value in asdict(reading).items() if value is not None}
    grid = Grid(_read_sheets(files, reading))
    roles = _find_roles(grid, reading)
    labels, times, losses = _read_usable_rows(grid, roles, reading)
    try:
        remarks = check_labels(grid, roles.target, labels, roles.target in roles.categorical)
    except InputError as error:
        raise InputError("\n".join([str(error), *(loss["text"] for loss in losses)])) from None
    table = Table(
        columns=[],
        target=grid.names[roles.target],
        classes=labels.names,
        labels=labels.codes,
        lines=np.concatenate([sheet.lines for sheet in grid.sheets]),
        times=times,
        notices=_describe_files(grid) + losses + remarks,
    )
    _read_columns(table, grid, roles, labels, reading)
    if reading.get("test_file"):
        table.is_test = np.arange(len(grid)) >= len(grid) - len(grid.sheets[-1].lines)
        table.notices += check_test_labels(grid, labels, table.is_test)
        _check_given_split(table, grid, table.is_test)
    if reading.get("curated"):
        table.notices = []
    table.notices.sort(key=lambda each: each["level"] != "warning")
    return table


def _read_sheets(files: list[dict[str, Any]], reading: dict[str, Any]) -> list[Sheet]:
    sheets = []
    for file in files:
        options = reading | {"skip": reading.get("skip", {}).get(file.get("name"), 0)}
        if reading.get("test_file") and file is files[-1]:
            options["sheet_option"] = "test_sheet"
        path = Path(file["path"])
        sheet = read_sheet(path, file.get("name", path.name), options)
        if "names" in reading:
            sheet.headings = reading["names"]
        sheets.append(sheet)
    is_one_file = len(files) > 1 and files[0]["path"] == files[-1]["path"]
    if is_one_file and sheets[0].source == sheets[-1].source:
        raise InputError(
            f"{sheets[0].source} is given for both training and testing. Remove `test_path`, or, "
            "for a workbook, name two sheets as `sheet` and `test_sheet`."
        )
    return sheets


def _find_roles(grid: Grid, reading: dict[str, Any]) -> _Roles:
    sheet = grid.first
    target = reading.get("target", sheet.declared_target)
    if target is None:
        names = listed([quoted(name) for name in grid.names], 12)
        raise InputError(f"{sheet.source}: give the column to predict as `target`. It has {names}.")
    single = {
        option: sheet.find(reading[option], option) if option in reading else None
        for option in ("group", "time", "text")
    }
    ignore, keep, categorical = (
        {sheet.find(reference, option) for reference in reading.get(option, [])}
        for option in ("ignore", "keep", "categorical")
    )
    roles = _Roles(sheet.find(target, "target"), ignore, keep, categorical, **single)
    grid.require(roles.target, "Test rows need labels: add them, or remove `test_path`.")
    for option, index in single.items():
        if index == roles.target:
            raise InputError(f"{sheet.source}: the target cannot be `{option}` too. Change one.")
        if index is not None:
            grid.require(index, f"Add it, or remove `{option}`.")
    return roles


def _describe_files(grid: Grid) -> Notices:
    texts = [f"{sheet.source}: {text}" for sheet in grid.sheets for text in sheet.notices]
    texts += [
        f"{sheet.source}: found no header, so columns go by number. If it has one, set `header`."
        for sheet in grid.sheets
        if not sheet.has_header
    ]
    if grid.extra:
        extra = listed([quoted(name) for name in grid.extra])
        texts.append(f"Left out, as {grid.first.source} has no such column: {extra}.")
    return [notice(text) for text in texts]


def _read_usable_rows(
    grid: Grid, roles: _Roles, reading: dict[str, Any]
) -> tuple[Categories, np.ndarray | None, Notices]:
    """Leave out the rows that lack a label or a time, and return those of the rest."""
    renaming, is_literal = reading.get("labels", {}), roles.target in roles.keep
    labels = read_labels(grid, roles.target, renaming, is_literal)
    cure = "If that is a class, list the target under `keep`."
    notices = _leave_out_rows(grid, labels.codes < 0, roles.target, cure)
    times = None
    if roles.time is not None:
        times = predictors.read_times(grid, roles.time, reading.get("date_order"))
        notices += _leave_out_rows(grid, np.isnan(times), roles.time)
        times = times[~np.isnan(times)]
    if len(labels.codes) > len(grid):
        labels = read_labels(grid, roles.target, renaming, is_literal)
    return labels, times, notices


def _leave_out_rows(grid: Grid, blank: np.ndarray, index: int, cure: str = "") -> Notices:
    if not blank.any():
        return []
    name, rows = quoted(grid.names[index]), np.flatnonzero(blank)
    text = (
        f"{grid.place(rows)}: {counted(len(rows), 'row')} left out for lack of a value in {name}."
    )
    marks = {cell.strip() for cell in np.array(grid.strings(index), object)[rows]} - {""}
    if marks:
        text += f" {listed([quoted(mark) for mark in sorted(marks)])} counts as missing. {cure}"
    grid.restrict(~blank)
    for sheet in grid.sheets:
        if not len(sheet.lines):
            raise InputError(f"{sheet.source} has no value in {name}. Fill that column in.")
    return [notice(text.strip())]


def _read_columns(
    table: Table, grid: Grid, roles: _Roles, labels: Categories, reading: dict[str, Any]
) -> None:
    unused = {*roles.ignore, roles.time, roles.group} - roles.keep
    for index, name in enumerate(grid.names):
        found = Reading("left out", "listed under `ignore`")
        if index == roles.time:
            found = Reading("time", "orders the rows")
        if index == roles.group:
            table.groups, found = predictors.read_groups(grid, index)
        if index == roles.target:
            found = Reading("target", f"{len(labels.names):,} classes")
        elif index == roles.text:
            found = predictors.read_as_text(grid, index)
        elif index not in unused:
            found = _read_predictor(grid, index, roles, labels, reading)
        grid.release(index)
        if found.column:
            grid.require(index, "Add it, or list it under `ignore`.")
            table.columns.append(found.column)
        table.readings.append(ColumnReading(name, ReadAs(found.read_as), found.note))
        table.notices += found.notices
    if not table.columns:
        reasons = [f"{quoted(each.column)} ({each.note})" for each in table.readings]
        raise InputError(
            f"{grid.first.source} has no column to predict from: {listed(reasons)}. "
            "Add one, or name one under `keep` or as `text`."
        )


def _read_predictor(
    grid: Grid, index: int, roles: _Roles, labels: Categories, reading: dict[str, Any]
) -> Reading:
    if index in roles.categorical:
        found = predictors.read_as_categories(grid, index)
    else:
        found = predictors.read_by_content(grid, index, reading.get("date_order"))
    if reading.get("curated"):
        return found
    trained = labels.codes[: len(grid.first.lines)]
    if index not in roles.keep:
        found = predictors.screen_for_leaks(found, trained)
        if index not in roles.categorical:
            found = predictors.screen_for_identifiers(grid, index, found)
    if found.column:
        found.notices += predictors.giveaway_warnings(found.column, trained)
    return found


def _check_given_split(table: Table, grid: Grid, is_test: np.ndarray) -> None:
    """Refuse a test file that breaks what `group` or `time` promises."""
    test_rows = np.flatnonzero(is_test)
    faults = {}
    if table.groups is not None:
        shared = np.isin(table.groups[is_test], table.groups[~is_test])
        faults["group"] = test_rows[shared], "in a group that also has training rows"
    if table.times is not None:
        early = table.times[is_test] <= table.times[~is_test].max()
        faults["time"] = test_rows[early], "not later than every training row"
    for option, (rows, fault) in faults.items():
        if len(rows):
            raise InputError(
                f"{grid.place(rows)}: {fault}. Join the files and let bagmc split them, or "
                f"remove `{option}`."
            )
