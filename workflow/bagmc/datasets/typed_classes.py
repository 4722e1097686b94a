"""A table's classes in the type that pandas gives them, so that they equal a raw frame's labels."""

import pandas as pd

from bagmc.datasets.table import Table


def typed_classes(table: Table, allow_fractions: bool) -> pd.Index:
    names = pd.Index(table.classes, dtype="str")
    if table.has_string_labels:
        return names
    if sorted(names.str.lower()) == ["false", "true"]:
        return pd.Index(names.str.lower() == "true")
    numbers = pd.to_numeric(names, errors="coerce")
    fits = numbers.notna() if allow_fractions else numbers.to_numpy() % 1 == 0
    return numbers if numbers.is_unique and fits.all() else names
