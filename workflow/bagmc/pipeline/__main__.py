"""Runs one job: `python -m bagmc.pipeline STEP …`, with the options that `runner.Command` takes."""

import os
import socket
import sys


def main() -> int:
    with socket.socket(socket.AF_UNIX) as server:
        if (address := os.environ.get("BAGMC_JOB_SERVER")) and server.connect_ex(address) == 0:
            socket.send_fds(server, [b"\0"], [sys.stdout.fileno()])
            server.sendall(os.fsencode("\0".join(sys.argv[1:])))
            server.shutdown(socket.SHUT_WR)
            return 0 if server.recv(1) == b"\0" else 1

    from bagmc.pipeline.runner import limit_library_threads, run_command

    limit_library_threads()
    return run_command(sys.argv[1:])


sys.exit(main())
