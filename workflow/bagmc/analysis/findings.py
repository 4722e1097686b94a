"""What a study found, in plain words. Every sentence is computed from the tables."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from bagmc.analysis import series
from bagmc.analysis.advice import all_advice
from bagmc.analysis.intervals import HARMS, HELPS, UNCLEAR
from bagmc.analysis.recipes import matched_errors
from bagmc.analysis.results import Results
from bagmc.analysis.verdicts import SUPPORTED
from bagmc.analysis.wording import interval, percent, points, ratio, shortened, signed, span, whole
from bagmc.data.phrases import counted, listed

_MANY_SEEN_ROWS = 0.05
_STABLE = 0.01
_WIDTH = 96


class Finding(NamedTuple):
    lead: str
    detail: str


def headlines(results: Results, study: dict) -> list[str]:
    """Return the lines that the terminal prints at the end of a run."""
    lines = [line for text in warnings(results, study) for line in _wrapped(text, "Warning: ")]
    advices = all_advice(results, study)
    if not advices:
        for finding in findings(results, study):
            lines += _wrapped(finding.lead, "- ")
    for advice in advices:
        if len(advices) > 1:
            lines += ["", *_wrapped(": ".join(advice.key.values()), "== ")]
        for number, answer in enumerate(advice.answers(), start=1):
            lines += ["", f"{number}. {answer.question}", *_wrapped(answer.short, "   ")]
            lines += _wrapped(answer.detail, "   ")
        if code := advice.snippet():
            lines += ["", *_wrapped(f"{advice.recommendation()}:", ""), "", code]
    return lines[1:] if lines[0] == "" else lines


def _wrapped(text: str, start: str) -> list[str]:
    return textwrap.wrap(
        shortened(text, len(text)),
        _WIDTH,
        initial_indent=start,
        subsequent_indent=" " * min(len(start), 3),
        break_long_words=False,
        break_on_hyphens=False,
    )


def warnings(results: Results, study: dict) -> list[str]:
    """Return what may make the results too good to be true."""
    own = {entry["name"] for entry in study["datasets"] if "catalogue" not in entry}
    found = []
    for facts in results.records("datasets", kind="natural"):
        name = facts["dataset"]
        texts = [row["text"] for row in results.records("notices", dataset=name, level="warning")]
        if facts["seen_rows"] and (name in own or study["focus"] == "answers"):
            texts.append(_duplicates(facts))
        found += [f"{name}: {text}" if len(study["datasets"]) > 1 else text for text in texts]
    return found


def _duplicates(facts: dict) -> str:
    text = (
        f"Duplicate rows cross a split: the predictors of {whole(facts['seen_rows'])} of the "
        f"{counted(facts['tested_rows'], 'row')} tested also occur among the training rows."
    )
    if facts["seen_share"] >= _MANY_SEEN_ROWS:
        text += " That is natural where the columns have few values."
    return text + (
        " If they are copies of one case, they flatter the score: remove them, or name a `group` "
        "column that keeps them together."
    )


def notices(results: Results, dataset: str) -> list[str]:
    found = [row["text"] for row in results.records("notices", dataset=dataset, level="notice")]
    (facts,) = results.records("datasets", dataset=dataset)
    if facts["conflicting_rows"]:
        found.append(
            f"{whole(facts['conflicting_rows'])} rows have the same predictors as a row with "
            "another label. No model can get all of them right."
        )
    return found


def why(gain: dict) -> str:
    """Explain a row of the table of gains. The three amounts add up to the gain."""
    cost, won, lost = gain["bootstrap_cost"], gain["voting_gain"], gain["voting_loss"]
    start = "level with"
    if points(cost) != "0.0":
        start = f"{points(abs(cost))} points {'behind' if cost > 0 else 'ahead of'}"
    text = f"Members start {start} one model"
    if gain["size"] == 1:
        return f"{text}, and one member holds no vote."
    if max(abs(won), abs(lost)) < _STABLE / 10:
        return f"{text}, and voting changes next to nothing on any kind of row."
    text += (
        f". Voting {'wins' if won >= 0 else 'loses'} {points(abs(won))} on the amplifiable "
        f"{percent(gain['amplifiable_share'], 0)} of rows"
    )
    if gain["amplifiable_share"] > 1 - 1e-9:
        return f"{text}."
    return f"{text} and {'loses' if lost >= 0 else 'wins'} {points(abs(lost))} on the rest."


def overall_claims(results: Results) -> list[dict]:
    """Return each claim's first row, which is about all datasets and recipes."""
    return results.claims.drop_duplicates("claim").to_dict("records")


def findings(results: Results, study: dict) -> list[Finding]:
    theory = [_claims, _variance, _artificial]
    practice = [_recipes, _published, _text]
    order = [*practice, _gains, *theory]
    if study["focus"] == "claims":
        order = [_claims, _variance, _gains, _artificial, *practice]
    return [finding for write in order for finding in write(results, study)]


