"""Pools of trained members, the controls of a text probe, and artificial matrices."""

from dataclasses import replace
from math import ceil
from typing import Any

from bagmc.errors import InputError
from bagmc.learners import registry
from bagmc.preprocessing.settings import TextEncoder
from bagmc.study import estimates
from bagmc.study.blocks import Block, cover
from bagmc.study.estimates import Shape
from bagmc.study.stages.learners import after_compiling, resolve_learner
from bagmc.study.stages.preparation import prepare
from bagmc.study.tasks import Alias, Task
from bagmc.study.workshop import Dataset, Workshop

_CONTROL_MEMBERS = 11


def artificial(shop: Workshop, entry: dict[str, Any]) -> Dataset:
    settings = entry["artificial"]
    rows, members = settings.get("rows", 100), settings.get("members", 100)
    dataset = Dataset(entry, Shape(rows, 0, 0, 2, test_rows=rows))
    matrix = shop.task(
        "artificial", [dataset.name], estimates.SMALL, settings=settings, **shop.streams(dataset)
    )
    if not matrix.done:
        _require_feasible(shop, entry)
    grid = Block(range(1), range(1), range(members))
    dataset.pools["matrix"] = _reference(matrix.key, [matrix], grid, members, full=False)
    return dataset


def _require_feasible(shop: Workshop, entry: dict[str, Any]) -> None:
    from bagmc.theory.artificial import check  # A rerun with nothing to do needs no NumPy.

    try:
        check(entry["artificial"])
    except InputError as error:
        raise InputError(f"{shop.study.file or 'The study'}, {entry['name']!r}: {error}") from None


def add_pools(shop: Workshop, dataset: Dataset) -> Dataset:
    recipes = shop.typed.recipes
    has_untrained = any(recipe.encoder and recipe.encoder.name == "attention" for recipe in recipes)
    for recipe in recipes:
        name = recipe.name
        dataset.prepared[name], _ = prepare(shop, dataset, recipe)
        dataset.pools[name] = _pool(shop, dataset, recipe)
        if dataset.has_text:
            few = replace(recipe, members=_CONTROL_MEMBERS)
            controls = {"shuffled": _pool(shop, dataset, few, shuffled=True)}
            if not has_untrained:
                controls["untrained"] = _pool(
                    shop, dataset, replace(few, encoder=TextEncoder("attention"))
                )
            dataset.controls += [
                {"recipe": name, "control": kind, "pool": pool} for kind, pool in controls.items()
            ]
    return dataset


def _pool(shop: Workshop, dataset: Dataset, recipe: Any, shuffled: bool = False) -> Alias:
    prepared, shape = prepare(shop, dataset, recipe)
    learner, plugins = resolve_learner(shop, recipe)
    max_size = shop.settings["max_size"]
    needed = shop.settings["repetitions"] * max_size
    members = recipe.members or min(needed, registry.default_members(recipe.learner) or needed)
    full = members >= needed
    repetitions, positions = (ceil(members / max_size), max_size) if full else (1, members)
    grid = Block(range(shape.splits), range(repetitions), range(positions))

    def train(block: Block) -> Task:
        task = shop.task(
            "pool",
            [dataset.name, recipe.name],
            estimates.training(recipe.learner, shape, block.size),
            plugins,
            prepared=prepared,
            learner=learner,
            shuffle_labels=shuffled,
            **{axis: Alias([span.start, span.stop]) for axis, span in block._asdict().items()},
            **shop.streams(dataset),
        )
        task.part = block.name
        return after_compiling(shop, task)

    stem = train(grid).stem
    blocks = cover(grid, shop.trained[stem], *estimates.block_limits(recipe.learner, shape))
    return _reference(stem, list(map(train, blocks)), grid, members, full)


def _reference(stem: str, blocks: list[Task], grid: Block, members: int, full: bool) -> Alias:
    """Return the fields of a Pool. How it is cut into blocks makes no difference to a result."""
    size = {axis: len(span) for axis, span in grid._asdict().items()}
    size |= {"members": members, "full": full}
    return Alias(size | {"files": blocks}, [stem, size])
