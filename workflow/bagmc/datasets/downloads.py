"""Verified copies of datasets' files, from a package, the cache, a mirror or the web."""

import hashlib
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urlsplit

from bagmc.datasets.data_file import DataFile
from bagmc.datasets.web import FetchError, SourceError, download, from_any
from bagmc.errors import InputError, suggestion
from bagmc.files import atomically, sha256_of

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases/"
UCI_ZIPS = "https://archive.ics.uci.edu/static/public/"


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
        with writing_to_cache(cached):
            if not _is_verified(cached, file):
                _fetch_from_any_source(file, cached)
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
    if mirror:
        return [f"{mirror.rstrip('/')}/{under_uci}"]
    return [address, UCI_ZIPS + file.uci_zip] if file.uci_zip else [address]


@contextmanager
def writing_to_cache(cached: Path) -> Iterator[None]:
    """Hold a lock, since other jobs and other studies may want the same file."""
    from filelock import FileLock

    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cached.with_name(f".{cached.name}.lock")):
            yield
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
    try:
        from_any(_sources(file), lambda source: _fetch(source, file, cached))
    except FetchError as error:
        pinned = f"its {file.member}" if file.member and not file.folder else "it"
        raise InputError(
            f"{error} Get {_address(file)} another way, save it as {cached} and run again; "
            f"{pinned} must have sha256 {file.sha256}.{moved}"
        ) from None


def _fetch(source: Path | str, file: DataFile, cached: Path) -> None:
    with atomically(cached) as partial:
        if isinstance(source, str):
            download(source, partial, file.download)
        elif source.is_file():
            shutil.copyfile(source, partial)
        else:
            raise SourceError("no such file", is_final=True)
        if _is_verified(partial, file):
            return
        if source == f"{UCI_ZIPS}{file.uci_zip}":
            _replace_by_member(partial, file.download)
        if not _is_verified(partial, file):
            cause = f"wrong content: its sha256 is {sha256_of(partial)}"
            raise SourceError(cause, is_final=isinstance(source, Path))


def _replace_by_member(packed: Path, name: str) -> None:
    with suppress(zipfile.BadZipFile, zlib.error, KeyError), zipfile.ZipFile(packed) as archive:
        members = {PurePosixPath(member).name: member for member in archive.namelist()}
        packed.write_bytes(archive.read(members[name]))
