"""The saved figures, as the page embeds them."""

import json
from collections import Counter
from pathlib import Path

from bagmc.report.tiles import Tiles


class Gallery:
    """Hands each saved figure to the first section that asks for it, numbered in that order."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting: list[dict] = json.loads((folder / "index.json").read_bytes())
        self._count = 0

    def next_number(self) -> int:
        self._count += 1
        return self._count

    def take(self, *names: str) -> list[dict]:
        """Return the first page of each sheet that has one of these names as figure or section."""
        taken = [e for e in self._waiting if e["figure"] in names or e["section"] in names]
        self._waiting = [entry for entry in self._waiting if entry not in taken]
        firsts = [entry for entry in taken if entry["page"] == 0]
        totals, seen = Counter(entry["figure"] for entry in firsts), Counter[str]()
        sheets: list[dict] = []
        for entry in taken:
            if entry["page"]:
                sheets[-1]["further"].append(entry["stem"])
                continue
            figure = entry["figure"]
            number = str(self._count if seen[figure] else self.next_number())
            seen[figure] += 1
            number += f".{seen[figure]}" * (totals[figure] > 1)
            tiles = Tiles(self._folder, entry)
            sheets.append(entry | {"number": number, "tiles": tiles, "further": []})
        return sheets
