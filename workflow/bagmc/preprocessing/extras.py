"""Optional extras, and what to say when one is not installed."""

from importlib.util import find_spec

from bagmc.errors import InputError

_EXTRAS = {
    "text": ("The pretrained encoder", ["huggingface_hub", "onnxruntime", "tokenizers"]),
    "xgboost": ("Importance from xgboost", ["xgboost"]),
}


def require_extra(extra: str) -> None:
    purpose, modules = _EXTRAS[extra]
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(
            f"{purpose} needs {', '.join(missing)}. In a clone of bagmc, run: "
            f'pip install ".[{extra}]"'
        )
