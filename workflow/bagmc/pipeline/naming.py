"""Naming a job's folder for all that decides its result."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bagmc.files import sha256_of
from bagmc.pipeline.arguments import to_plain
from bagmc.pipeline.digests import FileMemo, digest
from bagmc.pipeline.fingerprints import Fingerprints
from bagmc.pipeline.folders import MEMO
from bagmc.pipeline.jobs import Cost, Job


def slug(label: str) -> str:
    """Return a user's text as a name that is safe in any path or command."""
    return re.sub(r"[^a-z0-9]+", "-", label.lower())[:40].strip("-") or "unnamed"


def folder_name(label: str, identity: Any) -> str:
    return f"{slug(label)}.{digest(identity)}"


class JobNamer:
    def __init__(self, python_path: list[str]) -> None:
        self.memo = FileMemo(MEMO)
        self.fingerprints = Fingerprints(self.memo, python_path)

    def job(
        self,
        step: str,
        *,
        inside: Path,
        label: str,
        subject: str,
        cost: Cost,
        settings: dict[str, Any],
        unhashed: dict[str, Any] | None = None,
        plugins: Sequence[str] = (),
    ) -> Job:
        """Return a job whose folder is named by `label` and a digest of `settings` and code.

        `unhashed` are further settings that stay out of the digest, such as where files are.
        `plugins` are the modules that the step loads by name.
        """
        code = self.fingerprints.of_job(f"bagmc.pipeline.steps.{step}", plugins)
        plain = to_plain(settings)
        digests = {name: digest(value) for name, value in plain.items()}
        folder = inside / folder_name(label, [digests, code.versions])
        return Job(step, subject, folder, plain | to_plain(unhashed or {}), digests, code, cost)

    def checksum(self, file: Path) -> str:
        return self.memo.get(sha256_of, file)

    def checksums(self, folder: Path) -> dict[str, str]:
        files = filter(Path.is_file, sorted(folder.rglob("*")))
        return {str(file.relative_to(folder)): self.checksum(file) for file in files}
