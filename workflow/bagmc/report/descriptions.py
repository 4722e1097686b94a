"""The page's phrases about what a study did, as opposed to what it found."""

from typing import Any

from bagmc.config.study import Recipe
from bagmc.phrases import counted, listed
from bagmc.report.report_data import ReportData
from bagmc.report.wording import control_name, named, span, whole
from bagmc.stats.records import Control, Record, rows_with


def title(data: ReportData) -> str:
    study = data.study
    if study.title:
        return study.title
    if study.focus == "answers" and len(study.datasets) == 1:
        return f"What bagging does for {study.datasets[0].name}"
    return "Bagging and Monte Carlo ensemble classification"


def extent(data: ReportData) -> str:
    """Return the line under the title, which counts what the study covers."""
    study, natural = data.study, list(data.natural_datasets.values())
    parts = []
    if len(natural) == 1:
        (facts,) = natural
        parts += [counted(facts.rows, "row"), counted(facts.columns, "predictor")]
        parts += [f"{facts.classes} classes of {facts.target}", facts.protocol]
    elif natural:
        parts.append(counted(len(natural), "dataset"))
    if natural:
        recipes = study.recipes
        parts.append(
            f"{len(recipes):,} recipes" if len(recipes) > 1 else f"recipe {recipes[0].name}"
        )
        each = " a split" if any(facts.splits > 1 for facts in natural) else ""
        parts.append(f"pools of {span(data.results.gains.members, whole)} members{each}")
    if matrices := len(study.datasets) - len(natural):
        parts.append(f"{matrices} artificial {'matrices' if matrices > 1 else 'matrix'}")
    if study.focus != "answers":
        parts += [f"up to {study.max_size} voting", counted(study.repetitions, "repetition")]
    return " · ".join(parts)


def resampled_pools(data: ReportData) -> str:
    """List the pools that are too small for every repetition to have members of its own."""
    curves = rows_with(data.results.curves, method="bagging", draws="resampled")
    recipes = curves.recipe[curves.dataset.isin(data.natural_datasets)].unique()
    names = [named(recipe) for recipe in recipes]
    if "artificial" in data.results:
        names.append("the artificial matrices")
    return listed(names)


def probe_name(data: ReportData, score: Record) -> str:
    name = control_name(score.control, score.recipe)
    if score.control == Control.PROBE:
        encoder = next(each.encoder for each in data.study.recipes if each.name == score.recipe)
        if encoder and encoder.name == "attention":
            return f"{name} (untrained encoder)"
    return name


def with_options(name: str, options: dict[str, Any]) -> str:
    """Write a learner, an encoder or a step of selection with the options that it was given."""
    given = ", ".join(f"{key} {value}" for key, value in options.items())
    return f"{name} ({given})" if given else name


def preparation(recipe: Recipe) -> str:
    steps = []
    if recipe.encoder:
        steps.append(f"{with_options(recipe.encoder.name, recipe.encoder.options)} encoder")
    steps.append(f"{recipe.encoding} encoding")
    steps.append("no scaling" if recipe.scaling == "none" else f"{recipe.scaling} scaling")
    steps += [
        f"selection by {with_options(step.method, step.options)}" for step in recipe.selection
    ]
    return ", ".join(steps)


def source(data: ReportData, facts: Record) -> str:
    """Return a dataset's title and credit, or else the names of its files."""
    if parts := [part.rstrip(".") for part in (facts.title, facts.credit) if part]:
        return f"{'. '.join(parts)}."
    return listed([row.file for row in data.records("sources", dataset=facts.dataset)])
