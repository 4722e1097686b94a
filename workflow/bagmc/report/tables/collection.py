"""The tables that a page shows, numbered in order."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from bagmc.report.tables.table import Table


class ShownTables:
    """A table that one section has shown is not shown again by another."""

    def __init__(self) -> None:
        self.tables: list[Table] = []
        self._asked: list[Table] = []
        self._names: Counter[str] = Counter()

    def take(self, tables: Table | Iterable[Table] | None) -> list[tuple[int, Table]]:
        """Return those that are new and have rows, each with its number and a name of its own."""
        numbered = []
        for table in [tables] if isinstance(tables, Table) else tables or []:
            if table.rows and table not in self._asked:
                self._asked.append(table)
                self._names[table.name] += 1
                count = self._names[table.name]
                self.tables.append(replace(table, name=table.name + f"-{count}" * (count > 1)))
                numbered.append((len(self.tables), self.tables[-1]))
        return numbered
