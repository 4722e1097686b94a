"""The files of a pretrained model, from Hugging Face or from a folder."""

from pathlib import Path
from typing import NamedTuple

from bagmc.errors import InputError
from bagmc.preprocessing.extras import require_extra

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_NETWORKS = ("onnx/model.onnx", "model.onnx")
_PATTERNS = [
    "tokenizer.json",
    "tokenizer_config.json",
    *(f"{network}*" for network in _NETWORKS),  # Large weights lie beside, in model.onnx_data.
]


class ModelFiles(NamedTuple):
    network: Path
    tokenizer: Path
    tokenizer_settings: Path
    """May be absent."""


def deciding_files(folder: Path) -> list[Path]:
    """Return the files of a model's folder that its vectors depend on."""
    return sorted(path for pattern in _PATTERNS for path in folder.glob(pattern))


def find_files(model: str, folder: Path) -> ModelFiles:
    networks = [folder / name for name in _NETWORKS if (folder / name).is_file()]
    if not networks or not (folder / "tokenizer.json").is_file():
        raise InputError(
            f"Model {model} must hold tokenizer.json, and onnx/model.onnx or model.onnx. "
            f"Name an ONNX export, such as {DEFAULT_MODEL}."
        )
    return ModelFiles(networks[0], folder / "tokenizer.json", folder / "tokenizer_config.json")


def download(model: str, revision: str | None) -> Path:
    """Return the folder of a model in Hugging Face's cache, which is named by its commit."""
    require_extra("text")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(model, revision=revision, allow_patterns=_PATTERNS))
    except Exception as error:  # The hub's errors and its HTTP client's share no narrower class.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Model {model} is not a folder and could not be downloaded: {cause} Check its name "
            "and revision, or put its tokenizer.json and model.onnx in a folder and give that as "
            "the encoder's `model`."
        ) from error
