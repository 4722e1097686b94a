"""Runs one task of the workflow: `python -m bagmc.jobs TASK_FOLDER THREADS`."""

import os
import socket
import sys


def main(folder: str, threads: str) -> int:
    with socket.socket(socket.AF_UNIX) as server:
        if (address := os.environ.get("BAGMC_JOB_SERVER")) and server.connect_ex(address) == 0:
            socket.send_fds(server, [f"{folder} {threads}".encode()], [sys.stdout.fileno()])
            return 0 if server.recv(1) == b"\0" else 1

    from pathlib import Path

    from bagmc.jobs.runner import limit_library_threads, run_task

    limit_library_threads()
    return run_task(Path(folder), int(threads))


sys.exit(main(*sys.argv[1:]))
