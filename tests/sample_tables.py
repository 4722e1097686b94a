"""Small tables for the reader's tests, and ways to look at what was read."""

import csv
import io
import random
from collections import Counter

import numpy as np

from bagmc.config.study import dataset_from
from bagmc.datasets.catalogue import describe

HEADER = ["amount", "count", "city", "y"]
SHUFFLED = random.Random(0).sample(range(200), 200)


def rows(count=30, seed=0):
    draw = random.Random(seed)
    return [
        [
            round(draw.uniform(-500, 20_000), 2),
            draw.randrange(5_000),
            draw.choice(["Zürich", "Paris", "New York"]),
            draw.choice(["stay", "left"]),
        ]
        for _ in range(count)
    ]


def as_csv(table, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(table)
    return text.getvalue()


CLEAN = as_csv([HEADER, *rows()])


def with_labels(cells):
    body = [[row[0], cell] for row, cell in zip(rows(len(cells)), cells, strict=True)]
    return as_csv([["x", "y"], *body])


def with_column(name, cells, **dialect):
    """Return a CSV that has these cells as its first column, beside the usual ones."""
    body = [[cell, *row] for cell, row in zip(cells, rows(len(cells)), strict=True)]
    return as_csv([[name, *HEADER], *body], **dialect)


def described(**keys):
    """Return the files and reading settings of a dataset with these keys in a study file."""
    about = describe(dataset_from({"name": "d"} | keys))
    return about.files, about.reading


def values(table, name):
    column = next(column for column in table.columns if column.name == name)
    if column.kind != "numeric":
        return column.strings()
    return [None if np.isnan(value) else value for value in column.values.tolist()]


def labels(table):
    return [table.classes[label] for label in table.labels]


def contents(table):
    """Return the rows as they were read, with the label last."""
    columns = [values(table, column.name) for column in table.columns]
    return [list(row) for row in zip(*columns, labels(table), strict=True)]


def names(table):
    return [column.name for column in table.columns]


def class_sizes(table):
    return Counter(labels(table))


def told(table, level="notice"):
    return "\n".join(each.text for each in table.notices if each.level == level)


def read_as(table):
    return {each.column: each.read_as for each in table.readings}
