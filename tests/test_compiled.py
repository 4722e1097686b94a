"""The cache of compiled code, as separate jobs meet it."""

import os
import subprocess
import sys

import pytest

FILES = {
    "__init__.py": "",
    "constants.py": "STEP = 1\n",
    "unrelated.py": "COLOUR = 'red'\n",
    "part.py": (
        "from bagmc.compiled import inlined\nfrom toy.constants import STEP\n"
        "@inlined\ndef step(x):\n    return x + STEP\n"
    ),
    "whole.py": (
        "from bagmc.compiled import compiled\nfrom toy import part\n"
        "@compiled\ndef twice(x):\n    return part.step(part.step(x))\n"
    ),
}
JOB = (
    "import toy.unrelated; from toy.whole import twice; "
    "print(twice(10), 'loaded' if twice.stats.cache_hits else 'compiled')"
)


@pytest.fixture
def package(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, source in FILES.items():
        (tmp_path / "toy" / name).write_text(source)
    return tmp_path / "toy"


def start(package, **variables):
    environment = {key: value for key, value in os.environ.items() if "NUMBA" not in key}
    environment |= {"XDG_CACHE_HOME": str(package.parent / "home"), **variables}
    command = [sys.executable, "-B", "-c", JOB]
    return subprocess.Popen(
        command, cwd=package.parent, env=environment, stdout=subprocess.PIPE, text=True
    )


def answer(job):
    return job.communicate()[0].strip()


def test_only_a_change_to_code_that_is_reached_compiles_again(package):
    assert answer(start(package)) == "12 compiled"
    for name, source in FILES.items():
        (package / name).write_text(source.replace("red", "blue"))
    assert answer(start(package)) == "12 loaded"
    (package / "constants.py").write_text("STEP = 5\n")
    assert answer(start(package)) == "20 compiled"


def test_a_damaged_entry_is_replaced(package):
    answer(start(package))
    (entry,) = package.rglob("*.nbc")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [answer(start(package)) for _ in range(2)] == ["12 compiled", "12 loaded"]


def test_concurrent_jobs_on_different_cpus_keep_an_entry_each(package):
    cpus = [{}, {"NUMBA_CPU_NAME": "generic"}]
    for outcome in ("12 compiled", "12 loaded"):
        jobs = [start(package, **cpu) for cpu in cpus]
        assert [answer(job) for job in jobs] == [outcome] * 2
    assert len(list(package.rglob("*.nbc"))) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache with XDG_CACHE_HOME")
def test_an_install_that_cannot_be_written_uses_the_users_cache_or_none(package):
    # A file in a folder's place stops root too, which permissions would not.
    (package / "__pycache__").touch()
    assert [answer(start(package)) for _ in range(2)] == ["12 compiled", "12 loaded"]
    assert answer(start(package, XDG_CACHE_HOME=str(package / "__pycache__"))) == "12 compiled"
