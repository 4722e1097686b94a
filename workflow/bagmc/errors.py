"""Errors that the user can cure."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cure; it needs no traceback."""


class InputWarning(UserWarning):
    """Input that can be used, but may make a result wrong or too good to be true."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to `word`, or else lists the choices."""
    spellings = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(word.casefold(), spellings, n=1):
        return f"Did you mean {spellings[nearest[0]]!r}?"
    shown = [repr(choice) for choice in spellings.values()]
    return f"Choose from {', '.join(shown[:12])}{', …' if len(shown) > 12 else '.'}"
