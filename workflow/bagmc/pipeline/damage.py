"""Discarding results that are no longer as their jobs left them, so that a run makes them anew."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from bagmc.files import partial_path, remove, set_aside, sha256_of
from bagmc.pipeline.digests import FileMemo
from bagmc.pipeline.folders import VERIFIED, WORK
from bagmc.pipeline.jobs import LOG, OUTPUTS, RECORD, SNAKEMAKE_TIMESTAMP, USAGE, Usage

_OUTPUT_NAMES = frozenset(OUTPUTS.values())


def discard_damaged() -> None:
    """Check every result in the working folder. A file is read only if it has been written to."""
    memo = FileMemo(VERIFIED)
    for output in _outputs():
        usage = Usage.read(output.parent)
        if usage and not usage.checksums:  # Version 0.1 wrote it, and no job will use it.
            continue
        expected = (
            {output.parent / name: sha for name, sha in usage.checksums.items()} if usage else {}
        )
        intact = {
            file
            for file, sha in expected.items()
            if file.is_file() and memo.get(sha256_of, file) == sha
        }
        if not expected or len(intact) < len(expected):
            print(f"notice: {output} is damaged, and is made anew if needed.", file=sys.stderr)
            _discard(output, intact)
    memo.save(only_used=True)


def _outputs() -> Iterator[Path]:
    for folder, folders, files in os.walk(WORK):
        if not {RECORD, USAGE, LOG}.isdisjoint(files):
            for name in _OUTPUT_NAMES.intersection([*folders, *files]):
                yield Path(folder, name)
            folders[:] = [name for name in folders if name not in _OUTPUT_NAMES]


def _discard(output: Path, intact: set[Path]) -> None:
    """A folder of tables or figures is kept if it may hold something of the user's."""
    others = set(output.rglob("*")) - intact - {output / SNAKEMAKE_TIMESTAMP}
    if any(path.is_file() and path.stat().st_size for path in others):
        print(f"notice: {set_aside(output)}", file=sys.stderr)
    else:
        remove(output.replace(partial_path(output)))
