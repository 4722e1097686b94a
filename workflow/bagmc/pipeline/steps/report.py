"""Write the report, and the lines that the terminal prints at the end."""

from pathlib import Path

from bagmc.config.study import Study
from bagmc.report.page import render
from bagmc.report.terminal import headlines
from bagmc.results.loading import Results


def run(
    output: Path, threads: int, results: str, figures: str, study: Study, provenance: dict
) -> None:
    tables = Results(Path(results))
    output.mkdir()
    (output / "report.html").write_text(render(tables, Path(figures), study, provenance), "utf-8")
    (output / "findings.txt").write_text("\n".join(headlines(tables, study)) + "\n", "utf-8")
