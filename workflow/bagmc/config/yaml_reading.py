"""Reading YAML that may hold anything, in bounded time and memory."""

import re
import warnings
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.scanner import RoundTripScanner

MAX_BYTES = 2**21
_MAX_DEPTH = 40
_MAX_VALUES = 200_000
_BAD_ESCAPE = "an escape stands for no character"
_NO_CHARACTER = re.compile("[\0\ud800-\udfff]")


class BadYamlError(Exception):
    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem)
        self.line = line


def read_yaml(content: bytes | str) -> Any:
    """Return mappings and lists that know their lines. What looks like a date stays text."""
    if len(content) > MAX_BYTES:
        raise BadYamlError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
    yaml = YAML()
    yaml.Scanner, yaml.Composer, yaml.Constructor = _Scanner, _BoundedComposer, _Constructor
    try:
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):
            return yaml.load(content)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it is not UTF-8 text"
        raise BadYamlError(problem, mark.line + 1 if mark else None) from None
    except AssertionError:
        raise BadYamlError("its %YAML version is unknown", 1) from None


class _Scanner(RoundTripScanner):
    def fetch_more_tokens(self) -> Any:
        try:
            return super().fetch_more_tokens()
        except (ValueError, OverflowError):
            mark = self.reader.get_mark()
            raise MarkedYAMLError(problem=_BAD_ESCAPE, problem_mark=mark) from None


class _BoundedComposer(Composer):
    """Measures a document as it would be with each alias written out, without writing them out."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self._sizes: dict[int, tuple[int, int, int]] = {}
        self._values = self._characters = self._deepest = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.parser.peek_event().start_mark
        before, deepest = (self._values, self._characters), self._deepest
        _require(self.depth < _MAX_DEPTH, f"it is nested more than {_MAX_DEPTH} deep", mark)
        self._deepest = self.depth
        node = super().compose_node(parent, index)
        if id(node) in self._sizes:
            values, characters, height = self._sizes[id(node)]
            self._deepest += height
        else:
            _require(node.end_mark is not None, "this entry holds itself", mark)
            text = node.value if isinstance(node.value, str) else ""
            _require(not _NO_CHARACTER.search(text), _BAD_ESCAPE, mark)
            values = self._values - before[0] + 1
            characters = self._characters - before[1] + len(text)
            self._sizes[id(node)] = values, characters, self._deepest - self.depth
        self._values, self._characters = before[0] + values, before[1] + characters
        self._deepest = max(deepest, self._deepest)
        is_small = self._values <= _MAX_VALUES and self._characters <= MAX_BYTES
        _require(is_small and self._deepest < _MAX_DEPTH, "it expands to too much", mark)
        return node


class _Constructor(RoundTripConstructor):
    def construct_object(self, node: Any, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep=True)
        except (ValueError, TypeError, LookupError, AttributeError):
            raise MarkedYAMLError(
                problem="this is no value of its type, and may need quotes",
                problem_mark=node.start_mark,
            ) from None


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def _require(condition: bool, problem: str, mark: Any) -> None:
    if not condition:
        raise MarkedYAMLError(problem=problem, problem_mark=mark)
