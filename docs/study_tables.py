"""Rewrite the default study's tables in studies.md: `python docs/study_tables.py reports/paper`."""

import re
import sys
from pathlib import Path

import pandas as pd

import bagmc
from bagmc.results.loading import Results

PAGE = Path(__file__).with_name("studies.md")


def claims(results: Results) -> pd.DataFrame:
    overall = results.claims.query("dataset == 'all'")
    return pd.DataFrame(
        {
            "claim": overall.claim.astype(str) + ". " + overall.statement,
            "verdict": overall.verdict,
            "evidence": overall.evidence,
        }
    )


def gains(results: Results) -> pd.DataFrame:
    tests, within = results.gain_tests.set_index("recipe"), results.gains.groupby("recipe").verdict
    columns = {
        "verdict across datasets": tests.verdict,
        "p": tests.p_adjusted.map("{:.2g}".format),
        "ahead on": tests.bagging_lower,
        "behind on": tests.single_lower,
        "median gain": (100 * tests.median_gain).map("{:z.1f}".format),
        "shown to help on": within.agg(lambda verdicts: sum(verdicts == "helps")),
        "to harm on": within.agg(lambda verdicts: sum(verdicts == "harms")),
    }
    return pd.DataFrame(columns, tests.index).reset_index()


def ratios(results: Results) -> pd.DataFrame:
    rows = results.variance_by_rows.query("all_rows").groupby(["recipe", "size"], sort=False)
    columns = {
        "median ratio": rows.variance_ratio.median().map("{:.2f}".format),
        "range": rows.variance_ratio.agg(lambda each: f"{each.min():.2f} to {each.max():.2f}"),
        "shown over 1 on": rows.variance_ratio_low.agg(lambda low: sum(low > 1)),
        "under 1 on": rows.variance_ratio_high.agg(lambda high: sum(high < 1)),
    }
    return pd.DataFrame(columns).reset_index()


def summary(results: Results) -> pd.DataFrame:
    rows = results.summary
    columns = {
        "one model": 100 * rows.single_error,
        "member": 100 * rows.member_error,
        "101 bagged": 100 * rows.ensemble_error,
        "expected limit": 100 * rows.limit_error,
        "variance ratio": rows.variance_ratio,
    }
    written = pd.DataFrame(columns).map("{:.2f}".format, na_action="ignore").fillna("")
    written["members needed"] = rows.members_needed.map("{:,.0f}".format)
    return rows[["dataset", "recipe"]].join(written)


def markdown(table: pd.DataFrame) -> list[str]:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return [f"| {' | '.join(cells)} |\n" for cells in rows]


def rewritten(page: str, results: Results) -> str:
    """Replace the table that has each one's heading."""
    for make in (claims, gains, ratios, summary):
        lines = markdown(make(results))
        (old,) = re.findall(re.escape(lines[0]) + r"(?:\|.*\n)*", page)
        page = page.replace(old, "".join(lines))
    return page


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text("utf-8"), bagmc.load(sys.argv[1])), "utf-8")
