"""A job's folder, and the record in it of what the job is to do.

The folder's name ends in a digest of the job's own settings and code, and it lies inside the folder
of the job's input. So an output is current exactly when it exists, whatever the dates of files.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from bagmc.files import read_json, write_text
from bagmc.pipeline.arguments import to_plain, to_typed
from bagmc.pipeline.fingerprints import Code

RECORD = "job.json"
LOG = "log.txt"
USAGE = "usage.json"
SNAKEMAKE_TIMESTAMP = ".snakemake_timestamp"

# The steps in the order of the workflow, and what each leaves in its folder.
OUTPUTS = {
    "download": "download.bin",
    "read": "table.npz",
    "model": "model.json",
    "embed": "vectors.npz",
    "scale": "scaled.npz",
    "compile": "compiled.txt",
    "select": "selected.npz",
    "artificial": "matrix.npz",
    "votes": "collected.npz",
    "pool": "votes.npz",
    "bagging": "bagging.npz",
    "ampmc": "ampmc.npz",
    "theory": "theory.npz",
    "importance": "importance.npz",
    "predict": "predictions.parquet",
    "aggregate": "results",
    "figures": "figures",
    "report": "page",
    "publish": "published.txt",
}


def error_in(log: str) -> str | None:
    """Return the cause with which a failed job's log ends."""
    _, found, cause = f"\n{log}".rpartition("\nerror: ")
    return cause.strip() if found else None


@dataclass(frozen=True)
class Cost:
    """An estimate of a job's needs."""

    seconds: float
    megabytes: float
    threads: int = 1


@dataclass(frozen=True)
class Usage:
    """What a finished job took, and the files that it wrote."""

    threads: int
    seconds: float
    cpu_seconds: float
    megabytes: int
    checksums: dict[str, str] = field(default_factory=dict)
    """The sha256 of each file, by its path in the job's folder."""

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Return None if the record is missing or damaged."""
        try:
            return to_typed(read_json(folder / USAGE), cls)
        except ValueError:
            return None


@dataclass(frozen=True, eq=False)
class Job:
    step: str
    """The module of `bagmc.pipeline.steps` that does the work."""
    subject: str
    """What the job is about, for the user to read."""
    folder: Path
    settings: dict[str, Any]
    setting_digests: dict[str, str]
    """A digest of each setting that can change the result."""
    code: Code
    cost: Cost

    @property
    def description(self) -> str:
        """What the job does in its study, which stays the same when its digest changes."""
        return f"{self.step} {self.subject}"

    @property
    def output(self) -> Path:
        return self.folder / OUTPUTS[self.step]

    @property
    def log(self) -> Path:
        return self.folder / LOG

    @property
    def done(self) -> bool:
        return self.output.exists()

    def save(self) -> None:
        record, text = self.folder / RECORD, json.dumps(to_plain(self))
        if not record.exists() or record.read_bytes() != text.encode():
            write_text(record, text)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return to_typed(json.loads((folder / RECORD).read_bytes()), cls)

    def usage(self) -> Usage | None:
        return Usage.read(self.folder)

    def has_run_since(self, moment: float) -> bool:
        try:
            return self.log.stat().st_mtime >= moment
        except FileNotFoundError:
            return False

    def log_text(self) -> str:
        try:
            return self.log.read_text("utf-8", errors="replace")
        except FileNotFoundError:
            return ""

    def logged(self, tag: str) -> list[str]:
        """Return what the job has printed after `tag: ` at the start of a line."""
        return re.findall(f"^{tag}: (.*)", self.log_text(), re.MULTILINE)
