"""Download and read."""

from pathlib import Path
from typing import Any

from bagmc.datasets import catalogue
from bagmc.datasets.downloads import placed_by_hand
from bagmc.study import estimates
from bagmc.study.estimates import Shape
from bagmc.study.folders import download_cache
from bagmc.study.tasks import Alias
from bagmc.study.workshop import Dataset, Workshop


def read(shop: Workshop, entry: dict[str, Any]) -> Dataset:
    about = catalogue.describe(entry)
    files = [_source(shop, file) for file in about["files"]]
    splits = _count_splits(entry, about)
    is_known = "rows" in about
    local = [Path(file["path"]) for file in about["files"] if "path" in file]
    shape = Shape.listed(about) if is_known else Shape.guess(local)
    table = shop.task(
        "read",
        [entry["name"]],
        estimates.reading(shape),
        dataset=entry["name"],
        files=files,
        reading=about["reading"],
        seed=shop.settings["seed"] if about["generated"] else 0,
        splits=splits if about["generated"] else 0,
    )
    if not is_known and table.done:
        shape, is_known = Shape.of_table(table.output), True
    credit = {
        key: value for key, value in about.items() if key in ("title", "credit", "differences")
    }
    credit["files"] = [{"name": file["name"], "sha256": file["sha256"]} for file in files]
    shape = shape.under(entry["split"], splits)
    return Dataset(entry, shape, credit, table, about["has_text"], shape_is_a_guess=not is_known)


def _source(shop: Workshop, file: dict[str, Any]) -> dict[str, Any]:
    if "path" in file:
        return file | {"path": Alias(file["path"]), "sha256": shop.checksum(Path(file["path"]))}
    cache, plugins, placed = download_cache(), [], None
    if "openml" in file:
        plugins, placed = ["bagmc.datasets.openml"], placed_by_hand(file["openml"], cache)
    download = shop.task(
        "download",
        [file["name"]],
        estimates.SMALL if plugins else estimates.COPYING,
        plugins,
        file=file,
        cache=Alias(str(cache), placed and shop.checksum(placed)),
    )
    # A checksum says all there is to say of a file, however it was fetched.
    return file | {"path": Alias(download) if file["sha256"] else download}


def _count_splits(entry: dict[str, Any], about: dict[str, Any]) -> int:
    split = entry["split"]
    if about["official_split"]:
        return 1
    return split.get("folds", 1) * (1 if "time" in entry else split["repeats"])
