"""Pieces of messages."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(items: Sequence[str], most: int = 5) -> str:
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
