"""Imports point one way, and each job stays clear of code that is not its concern."""

import pytest

from bagmc.locations import PACKAGE
from bagmc.pipeline.digests import FileMemo
from bagmc.pipeline.fingerprints import Fingerprints, read_syntax

ORDER = [
    "data",
    "learners",
    "preparation",
    "theory",
    "analysis",
    "reporting",
    "study",
    "jobs",
    "launch",
]


@pytest.mark.parametrize("package", ORDER)
def test_a_package_imports_only_those_before_it(package):
    later = tuple(f"bagmc.{name}." for name in ORDER[ORDER.index(package) + 1 :])
    for file in (PACKAGE / package).rglob("*.py"):
        assert not [name for name in read_syntax(file)[1] if name.startswith(later)], file


@pytest.mark.parametrize(
    ("modules", "libraries"),
    [
        (["jobs.pool", "learners.trees.trainer"], {"numpy", "numba", "llvmlite"}),
        (["jobs.scale"], {"numpy"}),
    ],
)
def test_trees_depend_on_numpy_and_numba_alone(tmp_path, modules, libraries):
    code = Fingerprints(FileMemo(tmp_path / "memo"), []).of([f"bagmc.{name}" for name in modules])
    assert {name for name in code.versions if not name.startswith("bagmc")} <= libraries


@pytest.mark.parametrize("job", ["read", "embed", "scale", "select", "pool"])
def test_no_edit_to_the_catalogue_registry_or_builder_reaches_a_job_by_import(tmp_path, job):
    code = Fingerprints(FileMemo(tmp_path / "memo"), []).of([f"bagmc.pipeline.steps.{job}"])
    unwanted = {"bagmc.datasets.catalogue", "bagmc.learners.registry", "bagmc.learners.trees"}
    assert not unwanted & code.versions.keys()
