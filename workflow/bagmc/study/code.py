"""The code that a task was planned for, and the check that it is still the code that runs."""

from pathlib import Path
from typing import NamedTuple

from bagmc.errors import InputError


class Code(NamedTuple):
    modules: list[str]
    python_path: list[str]
    versions: dict[str, str]
    """The digest of each module, and the version of each library, that the modules reach."""
    stamps: dict[str, int]
    """When each of their files last changed, as a quick sign that the versions still hold."""

    def require_unchanged(self) -> None:
        """Never store the result of edited code under the digest of the code that was planned."""
        if all(stamp(Path(file)) == when for file, when in self.stamps.items()):
            return
        from bagmc.study.digests import FileMemo
        from bagmc.study.fingerprints import Fingerprints
        from bagmc.study.folders import MEMO

        now = Fingerprints(FileMemo(MEMO), self.python_path).of(self.modules).versions
        if changed := [name for name, version in self.versions.items() if now.get(name) != version]:
            raise InputError(f"{changed[0]} changed while the study ran. Run the study again.")


def stamp(path: Path) -> int:
    return path.stat().st_ctime_ns if path.exists() else 0
