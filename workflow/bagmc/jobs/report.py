"""Write the report."""

from pathlib import Path

from bagmc.analysis.results import Results
from bagmc.reporting.page import render


def run(
    output: Path, threads: int, results: str, figures: str, study: dict, provenance: dict
) -> None:
    page = render(Results(Path(results)), Path(figures), study, provenance)
    output.write_text(page, encoding="utf-8")
