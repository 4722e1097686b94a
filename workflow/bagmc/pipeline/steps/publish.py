"""Copy a study's results to its folder under reports/."""

import json
from pathlib import Path
from typing import Any

from bagmc.pipeline.jobs import Job
from bagmc.pipeline.publishing import STUDY_COPY, files_of, pinned_versions, publish, timings


def run(
    output: Path,
    threads: int,
    results: Path,
    figures: Path,
    page: Path,
    destination: Path,
    study_text: str | None,
    provenance: dict[str, Any],
    jobs: list[Path],
) -> None:
    contents: dict[str, Path | str] = {
        **files_of(Job.load(results.parent)),
        **files_of(Job.load(figures.parent), "figures/"),
        "requirements.txt": pinned_versions(),
        "provenance.json": json.dumps(provenance, indent=1) + "\n",
        "timings.csv": timings(map(Job.load, jobs)),
        **files_of(Job.load(page.parent)),
    }
    if study_text is not None:
        contents[STUDY_COPY] = study_text
    publish(contents, destination, version=str(output.parent))
    output.touch()
