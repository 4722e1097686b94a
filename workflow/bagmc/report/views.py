"""Tables and phrases that the templates show, where building them takes more than a loop."""

import re
from typing import NamedTuple

import pandas as pd
from markupsafe import Markup, escape

from bagmc.config.study import Recipe, Study
from bagmc.phrases import counted, listed
from bagmc.report.figures.common import in_long_series
from bagmc.report.figures.differences import CONTROLS
from bagmc.report.wording import UNDEFINED, defined, named, percent, shortened, span, whole
from bagmc.results.loading import Results
from bagmc.stats.claim_tests import NOT_SUPPORTED, SUPPORTED
from bagmc.stats.comparisons import loser, matched_errors
from bagmc.stats.intervals import HARMS, HELPS

MOST_ROWS = 300
MOST_REASONS = 40

EXAMPLE_MATRIX = [
    [1, 1, 1, 1, 0, 1, 1, 1],
    [1, 0, 1, 1, 1, 0, 1, 1],
    [0, 1, 1, 0, 1, 1, 0, 1],
    [1, 0, 0, 1, 0, 0, 1, 0],
    [0, 0, 1, 0, 0, 1, 0, 0],
]
EXAMPLE_BAGGING = [(1, 3, 4)] * 5
EXAMPLE_AMPMC = [(0, 4, 6), (2, 3, 5), (1, 6, 7), (0, 2, 5), (2, 4, 7)]


def example_outcome(row: list[int], drawn: tuple[int, ...] | None) -> str:
    if drawn is None:
        return f"{sum(row)}/{len(row)}"
    return "right" if 2 * sum(row[member] for member in drawn) > len(drawn) else "wrong"


def default_title(results: Results, study: Study) -> str:
    names = list(results.datasets.dataset)
    if study.focus == "answers" and len(names) == 1:
        return f"What bagging does for {names[0]}"
    return "Bagging and Monte Carlo ensemble classification"


def scope(results: Results, study: Study) -> str:
    natural = results.records("datasets", kind="natural")
    parts = [counted(len(natural), "dataset")] * bool(natural)
    if len(natural) == 1:
        facts = natural[0]
        parts = [counted(facts["rows"], "row"), counted(facts["columns"], "predictor")]
        parts += [f"{facts['classes']} classes of {facts['target']}", facts["protocol"]]
    if natural:
        recipes = study.recipes
        only = f"recipe {recipes[0].name}"
        parts.append(counted(len(recipes), "recipe") if len(recipes) > 1 else only)
        each = " a split" * any(facts["splits"] > 1 for facts in natural)
        parts.append(f"pools of {span(results.gains.members, whole)} members{each}")
    if matrices := len(results.datasets) - len(natural):
        parts.append(f"{matrices} artificial {'matrices' if matrices > 1 else 'matrix'}")
    if study.focus != "answers":
        parts += [f"up to {study.max_size} voting", counted(study.repetitions, "repetition")]
    return " · ".join(parts)


def with_code(message: str) -> Markup:
    """Set the options that a message names between backticks as code."""
    return Markup(re.sub(r"`(\w+)`", r"<code>\1</code>", str(escape(message))))


def tone(verdict: str) -> str:
    if verdict in (SUPPORTED, HELPS) or verdict.startswith("within"):
        return "good"
    if verdict in (NOT_SUPPORTED, HARMS) or verdict.startswith("over"):
        return "bad"
    return "mixed" if verdict.startswith("holds") else ""


def decimal(value: float) -> str:
    if not defined(value):
        return UNDEFINED
    return "<0.001" if 0 < value < 0.0005 else f"{round(value, 3) + 0:.3f}".replace("-", "−")


def claim_grid(results: Results) -> dict[tuple[str, str], list[str]]:
    pools = zip(results.summary.dataset, results.summary.recipe, strict=True)
    grid = {pool: [UNDEFINED] * 5 for pool in pools}
    for row in results.records("claims"):
        if (pool := (row["dataset"], row["recipe"])) in grid:
            grid[pool][row["claim"] - 1] = row["verdict"]
    return grid


def gain_groups(results: Results) -> tuple[str, dict[str, list[dict]]]:
    """Return what the rows of the tables of gains are, and the tables under their headings."""
    table = results.gains
    few = table.dataset.nunique() <= 3 and table.recipe.nunique() > 1
    by, each = ("dataset", "recipe") if few else ("recipe", "dataset")
    groups = table.groupby(by, sort=False)
    return each, {f"{by.capitalize()} {name}": rows.to_dict("records") for name, rows in groups}


def has_long_series(results: Results) -> bool:
    return "artificial" in results and bool(in_long_series(results.artificial).any())


