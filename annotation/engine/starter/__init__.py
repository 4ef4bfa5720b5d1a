"""The starter vocabulary, with its text vectors, so that a first run has tags to suggest at once."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Vocabulary, tag_matrix

WORDS_FILE = Path(__file__).with_name("words.txt")
VECTORS_FILE = Path(__file__).with_name("vectors.npz")

_LINE = re.compile(
    r"(?P<indent> *)(?P<grouping>\[)?(?P<name>[^\]=(]+?)\]?"
    r"(?: = (?P<synonyms>[^(]+))?(?: \((?P<description>.+)\))?"
)


@dataclass(frozen=True)
class StarterWord:
    name: str
    parent: str | None
    synonyms: tuple[str, ...]
    description: str  # pins the meaning for the model; mostly empty
    suggestible: bool  # false for a pure grouping


def words() -> list[StarterWord]:
    """Every word, parents before their children."""
    found = []
    path: list[str] = []
    for line in WORDS_FILE.read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        parts = _LINE.fullmatch(line)
        if parts is None:
            raise ValueError(f"{WORDS_FILE.name} has a line that is no word: {line!r}")
        del path[len(parts["indent"]) // 2 :]
        found.append(
            StarterWord(
                name=parts["name"],
                parent=path[-1] if path else None,
                synonyms=tuple(parts["synonyms"].split(", ")) if parts["synonyms"] else (),
                description=parts["description"] or "",
                suggestible=not parts["grouping"],
            )
        )
        path.append(parts["name"])
    return found


@cache
def text_vectors() -> np.ndarray:
    """(len(words()), D) float32 unit rows, read-only."""
    with np.load(VECTORS_FILE) as stored:
        vectors = stored["vectors"].astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors.flags.writeable = False
    return vectors


def vocabulary() -> Vocabulary:
    """The starter words alone, as a new collection has them."""
    listed = words()
    columns: dict[str | None, int] = {word.name: column for column, word in enumerate(listed)}
    return Vocabulary.of(
        [word.name for word in listed],
        text_vectors(),
        parents=np.array([columns.get(word.parent, -1) for word in listed]),
        suggestible=np.array([word.suggestible for word in listed]),
        starter=np.ones(len(listed), bool),
    )


def lineage() -> sparse.csr_array:
    """(words, words): a row has a one for the word itself and for each of its ancestors."""
    lines: dict[str | None, list[int]] = {}
    for column, word in enumerate(words()):
        lines[word.name] = [*lines.get(word.parent, []), column]
    return tag_matrix(lines.values(), len(lines))
