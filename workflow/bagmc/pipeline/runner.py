"""Running one job: from a rule's command line to an output that appears whole or not at all."""

import json
import os
import resource
import sys
import time
import traceback
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Self

from bagmc.errors import InputError
from bagmc.files import atomically, sha256_of, write_json
from bagmc.pipeline.arguments import typed_arguments
from bagmc.pipeline.folders import VERIFIED
from bagmc.pipeline.jobs import USAGE, Job, Usage

_THREADED_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")


class Command(NamedTuple):
    """`STEP --output PATH --threads N`, and the arguments of the step's `run` in three forms.

    `--NAME [FILE]` gives an input. `--settings JSON` gives settings, and `--recorded NAME…` takes
    those that are too long for a command line from the job's record.
    """

    job: Job
    threads: int
    arguments: dict[str, Any]

    @classmethod
    def parse(cls, words: list[str]) -> Self:
        options: dict[str, list[str]] = {}
        for word in words[1:]:
            if word.startswith("--"):
                values = options[word.removeprefix("--")] = []
            else:
                values.append(word)
        (output,), (threads,) = options.pop("output"), options.pop("threads")
        job = Job.load(Path(output).parent)
        settings = json.loads(*options.pop("settings", ["{}"]))
        settings |= {name: job.settings[name] for name in options.pop("recorded", [])}
        inputs = {name: files[0] if files else None for name, files in options.items()}
        return cls(job, int(threads), inputs | settings)

    def run(self) -> None:
        started, job = time.perf_counter(), self.job
        if self.arguments.get("learner"):
            sys.path += job.code.python_path
        step = import_module(f"bagmc.pipeline.steps.{job.step}")
        arguments = typed_arguments(step.run, self.arguments)
        with atomically(job.output) as output:
            with job.code.watched():
                step.run(output, self.threads, **arguments)
            checksums = {
                str(job.output.name / path): sha256_of(output / path) for path in _files_in(output)
            }
            usage = _usage(self.threads, time.perf_counter() - started, checksums)
            write_json(job.folder / USAGE, asdict(usage))


def limit_library_threads() -> None:
    """Sums depend on the number of threads that share them, so jobs share out whole members."""
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREADED_LIBRARIES})
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"


def run_command(words: list[str]) -> int:
    """Run a job and return its exit status. The last thing that a failure prints is its cause."""
    sys.stdout.reconfigure(line_buffering=True, encoding="utf-8")  # type: ignore[union-attr]
    try:
        Command.parse(words).run()
    except (InputError, OSError) as error:
        print(f"error: {error}")
    except Exception as error:
        traceback.print_exc()
        VERIFIED.unlink(missing_ok=True)  # In case a disk has spoilt an input unnoticed.
        first_line = str(error).strip().partition("\n")[0]
        print(f"error: {type(error).__name__}: {first_line}")
    else:
        return 0
    return 1


def _files_in(output: Path) -> list[Path]:
    """List an output's files relative to it. A plain file is listed as "."."""
    paths = [output, *sorted(output.rglob("*"))]
    return [path.relative_to(output) for path in paths if path.is_file()]


def _usage(threads: int, seconds: float, checksums: dict[str, str]) -> Usage:
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    cpu_seconds = sum(use.ru_utime + use.ru_stime for use in (own, children))
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    megabytes = (own.ru_maxrss + threads * children.ru_maxrss) * bytes_per_unit / 1e6
    return Usage(threads, round(seconds, 2), round(cpu_seconds, 2), round(megabytes), checksums)
