"""Turning a study into tasks: the workflow's graph, from downloads to the report."""

from dataclasses import dataclass

from bagmc.config.loading import Study
from bagmc.study.stages.data import read
from bagmc.study.stages.pools import add_pools, artificial
from bagmc.study.stages.reporting import report
from bagmc.study.tasks import Publication, Task, upstream
from bagmc.study.workshop import Workshop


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
    shop = Workshop(study)
    datasets = [
        artificial(shop, entry) if "artificial" in entry else add_pools(shop, read(shop, entry))
        for entry in study.settings["datasets"]
    ]
    unmeasured = [d.table for d in datasets if d.table and d.shape_is_a_guess]
    plan = Plan(study, report(shop, datasets), unmeasured)
    shop.memo.save()
    return plan
