"""Turning a study into tasks. This is the workflow's graph, from downloads to the report."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path
from typing import Any

from bagmc.data import catalogue
from bagmc.data.checksums import sha256_of
from bagmc.errors import InputError
from bagmc.learners import registry
from bagmc.locations import PACKAGE
from bagmc.preparation import costs
from bagmc.study import estimates
from bagmc.study.blocks import Block, cover
from bagmc.study.digests import FileMemo
from bagmc.study.estimates import Shape
from bagmc.study.fingerprints import Fingerprints
from bagmc.study.folders import MEMO, REPORTS, WORK, download_cache
from bagmc.study.loading import Study
from bagmc.study.provenance import provenance, standalone_text
from bagmc.study.tasks import OUTPUTS, Alias, Cost, Publication, Task, upstream

_CONTROL_MEMBERS = 11


@dataclass
class Plan:
    study: Study
    publication: Publication
    unmeasured: list[Task]
    """Read tasks that have yet to run, for whose datasets the costs are guesses."""

    def tasks(self) -> list[Task]:
        return upstream(self.publication)

    def pending(self) -> list[Task]:
        return upstream(self.publication, only_missing=True)

    def write_orders(self) -> None:
        for task in self.tasks():
            task.write_order()


def plan_study(study: Study) -> Plan:
    """Plan a study in the working folder, around the results that are there already."""
    return _Planner(study).plan()


@dataclass
class _Dataset:
    """A dataset, and the tasks planned for it so far."""

    entry: dict[str, Any]
    shape: Shape
    about: dict[str, Any] = field(default_factory=dict)
    table: Task | None = None
    has_text: bool = False
    pools: dict[str, Alias] = field(default_factory=dict)
    prepared: dict[str, Task] = field(default_factory=dict)
    models: dict[str, Task] = field(default_factory=dict)
    controls: list[dict[str, Any]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.entry["name"]


class _Planner:
    def __init__(self, study: Study) -> None:
        self.study, self.settings = study, study.settings
        self.memo = FileMemo(MEMO)
        self.fingerprints = Fingerprints(self.memo, self.settings["python_path"])
        self.unmeasured: list[Task] = []
        self.trained: dict[str, list[Block]] = defaultdict(list)
        for block in WORK.glob(f"pool.*/{OUTPUTS['pool']}"):
            stem, *spans = block.parent.name.rsplit(".", 3)
            self.trained[stem].append(Block.named(".".join(spans)))

    def plan(self) -> Plan:
        datasets = [
            self.artificial(entry) if "artificial" in entry else self.natural(entry)
            for entry in self.settings["datasets"]
        ]
        plan = Plan(self.study, self.report(datasets), self.unmeasured)
        self.memo.save()
        return plan

    def task(
        self,
        rule: str,
        about: list[str],
        cost: Cost,
        plugins: list[str] | None = None,
        /,
        **arguments: Any,
    ) -> Task:
        """Return a task for the job `rule`. `about` begins with its dataset, if it has one."""
        modules = [f"bagmc.jobs.{rule}", *(plugins or [])]
        code = self.fingerprints.of(modules)
        label, python_path = "".join(about[:1]), self.settings["python_path"]
        return Task(rule, ", ".join(about), label, arguments, modules, code, cost, python_path)

    def streams(self, dataset: _Dataset) -> dict[str, Any]:
        return {"seed": self.settings["seed"], "dataset": dataset.name}

    def artificial(self, entry: dict[str, Any]) -> _Dataset:
        settings = entry["artificial"]
        rows, members = settings.get("rows", 100), settings.get("members", 100)
        dataset = _Dataset(entry, Shape(rows, 0, 0, 2, test_rows=rows))
        matrix = self.task(
            "artificial",
            [dataset.name],
            estimates.SMALL,
            settings=settings,
            **self.streams(dataset),
        )
        grid = Block(range(1), range(1), range(members))
        dataset.pools["matrix"] = _pool_reference(matrix.key, [matrix], grid, members, full=False)
        return dataset

    def natural(self, entry: dict[str, Any]) -> _Dataset:
        dataset = self.read(entry)
        recipes = self.settings["recipes"]
        has_untrained = any((r["encoder"] or {}).get("name") == "attention" for r in recipes)
        for recipe in recipes:
            name = recipe["name"]
            dataset.prepared[name], shape = self.prepare(dataset, recipe)
            dataset.pools[name] = self.pool(dataset, recipe, dataset.prepared[name], shape)
            if not dataset.has_text:
                continue
            control = recipe | {"members": _CONTROL_MEMBERS}
            pool = self.pool(dataset, control, dataset.prepared[name], shape, shuffled=True)
            dataset.controls.append({"recipe": name, "control": "shuffled", "pool": pool})
            if not has_untrained:
                control["encoder"] = {"name": "attention"}
                pool = self.pool(dataset, control, *self.prepare(dataset, control))
                dataset.controls.append({"recipe": name, "control": "untrained", "pool": pool})
        return dataset

    def read(self, entry: dict[str, Any]) -> _Dataset:
        about = catalogue.describe(entry)
        local = [Path(file["path"]) for file in about["files"] if "path" in file]
        files = [self.source(entry["name"], file) for file in about["files"]]
        splits = _count_splits(entry, about)
        if "rows" in about:
            sizes = (about[key] for key in ("rows", "columns", "encoded_columns", "classes"))
            shape = Shape(*sizes, test_rows=about.get("test_rows", 0))
        else:
            shape = Shape.guess(local)
        table = self.task(
            "read",
            [entry["name"]],
            estimates.reading(shape),
            dataset=entry["name"],
            files=files,
            reading=about["reading"],
            seed=self.settings["seed"] if about["generated"] else 0,
            splits=splits if about["generated"] else 0,
        )
        if "rows" not in about:
            if table.done:
                shape = Shape.of_table(table.output)
            else:
                self.unmeasured.append(table)
        credits = {key: about[key] for key in ("title", "credit", "differences") if key in about}
        credits["files"] = [{"name": file["name"], "sha256": file["sha256"]} for file in files]
        return _Dataset(
            entry, shape.under(entry["split"], splits), credits, table, about["has_text"]
        )

    def source(self, dataset: str, file: dict[str, Any]) -> dict[str, Any]:
        if "path" in file:
            checksum = self.memo.get(sha256_of, Path(file["path"]))
            return file | {"path": Alias(file["path"]), "sha256": checksum}
        cache = Alias(str(download_cache()))
        download = self.task(
            "download", [file["name"], dataset], estimates.SMALL, file=file, cache=cache
        )
        # A checksum says all there is to say of a file, however it was fetched.
        return file | {"path": Alias(download) if file["sha256"] else download}

    def prepare(self, dataset: _Dataset, recipe: dict[str, Any]) -> tuple[Task, Shape]:
        shape, vectors = dataset.shape, None
        about = [dataset.name, recipe["name"]]
        if dataset.has_text:
            encoder = recipe["encoder"] or {"name": "tfidf"}
            vectors = self.embed(dataset, recipe["name"], encoder)
            shape = replace(shape, width=shape.width + costs.embedding_width(encoder))
        prepared = self.task(
            "scale",
            about,
            estimates.scaling(shape),
            [] if recipe["scaling"] == "none" else ["bagmc.preparation.scaling"],
            table=dataset.table,
            vectors=vectors,
            split=dataset.entry["split"],
            encoding=recipe["encoding"],
            scaling=recipe["scaling"],
            **self.streams(dataset),
        )
        if steps := recipe["selection"]:
            plugins = [module for step in steps for module in costs.plugins(step)]
            learner = None
            if any(map(costs.uses_learner, steps)):
                learner, learner_modules = self.learner(recipe)
                plugins += learner_modules
            cost = estimates.selection(steps, recipe["learner"], shape)
            prepared = self.task(
                "select",
                about,
                cost,
                plugins,
                prepared=prepared,
                steps=steps,
                learner=learner,
                **self.streams(dataset),
            )
            prepared.after = self.compilation(prepared)
        return prepared, shape

    def embed(self, dataset: _Dataset, recipe: str, encoder: dict[str, Any]) -> Task:
        model, split = None, dataset.entry["split"]
        if encoder["name"] == "pretrained":
            model, split = self.model(encoder), None
            dataset.models[recipe] = model
        return self.task(
            "embed",
            [dataset.name, recipe],
            estimates.embedding(encoder, dataset.shape),
            [f"bagmc.preparation.encoders.{encoder['name']}"],
            table=dataset.table,
            encoder=encoder,
            model=model,
            split=split,
            **self.streams(dataset),
        )

    def model(self, encoder: dict[str, Any]) -> Task:
        name = encoder.get("model")
        contents = self.checksums(Path(name), "*") if name and Path(name).is_absolute() else None
        return self.task(
            "model",
            [Path(name or "sentence encoder").name],
            estimates.SMALL,
            model=Alias(name, [name, contents]),
            revision=encoder.get("revision"),
        )

    def checksums(self, folder: Path, *patterns: str) -> dict[str, str]:
        files = sorted(file for pattern in patterns for file in folder.rglob(pattern))
        return {
            str(file.relative_to(folder)): self.memo.get(sha256_of, file)
            for file in files
            if file.is_file()
        }

    def learner(self, recipe: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        learner = registry.resolve(recipe["learner"])
        for module in learner["modules"]:
            if not self.fingerprints.exists(module):
                raise InputError(
                    f"{self.study.file or 'The study'}: recipe {recipe['name']!r} needs the module "
                    f"{module}. Install it, or put it beside the study file."
                )
        return learner, [learner["backend"], *learner["modules"]]

    def compilation(self, task: Task) -> list[Task]:
        """Have the tree builder compiled once, before the jobs that would each compile it."""
        if registry.TREES not in task.code:
            return []
        return [self.task("compile", ["tree builder"], estimates.COMPILING)]

    def pool(
        self,
        dataset: _Dataset,
        recipe: dict[str, Any],
        prepared: Task,
        shape: Shape,
        shuffled: bool = False,
    ) -> Alias:
        max_size = self.settings["max_size"]
        needed = self.settings["repetitions"] * max_size
        members = recipe["members"] or min(
            needed, registry.default_members(recipe["learner"]) or needed
        )
        full = members >= needed
        repetitions, positions = (ceil(members / max_size), max_size) if full else (1, members)
        grid = Block(range(shape.splits), range(repetitions), range(positions))
        learner, plugins = self.learner(recipe)

        def train(block: Block) -> Task:
            spans = {axis: Alias([s.start, s.stop]) for axis, s in block._asdict().items()}
            task = self.task(
                "pool",
                [dataset.name, recipe["name"]],
                estimates.training(recipe["learner"], shape, block.size),
                plugins,
                prepared=prepared,
                learner=learner,
                shuffle_labels=shuffled,
                **spans,
                **self.streams(dataset),
            )
            return replace(task, part=block.name, after=self.compilation(task))

        stem = train(grid).stem
        blocks = cover(grid, self.trained[stem], *estimates.block_limits(recipe["learner"], shape))
        return _pool_reference(stem, list(map(train, blocks)), grid, members, full)

    def experiments(self, dataset: _Dataset) -> dict[str, Any]:
        """Plan the runs and the theory, and return all that aggregation needs of a dataset."""
        pools = dict(sorted(dataset.pools.items()))
        members = [pool.value["members"] for pool in pools.values()]
        cost = estimates.voting(dataset.shape, members, self.settings)
        protocol = {key: self.settings[key] for key in ("max_size", "repetitions")}
        return {
            rule: self.task(
                rule, [dataset.name], cost, pools=pools, **protocol, **self.streams(dataset)
            )
            for rule in ("bagging", "ampmc", "theory")
        } | {
            "name": dataset.name,
            "kind": "natural" if dataset.table else "artificial",
            "settings": dataset.entry,
            "about": dataset.about,
            "table": dataset.table,
            "pools": dataset.pools,
            "prepared": dataset.prepared,
            "models": dataset.models,
            "controls": dataset.controls,
        }

    def report(self, datasets: list[_Dataset]) -> Publication:
        study, about = self.settings, [self.study.name]
        members = max(pool.value["members"] for d in datasets for pool in d.pools.values())
        cost = estimates.summarising([dataset.shape for dataset in datasets], members, study)
        gathered = [self.experiments(dataset) for dataset in datasets]
        results = self.task("aggregate", about, cost, study=study, datasets=gathered)
        styles = self.checksums(PACKAGE / "reporting", "*.mplstyle")
        figures = self.task(
            "figures", about, cost, results=results, study=Alias(study, [study, styles])
        )
        used = {name for task in upstream(figures) for name in task.code}
        origin = provenance(self.study, used & self.fingerprints.libraries())
        templates = self.checksums(PACKAGE / "reporting/templates", "*")
        page = self.task(
            "report",
            about,
            replace(cost, seconds=1, threads=1),
            results=results,
            figures=figures,
            study=Alias(study, [study, templates]),
            provenance=origin,
        )
        checksums = {dataset.name: dataset.about["files"] for dataset in datasets if dataset.table}
        publish = self.task(
            "publish",
            about,
            estimates.SMALL,
            destination=str(REPORTS / self.study.name),
            results=results,
            figures=figures,
            page=page,
            study_text=standalone_text(self.study),
            provenance=origin | {"settings": study, "data": checksums},
            jobs=Alias([str(task.folder) for task in upstream(page)]),
        )
        return Publication(**vars(publish))


def _count_splits(entry: dict[str, Any], about: dict[str, Any]) -> int:
    split = entry["split"]
    if about["official_split"] and not about["generated"]:
        return 1
    return split.get("folds", 1) * (1 if "time" in entry else split["repeats"])


def _pool_reference(stem: str, blocks: list[Task], grid: Block, members: int, full: bool) -> Alias:
    """Return the fields of a Pool. How it is cut into blocks makes no difference to a result."""
    size = {axis: len(span) for axis, span in grid._asdict().items()}
    size |= {"members": members, "full": full}
    return Alias(size | {"files": blocks}, [stem, size])
