"""What a job that trains a recipe's learner depends on."""

from typing import Any

from bagmc.errors import InputError
from bagmc.learners import registry
from bagmc.study import estimates
from bagmc.study.tasks import Task
from bagmc.study.workshop import Workshop


def resolve_learner(shop: Workshop, recipe: Any) -> tuple[Any, list[str]]:
    """Return a recipe's learner as jobs take it, and the modules that they will load for it."""
    learner = registry.resolve(recipe.learner)
    for module in learner.modules:
        if not shop.fingerprints.exists(module):
            raise InputError(
                f"{shop.study.file or 'The study'}: recipe {recipe.name!r} needs the module "
                f"{module}. Install it, or put it beside the study file."
            )
    return learner, [learner.backend, *learner.modules]


def after_compiling(shop: Workshop, task: Task) -> Task:
    """Have the tree builder compiled once, before the jobs that would each compile it."""
    if registry.TREES in task.code.versions:
        task.after = [shop.task("compile", ["tree builder"], estimates.COMPILING)]
    return task
