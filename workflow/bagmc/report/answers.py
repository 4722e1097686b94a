"""The five answers about a user's own table, in words, for the report and the terminal alike."""

from typing import NamedTuple

import pandas as pd

from bagmc.config.study import Recipe
from bagmc.datasets.settings import Dataset
from bagmc.phrases import counted, listed, quoted
from bagmc.report.report_data import ReportData
from bagmc.report.snippet import snippet
from bagmc.report.wording import (
    defined,
    interval,
    is_visible,
    percent,
    points,
    signed,
    span,
    whole,
    with_interval,
)
from bagmc.stats.intervals import Effect, Estimate
from bagmc.stats.records import RANGE_PARTS, Record, Scope, rows_with
from bagmc.theory.votes import ENOUGH_DISAGREEMENT

_UNEVEN_RATIO = 1.5
_VISIBLE_UPTURN = 0.001
_FEWEST_ADVISED, _MOST_ADVISED = 25, 1001
_AGAINST_GUESSING = {
    Effect.HELPS: "beats guessing the commonest class",
    Effect.HARMS: "is worse than guessing the commonest class",
    Effect.UNCLEAR: "is not shown to beat guessing the commonest class",
}


class Answer(NamedTuple):
    question: str
    short: str
    detail: str


def all_answers(data: ReportData) -> list["RecipeAnswers"]:
    """Return the answers for each dataset and recipe. Only `focus: answers` has any."""
    datasets = {dataset.name: dataset for dataset in data.study.datasets}
    recipes = {recipe.name: recipe for recipe in data.study.recipes}
    rows = data.records("answers", scope=Scope.OVERALL)
    return [RecipeAnswers(data, datasets[row.dataset], recipes[row.recipe]) for row in rows]


def needed_range(needed: Estimate) -> str:
    if not defined(needed.low):
        return "no number is enough"
    if not defined(needed.high):
        return f"{whole(needed.low)} or more"
    return span([needed.low, needed.high], whole)


def turns_upward(scope: Record) -> bool:
    return scope.upturn >= _VISIBLE_UPTURN


def left_to_gain(scope: Record) -> dict[int, Estimate]:
    return {25: scope.left_25, 101: scope.left_101, 501: scope.left_501}


