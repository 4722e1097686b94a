"""Bagging, AmpMC and the theory, once for each dataset."""

from bagmc.study import estimates
from bagmc.study.tasks import Task
from bagmc.study.workshop import Dataset, Workshop


def experiments(shop: Workshop, dataset: Dataset) -> dict[str, Task]:
    members = [pool.value["members"] for pool in dataset.pools.values()]
    return {
        rule: shop.task(
            rule,
            [dataset.name],
            estimates.voting(rule, dataset.shape, members, shop.settings),
            pools=dict(sorted(dataset.pools.items())),
            max_size=shop.settings["max_size"],
            repetitions=shop.settings["repetitions"],
            **shop.streams(dataset),
        )
        for rule in ("bagging", "ampmc", "theory")
    }