def _claims(results: Results, study: dict) -> Iterator[Finding]:
    gists = (
        "the theory predicts AmpMC's error",
        "bagging has the same expected error",
        "bagging's variance is the larger",
        "bagging is cheaper",
        "voting improves the rows that members mostly get right and worsens the rest",
    )
    by_verdict: dict[str, list[str]] = {}
    for row, gist in zip(overall_claims(results), gists, strict=True):
        by_verdict.setdefault(row["verdict"], []).append(gist)
    supported = len(by_verdict.get(SUPPORTED, []))
    count = ("None", "One", "Two", "Three", "Four", "All")[supported]
    lead = f"{count} of the paper's five claims {'are' if supported > 1 else 'is'} supported"
    lead += " throughout." if any(v.startswith("holds") for v in by_verdict) else "."
    parts = [
        f"{verdict.capitalize()}: {'; '.join(claims)}."
        for verdict, claims in sorted(by_verdict.items(), key=lambda item: item[0] != SUPPORTED)
    ]
    yield Finding(lead, " ".join(parts))


def _variance(results: Results, study: dict) -> Iterator[Finding]:
    table = results.summary.dropna(subset="variance_ratio")
    if table.empty:
        return
    ratios, size = table.variance_ratio, study["max_size"]
    smaller, larger = series.smaller_variance(ratios), (ratios > 1 + series.SAME_VARIANCE).sum()
    if len(ratios) == 1:
        lead = f"At T = {size}, bagging's variance is {ratio(ratios.iloc[0])} times AmpMC's."
    else:
        lead = (
            f"At T = {size}, bagging's variance is larger than AmpMC's in {larger} of "
            f"{len(ratios)} pools, and smaller in {smaller or 'none'}."
        )
    natural = set(results.datasets.dataset[results.datasets.kind == "natural"])
    names = ("with " + table.recipe).where(
        table.dataset.isin(natural), "on the artificial matrices"
    )
    spans = [f"{span(group, ratio)} {name}" for name, group in ratios.groupby(names, sort=False)]
    detail = f"The ratio of the two is {listed(spans, 7)}. " * (len(ratios) > 1)
    detail += "It is computed from the stored votes"
    if estimated := table.estimated.sum():
        detail += ", and estimated by redrawing members"
        detail += f" in {counted(estimated, 'pool')}." if len(ratios) > 1 else "."
    else:
        detail += ", exactly, since a few dozen runs cannot tell two variances apart."
    if undefined := len(results.summary) - len(table):
        detail += f" In {undefined} more, there is next to no variance to compare."
    yield Finding(lead, detail)


def _gains(results: Results, study: dict) -> Iterator[Finding]:
    rows = results.records("gains")
    if len(rows) == 1:
        (row,) = rows
        lead = {
            HELPS: "Bagging beat one model trained on all the rows.",
            HARMS: "Bagging did worse than one model trained on all the rows.",
            UNCLEAR: "We cannot tell whether bagging beat one model trained on all the rows.",
        }[row["verdict"]]
        detail = f"It gained {signed(row['gain'])} points (95% interval {interval(row, 'gain')})."
        yield Finding(lead, f"{detail} {why(row)}")
    elif rows:
        verdicts = Counter(row["verdict"] for row in rows)
        lead = (
            f"Bagging beat one model trained on all the rows in {verdicts[HELPS] or 'none'} of "
            f"{len(rows)} cases, and lost in {verdicts[HARMS] or 'none'}."
        )
        by_recipe = [_recipe_gain(results, recipe["name"]) for recipe in study["recipes"]]
        detail = f"In {verdicts[UNCLEAR]} the test rows cannot tell. " * bool(verdicts[UNCLEAR])
        which = "median gain" if len(rows) > len(by_recipe) else "gain"
        yield Finding(lead, f"{detail}The {which}, in points of error, is {listed(by_recipe, 7)}.")


def _recipe_gain(results: Results, recipe: str) -> str:
    rows = results.records("gains", recipe=recipe)
    text = f"{signed(median(row['gain'] for row in rows))} with {recipe}"
    helped = sum(row["verdict"] == HELPS for row in rows)
    return (
        f"{text} (a clear gain on {helped} of {len(rows)} datasets)"
        if helped < len(rows) > 1 and helped
        else text
    )


def _artificial(results: Results, study: dict) -> Iterator[Finding]:
    if "artificial" not in results:
        return
    table = results.artificial
    best, worst = (table.loc[place] for place in (table.gain.idxmax(), table.gain.idxmin()))
    helps, harms = ((table.effect == effect).sum() for effect in (HELPS, HARMS))
    lead = (
        f"On artificial matrices, voting lowered the error in {helps or 'none'} of {len(table)} "
        f"and raised it in {harms or 'none'}."
    )
    moves = [
        f"from {percent(row.member_error)} to {percent(row.bagged_error)} on {row.dataset}"
        for row in [best, worst][: 1 + (best.dataset != worst.dataset)]
    ]
    detail = f"{'At the extremes, a' if len(moves) > 1 else 'A'} vote of {study['max_size']}"
    yield Finding(lead, f"{detail} took a member's error {listed(moves)}.")


