"""The five answers about a user's own table, in words, for the report and the terminal alike."""

from dataclasses import dataclass
from typing import NamedTuple

from bagmc.config.study import Recipe, Study
from bagmc.datasets.settings import Dataset
from bagmc.phrases import counted, listed, quoted
from bagmc.report.snippet import snippet
from bagmc.report.wording import (
    defined,
    interval,
    percent,
    points,
    signed,
    span,
    whole,
)
from bagmc.results.loading import Results
from bagmc.stats.growth import PARTS, SIZES
from bagmc.stats.intervals import HARMS, HELPS

UNEVEN_RATIO = 1.5
VISIBLE_UPTURN = 0.001
FEWEST_ADVISED, MOST_ADVISED = 25, 1001


class Answer(NamedTuple):
    question: str
    short: str
    detail: str


def all_advice(results: Results, study: Study) -> list["Advice"]:
    datasets = {entry.name: entry for entry in study.datasets}
    recipes = {recipe.name: recipe for recipe in study.recipes}
    return [
        Advice(results, datasets[row["dataset"]], recipes[row["recipe"]])
        for row in results.records("answers", scope="overall")
    ]


def needed_range(row: dict) -> str:
    low, high = row["members_needed_low"], row["members_needed_high"]
    if not defined(low):
        return "no number is enough"
    return span([low, high], whole) if defined(high) else f"{whole(low)} or more"


def turns_upward(row: dict) -> bool:
    return row["upturn"] >= VISIBLE_UPTURN


