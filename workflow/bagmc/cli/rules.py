"""What the Snakefile and its rules call.

Only the first Snakemake process plans. It leaves an order in each task's folder, and the rules read
nothing else, so a job on a cluster runs as planned even if the study file changes meanwhile.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from math import ceil
from pathlib import Path
from typing import Any

from bagmc.errors import InputError
from bagmc.files import read_json
from bagmc.jobs.server import start_server
from bagmc.study.folders import ORDER, REPORTS, WORK

PLANNED = "BAGMC_PLANNED"
"""Names the last task of a plan that `bagmc run` has made already, under its own lock."""

_SNAKEMAKE_MEGABYTES = 300
_SLURM_JOB_PREFIX = "bagmc_"


@dataclass
class Target:
    """The last task of a study."""

    task: str = "none"
    inputs: tuple[str, ...] = ()
    receipt: str = str(REPORTS / "none")
    report: str = str(REPORTS / "none.html")
    plan: Any = None
    """The plan, if it has yet to be recorded as the one that this folder's report follows."""

    def begin(self, workflow: Any) -> None:
        if self.plan:
            from bagmc.cli.outlook import cost_lines
            from bagmc.study.ownership import claim_report

            _exit_on_bad_input(claim_report, self.plan)
            print(*cost_lines(self.plan), sep="\n", file=sys.stderr)
        if workflow.executor_plugin.name == "slurm":
            _cancel_surviving_jobs()
        elif workflow.local_exec:
            start_server()
            _drop_default_rate_limit(workflow)


def target(workflow: Any, config: dict[str, Any]) -> Target:
    if not workflow.is_main_process:
        return Target()
    task, plan = os.environ.get(PLANNED), None
    if task is None:
        plan = _exit_on_bad_input(_plan, workflow, config)
        task = plan.publication.key
    last = order(task)
    report = Path(last["arguments"]["destination"], "report.html")
    return Target(task, tuple(last["inputs"]), last["output"], str(report), plan)


def _exit_on_bad_input(action: Any, *arguments: Any) -> Any:
    try:
        return action(*arguments)
    except InputError as error:
        # Snakemake would wrap any exception in a traceback.
        print(f"bagmc: {error}", file=sys.stderr, flush=True)
        os._exit(2)


def _plan(workflow: Any, config: dict[str, Any]) -> Any:
    from bagmc.config.loading import find_study, load_study, study_from
    from bagmc.study.ownership import claim_report, lock_folder
    from bagmc.study.planner import plan_study

    is_module = not workflow.modifier.is_main_snakefile()
    files = workflow.overwrite_configfiles
    if is_module:
        study = study_from(config) if config else load_study(find_study("paper"))
    elif len(files) > 1:
        raise InputError("A study file stands alone: give --configfile only one.")
    else:
        file = Path(files[0]).resolve() if files else find_study("paper")
        study = load_study(file, workflow.config_settings.config)
    lock_folder()
    plan = plan_study(study)
    plan.write_orders()
    if is_module:
        # Snakemake does not call a module's onstart handler.
        claim_report(plan)
    return plan


def _drop_default_rate_limit(workflow: Any) -> None:
    """Under a rate limit, each finished job leaves a timer that wakes the scheduler every second.

    That costs time in the square of the jobs, and no option of Snakemake's turns it off.
    """
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and limit.max_jobs / limit.timespan >= 100:
        workflow.scheduler.job_rate_limiter = None


def _cancel_surviving_jobs() -> None:
    """Cancel this folder's jobs from a run that lost its login: this run will submit them again."""
    listing = ["squeue", "--me", "--noheader", "--format=%i %j %Z"]
    lines = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
    jobs = [
        job
        for job, _, rest in (line.partition(" ") for line in lines)
        if rest.startswith(_SLURM_JOB_PREFIX) and rest.partition(" ")[2] == str(Path.cwd())
    ]
    if jobs:
        subprocess.run(["scancel", *jobs])


@cache
def order(task: str) -> dict[str, Any]:
    found = read_json(WORK / task / ORDER)
    if found is None:
        raise InputError(f"{WORK / task} is not a task of this study.")
    return found


def task_inputs(wildcards: Any) -> list[str]:
    return order(wildcards.task)["inputs"]


def task_threads(wildcards: Any) -> int:
    return order(wildcards.task)["cost"]["threads"]


def task_megabytes(wildcards: Any, attempt: int) -> int:
    estimate = order(wildcards.task)["cost"]["megabytes"] + _SNAKEMAKE_MEGABYTES
    return ceil(estimate) * 2 ** (attempt - 1)


def task_minutes(wildcards: Any, threads: int, attempt: int) -> int:
    """Allow four times the estimate, and five minutes to start, since machines differ."""
    estimate = order(wildcards.task)["cost"]["seconds"] / threads / 60
    return ceil(5 + 4 * estimate) * 2 ** (attempt - 1)
