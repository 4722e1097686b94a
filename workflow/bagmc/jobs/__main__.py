"""Runs one task of the workflow: `python -m bagmc.jobs TASK_FOLDER THREADS`."""

import os
import resource
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from bagmc.errors import InputError
from bagmc.files import atomically, read_json, write_json
from bagmc.study.code import Code
from bagmc.study.folders import ORDER, USAGE

# BLAS adds up in an order that depends on its threads, so jobs work on members in parallel instead.
_LIBRARY_THREADS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")


def run_task(folder: Path, threads: int) -> None:
    started = time.perf_counter()
    order = read_json(folder / ORDER)
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _LIBRARY_THREADS})
    os.environ.update(VECLIB_MAXIMUM_THREADS="1", NUMBA_NUM_THREADS=str(threads))
    code = Code(**order["code"])
    if order["arguments"].get("learner"):
        sys.path += code.python_path
    job = import_module(f"bagmc.jobs.{order['rule']}")
    with atomically(Path(order["output"])) as output:
        job.run(output, threads, **order["arguments"])
        code.require_unchanged()
        write_json(folder / USAGE, _usage(time.perf_counter() - started, threads))


def _usage(seconds: float, threads: int) -> dict[str, float]:
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    unit = 1 if sys.platform == "darwin" else 1024
    return {
        "threads": threads,
        "seconds": round(seconds, 2),
        "cpu_seconds": round(sum(use.ru_utime + use.ru_stime for use in (own, children)), 2),
        "megabytes": round((own.ru_maxrss + threads * children.ru_maxrss) * unit / 1e6),
    }


def main() -> int:
    sys.stdout.reconfigure(line_buffering=True, encoding="utf-8")  # type: ignore[union-attr]
    try:
        run_task(Path(sys.argv[1]), int(sys.argv[2]))
    except (InputError, OSError) as error:
        print(f"error: {error}")
    except Exception as error:
        traceback.print_exc()
        print(f"error: {type(error).__name__}: {str(error).strip().partition(chr(10))[0]}")
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main())
