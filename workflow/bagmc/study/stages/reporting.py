"""Aggregate, figures, report and publish."""

from functools import partial
from typing import Any

from bagmc.locations import PACKAGE
from bagmc.study import estimates
from bagmc.study.folders import REPORTS
from bagmc.study.provenance import provenance, standalone_text
from bagmc.study.stages.experiments import experiments
from bagmc.study.tasks import Alias, Publication, upstream
from bagmc.study.workshop import Dataset, Workshop


def report(shop: Workshop, datasets: list[Dataset]) -> Publication:
    study, about = shop.settings, [shop.study.name]
    members = max(pool.value["members"] for d in datasets for pool in d.pools.values())
    shapes = [dataset.shape for dataset in datasets]
    cost = partial(estimates.summarising, shapes=shapes, members=members, study=study)
    gathered = [_gather(shop, dataset) for dataset in datasets]
    results = shop.task("aggregate", about, cost("aggregate"), study=shop.typed, datasets=gathered)
    figures = shop.task("figures", about, cost("figures"), results=results)
    used = {name for task in upstream(figures) for name in task.code.versions}
    origin = provenance(shop.study, used & shop.fingerprints.libraries())
    page = shop.task(
        "report",
        about,
        cost("report"),
        results=results,
        figures=figures,
        study=Alias(shop.typed, [study, shop.checksums(PACKAGE / "report/templates")]),
        provenance=origin,
    )
    data = {dataset.name: dataset.about["files"] for dataset in datasets if dataset.table}
    publish = shop.task(
        "publish",
        about,
        estimates.COPYING,
        destination=str(REPORTS / shop.study.name),
        results=results,
        figures=figures,
        page=page,
        study_text=standalone_text(shop.study),
        provenance=origin | {"settings": study, "data": data},
        jobs=Alias([str(task.folder) for task in upstream(page)]),
    )
    return Publication(**vars(publish))


def _gather(shop: Workshop, dataset: Dataset) -> dict[str, Any]:
    recipes = {
        name: {
            "pool": pool,
            **experiments(shop, dataset, pool),
            "prepared": dataset.prepared.get(name),
            "model": dataset.models.get(name),
            "controls": {c["control"]: c["pool"] for c in dataset.controls if c["recipe"] == name},
        }
        for name, pool in dataset.pools.items()
    }
    return {
        "dataset": next(each for each in shop.typed.datasets if each.name == dataset.name),
        "recipes": recipes,
        "table": dataset.table,
        **{key: dataset.about.get(key, "") for key in ("title", "credit", "differences")},
        "sources": [
            [file["name"], file["sha256"] or ""] for file in dataset.about.get("files", [])
        ],
    }
