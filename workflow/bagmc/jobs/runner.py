"""Carrying out the order in a task's folder."""

import os
import resource
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from bagmc.errors import InputError
from bagmc.files import atomically, read_json, write_json
from bagmc.pipeline.arguments import typed_arguments
from bagmc.study.code import Code
from bagmc.study.folders import ORDER, USAGE

_THREADED_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")


def limit_library_threads() -> None:
    """Sums depend on the number of threads that share them, so jobs share out whole members."""
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREADED_LIBRARIES})
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"


def run_task(folder: Path, threads: int) -> int:
    """Run a task and return its exit status. The last thing that a failure prints is its cause."""
    sys.stdout.reconfigure(line_buffering=True, encoding="utf-8")  # type: ignore[union-attr]
    try:
        _run(folder, threads)
    except (InputError, OSError) as error:
        print(f"error: {error}")
    except Exception as error:
        traceback.print_exc()
        first_line = str(error).strip().partition("\n")[0]
        print(f"error: {type(error).__name__}: {first_line}")
    else:
        return 0
    return 1


def _run(folder: Path, threads: int) -> None:
    started = time.perf_counter()
    order = read_json(folder / ORDER)
    code = Code(**order["code"])
    if order["arguments"].get("learner"):
        sys.path += code.python_path
    job = import_module(f"bagmc.pipeline.steps.{order['rule']}")
    with atomically(Path(order["output"])) as output:
        job.run(output, threads, **typed_arguments(job.run, order["arguments"]))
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
