"""Where a report came from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provenance:
    """What a reader needs to know to run a study again."""

    study_file: str
    study_text: str
    seed: int
    commit: str | None
    python: str
    platform: str
    versions: dict[str, str]
