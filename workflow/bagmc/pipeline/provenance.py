"""What a reader needs to know to run a study again."""

import io
import json
import platform
import subprocess
from importlib import metadata

from ruamel.yaml import YAML

from bagmc.config.loading import StudyFile
from bagmc.locations import ROOT
from bagmc.report.provenance import Provenance


def standalone_text(file: StudyFile) -> str:
    """Return a study file that runs from any folder, with every default written out."""
    recipes = [
        {key: value for key, value in recipe.items() if value is not None}
        for recipe in file.settings["recipes"]
    ]
    # A copy through JSON shares no parts, which YAML would write as aliases.
    document, text = json.loads(json.dumps(file.settings | {"recipes": recipes})), io.StringIO()
    YAML().dump(document, text)
    return text.getvalue()


def provenance(file: StudyFile, libraries: set[str]) -> Provenance:
    names = sorted(libraries | {"bagmc", "snakemake"}, key=str.lower)
    path = None if file.overrides else file.path
    return Provenance(
        study_file=path.name if path else "study.yaml",
        study_text=path.read_text("utf-8-sig", errors="replace") if path else standalone_text(file),
        seed=file.study.seed,
        commit=_commit(),
        python=platform.python_version(),
        platform=f"{platform.system()} {platform.machine()}",
        versions={name: metadata.version(name) for name in names},
    )


def _commit() -> str | None:
    if (ROOT / ".git").exists():
        command = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
        try:
            return subprocess.check_output(
                command, cwd=ROOT, text=True, stderr=subprocess.DEVNULL
            ).strip()
        except (OSError, subprocess.CalledProcessError):
            return None
    origin = json.loads(metadata.distribution("bagmc").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")
