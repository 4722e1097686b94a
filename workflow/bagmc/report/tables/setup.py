"""What a study was run on: its datasets, their columns, and its recipes."""

import math
from itertools import groupby

from bagmc.phrases import listed
from bagmc.report import descriptions
from bagmc.report.report_data import ReportData
from bagmc.report.tables.table import Cell, Rows, Table
from bagmc.report.wording import UNDEFINED, span, whole

_MOST_NAMES = 12


def datasets(data: ReportData) -> Table:
    facts = list(data.tested_datasets.values())
    protocols = list(dict.fromkeys(row.protocol for row in facts))
    rows: Rows = [
        [
            row.dataset,
            *map(whole, (row.rows, row.columns or math.nan, row.classes, row.conflicting_rows)),
            Cell(descriptions.source(data, row), row.differences),
        ]
        for row in facts
    ]
    splits = [
        protocol
        + f" ({listed([row.dataset for row in facts if row.protocol == protocol])})"
        * (len(protocols) > 1)
        for protocol in protocols
    ]
    return Table(
        "datasets",
        "The datasets.",
        ["Dataset", "Rows", "Columns", "Classes", "Conflicts", "Source"],
        rows,
        f"Tested by: {'; '.join(splits)}. Conflicts are rows whose predictors are identical to "
        "those of a row with another label, so that no model can get both right.",
        source="datasets",
        words=(5,),
        layout="prose",
    )


def readings(data: ReportData, dataset: str) -> Table:
    """Give a row to each set of columns that were read alike."""
    alike: dict[tuple[str, str], list[str]] = {}
    for row in data.records("readings", dataset=dataset):
        alike.setdefault((row.read_as, row.note), []).append(row.column)
    return Table(
        "readings",
        f"How the columns of {dataset} were read.",
        ["Columns", "Read as", "Note"],
        [[listed(names, _MOST_NAMES), *reading] for reading, names in alike.items()],
        source="readings",
        words=(1, 2),
        layout="prose",
    )


def recipes(data: ReportData) -> Table:
    """Give a sweep one row."""
    rows: Rows = []
    for name, points in groupby(data.study.recipes, lambda each: each.series or each.name):
        series = list(points)
        pools = [row.members for each in series for row in data.records("gains", recipe=each.name)]
        settings = descriptions.settings(series) or UNDEFINED
        rows += [[name, series[0].learner.name, settings, span(pools, whole)]] * bool(pools)
    return Table(
        "method",
        "The recipes.",
        ["Recipe", "Learner", "Settings", "Members in a pool"],
        rows,
        "Unless the settings say otherwise, categories are one-hot encoded, nothing is scaled or "
        "selected, and each member has a bootstrap sample and one vote.",
        words=(1, 2),
        layout="prose",
    )
