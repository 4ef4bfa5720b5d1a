"""How a vector is stored in a row."""

from collections.abc import Iterable

import numpy as np

from annotation.engine.siglip.store import DIMENSIONS

# Half precision moves a cosine by about 1e-5, far less than int8 inference does.
_STORED = np.dtype("<f2")


def to_bytes(vector: np.ndarray) -> bytes:
    return vector.astype(_STORED).tobytes()


def from_bytes(stored: Iterable[bytes | memoryview]) -> np.ndarray:
    """(n, D) float32."""
    return np.frombuffer(b"".join(stored), _STORED).reshape(-1, DIMENSIONS).astype(np.float32)
