"""The file format of intermediates and pools: a NumPy .npz with one JSON entry and no pickles."""

import json
import zipfile
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np

_META = "meta.json"


class _ZipOwner:
    _zip: zipfile.ZipFile

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._zip.close()


class ArchiveWriter(_ZipOwner):
    """Writes arrays one at a time, so that a job holds no more than one split in memory."""

    def __init__(self, path: Path | str) -> None:
        self._zip = zipfile.ZipFile(path, "w")

    def __setitem__(self, name: str, array: np.ndarray) -> None:
        with self._zip.open(f"{name}.npy", "w", force_zip64=True) as entry:
            np.lib.format.write_array(entry, np.asarray(array), allow_pickle=False)

    def write_meta(self, meta: dict[str, Any]) -> None:
        self._zip.writestr(zipfile.ZipInfo(_META), json.dumps(meta))


class Archive(_ZipOwner):
    """Reads arrays by name, each only when it is asked for."""

    def __init__(self, path: Path | str) -> None:
        self._zip = zipfile.ZipFile(path)
        self.meta: dict[str, Any] = json.loads(self._zip.read(_META))

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._zip.namelist()

    def __getitem__(self, name: str) -> np.ndarray:
        with self._zip.open(f"{name}.npy") as entry:
            return np.lib.format.read_array(entry, allow_pickle=False)
