"""Sharing a working folder: one live run at a time, and one study to a report."""

import fcntl
import os
from pathlib import Path
from typing import Any

from bagmc.config.loading import Study, load_study
from bagmc.errors import InputError
from bagmc.files import read_json, write_json
from bagmc.study.folders import LOCK, REPORTS, STUDIES, STUDY_COPY
from bagmc.study.planner import Plan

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


def last_run(name: str) -> dict[str, Any]:
    return read_json(STUDIES / f"{name}.json", {})


def current_study(record: dict[str, Any]) -> Study | None:
    """Return a recorded study as it now stands, or None if its file is gone."""
    if record["file"] is None:
        return Study(record["settings"])
    file = Path(record["file"]).absolute()
    return load_study(file, record.get("overrides")) if file.is_file() else None


def _portable(file: Path) -> str:
    """Name a file so that it is still found once the working folder is moved or copied."""
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)


def claim_report(plan: Plan) -> None:
    """Record that this study owns its report's folder, unless another study does."""
    study, record = plan.study, last_run(plan.study.name)
    report = REPORTS / study.name
    owner = Path(record["file"]).absolute() if record.get("file") else None
    is_rival = study.file and owner and owner != study.file and report.is_dir()
    if is_rival and (report / STUDY_COPY).resolve() not in (study.file, owner):
        other = current_study(record)
        if other and other.name == study.name and other.settings != study.settings:
            raise InputError(
                f"{study.file}: {report} holds the results of {owner}, which is also named "
                f"{study.name!r}. Give this study another `name`, or move that folder away."
            )
    tasks = plan.tasks()
    write_json(
        STUDIES / f"{study.name}.json",
        {
            "file": _portable(study.file) if study.file else None,
            "overrides": study.overrides,
            "settings": study.settings,
            "tasks": {task.role: task.ingredients for task in tasks},
        },
    )
