"""Snakemake needs a user's name, a home and a cache. A container's user may have none of them."""

import getpass
import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_dir

from bagmc.pipeline.folders import STAND_IN_HOME


def complete_environment(working_folder: Path) -> None:
    home = working_folder.absolute() / STAND_IN_HOME
    try:
        getpass.getuser()
    except (KeyError, OSError):
        os.environ["USER"] = str(os.getuid())
    try:
        Path.home()
    except RuntimeError:
        os.environ["HOME"] = str(home)
    try:
        cache = Path(user_cache_dir("snakemake"))
        cache.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except (OSError, RuntimeError):
        os.environ["XDG_CACHE_HOME"] = str(home / ".cache")