def small_pools(results: Results) -> str:
    """Say which pools are too small for every repetition to have members of its own."""
    curves = results.curves[results.curves.method == "bagging"]
    curves = curves[
        curves.dataset.isin(results.datasets.dataset[results.datasets.kind == "natural"])
    ]
    resampled = list(map(named, curves.recipe[curves.draws == "resampled"].unique()))
    resampled += ["the artificial matrices"] * ("artificial" in results)
    if not resampled:
        return ""
    text = (
        f"Bagging is marked “resampled” for {listed(resampled)}: too few members are at hand to "
        "give each run its own, so the runs draw from the pool with replacement."
    )
    if results.curves.extrapolated.any():
        text += " Sizes past a pool's own are shaded as extrapolated; new members may do better."
    return text


class Scoreboard(NamedTuple):
    headings: list[str]
    rows: list[tuple[str, list[tuple[str, bool]]]]
    """Each cell's text, and whether another recipe is shown to be better."""


def scoreboard(results: Results) -> Scoreboard:
    errors = matched_errors(results.comparisons)
    beaten = {
        (pair["dataset"], loser(pair)) for pair in results.records("comparisons") if pair["better"]
    }
    cells = {
        dataset: [(percent(error), (dataset, recipe) in beaten) for recipe, error in row.items()]
        for dataset, row in errors.iterrows()
    }
    rows = list(cells.items())
    if "ranks" in results:
        rows.append(("Mean rank", [(f"{rank:.2f}", False) for rank in results.ranks.mean_rank]))
    if len(rows) > len(errors.columns):
        return Scoreboard(["Dataset", *(f"{name}#" for name in errors)], rows)
    turned = zip(errors, zip(*(row for _, row in rows), strict=True), strict=True)
    return Scoreboard(
        ["Recipe", *(f"{name}#" for name, _ in rows)], [(n, list(r)) for n, r in turned]
    )


def matched_sizes(results: Results, study: Study) -> str:
    text = f"All are compared at T = {span(results.comparisons['size'], whole)}"
    if results.comparisons["size"].min() < study.max_size:
        text += ", the most that the smallest pool can fill with distinct members"
    return f"{text}."


def selections(results: Results, study: Study) -> list[dict]:
    names = [recipe.name for recipe in study.recipes if recipe.selection]
    features = results.features[results.features.recipe.isin(names)]
    return [
        {"dataset": dataset, "recipe": recipe} | _selection(rows)
        for (dataset, recipe), rows in features.groupby(["dataset", "recipe"], sort=False)
    ]


def _selection(rows: pd.DataFrame) -> dict:
    by_split, first = rows.groupby("split").selected, rows[rows.split == 0]
    times = rows[rows.selected].drop_duplicates(["split", "feature"]).feature.value_counts()
    kept, dropped = (
        [shortened(name, 40) for name in first.feature[first.selected == side]]
        for side in (True, False)
    )
    if not dropped:
        summary = "Kept all."
    elif len(kept) <= len(dropped):
        summary = f"Kept {listed(kept, 8)}."
    else:
        summary = f"Dropped {listed(dropped, 8)}."
    first = first.assign(times=first.feature.map(times).fillna(0).astype(int))
    return {
        "splits": by_split.ngroups,
        "kept": f"{span(by_split.sum(), whole)} of {span(by_split.size(), whole)}",
        "summary": summary,
        "features": first.sort_values(
            "selected", ascending=len(kept) > len(dropped), kind="stable"
        ).to_dict("records"),
    }


def control_name(row: dict, study: Study) -> str:
    name = CONTROLS[row["control"]].format(row["recipe"])
    encoders = {recipe.name: recipe.encoder and recipe.encoder.name for recipe in study.recipes}
    untrained = row["control"] == "probe" and encoders[row["recipe"]] == "attention"
    return f"{name} (untrained encoder)" if untrained else name


def called(name: str, settings: dict) -> str:
    """Write a learner, an encoder or a step of selection with the options that it was given."""
    options = ", ".join(f"{key} {value}" for key, value in settings.items())
    return f"{name} ({options})" if options else name


def preparation(recipe: Recipe) -> str:
    steps = (
        [f"{called(recipe.encoder.name, recipe.encoder.options)} encoder"] if recipe.encoder else []
    )
    steps.append(f"{recipe.encoding} encoding")
    steps.append("no scaling" if recipe.scaling == "none" else f"{recipe.scaling} scaling")
    steps += [f"selection by {called(step.method, step.options)}" for step in recipe.selection]
    return ", ".join(steps)


def pool_size(results: Results, recipe: str) -> str:
    return span([row["members"] for row in results.records("gains", recipe=recipe)], whole)


def source(results: Results, facts: dict) -> str:
    files = [row["file"] for row in results.records("sources", dataset=facts["dataset"])]
    parts = [part.rstrip(".") for part in (facts["title"], facts["credit"]) if part]
    return f"{'. '.join(parts)}." if parts else listed(files)
