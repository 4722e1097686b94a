"""What a reader needs to know to run a study again."""

import io
import json
import platform
import subprocess
from importlib import metadata
from typing import Any

from ruamel.yaml import YAML

from bagmc.config.loading import Study
from bagmc.locations import ROOT


def standalone_text(study: Study) -> str:
    """Return a study file that runs from any folder, with every default written out."""
    recipes = [
        {key: value for key, value in recipe.items() if value is not None}
        for recipe in study.settings["recipes"]
    ]
    yaml, text = YAML(), io.StringIO()
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(study.settings | {"recipes": recipes}, text)
    return text.getvalue()


def provenance(study: Study, libraries: set[str]) -> dict[str, Any]:
    names = sorted(libraries | {"bagmc", "snakemake"}, key=str.lower)
    file = None if study.overrides else study.file
    return {
        "study_file": file.name if file else "study.yaml",
        "study_text": (
            file.read_text("utf-8-sig", errors="replace") if file else standalone_text(study)
        ),
        "seed": study.settings["seed"],
        "commit": _commit(),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "versions": {name: metadata.version(name) for name in names},
    }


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
