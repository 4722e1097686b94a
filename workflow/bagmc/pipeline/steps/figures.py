"""Draw every figure of a study from its tables."""

from pathlib import Path

from bagmc.report.gallery import write_figures
from bagmc.results.loading import Results


def run(output: Path, threads: int, results: str) -> None:
    write_figures(Results(Path(results)), output, threads)
