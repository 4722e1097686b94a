"""A task is one job of the workflow, in a folder named by a digest of all that decides its result.

So a result is current exactly when its file exists, whatever the dates of files, and whether or
not Snakemake remembers making it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bagmc.files import read_json, write_json
from bagmc.study.code import Code
from bagmc.study.digests import digest
from bagmc.study.folders import MANIFEST, ORDER, RECEIPTS, WORK

OUTPUTS = {
    "download": "download.bin",
    "model": "model.json",
    "read": "table.npz",
    "embed": "vectors.npz",
    "scale": "scaled.npz",
    "select": "selected.npz",
    "compile": "compiled.txt",
    "pool": "block.npz",
    "artificial": "matrix.npz",
    "bagging": "bagging.npz",
    "ampmc": "ampmc.npz",
    "theory": "theory.npz",
    "aggregate": "results",
    "figures": "figures",
    "report": "page",
}


@dataclass(frozen=True)
class Cost:
    """An estimate of a job's needs."""

    seconds: float
    megabytes: float
    threads: int = 1


@dataclass(frozen=True)
class Alias:
    """A job's argument that counts in the digest as `identity`: a path as its file's content."""

    value: Any
    identity: Any = None


@dataclass(eq=False)
class Task:
    rule: str
    subject: str
    """What the job is about, for the user to read."""
    label: str
    """What the job is about, in the folder's name. It may depend only on what the digest covers."""
    arguments: dict[str, Any]
    """JSON, in which a Task stands for its output."""
    code: Code
    cost: Cost
    after: Sequence["Task"] = ()
    """Tasks to wait for, although their outputs make no difference to this one's."""
    part: str = ""
    """Tells apart the blocks of one pool, which share a digest."""

    @cached_property
    def settings(self) -> dict[str, Any]:
        return _render(self.arguments, identities=True)

    @property
    def role(self) -> str:
        """What the task does in its study, which stays the same when its digest changes."""
        control = " (control)" if self.arguments.get("shuffle_labels") else ""
        return f"{self.rule} {self.subject}{control}"

    @property
    def ingredients(self) -> dict[str, dict[str, str]]:
        """What the digest covers, in enough detail to say later what changed."""
        settings = {name: digest(value) for name, value in self.settings.items()}
        return {"settings": settings, "code": self.code.versions}

    @cached_property
    def stem(self) -> str:
        slug = re.sub(r"[^a-z0-9]+", "-", self.label.lower()).strip("-")[:48]
        return ".".join(
            filter(None, [self.rule, slug, digest([self.settings, self.code.versions])])
        )

    @property
    def key(self) -> str:
        return f"{self.stem}.{self.part}" if self.part else self.stem

    @cached_property
    def folder(self) -> Path:
        return WORK / self.key

    @cached_property
    def output(self) -> Path:
        return self.folder / OUTPUTS[self.rule]

    @property
    def done(self) -> bool:
        return self.output.exists()

    @cached_property
    def inputs(self) -> list["Task"]:
        return list({task.key: task for task in [*_tasks_in(self.arguments), *self.after]}.values())

    def takes_input_as(self, argument: str) -> bool:
        return any(_tasks_in(self.arguments.get(argument)))

    def write_order(self) -> None:
        """Leave in the task's folder all that Snakemake and the job need to know."""
        order = {
            "rule": self.rule,
            "arguments": _render(self.arguments, identities=False),
            "output": str(self.output),
            "inputs": [str(task.output) for task in self.inputs],
            "code": self.code._asdict(),
            "cost": vars(self.cost),
        }
        if read_json(self.folder / ORDER) != order:
            write_json(self.folder / ORDER, order)


class Publication(Task):
    """The last task, which copies a study's results to the folder where users look for them."""

    @property
    def destination(self) -> Path:
        return Path(self.arguments["destination"])

    @cached_property
    def output(self) -> Path:
        return self.destination / RECEIPTS / self.key

    @property
    def done(self) -> bool:
        files = read_json(self.destination / MANIFEST, [])
        return super().done and all((self.destination / file).exists() for file in files)

    def write_order(self) -> None:
        super().write_order()
        if not self.done:
            self.output.unlink(missing_ok=True)


def upstream(task: Task, only_missing: bool = False) -> list[Task]:
    """Return a task and those that lead to it, each after its inputs."""
    found: dict[str, Task] = {}

    def visit(task: Task) -> None:
        if task.key not in found and not (only_missing and task.done):
            for source in task.inputs:
                visit(source)
            found[task.key] = task

    visit(task)
    return list(found.values())


def _render(value: Any, identities: bool) -> Any:
    match value:
        case Task():
            return value.key if identities else str(value.output)
        case Alias():
            return _render(value.identity if identities else value.value, identities)
        case _ if is_dataclass(value):
            return _render(vars(value), identities)
        case dict():
            return {key: _render(item, identities) for key, item in value.items()}
        case list() | tuple():
            return [_render(item, identities) for item in value]
    return value


def _tasks_in(value: Any) -> Iterator[Task]:
    match value:
        case Task():
            yield value
        case Alias():
            yield from _tasks_in(value.value)
        case dict() | list() | tuple():
            for item in value.values() if isinstance(value, dict) else value:
                yield from _tasks_in(item)
