"""Saying why a run did not finish."""

import re
from pathlib import Path

from bagmc.pipeline.jobs import error_in
from bagmc.pipeline.run_jobs import RunJobs
from bagmc.pipeline.study_jobs import StudyJobs

_LOG_TAIL = 6
_KILLED = "killed, perhaps for lack of memory."


def failure_lines(jobs: RunJobs, log: Path, started: float, status: int) -> list[str]:
    """`log` and `status` are Snakemake's. A job that was cut short with it has not failed."""
    text = log.read_text("utf-8", errors="replace")
    failed: dict[str, str] = {}
    for job in jobs.pending():
        if job.has_run_since(started):
            killed = f"The job was {_KILLED}" if f"{job.log} (check log" in text else None
            if reason := error_in(job.log_text()) or killed:
                failed.setdefault(
                    reason,
                    f"error in {job.step} ({job.subject}): {reason}\n  log: {job.log.absolute()}",
                )
    lines = list(failed.values())
    if refusal := re.search("^bagmc: .*", text, re.MULTILINE | re.DOTALL):
        return [*lines, refusal[0].strip()]
    if status < 0:
        return [*lines, f"error: Snakemake was {_KILLED} The same command carries on from here."]
    if not lines:
        tail = text.strip().splitlines()[-_LOG_TAIL:]
        return [*tail, f"error: Snakemake stopped. Its log is {log.absolute()}"]
    outcome = "there are no predictions yet"
    if isinstance(jobs, StudyJobs):
        has_report = (jobs.report_folder / "report.html").exists()
        outcome = f"{jobs.report_folder} is out of date" if has_report else "there is no report yet"
    return [*lines, f"Finished work is kept, but {outcome}. Mend this and run again."]
