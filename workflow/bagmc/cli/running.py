"""Running a study through Snakemake, with a quiet terminal."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from bagmc.cli.options import Options
from bagmc.cli.outlook import cost_lines, dry_run_lines
from bagmc.cli.progress import Progress, log_text
from bagmc.cli.rules import PLANNED
from bagmc.config.loading import Study
from bagmc.study.folders import LOG, LOGS
from bagmc.study.ownership import claim_report, lock_folder
from bagmc.study.planner import Plan, plan_study
from bagmc.study.tasks import Task, upstream

_LOOKS_PER_SECOND = 4
_LOG_TAIL = 6


def run_study(study: Study, options: Options) -> int:
    """Run a study in the working folder, and return the exit status."""
    if options.dry_run and not options.direct:
        print(*dry_run_lines(plan_study(study)), sep="\n")
        return 0
    lock_folder()
    plan = plan_study(study)
    if not options.dry_run:
        claim_report(plan)
    if options.direct:
        return _start(plan, options.command([])).wait()

    log = LOGS / f"{study.name}.log"
    if plan.pending():
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")
    if unread := [table for table in plan.unmeasured if table in plan.pending()]:
        # Costs, and the cutting of pools, should follow the tables' real shapes.
        _follow(plan, unread, options, log)
        plan = plan_study(study)
        claim_report(plan)
    if plan.pending():
        print(*cost_lines(plan), sep="\n", file=sys.stderr)
        _follow(plan, [plan.publication], options, log)
    else:
        print(f"{study.name}: nothing to be done.", file=sys.stderr)

    report = plan.publication.destination
    if not plan.publication.done:
        print(*_failure_lines(plan, log), sep="\n", file=sys.stderr)
        return 1
    print("\n" + (report / "findings.txt").read_text("utf-8").rstrip())
    print(f"\nReport: {(report / 'report.html').absolute()}")
    return 0


def _start(plan: Plan, command: list[str], output: int | None = None) -> subprocess.Popen:
    plan.write_orders()
    return subprocess.Popen(
        command,
        stdout=output,
        stderr=output,
        env=os.environ | {PLANNED: plan.publication.key},
        # Snakemake shares the lock, so that the folder stays taken if only this process is killed.
        pass_fds=[lock_folder()],
    )


def _follow(plan: Plan, goals: list[Task], options: Options, log: Path) -> None:
    tasks = list({t.key: t for goal in goals for t in upstream(goal, only_missing=True)}.values())
    for task in tasks:
        (task.folder / LOG).unlink(missing_ok=True)
    targets = [goal.output for goal in goals if goal is not plan.publication]
    with log.open("ab") as file:
        snakemake = _start(plan, options.command(targets), file.fileno())
    progress = Progress(tasks)
    try:
        while snakemake.poll() is None:
            started = time.monotonic()
            progress.update()
            # A shared file system can be slow, and is not to be kept busy.
            pause = max(1 / _LOOKS_PER_SECOND, 50 * (time.monotonic() - started))
            with suppress(subprocess.TimeoutExpired):
                snakemake.wait(pause)
    except BaseException:
        _stop(snakemake)
        raise
    finally:
        progress.close()


def _stop(snakemake: subprocess.Popen) -> None:
    """Ctrl-C reaches Snakemake and its jobs by itself. Any other reason to stop does not."""
    import psutil

    with suppress(subprocess.TimeoutExpired):
        snakemake.wait(1)
    if snakemake.poll() is None:
        jobs = psutil.Process(snakemake.pid).children(recursive=True)
        snakemake.send_signal(signal.SIGINT)
        for job in jobs:
            # Snakemake's other children, such as scancel, are its way of stopping a cluster's jobs.
            with suppress(psutil.Error):
                if "bagmc.jobs" in " ".join(job.cmdline()):
                    job.terminate()
    snakemake.wait()


def _failure_lines(plan: Plan, log: Path) -> list[str]:
    failed: dict[str, str] = {}
    for task in plan.pending():
        if (task.folder / LOG).exists():
            _, found, message = f"\n{log_text(task)}".rpartition("\nerror: ")
            reason = message.strip() if found else "The job was killed, perhaps for lack of memory."
            failed.setdefault(
                reason,
                f"error in {task.rule} ({task.subject}): {reason}\n"
                f"  log: {(task.folder / LOG).absolute()}",
            )
    if not failed:
        tail = log.read_text("utf-8", errors="replace").strip().splitlines()[-_LOG_TAIL:]
        return [*tail, f"error: Snakemake stopped. Its log is {log.absolute()}"]
    report = plan.publication.destination
    outcome = (
        f"{report} still shows an earlier run" if report.is_dir() else "there is no report yet"
    )
    return [*failed.values(), f"Finished work is kept, but {outcome}. Mend this and run again."]
