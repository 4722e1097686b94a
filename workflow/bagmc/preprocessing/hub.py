"""The files of a pretrained model, from Hugging Face or from a folder."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from bagmc.errors import InputError
from bagmc.preprocessing.extras import require_extra

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_NETWORKS = ("onnx/model.onnx", "model.onnx")
_PATTERNS = [
    "tokenizer.json",
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "*Pooling/config.json",
    *(f"{network}*" for network in _NETWORKS),  # Large weights lie beside, in model.onnx_data.
]


@dataclass(frozen=True)
class PinnedModel:
    """Which model a study uses, exactly, and where it was found."""

    model: str
    revision: str
    """A commit on Hugging Face, or the checksum of a local folder."""
    folder: str
    local: bool

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_bytes()))

    def fetch(self) -> Path:
        """Return the model's folder, downloaded again if Hugging Face's cache has lost it."""
        folder = Path(self.folder)
        return folder if self.local or folder.is_dir() else _download(self.model, self.revision)


def pin_model(model: str | None, revision: str | None) -> PinnedModel:
    """Find or fetch a model, which is the absolute path of a folder or a name on Hugging Face."""
    require_extra("text")
    model = model or DEFAULT_MODEL
    local = Path(model).is_absolute() and Path(model).is_dir()
    folder = Path(model) if local else _download(model, revision)
    find_network(model, folder)
    if local:
        return PinnedModel(folder.name, _checksum(folder), str(folder), local=True)
    return PinnedModel(model, folder.name, str(folder), local=False)


def _checksum(folder: Path) -> str:
    """Digest those files of a model's folder that its vectors depend on."""
    total = hashlib.sha256()
    for path in sorted(path for pattern in _PATTERNS for path in folder.glob(pattern)):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{total.hexdigest()}"


def find_network(model: str, folder: Path) -> Path:
    """Return the ONNX file in a model's folder, which must hold a tokenizer too."""
    networks = [folder / name for name in _NETWORKS if (folder / name).is_file()]
    if not networks or not (folder / "tokenizer.json").is_file():
        raise InputError(
            f"Model {model} must hold tokenizer.json, and onnx/model.onnx or model.onnx. "
            f"Name an ONNX export, such as {DEFAULT_MODEL}."
        )
    return networks[0]


def _download(model: str, revision: str | None) -> Path:
    """Return the folder of a model in Hugging Face's cache, which is named by its commit."""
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
