"""Digests of values and of files' contents."""

import hashlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bagmc.files import read_json, write_text

# A file may change twice within one tick of the clock that stamps it.
_SETTLING_NANOSECONDS = 2_000_000_000


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


class FileMemo:
    """Remembers what was computed from a file until the file changes.

    It goes by the time of the last status change, which a copy cannot carry over as it can the
    time of modification.
    """

    def __init__(self, store: Path) -> None:
        self._store = store
        self._entries: dict[str, list] = {}
        match read_json(store):
            case {"entries": entries, "digest": stored} if digest(entries) == stored:
                self._entries = entries
        self._used: set[str] = set()
        self._changed = False

    def get(self, compute: Callable[[Path], Any], path: Path) -> Any:
        status = path.stat()
        stamp = [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino]
        key = f"{compute.__name__} {path}"
        self._used.add(key)
        if key in self._entries and self._entries[key][0] == stamp:
            return self._entries[key][1]
        settled = time.time_ns() - status.st_ctime_ns > _SETTLING_NANOSECONDS
        value = compute(path)
        if settled:
            self._entries[key], self._changed = [stamp, value], True
        return value

    def save(self, only_used: bool = False) -> None:
        if self._changed:
            kept = {key: self._entries[key] for key in self._used & self._entries.keys()}
            entries = kept if only_used else self._entries
            write_text(self._store, json.dumps({"entries": entries, "digest": digest(entries)}))
