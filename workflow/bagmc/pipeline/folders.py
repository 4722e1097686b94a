"""Where a run keeps things, relative to its working folder."""

import os
from pathlib import Path

WORK = Path("data/work")
MEMO = WORK / "digests.json"
VERIFIED = WORK / "verified.json"
LEDGERS = WORK / ".loaded"
STAND_IN_HOME = WORK / ".home"
REQUESTS = WORK / ".requests"
STUDIES = Path("data/studies")
LOGS = Path("data/logs")
LOCK = Path("data/run.lock")
LEASE = Path("data/run.lease")
LOCK_HOLDER = WORK / "holder.json"
REPORTS = Path("reports")


def download_cache() -> Path:
    return Path(os.environ.get("BAGMC_CACHE") or "data/downloads").expanduser().absolute()
