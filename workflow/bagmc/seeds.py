"""Random streams that depend on what they are for, never on order, chunking or threads."""

import hashlib
import json


def derive_seed(seed: int, *names: str | int) -> int:
    """Return the 64-bit seed of the stream that `names` identify within a study."""
    digest = hashlib.blake2b(json.dumps([seed, *names]).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")
