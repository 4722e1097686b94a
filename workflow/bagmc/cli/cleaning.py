"""Freeing the intermediates that no current study uses."""

import re
from contextlib import suppress
from pathlib import Path

from bagmc.config.loading import load_study
from bagmc.errors import InputError
from bagmc.files import PARTIAL, partial_path, remove
from bagmc.pipeline.damage import discard_damaged
from bagmc.pipeline.folders import REPORTS, STUDIES, WORK
from bagmc.pipeline.jobs import RECORD, SNAKEMAKE_TIMESTAMP, USAGE, Job
from bagmc.pipeline.locking import lock_folder
from bagmc.pipeline.ownership import LastRun
from bagmc.pipeline.study_jobs import StudyJobs


def clean(dry_run: bool) -> tuple[int, int]:
    """Remove unused jobs' files from the working folder. Return how many jobs, and bytes."""
    if not WORK.is_dir():
        return 0, 0
    lock_folder()
    discard_damaged()
    used = _folders_in_use()
    unused = [
        job for job in _jobs_on_disk() if job.folder not in used and not _holds_users_files(job)
    ]
    leftovers = [
        path
        for folder in (WORK, REPORTS)
        for path in folder.rglob(f"{PARTIAL}*")
        if re.fullmatch("[0-9a-f]{16}", path.name.removeprefix(PARTIAL))
    ]
    for job in unused:
        leftovers += [job.output, job.log, job.folder / USAGE, job.folder / RECORD]
    size = sum(map(_size, leftovers))
    if not dry_run:
        for path in filter(Path.exists, leftovers):
            # Renamed first, so that a half-removed folder can never pass for a result.
            remove(path.replace(partial_path(path)))
        for job in unused:
            _remove_while_empty(job.folder)
    return len(unused), size


def _jobs_on_disk() -> list[Job]:
    jobs = []
    for record in WORK.rglob(RECORD):
        with suppress(ValueError):  # Not one of ours.
            if (job := Job.load(record.parent)).folder == record.parent:
                jobs.append(job)
    return jobs


def _holds_users_files(job: Job) -> bool:
    """A job whose output is a folder stays whole or goes whole, since the folder marks it done."""
    usage = job.usage()
    ours = {job.folder / name for name in usage.checksums} if usage else set()
    others = set(job.output.rglob("*")) - ours - {job.output / SNAKEMAKE_TIMESTAMP}
    return any(path.is_symlink() or not path.is_dir() for path in others)


def _folders_in_use() -> set[Path]:
    used: set[Path] = set()
    for record in STUDIES.glob("*.json"):
        try:
            last_run = LastRun.read(record)
            if file := last_run and last_run.current_study():
                # A trial with --config does not retire what the file itself asks for.
                as_written = [load_study(file.path)] if file.path and file.overrides else []
                for each in (file, *as_written):
                    used |= StudyJobs(each).folders_in_use()
        except (InputError, OSError) as error:
            raise InputError(
                f"{error}\nNothing was removed, since what that study needs is not known. "
                f"Mend it, or delete {record} to forget it."
            ) from None
    return used


def _remove_while_empty(folder: Path) -> None:
    with suppress(OSError):
        while folder != WORK:
            folder.rmdir()
            folder = folder.parent


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
