"""Probes of text with their controls, and the sentences that members disagree on."""

from collections.abc import Iterator

from bagmc.phrases import counted
from bagmc.report.cases import case_label
from bagmc.report.descriptions import probe_name
from bagmc.report.report_data import ReportData
from bagmc.report.tables.table import Rows, Table, estimate
from bagmc.report.wording import percent, shortened, whole

_MOST_SENTENCES = 6


def controls(data: ReportData) -> Iterator[Table]:
    for dataset, scores in data.by_dataset("text_controls").items():
        negated = scores[0].negated_rows
        columns = {"All sentences": "error", "Negated ones": "negated", "The others": "plain"}
        shown = list(columns)[: None if negated else 1]
        rows: Rows = [
            [
                probe_name(data, row),
                whole(row.size),
                *(estimate(getattr(row, columns[heading]), percent) for heading in shown),
            ]
            for row in scores
        ]
        note = (
            "Negated means holding an English word such as not, never or -n't, as in "
            f"{counted(negated, 'test sentence')}."
        )
        yield Table(
            "controls",
            f"Measured error of the probes and their controls on {dataset}.",
            ["", "Members", *shown],
            rows,
            note if negated else "",
            source="text_controls",
        )


def disputed(data: ReportData) -> Iterator[Table]:
    """List them for each dataset's best probe."""
    for dataset in data.by_dataset("text_controls"):
        recipe = data.best_probe(dataset).recipe
        label = case_label(data.results, dataset, recipe)
        yield Table(
            "disputed",
            f"The sentences that members disagree on most ({label}).",
            ["Line", "Sentence", "Label", "Members right"],
            [
                [str(row.line), shortened(row.text, 300), row.label, percent(row.right_share, 0)]
                for row in data.records("disputed", dataset=dataset, recipe=recipe)[
                    :_MOST_SENTENCES
                ]
            ],
            source="disputed",
            words=(1, 2),
            layout="prose",
        )
