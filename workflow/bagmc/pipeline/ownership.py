"""Sharing a working folder: one study to a report, and no file of the user's replaced."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bagmc.config.loading import StudyFile, load_study
from bagmc.errors import InputError
from bagmc.files import read_json, set_aside, write_text
from bagmc.pipeline.arguments import to_plain, to_typed
from bagmc.pipeline.folders import REPORTS, REQUESTS, STUDIES
from bagmc.pipeline.publishing import (
    ALWAYS_WRITTEN,
    MANIFEST,
    STUDY_COPY,
    Manifest,
    refusal_to_overwrite,
)
from bagmc.pipeline.study_jobs import StudyJobs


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
        make_way(path, jobs.study.name)
    if not jobs.was_published:
        manifest = Manifest.read(jobs.report_folder)
        names = {*ALWAYS_WRITTEN, *manifest.checksums}
        manifest.require_free(sorted(names - {STUDY_COPY} if jobs.keeps_study_copy else names))


def make_way(path: Path, study: str) -> None:
    """Deal with a file that bagmc does not recognise, where it keeps a record of a study."""
    if not path.stat().st_size:
        return
    traces = [REQUESTS / f"{study}.asked", (REPORTS / study / MANIFEST).parent]
    if not any(map(Path.exists, traces)):  # The study has never run here, so it is no damage.
        raise refusal_to_overwrite(path)
    print(f"notice: {set_aside(path)}", file=sys.stderr)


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
