"""Put a verified copy of one of a dataset's files in the study's folder."""

from importlib import import_module
from pathlib import Path
from typing import Any

from bagmc.datasets.downloads import copy_download, copy_packaged


def run(output: Path, threads: int, file: dict[str, Any], cache: str) -> None:
    if "package" in file:
        copy_packaged(file, output)
    elif "openml" in file:
        import_module("bagmc.datasets.openml").copy_openml(file["openml"], Path(cache), output)
    else:
        copy_download(file, Path(cache), output)