def _recipes(results: Results, study: dict) -> Iterator[Finding]:
    if "comparisons" not in results:
        return
    pairs, errors = results.comparisons, matched_errors(results.comparisons)
    tests = results.rank_tests if "rank_tests" in results else pairs
    wins = Counter(tests.better[tests.better != ""])
    where = f"across the {len(errors)} datasets" if len(errors) > 1 else f"on {errors.index[0]}"
    lead = f"No recipe is shown to beat {'every other' if wins else 'another'} {where}."
    for recipe in (recipe for recipe, count in wins.items() if count == len(errors.columns) - 1):
        others = "every other recipe" if len(errors.columns) > 2 else errors.columns.drop(recipe)[0]
        lead = f"Recipe {recipe} beats {others} {where}."
    if len(errors) > 1:
        ranks = results.ranks.sort_values("mean_rank", kind="stable").to_dict("records")
        standing = [f"{row['recipe']} {row['mean_rank']:.1f}" for row in ranks]
        detail = f"The mean ranks by bagged error are {listed(standing, 7)}."
    else:
        order = errors.iloc[0].sort_values(kind="stable")
        standing = [f"{percent(error)} for {recipe}" for recipe, error in order.items()]
        detail = f"At T = {pairs['size'].iloc[0]} the error is {listed(standing, 7)}."
    if len(tests) > 1 and wins:
        detail += f" The evidence shows that {_beatings(tests.to_dict('records'))}."
    if len(errors) > 1:
        clear = (pairs.better != "").sum()
        detail += f" Within datasets, {clear or 'none'} of the {len(pairs)} paired differences "
        detail += f"{'are' if clear > 1 else 'is'} clear once all are allowed for."
    yield Finding(lead, detail)


def _beatings(tests: list[dict]) -> str:
    beaten: dict[str, list[str]] = {}
    for test in (test for test in tests if test["better"]):
        loser = test["second"] if test["better"] == test["first"] else test["first"]
        beaten.setdefault(test["better"], []).append(loser)
    by_wins = sorted(beaten.items(), key=lambda item: -len(item[1]))
    return "; ".join(f"{winner} beats {listed(losers)}" for winner, losers in by_wins[:5])


def _published(results: Results, study: dict) -> Iterator[Finding]:
    if errors := results.records("published", quantity="error"):
        far = [
            f"{row['dataset']} ({signed(row['difference'])})" for row in errors if row["flagged"]
        ]
        lead = (
            f"We are within 1.5 points of {len(errors) - len(far)} of the "
            f"{counted(len(errors), 'published error')}."
        )
        detail = f"Our error less theirs is {span([row['difference'] for row in errors], signed)} points."
        yield Finding(lead, detail + f" Further off: {listed(far)}." * bool(far))
    for row in results.records("published", quantity="gain"):
        lead = (
            f"On {row['dataset']}, {row['recipe']} gains {signed(row['ours'])} points over "
            f"{row['baseline']}, against a published {signed(row['published'])}."
        )
        detail = (
            f"That is for ensembles of {row['size']} (95% interval {interval(row, 'ours')}). "
            f"Between single models on all the rows it is {signed(row['ours_single'])}, and "
            f"between average members {signed(row['ours_member'])}."
        )
        yield Finding(lead, detail)


def _text(results: Results, study: dict) -> Iterator[Finding]:
    for majority in results.records("text_controls", control="majority"):
        name = majority["dataset"]
        probes = results.records("text_controls", dataset=name, control="probe")
        best = min(probes, key=lambda row: row["error"])
        (shuffled,) = results.records(
            "text_controls", dataset=name, recipe=best["recipe"], control="shuffled"
        )
        lead = (
            f"On {name}, the probe of {best['recipe']} is {percent(1 - best['error'])} accurate, "
            f"against {percent(1 - majority['error'])} for the commonest class and "
            f"{percent(1 - shuffled['error'])} with shuffled labels."
        )
        shown = "is" if best["majority_gain_low"] > 0 else "is not"
        detail = (
            f"It {shown} shown to beat the commonest class: the gain is "
            f"{signed(best['majority_gain'])} points (95% interval {interval(best, 'majority_gain')})."
        )
        if best["negated_rows"]:
            detail += (
                f" Its error is {percent(best['negated'])} on the "
                f"{counted(best['negated_rows'], 'negated sentence')} and "
                f"{percent(best['plain'])} on the others."
            )
        yield Finding(lead, detail)
