"""Getting a file's bytes, out of whatever it was compressed with, and its text."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from bagmc.errors import InputError
from bagmc.io import limits
from bagmc.phrases import listed

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_MOST_LAYERS = 3
_CHUNK = 2**24


def _open_zstandard(packed: io.BytesIO) -> Any:
    import pyarrow as pa

    return pa.CompressedInputStream(packed, "zstd")


_DECOMPRESSORS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{f"BZh{level}1AY".encode(): bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstandard,
}
_DAMAGE = (
    *(OSError, EOFError, RuntimeError, NotImplementedError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)


def read_bytes(path: Path, source: str) -> bytes:
    """Return a file's content, unpacked. Its first bytes tell how, since names often mislead."""
    try:
        limits.check_bytes(source, path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        for _ in range(_MOST_LAYERS):
            if (stream := _open_layer(data, source)) is None:
                break
            data = _read_within_limit(stream, source)
    except _DAMAGE as error:
        raise InputError(f"{source} cannot be unpacked: {error}. Save or fetch it again.") from None
    return data


def _open_layer(data: bytes, source: str) -> Any:
    for magic, opener in _DECOMPRESSORS.items():
        if data.startswith(magic):
            return opener(io.BytesIO(data))
    if data.startswith(b"PK\3\4"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return None
        files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
        return archive.open(_only_table(files, source))
    if data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in data[:100]:
        tar = tarfile.TarFile(fileobj=io.BytesIO(data))
        return tar.extractfile(_only_table([e.name for e in tar if e.isfile()], source))
    return None


def _only_table(names: list[str], source: str) -> str:
    extras = (".", "readme", "license", "licence")
    tables = [name for name in names if not PurePosixPath(name).name.lower().startswith(extras)]
    if len(tables) != 1:
        raise InputError(
            f"{source} is an archive of {listed(tables) or 'no table'}. "
            "Unpack it and give one file, or, for a download, name one as `member`."
        )
    return tables[0]


def _read_within_limit(stream: Any, source: str) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        content.write(chunk)
        limits.check_bytes(source, content.tell())
    return content.getvalue()


def open_text(data: bytes, source: str, encoding: str | None) -> io.TextIOWrapper:
    """Return a stream of lines, which keep their ends."""
    import chardet

    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
        if (encoding := found["encoding"]) is None:
            raise InputError(
                f"{source} is not CSV, TSV, Excel, Parquet or ARFF. Save it as one of these, or, "
                "if it is text with control characters, set `encoding`."
            )
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    except LookupError:
        raise InputError(
            f"{source}: {encoding!r} is no known `encoding`. Try utf-8, utf-16 or cp1250."
        ) from None
