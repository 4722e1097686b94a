"""Typed objects as the plain values that JSON can hold, and back."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

import msgspec


def to_plain(value: Any) -> Any:
    return msgspec.to_builtins(value, enc_hook=str)


def to_typed(value: Any, kind: Any) -> Any:
    return msgspec.convert(value, kind, dec_hook=lambda _, path: Path(path))


def typed_arguments(run: Callable, arguments: dict[str, Any]) -> dict[str, Any]:
    """Convert plain values to the types with which a step's `run` is annotated."""
    types = get_type_hints(run)
    return {name: to_typed(value, types[name]) for name, value in arguments.items()}
