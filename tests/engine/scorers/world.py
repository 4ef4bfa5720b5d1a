"""Made-up photos whose vectors are spread as the image model's are, so that no model is needed."""

from dataclasses import fields, replace

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos, Vocabulary, tag_matrix

WIDTH = 768
SCENES = {
    "coast": ["beach", "sea"],
    "town": ["street", "car"],
    "woods": ["tree", "path"],
    "kitchen": ["food", "plate"],
}
NAMES = [*(name for names in SCENES.values() for name in names), "Rex", "holiday", "nikon", "owl"]
BY_ROW = [field.name for field in fields(Photos) if field.name != "scopes"]

_axes = np.linalg.qr(np.random.default_rng(0).standard_normal((WIDTH, 32)))[0].T
_LOOKS = dict(zip([*SCENES, "pet", "night"], _axes[2:], strict=False))
_PALETTES = dict(zip(_LOOKS, np.random.default_rng(0).integers(0, 6, (len(_LOOKS), 144)), strict=True))


def _unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def vocabulary(**known):
    """A scene's words match its photos. So does "owl" at night; the other tags match nothing."""
    looks = {name: _LOOKS[scene] for scene, names in SCENES.items() for name in names} | {
        "owl": _LOOKS["night"]
    }
    own = np.random.default_rng(1).standard_normal((len(NAMES), WIDTH)) / np.sqrt(WIDTH)
    meanings = np.array([looks.get(name, np.zeros(WIDTH)) for name in NAMES])
    own -= own @ _axes.T @ _axes
    return Vocabulary.of(
        NAMES, _unit(0.92 * _axes[1] + 0.045 * _axes[0] + 0.17 * meanings + 0.37 * own), **known
    )


def columns(*names):
    return [NAMES.index(name) for name in names]


def photos(look, count, tags=(), seed=0, rejected=(), spread=0.35, **known):
    """Photos of one look, at cosine 0.88 to each other and 0.54 to the rest. Ids go by the seed."""
    random = np.random.default_rng([seed, list(_LOOKS).index(look)])
    noise = random.standard_normal((count, WIDTH)) / np.sqrt(WIDTH)
    defaults = {
        "ids": (seed * len(_LOOKS) + list(_LOOKS).index(look)) * 1000 + np.arange(count),
        "rejected": tag_matrix([columns(*rejected)] * count, len(NAMES)),
        "cedd": (_PALETTES[look] + random.integers(0, 3, (count, 144))).astype(np.uint8),
    }
    vectors = _unit(0.74 * _axes[0] + 0.58 * _LOOKS[look] + spread * noise)
    return Photos.of(vectors, tag_matrix([columns(*tags)] * count, len(NAMES)), **defaults | known)


def joined(*parts):
    """One library of all the parts, with the first one's scopes."""

    def stacked(values):
        return sparse.vstack(values, format="csr") if sparse.issparse(values[0]) else np.concatenate(values)

    return replace(parts[0], **{name: stacked([getattr(part, name) for part in parts]) for name in BY_ROW})


def library(each=30):
    return joined(*(photos(scene, each, names) for scene, names in SCENES.items()))
