"""What a study found, in plain words. Every sentence is computed from the tables."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from bagmc.phrases import counted, listed
from bagmc.report.claims import verdict_of
from bagmc.report.rankings import recipe_ranking
from bagmc.report.report_data import ReportData
from bagmc.report.wording import (
    Finding,
    defined,
    interval,
    is_visible,
    named,
    percent,
    points,
    ranged,
    ratio,
    signed,
    span,
    with_interval,
)
from bagmc.results.artificial_series import NO_CHANGE
from bagmc.stats.claim_tests import ClaimVerdict
from bagmc.stats.intervals import Effect, Estimate
from bagmc.stats.records import PUBLISHED_TOLERANCE, Control, Record

_NEXT_TO_NOTHING = 0.001
_NUMBERS = ("none", "one", "two", "three", "four", "all five")
_VERDICT_VERBS = {
    ClaimVerdict.SUPPORTED: ("is supported", "are supported"),
    ClaimVerdict.PARTLY: ("holds only in part", "hold only in part"),
    ClaimVerdict.NOT_SUPPORTED: ("is not supported", "are not supported"),
    ClaimVerdict.TOO_LITTLE_EVIDENCE: ("has too little evidence", "have too little evidence"),
}
_VERDICT_OPENINGS = {
    ClaimVerdict.SUPPORTED: "We find",
    ClaimVerdict.NOT_SUPPORTED: "It is not borne out",
    ClaimVerdict.TOO_LITTLE_EVIDENCE: "There is too little evidence",
}


def findings(data: ReportData) -> list[Finding]:
    if data.study.focus == "claims":
        order = [_claims, _variance, _gains, _artificial, recipe_ranking, _published, _text]
    else:
        order = [recipe_ranking, _published, _text, _gains, _claims, _variance, _artificial]
    return [finding for topic in order for finding in topic(data)]


def explain_gain(gain: Record) -> str:
    """Tell the three amounts that add up to a gain."""
    cost, won, lost = gain.bootstrap_cost, gain.voting_gain, gain.voting_loss
    start = "level with"
    if is_visible(cost):
        start = f"{points(abs(cost))} points {'behind' if cost > 0 else 'ahead of'}"
    text = f"Members start {start} one model"
    if gain.size == 1:
        return f"{text}, and one member holds no vote."
    if max(abs(won), abs(lost)) < _NEXT_TO_NOTHING:
        return f"{text}, and voting changes next to nothing on any kind of row."
    text += (
        f". Voting {'wins' if won >= 0 else 'loses'} {points(abs(won))} on the amplifiable "
        f"{percent(gain.amplifiable_share, 0)} of rows"
    )
    if gain.amplifiable_share > 1 - 1e-9:
        return f"{text}."
    return f"{text} and {'loses' if lost >= 0 else 'wins'} {points(abs(lost))} on the rest."


def _claims(data: ReportData) -> Iterator[Finding]:
    one_pool = len(data.results.summary) == 1
    gists = {
        1: "the theory predicts AmpMC's error",
        2: "bagging has the same expected error",
        3: f"bagging's variance is the larger{'' if one_pool else ' at every decided size'}",
        4: "bagging is cheaper",
        5: "voting improves the rows that members mostly get right and worsens the rest",
    }
    tallies, sentences = [], []
    for verdict, (singular, plural) in _VERDICT_VERBS.items():
        rows = [row for row in data.overall_claims if verdict_of(row.verdict) is verdict]
        if not rows:
            continue
        tallies.append(f"{_NUMBERS[len(rows)]} {singular if len(rows) == 1 else plural}")
        if verdict is ClaimVerdict.PARTLY:
            unit = "sizes" if one_pool else "pools"
            sentences += [
                f"That {gists[row.claim]} {row.verdict} {unit} with a clear answer." for row in rows
            ]
        else:
            clauses = [f"that {gists[row.claim]}" for row in rows]
            sentences.append(f"{_VERDICT_OPENINGS[verdict]} {listed(clauses)}.")
    yield Finding(f"Of the paper's five claims, {listed(tallies)}.", " ".join(sentences))


def _variance(data: ReportData) -> Iterator[Finding]:
    table, size = data.results.summary.dropna(subset="variance_ratio"), data.study.max_size
    if table.empty:
        return
    ratios, natural = table.variance_ratio, table.dataset.isin(data.natural_datasets)
    times, sentences = span(ratios, ratio), []
    if len(table) == 1:
        ends = table[["variance_ratio", "variance_ratio_low", "variance_ratio_high"]].iloc[0]
        times = ranged(Estimate(*ends), ratio)
    names = ("with " + table.recipe.map(named)).where(natural, "on the artificial matrices")
    spans = [f"{span(group, ratio)} {name}" for name, group in ratios.groupby(names, sort=False)]
    if len(spans) > 1:
        sentences.append(f"It is {listed(spans, 7)}.")
    how = "estimated for new members" if natural.any() else "computed exactly from the stored votes"
    sentences.append(f"The paper leaves the relation open. Here it is {how}.")
    if natural.sum() > 1:
        above = (table.variance_ratio_low[natural] > 1).sum()
        below = (table.variance_ratio_high[natural] < 1).sum()
        undecided = natural.sum() - above - below
        sentences.append(
            f"Of {natural.sum()} trained pools, the 95% interval is above 1 in {above or 'none'}, "
            f"below 1 in {below or 'none'}, and undecided in {undecided or 'none'}."
        )
    if small := (natural & (table.members < 2 * size)).sum():
        sentences.append(
            f"For {counted(small, 'pool')} of under {2 * size} members it is extrapolated."
        )
    if undefined := len(data.results.summary) - len(table):
        sentences.append(f"In {counted(undefined, 'pool')} there is no variance to compare.")
    lead = f"At T = {size}, bagging's variance is {times} times AmpMC's."
    yield Finding(lead, " ".join(sentences))


def _gains(data: ReportData) -> Iterator[Finding]:
    gains = data.gains
    if len(gains) == 1:
        (row,) = gains
        lead = {
            Effect.HELPS: "Bagging beat",
            Effect.HARMS: "Bagging did worse than",
            Effect.UNCLEAR: "We cannot tell whether bagging beat",
        }[row.gain.effect]
        detail = f"It gained {with_interval(row.gain)}. {explain_gain(row)}"
        yield Finding(f"{lead} one model trained on all the rows.", detail)
    elif gains:
        verdicts = Counter(row.gain.effect for row in gains)
        lead = (
            "Bagging clearly beat one model on all the rows in "
            f"{verdicts[Effect.HELPS] or 'none'} of {len(gains)} cases, and clearly lost in "
            f"{verdicts[Effect.HARMS] or 'none'}."
        )
        by_recipe = [_median_gain(gains, recipe.name) for recipe in data.study.recipes]
        which = "median gain" if len(gains) > len(by_recipe) else "gain"
        detail = f"The {which}, in points of error, is {listed(by_recipe, 7)}."
        if verdicts[Effect.UNCLEAR] == len(gains):
            lead = "Nowhere can the test rows tell bagging from one model on all the rows."
        elif verdicts[Effect.UNCLEAR]:
            detail = f"In {verdicts[Effect.UNCLEAR]} the test rows cannot tell. {detail}"
        yield Finding(lead, detail)


def _median_gain(gains: list[Record], recipe: str) -> str:
    values = [row.gain.value for row in gains if row.recipe == recipe]
    text = f"{signed(median(values))} with {named(recipe)}"
    if len(values) > 3:
        text += f" (ahead on {sum(value > 1e-9 for value in values)} of {len(values)} datasets)"
    return text


def _artificial(data: ReportData) -> Iterator[Finding]:
    if "artificial" not in data.results:
        return
    table = data.results.artificial
    effects = Counter(map(Effect, table.effect))
    if len(table) == 1:
        verbs = {
            Effect.HELPS: "lowered",
            Effect.HARMS: "raised",
            Effect.NO_CHANGE: "did not change",
        }
        (effect,) = effects
        lead = f"On the artificial matrix, voting {verbs[effect]} the error."
    else:
        lead = (
            "On artificial matrices, voting lowered the error in "
            f"{effects[Effect.HELPS] or 'none'} of {len(table)} and raised it in "
            f"{effects[Effect.HARMS] or 'none'}."
        )
    extremes = [
        (Effect.HELPS, "fall", table.loc[table.gain.idxmax()]),
        (Effect.HARMS, "rise", table.loc[table.gain.idxmin()]),
    ]
    sentences = [
        f"The largest {move} is on {row.dataset}, from {percent(row.member_error)} for one member "
        f"to {percent(row.bagged_error)} for {data.study.max_size}."
        for effect, move, row in extremes
        if effects[effect]
    ]
    if unmoved := effects[Effect.NO_CHANGE]:
        where = f" in {unmoved}" if len(table) > 1 else ""
        sentences.append(f"It moves by under {points(NO_CHANGE)} points{where}.")
    yield Finding(lead, " ".join(sentences))


def _published(data: ReportData) -> Iterator[Finding]:
    if errors := data.records("published", quantity="error"):
        far = [f"{row.dataset} ({signed(row.difference)})" for row in errors if row.flagged]
        lead = (
            f"Our error is within {points(PUBLISHED_TOLERANCE)} points of the published one in "
            f"{len(errors) - len(far)} of {counted(len(errors), 'case')}."
        )
        detail = f"Ours less theirs is {span([row.difference for row in errors], signed)} points."
        if far:
            detail += f" It is further off on {listed(far)}."
        yield Finding(lead, detail)
    for row in data.records("published", quantity="gain"):
        lead = (
            f"On {row.dataset}, {named(row.recipe)} gains {signed(row.ours.value)} points over "
            f"{named(row.baseline)}, against a published {signed(row.published)}."
        )
        detail = (
            f"That is for ensembles of {row.size} (95% interval {interval(row.ours)}). "
            f"Between single models on all the rows it is {signed(row.ours_single)}, and "
            f"between average members {signed(row.ours_member)}."
        )
        yield Finding(lead, detail)


def _text(data: ReportData) -> Iterator[Finding]:
    for dataset, scores in data.by_dataset("text_controls").items():
        probes = [score for score in scores if score.control == Control.PROBE]
        best = min(probes, key=lambda probe: probe.error.value)
        accuracy = {(each.control, each.recipe): percent(1 - each.error.value) for each in scores}
        lead = (
            f"On {dataset}, the probe {named(best.recipe)} is {percent(1 - best.error.value)} "
            f"accurate, against {accuracy[Control.MAJORITY, '']} for the commonest class and "
            f"{accuracy[Control.SHUFFLED, best.recipe]} with shuffled labels."
        )
        shown = "shown" if best.majority_gain.effect is Effect.HELPS else "not shown"
        detail = (
            f"It is {shown} to beat the commonest class: the gain is "
            f"{with_interval(best.majority_gain)}."
        )
        if defined(best.negated.value) and defined(best.plain.value):
            detail += (
                f" Its error is {percent(best.negated.value)} on the "
                f"{counted(best.negated_rows, 'negated sentence')} and "
                f"{percent(best.plain.value)} on the others."
            )
        yield Finding(lead, detail)
