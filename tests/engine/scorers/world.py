"""Made-up photos whose vectors are spread as the image model's are, so that no model is needed."""

import numpy as np

from annotation.engine import shipped, starter
from annotation.engine.corpus import Photos, Vocabulary, tag_matrix

WIDTH = 768
MATCHER = shipped.load().matcher
SCENES = {
    "coast": ["beach", "sea"],
    "town": ["street", "car"],
    "woods": ["tree", "path"],
    "kitchen": ["food", "plate"],
}
NAMES = [*(name for names in SCENES.values() for name in names), "Rex", "holiday", "nikon", "owl"]


def _unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


# The words are real starter vectors, and a look leans toward its words, so the text match knows them.
_random = np.random.default_rng(2024)
_STARTER = dict(zip((word.name for word in starter.words()), MATCHER.starter.vectors, strict=True))
_ANY_WORD = MATCHER.everyday.average
_WORDS = {name: _unit(_ANY_WORD + 0.3 * _unit(_random.standard_normal(WIDTH))) for name in NAMES}
_WORDS |= {name: _STARTER[name] for name in NAMES if name not in ("Rex", "holiday", "nikon")}
_LOOKS = {
    look: _unit(
        0.22 * sum(_unit(_WORDS[name] - _ANY_WORD) for name in names) + _unit(_random.standard_normal(WIDTH))
    )
    for look, names in (SCENES | {"pet": [], "night": ["owl", "owl"]}).items()
}
_PALETTES = {look: _random.integers(0, 6, 144) for look in _LOOKS}


def vocabulary(**known):
    """A scene's words match its photos. So does "owl" at night; the other tags match nothing."""
    return Vocabulary.of(NAMES, np.array([_WORDS[name] for name in NAMES]), **known)


def columns(*names):
    return [NAMES.index(name) for name in names]


def photos(look, count, tags=(), seed=0, rejected=(), spread=0.35, **known):
    """Photos of one look, at cosine 0.88 to each other and 0.46 to the rest. Ids go by the seed."""
    random = np.random.default_rng([seed, list(_LOOKS).index(look)])
    noise = random.standard_normal((count, WIDTH)) / np.sqrt(WIDTH)
    defaults = {
        "ids": (seed * len(_LOOKS) + list(_LOOKS).index(look)) * 1000 + np.arange(count),
        "rejected": tag_matrix([columns(*rejected)] * count, len(NAMES)),
        "cedd": (_PALETTES[look] + random.integers(0, 3, (count, 144))).astype(np.uint8),
    }
    vectors = _unit(0.68 * _unit(MATCHER.typical.mean) + 0.64 * _LOOKS[look] + spread * noise)
    return Photos.of(vectors, tag_matrix([columns(*tags)] * count, len(NAMES)), **defaults | known)


def joined(*parts):
    return Photos.joined(parts)


def library(each=30):
    return joined(*(photos(scene, each, names) for scene, names in SCENES.items()))
