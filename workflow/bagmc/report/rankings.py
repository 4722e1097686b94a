"""Which recipes the evidence sets apart, in words."""

import pandas as pd

from bagmc.phrases import counted, listed
from bagmc.report.wording import Finding, named, percent
from bagmc.results.loading import Results
from bagmc.stats.comparisons import loser, matched_errors
from bagmc.stats.intervals import LEVEL


def standings(results: Results) -> Finding:
    errors, size = matched_errors(results.comparisons), results.comparisons["size"].max()
    several = len(errors) > 1
    tests = results.records("rank_tests" if several else "comparisons")
    beaten = _beaten(tests)
    where = f"across the {len(errors)} datasets" if several else f"on {errors.index[0]}"
    if size < results.gains["size"].max():
        where += f", with {counted(size, 'member')} each"
    lead = f"No recipe is shown to beat {'every other' if beaten else 'another'} {where}."
    for winner, losers in beaten.items():
        if len(losers) == len(errors.columns) - 1:
            others = "every other recipe" if len(losers) > 1 else losers[0]
            lead = f"Recipe {winner} beats {others} {where}."
    sentences = [_ranks(results) if several else _errors(results, errors.iloc[0], size)]
    if len(tests) > 1 and beaten:
        wins = [f"{winner} beats {listed(losers)}" for winner, losers in beaten.items()]
        more = ", among more," * (len(wins) > 4)
        sentences.append(f"The evidence shows{more} that {'; '.join(wins[:4])}.")
    if several:
        sentences.append(_within_datasets(results))
    return Finding(lead, " ".join(sentences))


def _ranks(results: Results) -> str:
    ranks = results.ranks.set_index("recipe").mean_rank.sort_values(kind="stable")
    standing = [f"{rank:.1f} for {named(recipe)}" for recipe, rank in ranks.items()]
    smallest_p = len(results.rank_tests) * 2.0 ** (1 - results.ranks.datasets[0])
    too_few = " There are too few datasets for ranks to show anything." * bool(smallest_p >= LEVEL)
    return f"The mean rank by bagged error is {listed(standing, 7)}.{too_few}"


def _errors(results: Results, errors: pd.Series, size: int) -> str:
    order = errors.sort_values(kind="stable")
    standing = [f"{percent(error)} for {named(recipe)}" for recipe, error in order.items()]
    further = [
        f"{named(row['recipe'])} has {percent(row['bagged_error'])} at T = {row['size']}"
        for row in results.records("gains")
        if row["size"] > size
    ]
    text = f"At T = {size} the error is {listed(standing, 7)}."
    return text + f" With more members, {listed(further)}." * bool(further)


def _beaten(tests: list[dict]) -> dict[str, list[str]]:
    """Return the recipes that each is shown to beat, the one with most wins first."""
    beaten: dict[str, list[str]] = {}
    for test in (test for test in tests if test["better"]):
        beaten.setdefault(named(test["better"]), []).append(named(loser(test)))
    return dict(sorted(beaten.items(), key=lambda item: -len(item[1])))


def _within_datasets(results: Results) -> str:
    pairs = results.records("comparisons")
    clear = [
        f"{named(pair['better'])} beats {named(loser(pair))} on {pair['dataset']}"
        for pair in pairs
        if pair["better"]
    ]
    text = (
        f"Within datasets, {len(clear) or 'none'} of the {len(pairs)} paired differences "
        f"{'are' if len(clear) > 1 else 'is'} clear once all are allowed for"
    )
    return f"{text}: {listed(clear)}." if 0 < len(clear) <= 3 else f"{text}."