class RecipeAnswers:
    """The answers for one dataset and recipe, and the model that they advise."""

    def __init__(self, data: ReportData, dataset: Dataset, recipe: Recipe) -> None:
        self._results, self._dataset, self._recipe = data.results, dataset, recipe
        self._facts = data.natural_datasets[dataset.name]
        self.title = f"{dataset.name}: {recipe.name}"
        self._key = {"dataset": dataset.name, "recipe": recipe.name}
        self.scopes = data.records("answers", **self._key)
        self.overall, self.balanced, *self.classes = self.scopes

    def answers(self) -> list[Answer]:
        return [
            self._gain(),
            self._members_needed(),
            self._seed_variation(),
            self._hard_rows(),
            self._by_class(),
        ]

    def _gain(self) -> Answer:
        score = self.overall
        gain = points(abs(score.gain.value))
        verdict = {
            Effect.HELPS: f"Yes: it beats one model by {gain} points",
            Effect.HARMS: f"No: it is {gain} points worse than one model",
            Effect.UNCLEAR: "Cannot tell whether it beats one model",
        }[score.gain.effect]
        alike = (score.gain.effect is Effect.HELPS) == (score.majority_gain.effect is Effect.HELPS)
        guessing = _AGAINST_GUESSING[score.majority_gain.effect]
        short = f"{verdict}, {'and' if alike else 'but'} it {guessing}."
        detail = (
            f"With {counted(score.size, 'member')} the error is {percent(score.bagged_error)}. "
            f"One model has {percent(score.single_error)}, a gain of {with_interval(score.gain)}. "
            f"Always guessing the commonest class has {percent(score.majority_error)}, a gain of "
            f"{signed(score.majority_gain.value)} ({interval(score.majority_gain)})."
        )
        return Answer("Does bagging help?", short, detail)

    @property
    def range_parts(self) -> str:
        """What the ends of a range are taken over."""
        if self._facts.splits < 3:
            return "fifths of the test rows"
        if self._facts.splits > RANGE_PARTS:
            return "five groups of splits"
        return "the folds" if self._dataset.split.folds else "the splits"

    def _members_needed(self) -> Answer:
        score, lefts = self.overall, left_to_gain(self.overall)
        needed, members, share = score.members_needed, score.members, f"{ENOUGH_DISAGREEMENT:.0%}"
        pool = f"a pool of {whole(members)}"
        if self._facts.splits > 1:
            pool += " on each split"
        if defined(needed.value):
            short = f"About {whole(needed.value)}."
            if needed.low != needed.high:
                spread = f"{needed_range(needed)} over {self.range_parts}"
                short = f"About {whole(needed.value)} ({spread})."
            detail = (
                f"With that many, two ensembles disagree on under {share} of the rows. This is "
                f"{'extrapolated' if needed.value > members else 'judged'} from {pool}."
            )
        else:
            short = "No number is enough, as far as the pool shows."
            detail = (
                f"In {pool}, too many rows are tied for two ensembles ever to disagree on under "
                f"{share} of them."
            )
        amounts = [
            f"{points(left.value)} at {size} ({span([left.low, left.high], points)}"
            f"{', extrapolated' if size > members else ''})"
            for size, left in lefts.items()
        ]
        detail += f" The error left to gain, in points, is {listed(amounts)}."
        if any(left.value < 0 and is_visible(left.value) for left in lefts.values()):
            detail += " Zero or less means that nothing is left."
        if turns_upward(score):
            short += " The error curve turns upward."
            detail += (
                f" On these rows the error is lowest near {counted(score.lowest_size, 'member')} "
                f"and {points(score.upturn)} points higher by {max(lefts)}."
            )
        return Answer("How many members are enough?", short, detail)

    def _seed_variation(self) -> Answer:
        score, splits = self.overall, self._facts.splits
        sampling = "that one row or group cannot show"
        if defined(score.sampling_se):
            sampling = f"of {points(score.sampling_se)}"
        short = f"By {points(score.seed_sd)} points, beside a sampling error {sampling}."
        detail = (
            f"The first is the {'estimated ' if score.seed_sd_estimated else ''}standard "
            f"deviation of the error when an ensemble of {whole(score.size)} is trained anew on "
            "the same splits"
        )
        if splits > 1:
            detail += f" ({points(score.seed_sd * splits**0.5)} on one split alone)"
        detail += (
            ". The second is the standard error of testing on "
            f"{counted(score.tested_rows, 'row')}, which no number of members reduces."
        )
        return Answer("How much does the score swing with the seed?", short, detail)

    def hard_rows_by_class(self) -> list[tuple[str, pd.DataFrame]]:
        """Return each class that has rows which voting cannot fix, with them, the worst first."""
        if "hard_rows" not in self._results:
            return []
        return list(rows_with(self._results.hard_rows, **self._key).groupby("label", sort=False))

    def _hard_rows(self) -> Answer:
        question = "Which rows will no amount of voting fix?"
        if self._facts.generated:
            return Answer(question, "The rows are generated, so none is listed.", "")
        classes, tested = self.hard_rows_by_class(), self.overall.tested_rows
        if not classes:
            return Answer(question, f"None of the {counted(tested, 'row')} tested.", "")
        count = sum(len(rows) for _, rows in classes)
        short = (
            f"{whole(count)} of the {counted(tested, 'row')} tested ({percent(count / tested)})."
        )
        worst = [
            f"{'lines' if len(rows) > 1 else 'line'} {', '.join(map(str, rows.line.head(3)))} "
            f"(labelled {quoted(label)})"
            for label, rows in classes[:4]
        ]
        where = "the test file" if self._facts.own_test_rows else "the file"
        detail = (
            "A wrong class gets at least as many votes as their label. Most such rows are merely "
            f"hard, and some are mislabelled. The worst in {where} are at {listed(worst)}."
        )
        if len(classes) > len(worst):
            detail += " See tables/hard_rows.csv for the other classes."
        return Answer(question, short, detail)

    def _by_class(self) -> Answer:
        score = self.balanced
        short = (
            f"Balanced error is {percent(score.bagged_error)}, against "
            f"{percent(score.majority_error)} for guessing."
        )
        worst = max(self.classes, key=lambda each: each.bagged_error)
        if worst.bagged_error > 0:
            short += (
                f" The highest error in a class is {percent(worst.bagged_error)}, on the "
                f"{counted(worst.tested_rows, 'row')} labelled {quoted(worst.label)}."
            )
        counts = rows_with(self._results.classes, dataset=self._dataset.name).rows
        shape = "uneven" if max(counts) >= _UNEVEN_RATIO * min(counts) else "about even"
        guessing = _AGAINST_GUESSING[score.majority_gain.effect]
        detail = (
            f"The classes are {shape}, with {span(counts, whole)} rows each, and balanced error "
            f"counts them alike. By it, the ensemble {guessing}, and "
            f"its gain over one model is {with_interval(score.gain)}."
        )
        if turns_upward(score):
            lowest = counted(score.lowest_size, "member")
            detail += f" Its curve turns upward after about {lowest}."
        harmed = [quoted(each.label) for each in self.classes if each.gain.effect is Effect.HARMS]
        if harmed:
            detail += f" Bagging is worse than one model on rows labelled {listed(harmed)}."
        return Answer("Does the overall error hide a neglected class?", short, detail)

    @property
    def advised_size(self) -> int | None:
        """The members to train, or None where one model on all the rows is shown to be better."""
        if self.overall.gain.effect is Effect.HARMS:
            return None
        needed = self.overall.members_needed.value
        if not defined(needed):
            return _MOST_ADVISED
        return int(min(max(needed, _FEWEST_ADVISED), _MOST_ADVISED))

    def recommendation(self) -> str:
        size = self.advised_size
        if size is None:
            return "One model did better than the ensemble, so this fits one model on all the rows"
        why = "the number needed"
        if size != self.overall.members_needed.value:
            why = f"the {'fewest' if size == _FEWEST_ADVISED else 'most'} that bagmc advises"
        return f"This fits {whole(size)} members, {why}, on all the rows"

    def snippet(self) -> str | None:
        columns = None
        if self._recipe.selection:
            kept = rows_with(self._results.features, **self._key, split=0, selected=True)
            columns = list(kept.column.unique())
        return snippet(self._dataset, self._recipe, self.advised_size, columns)
