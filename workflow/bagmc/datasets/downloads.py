"""Verified copies of datasets' files, from a package, the cache, a mirror or the web."""

import hashlib
import os
import shutil
import tempfile
import time
import zipfile
import zlib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from bagmc.errors import InputError, suggestion
from bagmc.files import sha256_of
from bagmc.phrases import listed

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/"
RETRIES = 2
_TIMEOUT_SECONDS = 30
_SECONDS_BETWEEN_LINES = 3.0


class _WrongContentError(ValueError):
    """A ValueError, so that pooch tries again."""


class _HopelessError(Exception):
    """A failure that another try at the same source would not cure."""


def copy_packaged(file: dict[str, Any], output: Path) -> None:
    """Copy a file that a Python package ships, without importing that package."""
    spec = find_spec(file["package"])
    folders = spec.submodule_search_locations if spec else None
    path = Path(folders[0], file["resource"]) if folders else None
    if not (path and path.is_file() and sha256_of(path) == file["sha256"]):
        raise InputError(
            f"The package {file['package']} is missing, or its {file['resource']} is not the file "
            "that the catalogue pins. Install the version that bagmc's environment.yml gives."
        )
    shutil.copyfile(path, output)


def copy_download(file: dict[str, Any], cache: Path, output: Path) -> None:
    """Copy a file, or its member, from the cache, after fetching it if it is not sound there."""
    cached = cache / file.get("folder", "") / file["download"]
    if _fault(cached, file):
        _fetch_once(file, cached)
    if "member" not in file:
        shutil.copyfile(cached, output)
        return
    try:
        with (
            zipfile.ZipFile(cached) as archive,
            archive.open(file["member"]) as member,
            output.open("wb") as copy,
        ):
            shutil.copyfileobj(member, copy)
    except zipfile.BadZipFile:
        raise InputError(f"{file['download']} is no zip archive. Remove `member`.") from None
    except KeyError:
        hint = suggestion(file["member"], archive.namelist())
        raise InputError(f"{file['download']} has no member {file['member']!r}. {hint}") from None


def mirror_folder() -> Path | None:
    mirror = os.environ.get("BAGMC_MIRROR", "")
    if mirror.startswith("file://"):
        return Path(unquote(urlsplit(mirror).path))
    return Path(mirror).expanduser() if mirror and "://" not in mirror else None


def placed_by_hand(openml: int, cache: Path) -> Path | None:
    """Return the ARFF file that a user has put in place of an OpenML download, if there is one."""
    places = [folder / f"openml-{openml}.arff" for folder in (cache, mirror_folder()) if folder]
    return next(filter(Path.is_file, places), None)


def _fault(path: Path, file: dict[str, Any]) -> str | None:
    """Say what is wrong with a copy. The checksum may be that of the whole or of its member."""
    if not path.is_file():
        return "no such file"
    if (found := sha256_of(path)) == file["sha256"]:
        return None
    if "member" in file:
        with (
            suppress(zipfile.BadZipFile, zlib.error, KeyError),
            zipfile.ZipFile(path) as archive,
            archive.open(file["member"]) as member,
        ):
            if hashlib.sha256(member.read()).hexdigest() == file["sha256"]:
                return None
    return f"wrong content, with sha256 {found}"


def _address(file: dict[str, Any]) -> str:
    return UCI + quote(file["uci"]) if "uci" in file else file["url"]


def _sources(file: dict[str, Any]) -> list[Path | str]:
    """A mirror replaces UCI. For other sites, a folder is only looked in first."""
    address, mirror = _address(file), os.environ.get("BAGMC_MIRROR", "")
    is_uci, rest = address.startswith(UCI), address.removeprefix(UCI)
    if folder := mirror_folder():
        places = [folder / unquote(rest)] * is_uci + [folder / file["download"]]
        present: list[Path | str] = [place for place in places if place.is_file()]
        return (present or [places[0]]) if is_uci else [*present, address]
    return [f"{mirror.rstrip('/')}/{rest}" if mirror and is_uci else address]


