"""Writing the study that answers questions about one table."""

import io
import os
import re
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from bagmc.config.loading import Study, study_from
from bagmc.datasets import catalogue
from bagmc.datasets.reading import read_table
from bagmc.errors import InputError
from bagmc.files import atomically, write_text
from bagmc.learners import registry
from bagmc.learners.settings import Learner
from bagmc.study import estimates
from bagmc.study.digests import digest
from bagmc.study.estimates import Shape
from bagmc.study.planner import plan_study

_FOLDS = 5
_POOL_SIZES = (505, 303, 101, 51, 25)
_BUDGET_SECONDS = 300
_HEADER = """\
# Written by `bagmc analyze`. Edit it freely, and run it with `bagmc run`: analyze leaves an edited
# file alone. Fingerprint as written: {}
"""


def default_name(file: Path) -> str:
    """Return a file's stem, less any ending under a compressed one, as a study's name."""
    is_packed = file.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".zip")
    stem = Path(file.stem).stem if is_packed else file.stem
    return re.sub(r"[\\{}<>\x00-\x1f]", "_", stem).lstrip(".")[:100] or "table"


def prepare_analysis(name: str, dataset: dict[str, Any], learner: str) -> Path:
    """Write NAME.yaml in the working folder, unless the user has edited it, and return its path."""
    recipe: dict[str, Any] = {"name": learner, "learner": learner}
    if registry.resolve(Learner(learner)).backend != registry.TREES:
        # Standardising would fill in the zeros that make word counts quick to train on.
        recipe["scaling"] = "minmax" if "text" in dataset else "standard"
    document = {
        "name": name,
        "focus": "answers",
        "split": {"folds": _FOLDS},
        "datasets": [{"name": name, **dataset}],
        "recipes": [recipe],
    }
    draft = study_from(document)
    table = _read(draft)
    splits = 1 if dataset.keys() & {"test_path", "test_sheet"} else _FOLDS
    shape = Shape.of_table(table).under(draft.settings["split"], splits)
    recipe["members"] = _pool_size(Learner(learner), shape)
    for key in dataset.keys() & {"path", "test_path"}:
        if Path(dataset[key]).is_relative_to(Path.cwd()):
            document["datasets"][0][key] = os.path.relpath(dataset[key])  # type: ignore[index]
    file = Path(f"{name}.yaml").absolute()
    _write_unless_edited(file, document)
    return file


def _read(study: Study) -> Path:
    """Do the work of the study's read job here, since the study file depends on its result."""
    (task,) = [task for task in plan_study(study).tasks() if task.rule == "read"]
    if not task.done:
        about = catalogue.describe(study.settings["datasets"][0])
        print(f"Reading {about['files'][0]['name']}", file=sys.stderr)
        table = read_table(about["files"], about["reading"])
        task.write_order()
        with atomically(task.output) as output:
            table.save(output)
        for notice in table.notices:
            print(f"{notice['level']}: {notice['text']}", file=sys.stderr)
    return task.output


def _pool_size(learner: Learner, shape: Shape) -> int:
    affordable = _BUDGET_SECONDS / (shape.splits * estimates.member_seconds(learner, shape))
    return next((size for size in _POOL_SIZES if size <= affordable), _POOL_SIZES[-1])


def _write_unless_edited(file: Path, document: dict[str, Any]) -> None:
    text = io.StringIO()
    YAML().dump(document, text)
    body = text.getvalue()
    header = _HEADER.format(digest(body))
    if file.exists():
        old = file.read_text("utf-8", errors="replace")
        old_body = old[len(header) :]
        if old != _HEADER.format(digest(old_body)) + old_body:
            if digest(body) in old:
                print(f"{file.name} has been edited, so it runs as it stands.", file=sys.stderr)
                return
            raise InputError(
                f"{file} has been edited or is not ours, and these options would change it. "
                "Run it with `bagmc run`, or choose another --name."
            )
        other = Path(YAML().load(old_body)["datasets"][0]["path"])
        if other.exists() and not other.samefile(document["datasets"][0]["path"]):
            raise InputError(f"{file} is the study of {other}. Choose another --name.")
    write_text(file, header + body)
