"""Fetch a pretrained model, and note where it is and which revision."""

import hashlib
import json
from pathlib import Path

from bagmc.preprocessing.extras import require_extra
from bagmc.preprocessing.hub import DEFAULT_MODEL, deciding_files, download, find_files


def run(output: Path, threads: int, model: str | None, revision: str | None) -> None:
    require_extra("text")
    model = model or DEFAULT_MODEL
    local = Path(model).is_absolute() and Path(model).is_dir()
    folder = Path(model) if local else download(model, revision)
    find_files(model, folder)
    note = {
        "model": folder.name if local else model,
        "revision": _checksum(folder) if local else folder.name,
        "folder": str(folder),
        "local": local,
    }
    output.write_text(json.dumps(note), encoding="utf-8")


def _checksum(folder: Path) -> str:
    total = hashlib.sha256()
    for path in deciding_files(folder):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{total.hexdigest()}"
