"""What the report and the terminal's text are written from."""

from dataclasses import dataclass
from itertools import groupby

from bagmc.config.study import Study
from bagmc.report.claims import verdict_of
from bagmc.results.loading import Results
from bagmc.results.record_tables import Record, from_cells
from bagmc.stats.claim_tests import ClaimVerdict
from bagmc.stats.records import (
    DatasetFacts,
    DatasetKind,
    Gain,
    PairedDifference,
    PublishedQuantity,
    RankTest,
    Replication,
    ScopeMeasures,
    TextScore,
)


@dataclass
class ClaimRow:
    """A row of the table of claims, which holds sentences already."""

    claim: int
    dataset: str
    recipe: str
    verdict: str
    evidence: str
    statement: str
    kind: str
    test: str

    @property
    def outcome(self) -> ClaimVerdict:
        return verdict_of(self.verdict)


class ReportData:
    """A study with its tables, and as records the rows that sentences are made from."""

    def __init__(self, results: Results, study: Study) -> None:
        self.results, self.study = results, study
        natural = self._read(DatasetFacts, "datasets", kind=DatasetKind.NATURAL)
        self.natural_datasets = {facts.dataset: facts for facts in natural}
        self.claims = self._read(ClaimRow, "claims")
        self.gains = self._read(Gain, "gains")
        self.scopes = self._read(ScopeMeasures, "answers")
        self.comparisons = self._read(PairedDifference, "comparisons")
        self.rank_tests = self._read(RankTest, "rank_tests")
        self.published_errors = self._read(
            Replication, "published", quantity=PublishedQuantity.ERROR
        )
        self.published_gains = self._read(Replication, "published", quantity=PublishedQuantity.GAIN)
        self.text_scores: dict[str, list[TextScore]] = {}
        for score in self._read(TextScore, "text_controls"):
            self.text_scores.setdefault(score.dataset, []).append(score)

    def _read(self, record: type[Record], table: str, /, **equal: object) -> list[Record]:
        return [from_cells(record, cells) for cells in self.results.records(table, **equal)]

    @property
    def overall_claims(self) -> list[ClaimRow]:
        """Each claim's first row, which is about all datasets and recipes."""
        return [next(rows) for _, rows in groupby(self.claims, key=lambda row: row.claim)]
