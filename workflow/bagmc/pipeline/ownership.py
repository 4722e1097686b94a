"""Sharing a working folder: one live run at a time, and one study to a report."""

import fcntl
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bagmc.config.loading import StudyFile, load_study
from bagmc.errors import InputError
from bagmc.files import read_json, write_text
from bagmc.pipeline.arguments import to_plain, to_typed
from bagmc.pipeline.folders import LOCK, STUDIES
from bagmc.pipeline.publishing import ALWAYS_WRITTEN, STUDY_COPY, Manifest, refusal_to_overwrite
from bagmc.pipeline.study_jobs import StudyJobs

_held: dict[Path, int] = {}


def lock_folder() -> int:
    """Take the folder's lock until this process ends, however it ends. Return its descriptor."""
    path = LOCK.absolute()
    if path not in _held:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise InputError(
                f"{Path.cwd()}: another run is working in this folder. Wait for it to end, or "
                "choose another folder with -d."
            ) from None
        _held[path] = descriptor
    return _held[path]


@dataclass
class JobDigests:
    """Enough of a job to say later what has changed."""

    settings: dict[str, str]
    code: dict[str, str]


@dataclass
class LastRun:
    """A study as it last ran in this folder."""

    file: Path | None
    overrides: dict[str, Any]
    settings: dict[str, Any]
    jobs: dict[str, JobDigests] = field(default_factory=dict)
    """By each job's description."""

    @classmethod
    def read(cls, path: Path) -> "LastRun | None":
        """Return None if there is no such file, or it is not one of ours."""
        try:
            return to_typed(read_json(path), cls)
        except ValueError:
            return None

    def current_study(self) -> StudyFile | None:
        """Return the study as it now stands, or None if its file is gone."""
        if self.file is None:
            return StudyFile(self.settings)
        return load_study(self.file.absolute(), self.overrides) if self.file.is_file() else None


def last_run_path(name: str) -> Path:
    return STUDIES / f"{name}.json"


def require_free_to_write(jobs: StudyJobs) -> None:
    """Refuse, before any work, a run that would replace the user's files or another's report."""
    path = last_run_path(jobs.study.name)
    if last_run := LastRun.read(path):
        _require_no_rival(jobs, last_run)
    elif path.exists():
        raise refusal_to_overwrite(path)
    if not jobs.was_published:
        manifest = Manifest.read(jobs.report_folder)
        names = {*ALWAYS_WRITTEN, *manifest.checksums}
        manifest.require_ours(sorted(names - {STUDY_COPY} if jobs.keeps_study_copy else names))


def _require_no_rival(jobs: StudyJobs, last_run: LastRun) -> None:
    ours, report = jobs.file, jobs.report_folder
    owner = last_run.file.absolute() if last_run.file else None
    if not (ours.path and owner and report.is_dir()) or owner == ours.path:
        return
    if (report / STUDY_COPY).resolve() in (ours.path, owner):
        return
    other = last_run.current_study()
    if other and other.study.name == jobs.study.name and other.settings != ours.settings:
        raise InputError(
            f"{ours.path}: {report} holds the results of {owner}, which is also named "
            f"{jobs.study.name!r}. Give this study another `name`, or move that folder away."
        )


def record_run(jobs: StudyJobs) -> None:
    file = jobs.file.path
    if file and file.is_relative_to(Path.cwd()):
        file = file.relative_to(Path.cwd())  # Still found once the folder is moved or copied.
    digests = {
        job.description: JobDigests(job.setting_digests, job.code.versions) for job in jobs.all()
    }
    last_run = LastRun(file, jobs.file.overrides, jobs.file.settings, digests)
    write_text(last_run_path(jobs.study.name), json.dumps(to_plain(last_run)))
