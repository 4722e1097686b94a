"""Following a run by its tasks' folders: one bar on a terminal, and plain lines elsewhere."""

import sys
import time

from tqdm import tqdm

from bagmc.study.folders import LOG
from bagmc.study.tasks import Task

_SECONDS_BETWEEN_LINES = 5
_BAR = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"


class Progress:
    def __init__(self, tasks: list[Task]) -> None:
        self._jobs = len(tasks)
        self._unfinished = list(tasks)
        self._total = sum(task.cost.seconds for task in tasks)
        self._bar = tqdm(
            total=self._total, bar_format=_BAR, leave=False, disable=None, dynamic_ncols=True
        )
        self._last_line = ("", time.monotonic())

    def update(self) -> None:
        finished = {task for task in self._unfinished if task.done}
        for task in filter(finished.__contains__, self._unfinished):
            for notice in tagged_lines(task, "notice"):
                tqdm.write(f"notice: {notice}", file=sys.stderr)
        self._unfinished = [task for task in self._unfinished if task not in finished]
        done = self._total - sum(task.cost.seconds for task in self._unfinished)
        status = f"{self._jobs - len(self._unfinished)} of {self._jobs} jobs{self._activity()}"
        if not self._bar.disable:
            self._bar.n = done
            self._bar.set_description_str(status)
            return
        last, when = self._last_line
        if status != last and time.monotonic() - when > _SECONDS_BETWEEN_LINES:
            print(f"{done / self._total:4.0%} {status}", file=sys.stderr)
            self._last_line = (status, time.monotonic())

    def close(self) -> None:
        self.update()
        self._bar.close()

    def _activity(self) -> str:
        for task in self._unfinished:
            if (task.folder / LOG).exists() and not tagged_lines(task, "error"):
                details = tagged_lines(task, "progress")[-1:]
                return ": ".join(["", f"{task.rule} {task.subject}", *details])
        return ""


def log_text(task: Task) -> str:
    log = task.folder / LOG
    return log.read_text("utf-8", errors="replace") if log.exists() else ""


def tagged_lines(task: Task, tag: str) -> list[str]:
    """Return what a job has printed after `tag: ` at the start of a line."""
    lines = log_text(task).splitlines()
    return [line.removeprefix(f"{tag}: ") for line in lines if line.startswith(f"{tag}: ")]
