"""Bagging, AmpMC and the theory, once for each pool."""

from bagmc.study import estimates
from bagmc.study.tasks import Alias, Task
from bagmc.study.workshop import Dataset, Workshop


def experiments(shop: Workshop, dataset: Dataset, pool: Alias) -> dict[str, Task]:
    return {
        rule: shop.task(
            rule,
            [dataset.name],
            estimates.voting(rule, dataset.shape, [pool.value["members"]], shop.settings),
            pool=pool,
            max_size=shop.settings["max_size"],
            repetitions=shop.settings["repetitions"],
            **shop.streams(dataset),
        )
        for rule in ("bagging", "ampmc", "theory")
    }
