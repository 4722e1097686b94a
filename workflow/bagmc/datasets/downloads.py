"""Verified copies of datasets' files, from a package, the cache, a mirror or the web."""

import hashlib
import os
import shutil
import time
import zipfile
import zlib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from bagmc.datasets.data_file import DataFile
from bagmc.errors import InputError, suggestion
from bagmc.files import sha256_of
from bagmc.phrases import listed

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/"
RETRIES = 2
_TIMEOUT_SECONDS = 30
_SECONDS_BETWEEN_LINES = 3.0
_FINAL_STATUSES = (401, 403, 404, 410)


class _SourceError(Exception):
    """A source cannot give the file. Pooch does not try again after this."""


def copy_packaged(file: DataFile, output: Path) -> None:
    """Copy a file that a Python package ships, without importing that package."""
    spec = find_spec(str(file.package))
    folders = spec.submodule_search_locations if spec else None
    path = Path(folders[0], file.resource) if folders else None
    if not (path and _is_verified(path, file)):
        raise InputError(
            f"The package {file.package} is missing, or its {file.resource} is not the file "
            "that the catalogue pins. Install the version that bagmc's environment.yml gives."
        )
    shutil.copyfile(path, output)


def copy_download(file: DataFile, cache: Path, output: Path) -> None:
    """Copy a file, or its member, from the cache, after fetching it if it is not there."""
    cached = cache / file.folder / file.download
    if not _is_verified(cached, file):
        _fetch_once(file, cached)
    if file.member is None:
        shutil.copyfile(cached, output)
        return
    try:
        with zipfile.ZipFile(cached) as archive, output.open("wb") as copy:
            shutil.copyfileobj(archive.open(file.member), copy)
    except zipfile.BadZipFile:
        raise InputError(f"{file.download} is no zip archive. Remove `member`.") from None
    except KeyError:
        hint = suggestion(file.member, archive.namelist())
        raise InputError(f"{file.download} has no member {file.member!r}. {hint}") from None


def placed_by_hand(openml: int, cache: Path) -> Path | None:
    """Return the ARFF file that a user has put in place of an OpenML download, if there is one."""
    places = [folder / f"openml-{openml}.arff" for folder in (cache, _mirror_folder()) if folder]
    return next(filter(Path.is_file, places), None)


def _mirror_folder() -> Path | None:
    mirror = os.environ.get("BAGMC_MIRROR", "")
    if mirror.startswith("file://"):
        return Path(unquote(urlsplit(mirror).path))
    return Path(mirror).expanduser() if mirror and "://" not in mirror else None


def _is_verified(path: Path, file: DataFile) -> bool:
    """The checksum may be that of the whole file or of its member."""
    if not path.is_file():
        return False
    if sha256_of(path) == file.sha256:
        return True
    if file.member:
        with suppress(zipfile.BadZipFile, zlib.error, KeyError), zipfile.ZipFile(path) as archive:
            return hashlib.sha256(archive.read(file.member)).hexdigest() == file.sha256
    return False


def _address(file: DataFile) -> str:
    return UCI + quote(file.uci) if file.uci else str(file.url)


def _sources(file: DataFile) -> list[Path | str]:
    """A mirror replaces UCI. For other sites, a mirror folder is only looked in first."""
    address, mirror, folder = _address(file), os.environ.get("BAGMC_MIRROR"), _mirror_folder()
    if not address.startswith(UCI):
        if folder and (folder / file.download).is_file():
            return [folder / file.download, address]
        return [address]
    under_uci = address.removeprefix(UCI)
    if folder:
        places = [folder / unquote(under_uci), folder / file.download]
        return [place for place in places if place.is_file()] or [places[0]]
    return [f"{mirror.rstrip('/')}/{under_uci}" if mirror else address]


