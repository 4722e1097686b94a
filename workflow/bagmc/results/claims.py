"""The paper's five claims, how each is tested, and the table of verdicts."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from bagmc.phrases import counted
from bagmc.stats import claim_tests as verdicts
from bagmc.stats.cells import Cell
from bagmc.stats.claim_tests import LEVEL, NOT_SUPPORTED, SUPPORTED, TOO_LITTLE, Finding

OVERALL = "all"
_BOUND = f"±{100 * verdicts.EQUIVALENCE_BOUND:g} point"


class Claim(NamedTuple):
    statement: str
    kind: str
    """What a verdict rests on, where the members are a sample."""
    kind_on_matrix: str
    """The same for artificial matrices, which have no members to hold out."""
    test: str
    judge: Callable[[Cell, float], Finding]
    remark: Callable[[list[Cell], list[Finding]], str]


def _checks(cells: list[Cell], findings: list[Finding]) -> str:
    checks = Counter(finding.check for finding in findings if finding.check)
    if not checks:
        return "One repetition is too few to check the runs against the theorem."
    return f"The runs agree with the theorem in {checks['passed']} of {checks.total()}."


def _sizes_and_largest(cells: list[Cell], findings: list[Finding]) -> str:
    signs = np.array([verdicts.variance_signs(cell, LEVEL / len(cells))[1] for cell in cells])
    counts = [
        f"at size {cells[0].sizes[place]} in {np.sum(signs[:, place] > 0)} of "
        f"{np.count_nonzero(signs[:, place])}"
        for place in sorted({0, signs.shape[1] - 1})
    ]
    return f"Where the two differ, bagging's is the larger {', and '.join(counts)}."


def _saving(cells: list[Cell], findings: list[Finding]) -> str:
    rows = np.concatenate([cell.theory["test_rows"] for cell in cells])
    span = " to ".join(f"{count:,}" for count in sorted({rows.min(), rows.max()}))
    return f"AmpMC draws {span} times as many hypotheses."


def _harmed(cells: list[Cell], findings: list[Finding]) -> str:
    changes = [np.mean(cell.theory["error"][:, -1] - cell.theory["member_error"]) for cell in cells]
    harmed = sum(change > 1e-9 for change in changes)
    return f"A vote of {cells[0].sizes[-1]} is worse than one member in {harmed} of {len(cells)}."


CLAIMS = {
    1: Claim(
        "Monte Carlo theory predicts AmpMC's error: its mean, variance and distribution.",
        "theorem checked out of sample",
        "theorem checked on the matrix",
        "Half of the members predict AmpMC's runs on the other half. The 90% interval of the mean "
        f"must lie within {_BOUND} of the prediction, and neither the variance nor the "
        "distribution may depart from it.",
        verdicts.theory_predicts_ampmc,
        _checks,
    ),
    2: Claim(
        "Bagging and AmpMC have the same expected error.",
        "theorem checked out of sample",
        "theorem checked on the matrix",
        "AmpMC's expected error on half of the members is set against independent bagged ensembles "
        f"of the other half. The 90% interval of the difference must lie within {_BOUND}.",
        verdicts.same_expected_error,
        _checks,
    ),
    3: Claim(
        "Bagging's variance is larger than AmpMC's.",
        "exact",
        "exact",
        "The two exact variances are compared at every size. A size counts neither way if they are "
        "equal or negligible, or if an estimate is too coarse to tell.",
        verdicts.bagging_varies_more,
        _sizes_and_largest,
    ),
    4: Claim(
        "Bagging is cheaper: it needs T hypotheses, and AmpMC T for each row.",
        "count",
        "count",
        "The hypotheses that one run draws are counted at every size.",
        verdicts.bagging_is_cheaper,
        _saving,
    ),
    5: Claim(
        "Voting improves the rows that members mostly get right, and worsens the others.",
        "out of sample",
        "theorem checked on the matrix",
        "Half of the members sort the rows into amplifiable and outvoted. Ensembles of the other "
        "half must beat their own members on the first group and lose to them on the second, by "
        "one-sided t-tests at 5%.",
        verdicts.voting_amplifies,
        _harmed,
    ),
}


def claims_table(cells: list[Cell]) -> pd.DataFrame:
    """Return for each claim its overall verdict, and then each cell's."""
    lines = []
    for number, claim in CLAIMS.items():
        findings = [claim.judge(cell, LEVEL / len(cells)) for cell in cells]
        overall = _overall(findings, claim.remark(cells, findings))
        places = [(OVERALL, OVERALL, cells), *((c.dataset, c.recipe, [c]) for c in cells)]
        for (dataset, recipe, judged), finding in zip(places, [overall, *findings], strict=True):
            kind = claim.kind if any(c.out_of_sample for c in judged) else claim.kind_on_matrix
            if number == 3 and any(cell.theory["estimated"].any() for cell in judged):
                kind = "exact or estimated"
            lines.append(
                {"claim": number, "dataset": dataset, "recipe": recipe, **finding._asdict()}
                | {"statement": claim.statement, "kind": kind, "test": claim.test}
            )
    return pd.DataFrame(lines)


def _overall(findings: list[Finding], remark: str) -> Finding:
    """Count the cells that decide. Support needs them to be at least half, and none against."""
    tally = Counter(finding.verdict for finding in findings)
    supported, refuted, undecided = tally[SUPPORTED], tally[NOT_SUPPORTED], tally[TOO_LITTLE]
    decided = len(findings) - undecided
    mixed = decided - supported - refuted
    verdict = verdicts.holds_on(supported, decided)
    if len(findings) == 1:
        verdict = findings[0].verdict
    elif verdict == SUPPORTED and undecided > supported:
        verdict = TOO_LITTLE
    elif verdict == NOT_SUPPORTED and mixed:
        verdict = f"holds on 0 of {decided}"
    parts = [f"Supported in {supported} of {counted(len(findings), 'pool')}"]
    parts += [f"true at some sizes only in {mixed}"] * bool(mixed)
    parts += [f"contradicted in {refuted or 'none'}"]
    parts += [f"undecided in {undecided}"] * bool(undecided)
    checks = {finding.check for finding in findings}
    check = next((check for check in ("failed", "passed") if check in checks), "")
    return Finding(verdict, f"{', '.join(parts)}. {remark}", check)
