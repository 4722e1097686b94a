"""Bringing a report's folder up to date, without touching files that the user has put there."""

import csv
import io
import shutil
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path

from bagmc.files import atomically, read_json, write_json, write_text
from bagmc.study.folders import MANIFEST, ORDER, RECEIPTS, USAGE


def publish(contents: Mapping[str, Path | str | dict], destination: Path) -> None:
    """Write files, folders, text and JSON under these names, and remove what was there before."""
    files: dict[str, Path | str | dict] = {}
    for name, content in contents.items():
        if isinstance(content, Path) and content.is_dir():
            for file in filter(Path.is_file, sorted(content.rglob("[!.]*"))):
                files[str(name / file.relative_to(content))] = file
        else:
            files[name] = content

    for receipt in (destination / RECEIPTS).glob("publish.*"):
        receipt.unlink()
    # Listed before they are written, so that whatever a crash leaves is cleared next time.
    previous = set(read_json(destination / MANIFEST, []))
    write_json(destination / MANIFEST, sorted(previous | files.keys()))
    for name, content in files.items():
        _write(content, destination / name)
    for name in previous - files.keys():
        if (destination / name).resolve().is_relative_to(destination.resolve()):
            (destination / name).unlink(missing_ok=True)
    write_json(destination / MANIFEST, sorted(files))


def _write(content: Path | str | dict, path: Path) -> None:
    if isinstance(content, Path):
        with atomically(path) as partial:
            shutil.copyfile(content, partial)
    elif isinstance(content, str):
        write_text(path, content)
    else:
        write_json(path, content)


def pinned_versions() -> str:
    pins = {f"{d.name}=={d.version}\n" for d in metadata.distributions() if d.name != "bagmc"}
    return "".join(sorted(pins, key=str.lower))


def timings(folders: Iterable[Path]) -> str:
    """Return a CSV of what each job took, beside what was estimated for it."""
    text = io.StringIO()
    measures = ["threads", "seconds", "cpu_seconds", "megabytes"]
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["rule", "job", *measures, "estimated_seconds", "estimated_megabytes"])
    for folder in folders:
        order, usage = read_json(folder / ORDER), read_json(folder / USAGE)
        if order and usage:
            estimate = [round(order["cost"]["seconds"], 1), round(order["cost"]["megabytes"])]
            writer.writerow([order["rule"], folder.name, *(usage[m] for m in measures), *estimate])
    return text.getvalue()
