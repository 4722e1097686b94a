"""Numba's compiler as this project uses it: without the GIL, and cached so as never to be stale.

Numba's own cache watches only the file that defines a function, and numbers its entries through an
index that two jobs on different CPUs can both claim. Here an entry is one file, named for its
signature and CPU, replaced atomically, and checked against the source of every module that the
function can reach.
"""

import hashlib
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}


def compiled(function: Callable) -> Any:
    """Compile a function at its first call, or load it from the cache.

    Division by zero follows NumPy's rules and raises nothing.
    """
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def inlined(function: Callable) -> Any:
    """Compile a part of a `compiled` function. It cannot allocate, and Python cannot call it."""
    return numba.njit(**_OPTIONS, **_INLINED)(function)


class _Cache(NullCache):
    """The machine code of one function. Where nothing can be written, it is compiled each time."""

    def __init__(self, function: Callable) -> None:
        self._function = function
        self._sources = _sources_digest(function.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> CompileResult | None:
        try:
            content = self._path(sig, target_context).read_bytes()
        except (OSError, RuntimeError):
            return None
        seal, payload = content[:32], content[32:]
        if seal != self._seal(payload):
            return None
        # Numba would first import all its implementations, and SciPy: only compiling needs them.
        rtsys.initialize(target_context)
        return CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            return
        payload = dumps(cres._reduce())
        with suppress(OSError, RuntimeError):
            path = self._path(sig, cres.target_context)
            partial = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                partial.write_bytes(self._seal(payload) + payload)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def _path(self, sig: Any, target_context: Any) -> Path:
        """Return the entry's file. Numba raises RuntimeError if it finds no folder to write in."""
        folder = CompileResultCacheImpl(self._function).locator.get_cache_path()
        machine = target_context.codegen().magic_tuple()
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__
        variant = hashlib.sha256(repr((sig, machine, versions)).encode()).hexdigest()[:20]
        return Path(folder, f"{self._function.__module__}.{self._function.__name__}.{variant}.nbc")

    def _seal(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._sources + payload).digest()


@cache
def _sources_digest(name: str) -> bytes:
    """Digest a module, and all that it imports from its own package, directly or not."""
    digests: dict[str, bytes] = {}
    waiting = [name]
    while waiting:
        if (module := waiting.pop()) not in digests:
            digests[module], imports = _read(module)
            waiting += imports
    return hashlib.sha256(b"".join(digests[module] for module in sorted(digests))).digest()


@cache
def _read(name: str) -> tuple[bytes, list[str]]:
    module = sys.modules[name]
    source = Path(module.__file__ or "").read_bytes()
    # A constant imported by name leaves no trace of its module but the import statement.
    imports = [found.decode() for found in re.findall(rb"(?m)^(?:from|import) ([\w.]+)", source)]
    if not hasattr(module, "__path__"):
        imports += [item.__name__ for item in vars(module).values() if isinstance(item, ModuleType)]
    package = name.partition(".")[0]
    own = [
        other for other in imports if other.partition(".")[0] == package and other in sys.modules
    ]
    return hashlib.sha256(source).digest(), own
