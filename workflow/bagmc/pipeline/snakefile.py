"""The study, as the Snakefile and its rules see it.

Only the main Snakemake process reads the study file. It leaves a record in each job's folder, and a
job on a cluster goes by that, so it runs as it was submitted even if the study file changes.
"""

import json
import os
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bagmc.config.loading import StudyFile, find_study, load_study, study_from
from bagmc.errors import InputError, suggestion
from bagmc.files import write_text
from bagmc.pipeline import slurm
from bagmc.pipeline.arguments import to_typed
from bagmc.pipeline.damage import discard_damaged
from bagmc.pipeline.folders import REQUESTS, WORK
from bagmc.pipeline.jobs import Job
from bagmc.pipeline.locking import lock_folder
from bagmc.pipeline.ownership import record_run, require_free_to_write
from bagmc.pipeline.prediction_jobs import PredictionJobs, PredictionRequest
from bagmc.pipeline.preview import cost_lines
from bagmc.pipeline.run_jobs import RunJobs
from bagmc.pipeline.server import start_server
from bagmc.pipeline.stopping import stop_with
from bagmc.pipeline.study_jobs import StudyJobs

LAUNCH = "BAGMC_LAUNCH"
"""Set by `bagmc run`, which holds the lock: the study and its options, as JSON."""
ONLY = "only"
"""The key of --config that limits the targets to one dataset. It is no part of the study."""

# What a killed run leaves here would make Snakemake fail at the next forced rerun.
_BACKUPS = Path(".snakemake/backups", WORK)


def open_study(workflow: Any, config: dict[str, Any]) -> "RecordedStudy":
    # In a variable, so that a moved install does not count as a change to every rule's command.
    os.environ["BAGMC_PYTHON"] = sys.executable
    launch = json.loads(os.environ.get(LAUNCH, "{}"))
    settings = {key: value for key, value in config.items() if key != ONLY}
    if not workflow.is_main_process:
        return RecordedStudy(launch.get("name") or _name(workflow, settings))
    with _without_traceback():
        if launch:
            stop_with(launch["launcher"])
            file = load_study(Path(launch["file"]), launch["overrides"])
        else:
            file = _load(workflow, settings)
            lock_folder()
            discard_damaged()
        if request := to_typed(launch.get("prediction"), PredictionRequest | None):
            return LiveRun(workflow, PredictionJobs(file, request), is_launched=True)
        only = (launch or config).get(ONLY)
        return LiveStudy(workflow, StudyJobs(file), only, is_launched=bool(launch))


class RecordedStudy:
    """What the Snakemake process of a single job knows: the records in the jobs' folders.

    It builds no targets and never publishes, so its other answers only let it parse the rules.
    """

    only: str | None = None
    is_published = True

    def __init__(self, name: str) -> None:
        self.name = name
        # An input and an output of `publish`, which say whether the report is out of date.
        self.request, self.answer = REQUESTS / f"{name}.asked", REQUESTS / f"{name}.done"

    def job(self, folder: Path) -> Job:
        return Job.load(folder)

    def outputs(self, *steps: str, dataset: str | None = None) -> list[str]:
        """Return the outputs of these steps, as far as they are known yet."""
        return []

    def final_folder(self, step: str) -> Path:
        """Return the folder of the study's one job of this step."""
        return WORK / step

    @property
    def is_running(self) -> bool:
        return True

    @property
    def awaits_tables(self) -> bool:
        return False


