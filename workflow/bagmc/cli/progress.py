"""Following a run by its jobs' folders: one bar on a terminal, and plain lines elsewhere."""

import sys
import time

from tqdm import tqdm

from bagmc.pipeline.jobs import Job
from bagmc.pipeline.preview import cost_lines
from bagmc.pipeline.run_jobs import RunJobs

_SECONDS_BETWEEN_LINES = 5
_BAR = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"


class ProgressDisplay:
    def __init__(self, jobs: RunJobs, started: float) -> None:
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
            for notice in job.logged("notice"):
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
            if job.folder not in finished and (not job.done or job.has_run_since(self._started))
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
            if job.has_run_since(self._started) and not job.logged("error"):
                return ": ".join(["", job.description, *job.logged("progress")[-1:]])
        return ""


def _seconds(jobs: list[Job]) -> float:
    return sum(job.cost.seconds for job in jobs)
