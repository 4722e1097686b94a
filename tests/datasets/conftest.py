import socket

import pytest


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