class LiveRun(RecordedStudy):
    """What the main Snakemake process knows. As it is, it serves a prediction."""

    def __init__(self, workflow: Any, jobs: RunJobs, is_launched: bool) -> None:
        super().__init__(jobs.study.name)
        self.jobs, self._workflow, self._is_launched = jobs, workflow, is_launched
        self._by_folder: dict[Path, Job] = {}

    @property
    def is_running(self) -> bool:
        """False where Snakemake only shows the jobs, as with -n or --dag."""
        return self._workflow.executor_plugin is not None and not self._workflow.dryrun

    @property
    def awaits_tables(self) -> bool:
        return self.is_running and bool(self.jobs.unread)

    def job(self, folder: Path) -> Job:
        # Only the reporting jobs change as tables are read, and looking for those takes time.
        if (job := self._by_folder.get(folder)) and job.step not in ("aggregate", "publish"):
            return job
        with _without_traceback():
            if folder not in (known := self._known_jobs()):
                raise InputError(f"{folder} is no job of the study as it now stands. Name a stage.")
        return known[folder]

    def outputs(self, *steps: str, dataset: str | None = None) -> list[str]:
        jobs = list(self._known_jobs().values())
        if dataset is not None:
            jobs = self.jobs.of_dataset(dataset, with_guesses=not self.is_running)
        return [str(job.output) for job in jobs if job.step in steps]

    def _begin(self) -> None:
        if not self._is_launched:
            print(*cost_lines(self.jobs), sep="\n", file=sys.stderr)
        if self._workflow.executor_plugin.name == "slurm":
            slurm.cancel_survivors()
            slurm.adapt(self._workflow)
        elif self._workflow.local_exec:
            start_server()
            _drop_default_rate_limit(self._workflow)

    def _note_start(self) -> None:
        if self._workflow.executor_plugin.name == "slurm":
            slurm.require_slurm()
        shutil.rmtree(_BACKUPS, ignore_errors=True)
        _add_handler(self._workflow, "onstart", self._begin)

    def _known_jobs(self) -> dict[Path, Job]:
        with _without_traceback():
            if self.is_running and not self._by_folder:
                self._note_start()
            if self.jobs.refresh() or not self._by_folder:
                known = self.jobs.all(with_guesses=not self.is_running)
                for job in known:
                    is_new = self._by_folder.get(job.folder) is not job
                    is_guess = job.step == "aggregate" and self.jobs.unread
                    if self.is_running and is_new and not is_guess:
                        job.save()
                self._by_folder = {job.folder: job for job in known}
        return self._by_folder


class LiveStudy(LiveRun):
    """A run that ends by publishing the study's report."""

    jobs: StudyJobs

    def __init__(self, workflow: Any, jobs: StudyJobs, only: Any, is_launched: bool) -> None:
        super().__init__(workflow, jobs, is_launched)
        self.only = None if only is None else str(only)
        names = [dataset.name for dataset in jobs.study.datasets]
        if self.only is not None and self.only not in names:
            raise InputError(f"{ONLY}={only}: no such dataset. {suggestion(self.only, names)}")
        require_free_to_write(jobs)
        self.is_published = jobs.was_published
        if not self.is_published or not self.request.exists():
            self._request_publication()

    def final_folder(self, step: str) -> Path:
        return next(job.folder for job in self.jobs.all() if job.step == step)

    def _end(self) -> None:
        if self.jobs.is_published() and not self.is_published:
            sys.stderr.writelines(f"{notice}\n" for notice in self.jobs.kept_notices())

    def _request_publication(self) -> None:
        """Make `publish` out of date by Snakemake's lights, whatever the dates of the report."""
        write_text(self.request, uuid.uuid4().hex)
        write_text(self.answer, "")
        os.utime(self.answer, (1, 1))

    def _note_start(self) -> None:
        record_run(self.jobs)
        _add_handler(self._workflow, "onsuccess", self._end)
        super()._note_start()


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        # Snakemake would wrap any exception in a traceback.
        print(f"bagmc: {error}", file=sys.stderr, flush=True)
        os._exit(2)


def _add_handler(workflow: Any, event: str, handler: Callable[[], None]) -> None:
    """Snakemake keeps one `onstart:` and one `onsuccess:`, and none that a module declares."""
    users = getattr(workflow, f"_{event}")

    def both(log: Any) -> None:
        handler()
        users(log)

    setattr(workflow, f"_{event}", both)


def _is_module(workflow: Any) -> bool:
    return not workflow.modifier.is_main_snakefile()


def _load(workflow: Any, settings: dict[str, Any]) -> StudyFile:
    if _is_module(workflow):
        return study_from(settings) if settings else load_study(find_study("paper"))
    files = workflow.overwrite_configfiles
    if len(files) > 1:
        raise InputError("A study file stands alone: give --configfile only one.")
    overrides = {
        key: value for key, value in workflow.config_settings.config.items() if key != ONLY
    }
    return load_study(Path(files[0]).resolve() if files else find_study("paper"), overrides)


def _name(workflow: Any, settings: dict[str, Any]) -> str:
    """Return the name that `_load` gives the study, without loading it."""
    if _is_module(workflow):
        default = "study" if settings else "paper"
    else:
        files = workflow.overwrite_configfiles
        default = Path(files[0]).resolve().stem if files else "paper"
    return str(settings.get("name", default))


def _drop_default_rate_limit(workflow: Any) -> None:
    """Under a rate limit, each finished job leaves a timer that wakes the scheduler every second.

    That costs time in the square of the jobs, and no option of Snakemake's turns it off.
    """
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and limit.max_jobs / limit.timespan >= 100:
        workflow.scheduler.job_rate_limiter = None
