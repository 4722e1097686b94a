"""Following a run by its jobs' folders: one bar on a terminal, and plain lines elsewhere."""

import sys
import time

from tqdm import tqdm

from bagmc.pipeline.jobs import Job
from bagmc.pipeline.preview import cost_lines
from bagmc.pipeline.study_jobs import StudyJobs

_SECONDS_BETWEEN_LINES = 5
_BAR = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"


class ProgressDisplay:
    def __init__(self, jobs: StudyJobs, started: float) -> None:
        self._jobs, self._started = jobs, started
        self._finished: list[Job] = []
        self._unfinished: list[Job] = []
        self._has_shown_cost = False
        self._bar = tqdm(total=1, bar_format=_BAR, leave=False, disable=None, dynamic_ncols=True)
        self._last_line = ("", time.monotonic())
        self._take_pending_jobs()

    def update(self) -> None:
        tables_were_read = self._jobs.refresh()
        for job in [job for job in self._unfinished if job.done]:
            self._unfinished.remove(job)
            self._finished.append(job)
            for notice in tagged_lines(job, "notice"):
                tqdm.write(f"notice: {notice}", file=sys.stderr)
        if tables_were_read:
            self._take_pending_jobs()
        self._show()

    def close(self) -> None:
        self.update()
        self._bar.close()

    def _take_pending_jobs(self) -> None:
        finished = {job.folder for job in self._finished}
        # The first jobs on a table may have finished before we saw that it was read.
        self._unfinished = [
            job
            for job in self._jobs.all()
            if job.folder not in finished and (not job.done or has_run_since(job, self._started))
        ]
        if not self._has_shown_cost and not self._jobs.costs_are_guesses:
            self._has_shown_cost = True
            tqdm.write("\n".join(cost_lines(self._jobs)), file=sys.stderr)

    def _show(self) -> None:
        jobs = self._finished + self._unfinished
        share = _seconds(self._finished) / _seconds(jobs) if jobs else 0
        status = f"{len(self._finished)} of {len(jobs)} jobs{self._activity()}"
        if not self._bar.disable:
            self._bar.n = share
            self._bar.set_description_str(status)
            return
        last, when = self._last_line
        if status != last and time.monotonic() - when > _SECONDS_BETWEEN_LINES:
            print(f"{share:4.0%} {status}", file=sys.stderr)
            self._last_line = (status, time.monotonic())

    def _activity(self) -> str:
        for job in self._unfinished:
            if has_run_since(job, self._started) and not tagged_lines(job, "error"):
                return ": ".join(["", job.description, *tagged_lines(job, "progress")[-1:]])
        return ""


def _seconds(jobs: list[Job]) -> float:
    return sum(job.cost.seconds for job in jobs)


def has_run_since(job: Job, moment: float) -> bool:
    try:
        return job.log.stat().st_mtime >= moment
    except FileNotFoundError:
        return False


def log_text(job: Job) -> str:
    try:
        return job.log.read_text("utf-8", errors="replace")
    except FileNotFoundError:
        return ""


def tagged_lines(job: Job, tag: str) -> list[str]:
    """Return what a job has printed after `tag: ` at the start of a line."""
    lines = log_text(job).splitlines()
    return [line.removeprefix(f"{tag}: ") for line in lines if line.startswith(f"{tag}: ")]
