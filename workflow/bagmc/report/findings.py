"""What a study found, in plain words. Every sentence is computed from the tables."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from bagmc.config.study import Study
from bagmc.phrases import counted, listed
from bagmc.report.rankings import standings
from bagmc.report.wording import (
    Finding,
    defined,
    interval,
    named,
    percent,
    points,
    ratio,
    signed,
    span,
)
from bagmc.results import artificial_series as series
from bagmc.results.loading import Results
from bagmc.stats.claim_tests import NOT_SUPPORTED, SUPPORTED, TOO_LITTLE
from bagmc.stats.intervals import HARMS, HELPS, UNCLEAR

_NEXT_TO_NOTHING = 0.001
_NUMBERS = ("none", "one", "two", "three", "four", "all five")


def why(gain: dict) -> str:
    """Explain a row of the table of gains. The three amounts add up to the gain."""
    cost, won, lost = gain["bootstrap_cost"], gain["voting_gain"], gain["voting_loss"]
    start = "level with"
    if points(cost) != "0.0":
        start = f"{points(abs(cost))} points {'behind' if cost > 0 else 'ahead of'}"
    text = f"Members start {start} one model"
    if gain["size"] == 1:
        return f"{text}, and one member holds no vote."
    if max(abs(won), abs(lost)) < _NEXT_TO_NOTHING:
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


def findings(results: Results, study: Study) -> list[Finding]:
    theory = [_claims, _variance, _artificial]
    practice = [_recipes, _published, _text]
    order = [*practice, _gains, *theory]
    if study.focus == "claims":
        order = [_claims, _variance, _gains, _artificial, *practice]
    return [finding for write in order for finding in write(results, study)]


def _claims(results: Results, study: Study) -> Iterator[Finding]:
    one_pool = len(results.summary) == 1
    gists = (
        "the theory predicts AmpMC's error",
        "bagging has the same expected error",
        "bagging's variance is the larger" + " at every size" * (not one_pool),
        "bagging is cheaper",
        "voting improves the rows that members mostly get right and worsens the rest",
    )
    groups: dict[str, list[str]] = {SUPPORTED: [], NOT_SUPPORTED: [], TOO_LITTLE: []}
    partly = []
    for row, gist in zip(overall_claims(results), gists, strict=True):
        if row["verdict"] in groups:
            groups[row["verdict"]].append(f"that {gist}")
        else:
            unit = "sizes" if one_pool else "pools"
            partly.append(f"That {gist} {row['verdict']} {unit} with a clear answer.")
    supported, refuted, unclear = groups.values()
    tallies = [
        f"{_NUMBERS[len(claims)]} {verbs[len(claims) > 1]}"
        for claims, verbs in (
            (supported, ("is supported", "are supported")),
            (partly, ("holds only in part", "hold only in part")),
            (refuted, ("is not supported", "are not supported")),
            (unclear, ("has too little evidence", "have too little evidence")),
        )
        if claims
    ]
    sentences = [f"We find {listed(supported)}."] * bool(supported) + partly
    sentences += [f"It is not borne out {listed(refuted)}."] * bool(refuted)
    sentences += [f"There is too little evidence {listed(unclear)}."] * bool(unclear)
    yield Finding(f"Of the paper's five claims, {listed(tallies)}.", " ".join(sentences))


def _variance(results: Results, study: Study) -> Iterator[Finding]:
    table = results.summary.dropna(subset="variance_ratio")
    if table.empty:
        return
    ratios = table.variance_ratio
    lead = f"At T = {study.max_size}, bagging's variance is {span(ratios, ratio)} times AmpMC's."
    artificial = table.dataset.isin([row["dataset"] for row in results.records("artificial")])
    names = ("with " + table.recipe.map(named)).mask(artificial, "on the artificial matrices")
    spans = [f"{span(group, ratio)} {name}" for name, group in ratios.groupby(names, sort=False)]
    detail = f"It is {listed(spans, 7)}. " * (len(spans) > 1)
    detail += "The paper leaves the relation open. Here it is "
    if table.estimated.all():
        detail += "estimated by redrawing members."
    else:
        detail += "computed exactly from the stored votes"
        estimated = counted(table.estimated.sum(), "pool")
        detail += f", but for {estimated} where it is estimated." if table.estimated.any() else "."
    if past := ((table.members < study.max_size) & ~artificial).sum():
        detail += f" For {counted(past, 'pool')} of fewer members it is extrapolated."
    if undefined := len(results.summary) - len(table):
        detail += f" In {counted(undefined, 'pool')} there is next to no variance to compare."
    yield Finding(lead, detail)


def _gains(results: Results, study: Study) -> Iterator[Finding]:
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
            f"Bagging clearly beat one model on all the rows in {verdicts[HELPS] or 'none'} of "
            f"{len(rows)} cases, and clearly lost in {verdicts[HARMS] or 'none'}."
        )
        if verdicts[UNCLEAR] == len(rows):
            lead = "Nowhere can the test rows tell bagging from one model on all the rows."
        by_recipe = [_recipe_gain(results, recipe.name) for recipe in study.recipes]
        detail = f"In {verdicts[UNCLEAR]} the test rows cannot tell. "
        detail *= 0 < verdicts[UNCLEAR] < len(rows)
        which = "median gain" if len(rows) > len(by_recipe) else "gain"
        yield Finding(lead, f"{detail}The {which}, in points of error, is {listed(by_recipe, 7)}.")


def _recipe_gain(results: Results, recipe: str) -> str:
    gains = [row["gain"] for row in results.records("gains", recipe=recipe)]
    text = f"{signed(median(gains))} with {named(recipe)}"
    ahead = sum(gain > 1e-9 for gain in gains)
    return text + f" (ahead on {ahead} of {len(gains)} datasets)" * (len(gains) > 3)


def _artificial(results: Results, study: Study) -> Iterator[Finding]:
    if "artificial" not in results:
        return
    table = results.artificial
    helps, harms = ((table.effect == effect).sum() for effect in (HELPS, HARMS))
    lead = (
        f"On artificial matrices, voting lowered the error in {helps or 'none'} of {len(table)} "
        f"and raised it in {harms or 'none'}."
    )
    if len(table) == 1:
        effect = "lowered" if helps else "raised" if harms else "did not change"
        lead = f"On the artificial matrix, voting {effect} the error."
    extremes = {"fall": (helps, table.gain.idxmax()), "rise": (harms, table.gain.idxmin())}
    sentences = [
        f"The largest {move} is on {table.dataset[place]}, from "
        f"{percent(table.member_error[place])} for one member to "
        f"{percent(table.bagged_error[place])} for {study.max_size}."
        for move, (count, place) in extremes.items()
        if count
    ]
    if unmoved := len(table) - helps - harms:
        where = f" in {unmoved}" * (len(table) > 1)
        sentences.append(f"It moves by under {points(series.NO_CHANGE)} points{where}.")
    yield Finding(lead, " ".join(sentences))


def _recipes(results: Results, study: Study) -> Iterator[Finding]:
    if "comparisons" in results:
        yield standings(results)


def _published(results: Results, study: Study) -> Iterator[Finding]:
    if errors := results.records("published", quantity="error"):
        far = [f"{e['dataset']} ({signed(e['difference'])})" for e in errors if e["flagged"]]
        lead = (
            f"Our error is within 1.5 points of the published one in {len(errors) - len(far)} of "
            f"{counted(len(errors), 'case')}."
        )
        gaps = span([row["difference"] for row in errors], signed)
        further = f" It is further off on {listed(far)}." * bool(far)
        yield Finding(lead, f"Ours less theirs is {gaps} points.{further}")
    for row in results.records("published", quantity="gain"):
        lead = (
            f"On {row['dataset']}, {named(row['recipe'])} gains {signed(row['ours'])} points over "
            f"{named(row['baseline'])}, against a published {signed(row['published'])}."
        )
        detail = (
            f"That is for ensembles of {row['size']} (95% interval {interval(row, 'ours')}). "
            f"Between single models on all the rows it is {signed(row['ours_single'])}, and "
            f"between average members {signed(row['ours_member'])}."
        )
        yield Finding(lead, detail)


def _text(results: Results, study: Study) -> Iterator[Finding]:
    for majority in results.records("text_controls", control="majority"):
        name = majority["dataset"]
        probes = results.records("text_controls", dataset=name, control="probe")
        best = min(probes, key=lambda row: row["error"])
        key = {"dataset": name, "recipe": best["recipe"]}
        (shuffled,) = results.records("text_controls", control="shuffled", **key)
        lead = (
            f"On {name}, the probe {named(best['recipe'])} is {percent(1 - best['error'])} "
            f"accurate, against {percent(1 - majority['error'])} for the commonest class and "
            f"{percent(1 - shuffled['error'])} with shuffled labels."
        )
        detail = (
            f"It is {'' if best['majority_gain_low'] > 0 else 'not '}shown to beat the commonest "
            f"class: the gain is {signed(best['majority_gain'])} points (95% interval "
            f"{interval(best, 'majority_gain')})."
        )
        if defined(best["negated"]) and defined(best["plain"]):
            detail += (
                f" Its error is {percent(best['negated'])} on the "
                f"{counted(best['negated_rows'], 'negated sentence')} and "
                f"{percent(best['plain'])} on the others."
            )
        yield Finding(lead, detail)