@dataclass
class Advice:
    """The answers for one dataset and recipe."""

    results: Results
    dataset: Dataset
    recipe: Recipe

    def __post_init__(self) -> None:
        name = self.dataset.name
        self.key = {"dataset": name, "recipe": self.recipe.name}
        self.scopes = self.results.records("answers", **self.key)
        self.overall, self.balanced, *self.classes = self.scopes
        (self.facts,) = self.results.records("datasets", dataset=name)
        self.class_sizes = {
            c["label"]: c["rows"] for c in self.results.records("classes", dataset=name)
        }

    def answers(self) -> list[Answer]:
        return [self.helps(), self.members(), self.swing(), self.hard_rows(), self.by_class()]

    def helps(self) -> Answer:
        row = self.overall
        gain = points(abs(row["gain"]))
        short = {
            HELPS: f"Yes: it beats one model by {gain} points",
            HARMS: f"No: it is {gain} points worse than one model",
        }.get(row["verdict"], "Cannot tell whether it beats one model")
        joint = "and" if (row["verdict"] == HELPS) == (row["majority_verdict"] == HELPS) else "but"
        short += f", {joint} it {_against_guessing(row)}."
        detail = (
            f"With {counted(row['size'], 'member')} the error is {percent(row['bagged_error'])}. "
            f"One model has {percent(row['single_error'])}, a gain of {signed(row['gain'])} points "
            f"(95% interval {interval(row, 'gain')}). Always guessing the commonest class has "
            f"{percent(row['majority_error'])}, a gain of {signed(row['majority_gain'])} "
            f"({interval(row, 'majority_gain')})."
        )
        return Answer("Does bagging help?", short, detail)

    @property
    def parts(self) -> str:
        """What the ends of a range are taken over."""
        splits = self.facts["splits"]
        if splits < 3:
            return "fifths of the test rows"
        if splits > PARTS:
            return "five groups of splits"
        return "the folds" if self.dataset.split.folds else "the splits"

    def members(self) -> Answer:
        row = self.overall
        pool = f"a pool of {whole(row['members'])}" + " on each split" * (self.facts["splits"] > 1)
        if defined(needed := row["members_needed"]):
            spread = f" ({needed_range(row)} over {self.parts})"
            short = f"About {whole(needed)}{spread * (needed_range(row) != whole(needed))}."
            detail = (
                "With that many, two ensembles disagree on under 2% of the rows. This is "
                f"{'extrapolated' if needed > row['members'] else 'judged'} from {pool}."
            )
        else:
            short = "No number is enough, as far as the pool shows."
            detail = (
                f"In {pool}, too many rows are tied for two ensembles ever to disagree on under "
                "2% of them."
            )
        left = [
            f"{points(row[f'left_{size}'])} at {size} "
            f"({span([row[f'left_{size}_low'], row[f'left_{size}_high']], points)}"
            f"{', extrapolated' * (size > row['members'])})"
            for size in SIZES
        ]
        detail += f" The error left to gain, in points, is {listed(left)}."
        if any(points(row[f"left_{size}"]).startswith("−") for size in SIZES):
            detail += " Zero or less means that nothing is left."
        if turns_upward(row):
            short += " The error curve turns upward."
            detail += (
                f" On these rows the error is lowest near {counted(row['lowest_size'], 'member')} "
                f"and {points(row['upturn'])} points higher by {SIZES[-1]}."
            )
        return Answer("How many members are enough?", short, detail)

    def swing(self) -> Answer:
        row, splits = self.overall, self.facts["splits"]
        seed, data = row["seed_sd"], row["sampling_se"]
        sampling = f"of {points(data)}" if defined(data) else "that one row or group cannot show"
        short = f"By {points(seed)} points, beside a sampling error {sampling}."
        detail = (
            f"The first is the{' estimated' * row['seed_sd_estimated']} standard deviation of the "
            f"error when an ensemble of {whole(row['size'])} is trained anew on the "
            "same splits"
        )
        if splits > 1:
            detail += f" ({points(seed * splits**0.5)} on one split alone)"
        detail += (
            ". The second is the standard error of testing on "
            f"{counted(row['tested_rows'], 'row')}, which no number of members reduces."
        )
        return Answer("How much does the score swing with the seed?", short, detail)

    def hardest(self, each: int) -> dict[str, tuple[int, list[dict]]]:
        """Return for each class its count of rows that voting cannot fix, and the worst of them."""
        if "hard_rows" not in self.results:
            return {}
        table = self.results.hard_rows
        table = table[(table.dataset == self.key["dataset"]) & (table.recipe == self.key["recipe"])]
        return {
            str(label): (len(rows), rows.head(each).to_dict("records"))
            for label, rows in table.groupby("label", sort=False)
        }

    def hard_rows(self) -> Answer:
        question, hardest = "Which rows will no amount of voting fix?", self.hardest(3)
        count, tested = sum(total for total, _ in hardest.values()), self.overall["tested_rows"]
        if self.facts["generated"]:
            return Answer(question, "The rows are generated, so none is listed.", "")
        if not count:
            return Answer(question, f"None of the {counted(tested, 'row')} tested.", "")
        worst = [
            f"line{'s' * (len(rows) > 1)} {', '.join(str(row['line']) for row in rows)} "
            f"(labelled {quoted(label)})"
            for label, (_, rows) in list(hardest.items())[:4]
        ]
        where = "the test file" if self.facts["own_test_rows"] else "the file"
        detail = (
            "A wrong class gets at least as many votes as their label. Most such rows are merely "
            f"hard, and some are mislabelled. The worst in {where} are at {listed(worst)}."
        )
        detail += " See tables/hard_rows.csv for the other classes." * (len(hardest) > len(worst))
        short = (
            f"{whole(count)} of the {counted(tested, 'row')} tested ({percent(count / tested)})."
        )
        return Answer(question, short, detail)

    def by_class(self) -> Answer:
        sizes, row = self.class_sizes.values(), self.balanced
        shape = "uneven" if max(sizes) >= UNEVEN_RATIO * min(sizes) else "about even"
        short = (
            f"Balanced error is {percent(row['bagged_error'])}, against "
            f"{percent(row['majority_error'])} for guessing."
        )
        worst = max(self.classes, key=lambda each: each["bagged_error"])
        if worst["bagged_error"] > 0:
            short += (
                f" The highest error in a class is {percent(worst['bagged_error'])}, on the "
                f"{counted(worst['tested_rows'], 'row')} labelled {quoted(worst['label'])}."
            )
        detail = (
            f"The classes are {shape}, with {span(sizes, whole)} rows each, and balanced error "
            f"counts them alike. By it, the ensemble {_against_guessing(row)}, and its gain over "
            f"one model is {signed(row['gain'])} points (95% interval {interval(row, 'gain')})."
        )
        if turns_upward(row):
            detail += (
                f" Its curve turns upward after about {counted(row['lowest_size'], 'member')}."
            )
        if harmed := [quoted(c["label"]) for c in self.classes if c["verdict"] == HARMS]:
            detail += f" Bagging is worse than one model on rows labelled {listed(harmed)}."
        return Answer("Does the overall error hide a neglected class?", short, detail)

    @property
    def advised_size(self) -> int | None:
        """The members to train, or None where one model on all the rows is shown to be better."""
        if self.overall["verdict"] == HARMS:
            return None
        needed = self.overall["members_needed"]
        return (
            int(min(max(needed, FEWEST_ADVISED), MOST_ADVISED)) if defined(needed) else MOST_ADVISED
        )

    def recommendation(self) -> str:
        size = self.advised_size
        if size is None:
            return "One model did better than the ensemble, so this fits one model on all the rows"
        why = "the number needed"
        if size != self.overall["members_needed"]:
            why = f"the {'fewest' if size == FEWEST_ADVISED else 'most'} that bagmc advises"
        return f"This fits {whole(size)} members, {why}, on all the rows"

    def snippet(self) -> str | None:
        features = self.results.features
        kept = features[features.selected.astype(bool) & (features.split == 0)]
        kept = kept[(kept.dataset == self.key["dataset"]) & (kept.recipe == self.key["recipe"])]
        columns = list(dict.fromkeys(kept["column"])) if self.recipe.selection else None
        return snippet(self.dataset, self.recipe, self.advised_size, columns)


def _against_guessing(row: dict) -> str:
    return {
        HELPS: "beats guessing the commonest class",
        HARMS: "is worse than guessing the commonest class",
    }.get(row["majority_verdict"], "is not shown to beat guessing the commonest class")
