"""Copy a study's results to its folder under reports/."""

from pathlib import Path
from typing import Any

from bagmc.study.folders import STUDY_COPY
from bagmc.study.publishing import pinned_versions, publish, timings


def run(
    output: Path,
    threads: int,
    destination: str,
    results: str,
    figures: str,
    page: str,
    study_text: str,
    provenance: dict[str, Any],
    jobs: list[str],
) -> None:
    contents: dict[str, Path | str | dict] = {
        "": Path(results),
        "figures": Path(figures),
        STUDY_COPY: study_text,
        "requirements.txt": pinned_versions(),
        "provenance.json": provenance,
        "timings.csv": timings(map(Path, jobs)),
        "findings.txt": Path(page, "findings.txt"),
        "report.html": Path(page, "report.html"),
    }
    publish(contents, Path(destination))
    output.touch()
