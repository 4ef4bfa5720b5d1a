"""Makes the shipped text vectors: `python -m annotation.engine.starter.make_vectors`.

Only words whose prompts have changed are embedded again. After a change of model, delete the file first.
"""

import zlib

import numpy as np
from tqdm import tqdm

from annotation.engine import starter
from annotation.engine.prompts import prompts_for, tag_vector
from annotation.engine.siglip import store
from annotation.engine.siglip.encoders import TextEncoder


def checksum(word: starter.StarterWord) -> int:
    """Stored beside the word's vector, to tell when that is out of date."""
    return zlib.crc32("\n".join(prompts_for(word.name, word.description)).encode())


def main() -> None:
    vectors = {}
    if starter.VECTORS_FILE.exists():
        with np.load(starter.VECTORS_FILE) as stored:
            vectors = dict(zip(stored["checksums"].tolist(), stored["vectors"], strict=True))
    store.prepare(store.default_folder())
    encoder = TextEncoder(store.default_folder())
    for word in tqdm([word for word in starter.words() if checksum(word) not in vectors], unit="word"):
        vectors[checksum(word)] = tag_vector(encoder.embed(prompts_for(word.name, word.description)))
    checksums = [checksum(word) for word in starter.words()]
    np.savez_compressed(
        starter.VECTORS_FILE,
        checksums=np.array(checksums, np.uint32),
        vectors=np.array([vectors[key] for key in checksums], np.float16),
    )


if __name__ == "__main__":
    main()
