"""The rows of the result tables from which sentences are made. docs/results.md explains each field.

The fields are the tables' public columns, in order. An `Estimate` takes three columns, and a
record inside another lends it its own.
"""

from dataclasses import dataclass
from enum import StrEnum

from bagmc.stats.intervals import Effect, Estimate

RANGE_PARTS = 5
"""The ranges in `SizeMeasures` run over at most this many parts of the tests."""


class DatasetKind(StrEnum):
    NATURAL = "natural"
    ARTIFICIAL = "artificial"


@dataclass
class DatasetFacts:
    dataset: str
    kind: DatasetKind
    rows: int
    columns: int
    classes: int
    target: str
    splits: int
    protocol: str
    tested_rows: int
    own_test_rows: bool
    generated: bool
    duplicate_rows: int
    conflicting_rows: int
    seen_rows: int
    title: str
    credit: str
    differences: str


@dataclass
class BaggingScore:
    """A bagged ensemble of `size` against one model, and against guessing the commonest class."""

    members: int
    size: int
    tested_rows: int
    majority_error: float
    single_error: float
    member_error: float
    bagged_error: float
    sampling_se: float
    gain: Estimate
    verdict: Effect
    majority_gain: Estimate
    majority_verdict: Effect


@dataclass
class Gain:
    """The gain over one model is `voting_gain` − `voting_loss` − `bootstrap_cost`."""

    dataset: str
    recipe: str
    score: BaggingScore
    unseen_error: float
    amplifiable_share: float
    bootstrap_cost: float
    voting_gain: float
    voting_loss: float


@dataclass
class SizeMeasures:
    """What more members would do. The members needed are NaN where no number is enough."""

    members_needed: Estimate
    left_25: Estimate
    left_101: Estimate
    left_501: Estimate
    limit_error: float
    lowest_size: int
    upturn: float

    @property
    def left_to_gain(self) -> dict[int, Estimate]:
        """The expected error less its limit, by size."""
        return {25: self.left_25, 101: self.left_101, 501: self.left_501}


class Scope(StrEnum):
    OVERALL = "overall"
    BALANCED = "balanced"
    CLASS = "class"


@dataclass
class ScopeMeasures:
    dataset: str
    recipe: str
    scope: Scope
    label: str
    score: BaggingScore
    sizes: SizeMeasures
    seed_sd: float
    seed_sd_estimated: bool


@dataclass
class PairedDifference:
    """Two recipes on one dataset. `better` is empty unless one is shown to be."""

    dataset: str
    first: str
    second: str
    size: int
    first_error: float
    second_error: float
    difference: Estimate
    better: str


@dataclass
class RankTest:
    """Two recipes across datasets. `better` is empty unless one is shown to be."""

    first: str
    second: str
    first_lower: int
    second_lower: int
    p: float
    p_adjusted: float
    better: str


def worse_recipe(pair: PairedDifference | RankTest) -> str:
    """Return the other recipe of a pair that names a better one."""
    return pair.second if pair.better == pair.first else pair.first


class PublishedQuantity(StrEnum):
    ERROR = "error"
    GAIN = "gain"


@dataclass
class Replication:
    """A published figure beside ours."""

    dataset: str
    recipe: str
    baseline: str
    quantity: PublishedQuantity
    published: float
    published_se: float
    size: int
    ours: Estimate
    ours_single: float
    ours_member: float
    difference: float
    flagged: bool
    source: str


class Control(StrEnum):
    PROBE = "probe"
    MAJORITY = "majority"
    SHUFFLED = "shuffled"
    UNTRAINED = "untrained"


@dataclass
class TextScore:
    """A probe on text, or one of its controls. Guessing the majority has no recipe and no size."""

    dataset: str
    recipe: str
    control: Control
    size: float
    error: Estimate
    negated: Estimate
    plain: Estimate
    negated_rows: int
    majority_gain: Estimate
