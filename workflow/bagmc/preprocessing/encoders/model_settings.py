"""How a pretrained model is meant to be used, from the files that sentence-transformers saves."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bagmc.errors import InputError

# From [text, token, dimension], and the place of each token. The names are sentence-transformers'.
POOLINGS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "cls": lambda hidden, places: hidden[:, 0],
    "max": lambda hidden, places: hidden.max(axis=1),
    "mean": lambda hidden, places: hidden.mean(axis=1),
    "mean_sqrt_len_tokens": lambda hidden, places: hidden.sum(axis=1) / len(places) ** 0.5,
    "weightedmean": lambda hidden, places: np.average(hidden, axis=1, weights=places + 1),
    "lasttoken": lambda hidden, places: hidden[:, -1],
}
_FLAG_ENDINGS = {"cls": "_token", "max": "_tokens", "mean": "_tokens", "weightedmean": "_tokens"}
# These ask for a prefix in their model cards alone.
_E5 = re.compile(r"\be5-(small|base|large)(?!.*instruct)", re.IGNORECASE)


@dataclass(frozen=True)
class ModelSettings:
    poolings: list[str]
    """Their vectors are joined. Empty if the model does not say."""
    prefix: str
    pools_prefix: bool
    lower_case: bool
    token_limit: int | None
    has_dense_layer: bool


def read_settings(name: str, folder: Path) -> ModelSettings:
    try:
        modules = {
            module["type"].rpartition(".")[2]: module["path"]
            for module in _read(folder / "modules.json")
        }
        pooling = _read(folder / modules.get("Pooling", "1_Pooling") / "config.json")
        transformer = _read(folder / "sentence_bert_config.json")
        limits = [
            transformer.get("max_seq_length"),
            _read(folder / "tokenizer_config.json").get("model_max_length"),
        ]
        return ModelSettings(
            poolings=_poolings(pooling),
            prefix=_prefix(name, _read(folder / "config_sentence_transformers.json")),
            pools_prefix=pooling.get("include_prompt", True),
            lower_case=transformer.get("do_lower_case", False),
            token_limit=min(map(int, filter(None, limits)), default=None),
            has_dense_layer="Dense" in modules,
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"Model {name} has settings that cannot be read ({error}). Fetch or export it again."
        ) from None


def _read(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def _poolings(settings: dict[str, Any]) -> list[str]:
    """Older models have a flag for each pooling, and newer ones name theirs."""
    flags = {name: f"pooling_mode_{name}{_FLAG_ENDINGS.get(name, '')}" for name in POOLINGS}
    named = settings.get("pooling_mode") or [name for name in flags if settings.get(flags[name])]
    names = [named] if isinstance(named, str) else named
    if unknown := set(names) - POOLINGS.keys():
        raise ValueError(f"the pooling {unknown.pop()!r} is not known")
    return names


def _prefix(name: str, settings: dict[str, Any]) -> str:
    prompts = {key.lower(): prompt for key, prompt in (settings.get("prompts") or {}).items()}
    default = prompts.get(str(settings.get("default_prompt_name")).lower())
    return prompts.get("classification") or default or ("query: " if _E5.search(name) else "")
