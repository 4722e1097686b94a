"""Freeing the intermediates that no current study uses."""

from contextlib import suppress
from pathlib import Path

from bagmc.config.loading import load_study
from bagmc.errors import InputError
from bagmc.files import PARTIAL, read_json, remove
from bagmc.study.folders import LOG, ORDER, REPORTS, STUDIES, USAGE, WORK
from bagmc.study.ownership import current_study, lock_folder
from bagmc.study.planner import plan_study
from bagmc.study.tasks import OUTPUTS


def clean(dry_run: bool) -> tuple[int, int]:
    """Remove unused jobs' files from the working folder. Return how many jobs, and bytes."""
    if not WORK.is_dir():
        return 0, 0
    lock_folder()
    used = _folders_in_use()
    unused = [order.parent for order in WORK.glob(f"*/{ORDER}") if order.parent not in used]
    leftovers = [*WORK.glob(f"**/{PARTIAL}*"), *REPORTS.glob(f"**/{PARTIAL}*")]
    for folder in unused:
        output = OUTPUTS.get(folder.name.partition(".")[0])
        leftovers += [folder / name for name in (output, LOG, USAGE, ORDER) if name]
    size = sum(map(_size, leftovers))
    if not dry_run:
        for path in filter(Path.exists, leftovers):
            # Renamed first, so that a half-removed folder can never pass for a result.
            remove(path.replace(path.with_name(f"{PARTIAL}removed")) if path.is_dir() else path)
        for folder in unused:
            with suppress(OSError):
                folder.rmdir()
    return len(unused), size


def _folders_in_use() -> set[Path]:
    used = set()
    for record in STUDIES.glob("*.json"):
        try:
            if study := current_study(read_json(record)):
                # A trial with --config does not retire what the file itself asks for.
                as_written = [load_study(study.file)] if study.file and study.overrides else []
                for each in (study, *as_written):
                    used |= {task.folder for task in plan_study(each).tasks()}
        except (InputError, OSError) as error:
            raise InputError(
                f"{error}\nNothing was removed, since what that study needs is not known. "
                f"Mend it, or delete {record} to forget it."
            ) from None
    return used


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
