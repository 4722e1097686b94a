"""One of a dataset's files, and where it comes from."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class DataFile:
    """A file with no `package`, `uci`, `url` or `openml` is a user's own."""

    name: str = ""
    """What messages and reports call it."""
    sha256: str | None = None
    path: str | None = None
    """Where it is on disk. A file that has to be fetched is given its path for the read step."""
    package: str | None = None
    """The Python package that ships it, at the path `resource`."""
    resource: str = ""
    uci: str | None = None
    """Its path under the address of the UCI Machine Learning Repository."""
    uci_zip: str | None = None
    """The zip that holds it too, under UCI's newer address."""
    url: str | None = None
    openml: int | None = None
    member: str | None = None
    """Its path inside the download, if that is a zip archive."""
    folder: str = ""
    """The folder in the cache where the download is kept, under the name `download`."""
    download: str = ""
