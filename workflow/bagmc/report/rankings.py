"""Which recipes the evidence sets apart, in words."""

from collections.abc import Iterator

import pandas as pd

from bagmc.phrases import counted, listed
from bagmc.report.report_data import ReportData
from bagmc.report.wording import Finding, named, percent
from bagmc.stats.intervals import LEVEL
from bagmc.stats.ranks import matched_errors
from bagmc.stats.records import Record


def recipe_ranking(data: ReportData) -> Iterator[Finding]:
    if not data.comparisons:
        return
    errors = matched_errors(data.results.comparisons)
    size = max(pair.size for pair in data.comparisons)
    several = len(errors) > 1
    pairs = data.records("rank_tests") if several else data.comparisons
    beaten = _beaten(pairs)
    where = f"across the {len(errors)} datasets" if several else f"on {errors.index[0]}"
    if any(gain.size > size for gain in data.gains):
        where += f", with {counted(size, 'member')} each"
    lead = f"No recipe is shown to beat {'every other' if beaten else 'another'} {where}."
    for winner, losers in beaten.items():
        if len(losers) == len(errors.columns) - 1:
            others = "every other recipe" if len(losers) > 1 else losers[0]
            lead = f"Recipe {winner} beats {others} {where}."
    sentences = [_mean_ranks(data) if several else _errors(data, errors.iloc[0], size)]
    if len(pairs) > 1 and beaten:
        wins = [f"{winner} beats {listed(losers)}" for winner, losers in beaten.items()]
        more = ", among more," if len(wins) > 4 else ""
        sentences.append(f"The evidence shows{more} that {'; '.join(wins[:4])}.")
    if several:
        sentences.append(_within_datasets(data.comparisons))
    yield Finding(lead, " ".join(sentences))


def worse_recipe(pair: Record) -> str:
    """Return the other recipe of a pair that names a better one."""
    return pair.second if pair.better == pair.first else pair.first


def _mean_ranks(data: ReportData) -> str:
    ranks = data.results.ranks.sort_values("mean_rank", kind="stable")
    each = [f"{row.mean_rank:.1f} for {named(row.recipe)}" for row in ranks.itertuples()]
    text = f"The mean rank by bagged error is {listed(each, 7)}."
    smallest_adjusted_p = len(data.results.rank_tests) * 2.0 ** (1 - ranks.datasets.iloc[0])
    if smallest_adjusted_p >= LEVEL:
        text += " There are too few datasets for ranks to show anything."
    return text


def _errors(data: ReportData, errors: pd.Series, size: int) -> str:
    order = errors.sort_values(kind="stable")
    each = [f"{percent(error)} for {named(recipe)}" for recipe, error in order.items()]
    text = f"At T = {size} the error is {listed(each, 7)}."
    larger = [
        f"{named(gain.recipe)} has {percent(gain.bagged_error)} at T = {gain.size}"
        for gain in data.gains
        if gain.size > size
    ]
    return f"{text} With more members, {listed(larger)}." if larger else text


def _beaten(pairs: list[Record]) -> dict[str, list[str]]:
    """Return the recipes that each is shown to beat, the one with most wins first."""
    beaten: dict[str, list[str]] = {}
    for pair in pairs:
        if pair.better:
            beaten.setdefault(named(pair.better), []).append(named(worse_recipe(pair)))
    return dict(sorted(beaten.items(), key=lambda item: -len(item[1])))


def _within_datasets(pairs: list[Record]) -> str:
    clear = [
        f"{named(pair.better)} beats {named(worse_recipe(pair))} on {pair.dataset}"
        for pair in pairs
        if pair.better
    ]
    text = (
        f"Within datasets, {len(clear) or 'none'} of the {len(pairs)} paired differences "
        f"{'are' if len(clear) > 1 else 'is'} clear once all are allowed for"
    )
    return f"{text}: {listed(clear)}." if 0 < len(clear) <= 3 else f"{text}."
