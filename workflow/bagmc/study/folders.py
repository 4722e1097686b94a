"""Where a run keeps things, relative to its working folder."""

import os
from pathlib import Path

WORK = Path("data/work")
MEMO = WORK / "digests.json"
STUDIES = Path("data/studies")
LOGS = Path("data/logs")
LOCK = Path("data/run.lock")
REPORTS = Path("reports")

# In a task's folder:
ORDER = "job.json"
LOG = "log.txt"
USAGE = "usage.json"

# In a report's folder:
RECEIPTS = ".published"
MANIFEST = f"{RECEIPTS}/files.json"
STUDY_COPY = "study.yaml"


def download_cache() -> Path:
    return Path(os.environ.get("BAGMC_CACHE") or "data/downloads").expanduser().absolute()
