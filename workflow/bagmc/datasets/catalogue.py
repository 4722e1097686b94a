"""The datasets that a study can name, and what any dataset's jobs need to know."""

from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

import yaml

from bagmc.errors import InputError, suggestion
from bagmc.locations import CONFIG

_FACTS = ("title", "credit", "differences")
LIST_OPTIONS = ("ignore", "categorical", "keep")
OPTIONS = (
    *("target", "group", "time", "text", *LIST_OPTIONS),
    *("sheet", "test_sheet", "header", "separator", "decimal", "encoding", "date_order"),
)


@cache
def entries() -> dict[str, dict[str, Any]]:
    """Return config/catalogue.yaml."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return yaml.load((CONFIG / "catalogue.yaml").read_bytes(), loader)


def describe(dataset: dict[str, Any]) -> dict[str, Any]:
    """Return the files of a study's dataset, how to read them, and what is known beforehand.

    `rows` counts training and test rows together; for generated data, those of one split.
    """
    options = {key: dataset[key] for key in OPTIONS if dataset.get(key) is not None}
    if dataset.keys() & {"path", "url", "openml"}:
        files, facts = _own_files(dataset), {}
        if "test_sheet" in options and len(files) == 1:
            files.append(files[0].copy())
        reading = options | {"test_file": len(files) == 2}
    else:
        entry = _entry(dataset.get("catalogue") or dataset["name"])
        files = [_named(file) for file in entry.get("files", [])]
        facts = {key: entry[key] for key in _FACTS if key in entry} | entry["shape"]
        reading = _curated_reading(entry, options)
    return facts | {
        "files": files,
        "reading": reading,
        "official_split": reading.get("test_file", False),
        "generated": "generator" in reading,
        "has_text": "text" in reading,
    }


def _entry(name: str) -> dict[str, Any]:
    if name not in entries():
        raise InputError(f"{name!r} is not in the catalogue. {suggestion(name, entries())}")
    return entries()[name]


def _own_files(dataset: dict[str, Any]) -> list[dict[str, Any]]:
    if "openml" in dataset:
        number = dataset["openml"]
        return [{"name": f"openml-{number}", "sha256": None, "openml": number}]
    if "url" in dataset:
        file = {key: dataset[key] for key in ("url", "member") if key in dataset}
        # Unrelated downloads are often called the same, such as data.csv.
        checksum = dataset["sha256"].lower()
        return [_named(file | {"sha256": checksum, "folder": checksum[:16]})]
    paths = [str(dataset[key]) for key in ("path", "test_path") if key in dataset]
    return [{"name": Path(path).name, "sha256": None, "path": path} for path in paths]


def _named(file: dict[str, Any]) -> dict[str, Any]:
    """Add `name`, that of the table's file, and `download`, that of the file to fetch."""
    if "package" in file:
        return {"name": PurePosixPath(file["resource"]).name} | file
    address = file["uci"] if "uci" in file else unquote(urlsplit(file["url"]).path)
    download = file.get("download") or PurePosixPath(address).name.strip(".") or "download"
    return {"name": PurePosixPath(file.get("member", download)).name, "download": download} | file


def _curated_reading(entry: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    if "generator" in entry:
        if options:
            raise InputError(f"{entry['title']} is generated: remove `{next(iter(options))}`.")
        shape = entry["shape"]
        rows = {"train_rows": shape["rows"] - shape["test_rows"], "test_rows": shape["test_rows"]}
        return {"generator": entry["generator"], **rows}
    own = entry["reading"]
    reading = own | options | {"curated": True, "encoding": "utf-8"}
    if "names" in own:
        reading["header"] = False
    for option in own.keys() & options.keys() & set(LIST_OPTIONS):
        reading[option] = [*own[option], *options[option]]
    if reading["target"] != own["target"]:
        reading.pop("labels", None)
    return reading
