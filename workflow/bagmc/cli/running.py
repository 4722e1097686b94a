"""Running a study through Snakemake, with a quiet terminal."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from bagmc.cli.failures import failure_lines
from bagmc.cli.options import Options
from bagmc.cli.progress import ProgressDisplay
from bagmc.config.loading import StudyFile
from bagmc.files import write_text
from bagmc.pipeline.arguments import to_plain
from bagmc.pipeline.damage import discard_damaged
from bagmc.pipeline.folders import LOGS
from bagmc.pipeline.locking import lock_folder
from bagmc.pipeline.ownership import make_way, record_run, require_free_to_write
from bagmc.pipeline.prediction_jobs import PredictionJobs, PredictionRequest
from bagmc.pipeline.preview import dry_run_lines
from bagmc.pipeline.run_jobs import RunJobs
from bagmc.pipeline.snakefile import LAUNCH, ONLY
from bagmc.pipeline.stopping import interrupt
from bagmc.pipeline.study_jobs import StudyJobs

_LOOKS_PER_SECOND = 4
_LOG_HEADING = "Snakemake's output, as run by bagmc\n"
_OLD_LOG_HEADING = "Using profile"  # How the logs of version 0.1 begin.


def run_study(file: StudyFile, options: Options) -> int:
    """Run a study in the working folder, show its findings, and return the exit status."""
    if not options.dry_run:
        lock_folder()
    discard_damaged()
    if options.direct:
        return _start(file, options).wait()
    jobs = StudyJobs(file)
    require_free_to_write(jobs)
    if options.dry_run:
        print(*dry_run_lines(jobs), sep="\n")
        return 0

    if jobs.was_published:
        record_run(jobs)  # Snakemake records the runs that it is started for.
        print(f"{jobs.study.name}: nothing to be done.", file=sys.stderr)
    elif not run_jobs(jobs, options):
        return 1
    print("\n" + (jobs.report_folder / "findings.txt").read_text("utf-8").rstrip())
    print(f"\nReport: {(jobs.report_folder / 'report.html').absolute()}")
    return 0


def run_jobs(jobs: RunJobs, options: Options) -> bool:
    """Run the pending jobs behind a progress bar. Return whether all finished, or say why not."""
    log = _new_log(jobs.study.name)
    started = log.stat().st_mtime  # By the clock that dates the jobs' logs.
    status = _follow(jobs, options, log, started)
    if isinstance(jobs, StudyJobs) and jobs.publish.has_run_since(started):
        sys.stderr.writelines(f"{notice}\n" for notice in jobs.kept_notices())
    if not jobs.pending():
        return True
    print(*failure_lines(jobs, log, started, status), sep="\n", file=sys.stderr)
    return False


def _new_log(name: str) -> Path:
    log = LOGS / f"{name}.log"
    earlier = log.read_text("utf-8", errors="replace") if log.exists() else ""
    if earlier and not earlier.startswith((_LOG_HEADING, _OLD_LOG_HEADING)):
        make_way(log, name)
    write_text(log, _LOG_HEADING)
    return log


def _start(
    file: StudyFile,
    options: Options,
    output: int | None = None,
    prediction: PredictionRequest | None = None,
) -> subprocess.Popen:
    launch: dict[str, Any] = {
        "launcher": os.getpid(),
        "name": file.study.name,
        "file": str(file.path),
        "overrides": file.overrides,
        "prediction": to_plain(prediction),
        ONLY: options.only,
    }
    return subprocess.Popen(
        options.command("predict" if prediction else None),
        stdout=output,
        stderr=output,
        env=os.environ | {LAUNCH: json.dumps(launch)},
    )


def _follow(jobs: RunJobs, options: Options, log: Path, started: float) -> int:
    """Return Snakemake's exit status."""
    progress = ProgressDisplay(jobs, started)
    prediction = jobs.request if isinstance(jobs, PredictionJobs) else None
    with log.open("ab") as file:
        snakemake = _start(jobs.file, options, file.fileno(), prediction)
    try:
        while snakemake.poll() is None:
            looked = time.monotonic()
            progress.update()
            # A shared file system can be slow, and is not to be kept busy.
            pause = max(1 / _LOOKS_PER_SECOND, 50 * (time.monotonic() - looked))
            with suppress(subprocess.TimeoutExpired):
                snakemake.wait(pause)
    except BaseException:
        _stop(snakemake)
        raise
    finally:
        progress.close()
    return snakemake.returncode


def _stop(snakemake: subprocess.Popen) -> None:
    """Ctrl-C reaches Snakemake and its jobs by itself. Any other reason to stop does not."""
    with suppress(subprocess.TimeoutExpired):
        snakemake.wait(1)
    if snakemake.poll() is None:
        interrupt(snakemake.pid)
    snakemake.wait()
