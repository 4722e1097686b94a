"""What to read first: warnings about the data, and the lines that end a run on the terminal."""

import textwrap

from bagmc.config.study import Study
from bagmc.phrases import counted
from bagmc.report.answers import all_advice
from bagmc.report.findings import findings
from bagmc.report.wording import defined, named, percent, shortened, whole
from bagmc.results.loading import Results

_WIDTH = 96


def headlines(results: Results, study: Study) -> list[str]:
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


def warnings(results: Results, study: Study) -> list[str]:
    """Return what may make the results too good to be true."""
    own = {entry.name for entry in study.datasets if not entry.catalogue}
    found = []
    for facts in results.records("datasets", kind="natural"):
        name = facts["dataset"]
        texts = [row["text"] for row in results.records("notices", dataset=name, level="warning")]
        if facts["seen_rows"] and (name in own or study.focus == "answers"):
            texts.append(_duplicates(facts, results.records("gains", dataset=name)[0]))
        found += [f"{name}: {text}" if len(study.datasets) > 1 else text for text in texts]
    return found


def _duplicates(facts: dict, gain: dict) -> str:
    text = (
        f"Duplicate rows cross a split: the predictors of {whole(facts['seen_rows'])} of the "
        f"{counted(facts['tested_rows'], 'row')} tested also occur among the training rows."
    )
    if defined(gain["unseen_error"]):
        text += (
            f" Without them the bagged error of {named(gain['recipe'])} is "
            f"{percent(gain['unseen_error'])}, against {percent(gain['bagged_error'])} with them."
        )
    return text + (
        " Chance matches are harmless. Copies of one case flatter the score: remove them, or name "
        "a `group` column that keeps them together."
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
