"""Read a dataset's files, or generate its rows, into a table."""

from pathlib import Path
from typing import Any

from bagmc.datasets.reading import read_table
from bagmc.datasets.waveform import waveform_table
from bagmc.errors import InputError
from bagmc.files import sha256_of

_GENERATORS = {"waveform": waveform_table}


def run(
    output: Path,
    threads: int,
    dataset: str,
    files: list[dict[str, Any]],
    reading: dict[str, Any],
    seed: int,
    splits: int,
) -> None:
    if "generator" in reading:
        generate = _GENERATORS[reading["generator"]]
        table = generate(reading["train_rows"], reading["test_rows"], splits, seed, dataset)
    else:
        table = read_table(files, reading)
        for file in files:
            _require_unchanged(file)
    table.save(output)
    for notice in table.notices:
        print(f"notice: {notice['text']}")


def _require_unchanged(file: dict[str, Any]) -> None:
    """Never store a table under the digest of other bytes."""
    # A member's checksum may be that of its archive, and the download job has checked it.
    expected = None if "member" in file else file.get("sha256")
    if expected and sha256_of(Path(file["path"])) != expected:
        raise InputError(f"{file['path']} changed while the study ran. Run the study again.")
