"""Draw every figure of a study from its tables."""

from pathlib import Path

from bagmc.analysis.results import Results
from bagmc.reporting.gallery import write_figures


def run(output: Path, threads: int, results: str, study: dict) -> None:
    write_figures(Results(Path(results)), output, threads)
