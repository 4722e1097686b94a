"""One live run in a working folder at a time."""

import atexit
import errno
import os
import socket
from pathlib import Path

import psutil
from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from bagmc.errors import InputError
from bagmc.files import read_json, write_json
from bagmc.pipeline.folders import LEASE, LOCK, LOCK_HOLDER

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_LEASE_SECONDS = 30

_held: set[Path] = set()


def lock_folder() -> None:
    """Take the folder's lock until this process ends, however it ends."""
    if LOCK.absolute() in _held:
        return
    try:
        atexit.register(_acquire().release)
    except Timeout:
        process, host = _holder()
        holder = f" (process {process} on {host})" if process else ""
        raise InputError(
            f"{Path.cwd()}: another run is working in this folder{holder}. Wait for it to end, "
            "stop it, or choose another folder with -d."
        ) from None
    _held.add(LOCK.absolute())
    write_json(LOCK_HOLDER, {"process": os.getpid(), "host": socket.gethostname()})


def _acquire() -> BaseFileLock:
    lock: BaseFileLock = FileLock(LOCK.absolute(), thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire(timeout=0)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        # As on Lustre. A holder on another machine is dead once it has stopped renewing its lease.
        lock = SoftFileLease(LEASE.absolute(), lease_duration=_LEASE_SECONDS, thread_local=False)
        process, host = _holder()
        is_alive = host == socket.gethostname() and process and psutil.pid_exists(process)
        lock.acquire(timeout=0.5 if is_alive else 1.2 * _LEASE_SECONDS)
    return lock


def _holder() -> tuple[int | None, str | None]:
    match read_json(LOCK_HOLDER):
        case {"process": int(process), "host": str(host)}:
            return process, host
    return None, None
