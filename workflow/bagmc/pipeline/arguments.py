"""A step's arguments: JSON on the way to the job, and typed objects inside it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

import msgspec


def typed_arguments(run: Callable, arguments: dict[str, Any]) -> dict[str, Any]:
    """Convert plain values to the types with which `run` is annotated."""
    types = get_type_hints(run)
    return {
        name: msgspec.convert(value, types[name], dec_hook=lambda _, path: Path(path))
        for name, value in arguments.items()
    }
