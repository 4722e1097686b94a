"""Embed, scale and select. A step that a recipe does not use costs no job."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bagmc.preprocessing import costs
from bagmc.preprocessing.settings import TextEncoder
from bagmc.study import estimates
from bagmc.study.estimates import Shape
from bagmc.study.stages.learners import after_compiling, resolve_learner
from bagmc.study.tasks import Alias, Task
from bagmc.study.workshop import Dataset, Workshop


def prepare(shop: Workshop, dataset: Dataset, recipe: Any) -> tuple[Task, Shape]:
    """Return the task that readies a dataset for a recipe's learner, and the shape it leaves."""
    shape, vectors = dataset.shape, None
    if dataset.has_text:
        encoder = recipe.encoder or TextEncoder("tfidf")
        vectors = _embed(shop, dataset, recipe.name, encoder)
        shape = replace(shape, width=shape.width + costs.embedding_width(encoder))
    scaled = shop.task(
        "scale",
        [dataset.name, recipe.name],
        estimates.scaling(shape),
        [] if recipe.scaling == "none" else ["bagmc.preprocessing.scaling"],
        table=dataset.table,
        vectors=vectors,
        split=dataset.entry["split"],
        encoding=recipe.encoding,
        scaling=recipe.scaling,
        **shop.streams(dataset),
    )
    return _select(shop, dataset, recipe, scaled, shape) if recipe.selection else scaled, shape


def _select(shop: Workshop, dataset: Dataset, recipe: Any, scaled: Task, shape: Shape) -> Task:
    steps = recipe.selection
    wraps = any(map(costs.uses_learner, steps))
    learner, modules = resolve_learner(shop, recipe) if wraps else (None, [])
    task = shop.task(
        "select",
        [dataset.name, recipe.name],
        estimates.selection(steps, recipe.learner, shape),
        [*modules, *(module for step in steps for module in costs.plugins(step))],
        prepared=scaled,
        steps=steps,
        learner=learner,
        **shop.streams(dataset),
    )
    return after_compiling(shop, task)


def _embed(shop: Workshop, dataset: Dataset, recipe: str, encoder: Any) -> Task:
    model, split = None, dataset.entry["split"]
    if encoder.name == "pretrained":
        # It learns nothing from the rows, so one set of vectors serves every split.
        model, split = _model(shop, encoder), None
        dataset.models[recipe] = model
    return shop.task(
        "embed",
        [dataset.name, recipe],
        estimates.embedding(encoder, dataset.shape),
        [f"bagmc.preprocessing.encoders.{encoder.name}"],
        table=dataset.table,
        encoder=encoder,
        model=model,
        split=split,
        **shop.streams(dataset),
    )


def _model(shop: Workshop, encoder: Any) -> Task:
    name = encoder.options.get("model")
    contents = shop.checksums(Path(name)) if name and Path(name).is_absolute() else None
    return shop.task(
        "model",
        [Path(name or "sentence encoder").name],
        estimates.SMALL,
        model=Alias(name, [name, contents]),
        revision=encoder.options.get("revision"),
    )