def _fetch_once(file: DataFile, cached: Path) -> None:
    """Fetch under a lock, since other jobs and other studies may want the same file."""
    from filelock import FileLock

    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cached.with_name(f".{cached.name}.lock")):
            if not _is_verified(cached, file):
                _fetch_from_any_source(file, cached)
    except OSError as error:
        raise InputError(
            f"Cannot put {cached.name} in the cache {cached.parent}: {error.strerror or error}. "
            "Make room there, or choose another cache folder."
        ) from None


def _fetch_from_any_source(file: DataFile, cached: Path) -> None:
    moved = ""
    if cached.is_file():
        # A user may have put it there, so it is not ours to overwrite.
        found = sha256_of(cached)
        aside = cached.rename(cached.with_name(f"{cached.name}.sha256-{found[:16]}"))
        moved = f" {cached} had the wrong content, with sha256 {found}, and is now {aside.name}."
        print(f"notice:{moved}", flush=True)
    failures = []
    for source in _sources(file):
        try:
            return _fetch(source, file, cached.parent)
        except _SourceError as error:
            failures.append(f"{source} ({error})")
    pinned = f"its {file.member}" if file.member and not file.folder else "it"
    raise InputError(
        f"Cannot fetch {listed(failures)}. Get {_address(file)} another way, save it as {cached} "
        f"and run again; {pinned} must have sha256 {file.sha256}.{moved}"
    )


def _fetch(source: Path | str, file: DataFile, folder: Path) -> None:
    """Have pooch fetch a file, check it and move it into the folder, with retries on the web."""
    import pooch
    import requests

    def download(url: str, partial: str, _: pooch.Pooch) -> None:
        # Pooch makes this file private to its owner, and a cache may be shared.
        Path(partial).unlink()
        if isinstance(source, str):
            _http_get(url, partial, file.download)
        elif source.is_file():
            shutil.copyfile(source, partial)
        else:
            raise _SourceError("no such file")
        if file.member and not _is_verified(Path(partial), file):
            raise ValueError(f"its sha256 is {sha256_of(Path(partial))}")

    pooch.get_logger().setLevel("WARNING")
    fetcher = pooch.create(
        folder,
        base_url="",
        # Pooch knows no checksums of members, so `download` checks those.
        registry={file.download: None if file.member else file.sha256},
        urls={file.download: str(source)},
        retry_if_failed=RETRIES if isinstance(source, str) else 0,
    )
    try:
        fetcher.fetch(file.download, downloader=download)
    except requests.exceptions.SSLError:
        raise _SourceError("its certificate was not accepted") from None
    except requests.Timeout:
        raise _SourceError("no answer in time") from None
    except requests.exceptions.ChunkedEncodingError:
        raise _SourceError("the connection was cut") from None
    except requests.ConnectionError:
        raise _SourceError("no connection") from None
    except requests.RequestException as error:
        raise _SourceError(error) from None
    except ValueError as error:
        first_sentence, _, _ = str(error).partition(". ")
        raise _SourceError(f"wrong content: {first_sentence}") from None


def _http_get(url: str, path: str, name: str) -> None:
    """Download, with lines of progress for the launcher to relay."""
    import requests

    if urlsplit(url).scheme not in ("http", "https"):
        raise _SourceError("not an http or https address")
    print(f"progress: downloading {url}", flush=True)
    response = requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS)
    with response, Path(path).open("wb") as copy:
        if not response.ok:
            error = _SourceError if response.status_code in _FINAL_STATUSES else requests.HTTPError
            raise error(f"HTTP {response.status_code} {response.reason}")
        total, shown = int(response.headers.get("Content-Length", 0)), time.monotonic()
        for chunk in response.iter_content(2**16):
            copy.write(chunk)
            if time.monotonic() - shown >= _SECONDS_BETWEEN_LINES:
                whole = f" of {total / 1e6:.1f}" if copy.tell() <= total else ""
                print(f"progress: {name}: {copy.tell() / 1e6:.1f}{whole} MB", flush=True)
                shown = time.monotonic()
