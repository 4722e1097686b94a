import socket

import pytest

from bagmc.datasets import catalogue
from bagmc.datasets.reading import read_table


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Fail any test here that looks up a real host."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a test tried to reach {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("BAGMC_MIRROR", raising=False)


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read a path, or a file with the given content, as a study's dataset with target `y`."""
    folder = tmp_path_factory.mktemp("tables")

    def as_path(content, name):
        if not isinstance(content, str | bytes):
            return str(content)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(folder / name)

    def read(content, test=None, **options):
        dataset = {"path": as_path(content, "table.csv"), "target": "y"} | options
        if test is not None:
            dataset["test_path"] = as_path(test, "test.csv")
        about = catalogue.describe(dataset)
        return read_table(about["files"], about["reading"])

    return read
