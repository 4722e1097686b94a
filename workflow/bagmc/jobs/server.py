"""Starts a local run's jobs as forks of one process, so that each import is paid for once.

Importing takes longer than the work of most jobs. Without this server, as on a cluster, a job does
the same work in a process of its own.
"""

import gc
import os
import socket
import socketserver
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from bagmc.files import read_json
from bagmc.jobs.runner import limit_library_threads, run_task
from bagmc.study.folders import ORDER

# Users' own modules may do anything on import, so each job imports those for itself.
_SAFE_TO_SHARE = ("bagmc.", "sklearn.")


def start_server() -> None:
    """Serve the jobs that this process starts from now on, until it ends."""
    if sys.platform == "linux":  # Elsewhere, system libraries do not survive a fork.
        command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert server.stdout
        os.environ["BAGMC_JOB_SERVER"] = os.fsdecode(server.stdout.readline().strip())


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    max_children = request_queue_size = 4096
    timeout = 0.2
    seen: set[str]

    def process_request(self, request: Any, client_address: Any) -> None:
        message, (self.log,), _, _ = socket.recv_fds(request, 4096, 1)
        folder, threads = message.decode().split()
        self.task = Path(folder), int(threads)
        self._import_what_recurs(read_json(Path(folder, ORDER))["code"]["modules"])
        super().process_request(request, client_address)
        os.close(self.log)

    def _import_what_recurs(self, modules: list[str]) -> None:
        for module in self.seen.intersection(modules):
            if module.startswith(_SAFE_TO_SHARE):
                with suppress(Exception):  # The job will meet it again, and say so in its log.
                    import_module(module)
        self.seen.update(modules)
        gc.freeze()

    def finish_request(self, request: Any, client_address: Any) -> None:
        self.socket.close()
        for stream in (sys.stdout, sys.stderr):
            os.dup2(self.log, stream.fileno())
        request.sendall(bytes([run_task(*self.task)]))


def _serve(parent: int) -> None:
    limit_library_threads()
    with tempfile.TemporaryDirectory(prefix="bagmc-") as private:
        server = _Server(f"{private}/jobs", socketserver.BaseRequestHandler)
        server.seen = set()
        print(server.server_address, flush=True)
        while os.getppid() == parent:
            server.handle_request()
            server.collect_children()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
