"""Cells as categories, with different spellings of one value brought together."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bagmc.phrases import listed, quoted

MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<null>", "<na>", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
_SHORT_WORDS = frozenset({"y", "n", "no", "t", "f", "m", "ok", "ja", "si", "sí"})
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\0"))
_WORD_GAP = re.compile(r"[\s_]+|(?<=[^\W\d])-(?=[^\W\d])")
# 1.000 is left out, since it may be a thousand.
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,](?:00?|0{4,}))?")


class Categories(NamedTuple):
    codes: np.ndarray
    """Each cell's index in `names`, or -1 if missing. Names are in order of first appearance."""
    names: list[str]
    merged: dict[str, str]
    """The spellings that were read as another."""

    def describe_merges(self) -> str:
        return listed([f"{quoted(old)} as {quoted(new)}" for old, new in self.merged.items()], 3)


def tidy(cell: str) -> str:
    """Remove the differences that a person cannot see."""
    if not cell.isascii() or "\0" in cell:
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
    return " ".join(cell.split())


def canonical(cell: str) -> str:
    """Return what `Very Low`, `very_low` and `very-low.` have in common."""
    plain = unicodedata.normalize("NFKC", tidy(cell)).casefold()
    return _WORD_GAP.sub(" ", plain).removesuffix(".") or cell


def read_categories(cells: list[str], missing: frozenset[str] = MISSING) -> Categories:
    word_of = {cell: tidy(cell) for cell in dict.fromkeys(cells)}
    key_of = _keys(word for word in word_of.values() if word.casefold() not in missing)
    # A category is named by the first of its spellings.
    names: dict[str, str] = {}
    for word, key in key_of.items():
        names.setdefault(key, word)
    code_of_key = {key: code for code, key in enumerate(names)}
    code_of = {
        cell: code_of_key[key_of[word]] if word in key_of else -1 for cell, word in word_of.items()
    }
    merged = {word: names[key] for word, key in key_of.items() if word != names[key]}
    return Categories(look_up(cells, code_of, np.int32), list(names.values()), merged)


def look_up(cells: list[str], values: dict, dtype: type) -> np.ndarray:
    return np.fromiter(map(values.__getitem__, cells), dtype, len(cells))


def _keys(words: Iterable[str]) -> dict[str, str]:
    """Give each word a key that its other spellings share."""
    keys = {word: canonical(word) for word in words}
    # Short codes, such as the genotypes Aa and aa, keep their case. Words such as Y and N do not.
    codes = {word: key for word, key in keys.items() if len(key) <= 2}
    if any(not key.isdigit() and key not in _SHORT_WORDS for key in codes.values()):
        keys |= {word: word for word in codes}
    for word in keys:
        if whole := _WHOLE_NUMBER.fullmatch(word):
            keys[word] = whole[1]
    return keys