def _fetch_once(file: dict[str, Any], cached: Path) -> None:
    """Fetch under a lock, since other jobs and other studies may want the same file."""
    from filelock import FileLock

    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cached.with_name(f".{cached.name}.lock")):
            if _fault(cached, file):
                _fetch(file, cached)
    except OSError as error:
        raise InputError(
            f"Cannot put {cached.name} in the cache {cached.parent}: {error.strerror}. "
            "Make room there, or choose another cache folder."
        ) from None


def _fetch(file: dict[str, Any], cached: Path) -> None:
    failures = []
    for source in _sources(file):
        with tempfile.TemporaryDirectory(prefix=".fetching-", dir=cached.parent) as folder:
            fresh = Path(folder, "file")
            try:
                if isinstance(source, Path):
                    _copy(source, fresh, file)
                else:
                    _get(source, fresh, file)
            except _HopelessError as failure:
                failures.append(f"{source} ({failure})")
            else:
                fresh.replace(cached)
                return
    owner = f"its {file['member']}" if "member" in file and "folder" not in file else "it"
    already = f" The file now there has the {_fault(cached, file)}." if cached.is_file() else ""
    raise InputError(
        f"Cannot fetch {listed(failures)}. Get {_address(file)} another way, save it as {cached} "
        f"and run again; {owner} must have sha256 {file['sha256']}.{already}"
    )


def _copy(source: Path, fresh: Path, file: dict[str, Any]) -> None:
    if fault := _fault(source, file):
        raise _HopelessError(fault)
    shutil.copyfile(source, fresh)


def _get(url: str, fresh: Path, file: dict[str, Any]) -> None:
    import pooch
    import requests

    def download_and_verify(url: str, partial: str, fetcher: pooch.Pooch) -> None:
        progress = _Progress(file["download"])
        download = pooch.HTTPDownloader(progress, chunk_size=2**16, timeout=_TIMEOUT_SECONDS)
        try:
            download(url, partial, fetcher)
        except requests.HTTPError as error:
            if error.response is not None and error.response.status_code in (401, 403, 404, 410):
                raise _HopelessError(_explain(error)) from None
            raise
        if fault := _fault(Path(partial), file):
            raise _WrongContentError(fault)

    if urlsplit(url).scheme not in ("http", "https"):
        raise _HopelessError("not an http or https address")
    print(f"progress: downloading {url}", flush=True)
    pooch.get_logger().setLevel("WARNING")
    fetcher = pooch.Pooch(fresh.parent, "", {"got": None}, {"got": url}, retry_if_failed=RETRIES)
    try:
        got = fetcher.fetch("got", downloader=download_and_verify)
    except (ValueError, requests.RequestException) as error:
        raise _HopelessError(_explain(error)) from None
    # Pooch's file is private to its owner, and a cache may be shared.
    shutil.copyfile(got, fresh)


def _explain(error: Exception) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code} {error.response.reason}"
    for kind, cause in (
        (requests.exceptions.SSLError, "its certificate was not accepted"),
        (requests.Timeout, "no answer in time"),
        (requests.exceptions.ChunkedEncodingError, "the connection was cut"),
        (requests.ConnectionError, "no connection"),
    ):
        if isinstance(error, kind):
            return cause
    return str(error)


class _Progress:
    """What pooch expects of a progress bar, as lines for the launcher to relay."""

    def __init__(self, name: str) -> None:
        self.total = 0
        self._name, self._done, self._shown = name, 0, time.monotonic()

    def update(self, size: int) -> None:
        self._done += size
        if time.monotonic() - self._shown >= _SECONDS_BETWEEN_LINES:
            whole = f" of {self.total / 1e6:.1f}" if self._done <= self.total else ""
            print(f"progress: {self._name}: {self._done / 1e6:.1f}{whole} MB", flush=True)
            self._shown = time.monotonic()

    def reset(self) -> None:
        self._done = 0

    def close(self) -> None:
        pass
