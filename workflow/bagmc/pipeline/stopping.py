"""Stopping Snakemake together with its jobs."""

import os
import signal
import threading
import time
from contextlib import suppress

import psutil

_SECONDS_TO_CANCEL = 30


def interrupt(snakemake: int) -> None:
    """Do to this process and its jobs what Ctrl-C would."""
    jobs = psutil.Process(snakemake).children(recursive=True)
    os.kill(snakemake, signal.SIGINT)
    for job in jobs:
        # Snakemake's other children, such as scancel, are its way of stopping a cluster's jobs.
        with suppress(psutil.Error):
            if "bagmc.pipeline" in " ".join(job.cmdline()):
                job.terminate()


def stop_with(launcher: int) -> None:
    """Have this Snakemake stop if its parent is killed, since nobody would see it run on."""

    def watch() -> None:
        while os.getppid() == launcher:
            time.sleep(0.1)
        interrupt(os.getpid())
        time.sleep(_SECONDS_TO_CANCEL)
        os._exit(1)

    if os.getppid() != launcher:
        os._exit(1)
    threading.Thread(target=watch, daemon=True).start()
