"""What the stages of planning share: the study, the folder's contents, and the making of tasks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bagmc.config.loading import Study
from bagmc.config.study import Study as TypedStudy
from bagmc.files import sha256_of
from bagmc.study.blocks import Block
from bagmc.study.digests import FileMemo
from bagmc.study.estimates import Shape
from bagmc.study.fingerprints import Fingerprints
from bagmc.study.folders import MEMO, WORK
from bagmc.study.tasks import OUTPUTS, Alias, Cost, Task


@dataclass
class Dataset:
    """A dataset, and the tasks planned for it so far."""

    entry: dict[str, Any]
    shape: Shape
    about: dict[str, Any] = field(default_factory=dict)
    table: Task | None = None
    has_text: bool = False
    shape_is_a_guess: bool = False
    pools: dict[str, Alias] = field(default_factory=dict)
    prepared: dict[str, Task] = field(default_factory=dict)
    models: dict[str, Task] = field(default_factory=dict)
    controls: list[dict[str, Any]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.entry["name"]


class Workshop:
    def __init__(self, study: Study) -> None:
        self.study, self.settings = study, study.settings
        self.typed = TypedStudy.from_settings(study.settings)
        self.memo = FileMemo(MEMO)
        self.fingerprints = Fingerprints(self.memo, self.settings["python_path"])
        self.trained: dict[str, list[Block]] = defaultdict(list)
        for block in WORK.glob(f"pool.*/{OUTPUTS['pool']}"):
            stem, *spans = block.parent.name.rsplit(".", 3)
            self.trained[stem].append(Block.named(".".join(spans)))

    def task(
        self,
        rule: str,
        about: Sequence[str],
        cost: Cost,
        plugins: Sequence[str] = (),
        /,
        **arguments: Any,
    ) -> Task:
        """Return a task that calls bagmc.jobs.<rule> with these arguments.

        `about` names it for the user; the first name goes into its folder's too, so it may depend
        only on the arguments. `plugins` are the modules that the job loads by name.
        """
        code = self.fingerprints.of([f"bagmc.pipeline.steps.{rule}", *plugins])
        return Task(rule, ", ".join(about), about[0], arguments, code, cost)

    def streams(self, dataset: Dataset) -> dict[str, Any]:
        """Return the arguments from which a job derives its random streams."""
        return {"seed": self.settings["seed"], "dataset": dataset.name}

    def checksum(self, file: Path) -> str:
        return self.memo.get(sha256_of, file)

    def checksums(self, folder: Path) -> dict[str, str]:
        files = filter(Path.is_file, sorted(folder.rglob("*")))
        return {str(file.relative_to(folder)): self.checksum(file) for file in files}
