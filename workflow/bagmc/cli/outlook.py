"""Saying, before a run, what it will do, why, and at what cost."""

from collections import defaultdict
from typing import Any

from bagmc.phrases import counted
from bagmc.study.blocks import Block
from bagmc.study.ownership import last_run
from bagmc.study.planner import Plan
from bagmc.study.tasks import OUTPUTS, Task

_LONG_SELECTION_SECONDS = 3600
_MOST_SUBJECTS = 4


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} hours"


def cost_lines(plan: Plan) -> list[str]:
    pending = plan.pending()
    members = sum(Block.named(task.part).size for task in pending if task.rule == "pool")
    training = f"{counted(members, 'member')} to train" if members else "no training"
    seconds = sum(task.cost.seconds for task in pending)
    lines = [
        f"{plan.study.name}: {counted(len(pending), 'job')}, {training}. "
        f"Estimated cost: {duration(seconds)} of CPU time."
    ]
    if plan.unmeasured:
        lines.append("That is a guess until the datasets' files have been read.")
    return lines + [
        f"warning: selecting features for {task.subject} will take about "
        f"{duration(task.cost.seconds)} of CPU time. To shorten it, set k, choose a faster "
        "learner, or put a filter such as importance before it."
        for task in pending
        if task.rule == "select" and task.cost.seconds > _LONG_SELECTION_SECONDS
    ]


def dry_run_lines(plan: Plan) -> list[str]:
    pending = plan.pending()
    if not pending:
        return [f"{plan.study.name}: nothing to be done."]
    before = last_run(plan.study.name).get("tasks", {})
    by_rule = defaultdict(list)
    for task in pending:
        by_rule[task.rule].append(task)
    lines = [*cost_lines(plan), "", f"{'rule':<11}{'jobs':>5}{'CPU time':>13}{'memory':>10}  why"]
    for rule in filter(by_rule.__contains__, [*OUTPUTS, "publish"]):
        tasks = by_rule[rule]
        seconds = duration(sum(task.cost.seconds for task in tasks))
        gigabytes = max(task.cost.megabytes for task in tasks) / 1000
        reasons = defaultdict(list)
        for task in tasks:
            reasons[_reason(task, before.get(task.role))].append(task.subject)
        figures = f"{rule:<11}{len(tasks):>5}{seconds:>13}{gigabytes:>7.1f} GB"
        for reason, subjects in reasons.items():
            lines.append(f"{figures}  {reason}: {_some(subjects)}")
            figures = " " * len(figures)
    return lines


def _some(subjects: list[str]) -> str:
    distinct = list(dict.fromkeys(subjects))
    rest = len(distinct) - _MOST_SUBJECTS
    return "; ".join(distinct[:_MOST_SUBJECTS]) + (f"; and {rest} more" if rest > 0 else "")


def _reason(task: Task, before: dict[str, Any] | None) -> str:
    if before is None:
        return "new"
    settings, code = (
        [name for name in now | before[kind] if now.get(name) != before[kind].get(name)]
        for kind, now in task.ingredients.items()
    )
    own = [name for name in settings if not task.takes_input_as(name)]
    if own:
        return f"changed {', '.join(own)}"
    if code:
        return f"changed code or version of {', '.join(code[:3])}"
    if settings:
        return "changed input"
    return "members not yet trained" if task.rule == "pool" else "result missing"
