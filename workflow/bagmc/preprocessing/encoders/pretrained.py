"""A frozen sentence encoder through ONNX Runtime, mean-pooled and normalised."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers

from bagmc.errors import InputError
from bagmc.learners.progress import ProgressLog
from bagmc.preprocessing.corpus import Corpus, Embedding, batches_by_length
from bagmc.preprocessing.hub import PinnedModel, find_network
from bagmc.preprocessing.matrices import check_size
from bagmc.threads import in_order, spans

_TEXTS_PER_ROUND = 8192
_TOKENS_PER_BATCH = 512


def embed(corpus: Corpus, model: Path, max_tokens: int = 256) -> Embedding:
    """`model` is the file of a `PinnedModel`."""
    pinned = PinnedModel.load(model)
    onnxruntime.disable_telemetry_events()
    tokenizers.set_max_threads(1)
    network = _Network(pinned.model, pinned.fetch(), max_tokens)
    width = network.encode(np.array([network.tokens("width")])).shape[1]
    check_size(corpus.dataset, len(corpus.texts), width)
    vectors = np.zeros((len(corpus.texts), width), np.float32)
    progress = ProgressLog(len(corpus.texts), "texts encoded")
    for part in spans(len(corpus.texts), _TEXTS_PER_ROUND):
        sequences = [network.tokens(text) for text in corpus.texts[part]]
        batches = list(batches_by_length(sequences, lambda size: _TOKENS_PER_BATCH // size))
        # Each batch has one thread, so that the number of threads cannot change a sum's order.
        results = in_order(network.encode, [tokens for _, tokens in batches], corpus.threads)
        for (indices, _), encoded in zip(batches, results, strict=True):
            vectors[part][indices] = encoded
            progress.advance(len(indices))
    return Embedding(vectors)


class _Network:
    def __init__(self, name: str, folder: Path, max_tokens: int) -> None:
        self._name = name
        network = find_network(name, folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            tokenizer = tokenizers.Tokenizer.from_file(folder / "tokenizer.json")
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(_token_limit(folder, max_tokens))
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                network, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise InputError(
                f"Model {name} cannot be loaded: {error} Fetch or export it again."
            ) from error
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name

    def tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text).ids

    def encode(self, tokens: np.ndarray) -> np.ndarray:
        known = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        try:
            feed = {name: known[name] for name in self._inputs if name in known}
            [hidden] = self._session.run([self._output], feed)
        except Exception as error:
            raise InputError(
                f"Model {self._name} failed on a text of {tokens.shape[1]} tokens: {error} Check "
                "that it is a sentence encoder, or lower `max_tokens`."
            ) from error
        pooled = hidden.mean(axis=1) if hidden.ndim == 3 else hidden
        return pooled / np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-12)


def _token_limit(folder: Path, max_tokens: int) -> int:
    file = folder / "tokenizer_config.json"
    settings = json.loads(file.read_bytes()) if file.is_file() else {}
    return int(min(max_tokens, settings.get("model_max_length") or max_tokens))
