"""The evidence for each tag on each photo, as the combiner's inputs.

Nearly every signal is a tally: each library photo gets a weight, and a tag gets the weights of the
photos that carry it. One tag's taggings therefore never enter another tag's signals.
Here N is the library's size, B the number of photos to score and C the length of a photo's shortlist.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.learned.ridge import Ridge
from annotation.engine.scorers.learned.verdicts import Verdicts
from annotation.engine.scorers.zero_shot import NO_MATCH, zero_shot_logits

SHORTLIST = 64
# How fast a neighbour's vote falls with its distance: scenes of a kind, look-alikes, all but the same.
SHARPNESS = {"broad": 16, "near": 40, "nearest": 100}
TIME_SCALES = {"minutes": 10 * 60, "hours": 6 * 3600}
_EXEMPLARS = 24
_CELLS_AT_ONCE = 1_000_000
_TINY = np.float32(1e-30)


@dataclass(frozen=True)
class Signals:
    rows: slice  # of the photos that were asked for
    text: np.ndarray  # (B, T) zero-shot logits
    promise: np.ndarray  # (B, T) a rough score, which picks the shortlist
    unused: np.ndarray  # (B, T) bool: starter words of which nothing was ever said
    familiarity: np.ndarray  # (B,) the cosine to the nearest described photo
    columns: np.ndarray  # (B, C) the shortlist
    verdicts: np.ndarray  # (B, C) how much there is to learn from
    inputs: dict[str, np.ndarray]  # each broadcasts to (B, C)

    def matrix(self) -> np.ndarray:
        """(B, C, inputs)"""
        return np.stack(np.broadcast_arrays(*self.inputs.values()), axis=-1, dtype=np.float32)


def signals_of(photos: Photos, verdicts: Verdicts, vocabulary: Vocabulary, ridge: Ridge) -> Iterator[Signals]:
    step = max(1, _CELLS_AT_ONCE // (len(verdicts.library) + len(vocabulary)))
    for start in range(0, len(photos), step):
        rows = slice(start, start + step)
        yield _signals(rows, photos.take(rows), verdicts, vocabulary, ridge)


def _signals(
    rows: slice, photos: Photos, verdicts: Verdicts, vocabulary: Vocabulary, ridge: Ridge
) -> Signals:
    library = verdicts.library
    is_self = library.ids[:, None] == photos.ids
    present = (~is_self if is_self.any() else np.ones((len(library), 1))).astype(np.float32)
    described = verdicts.described[:, None] * present
    fitted = np.isin(library.ids, ridge.photo_ids)[:, None] * described
    count = len(photos)
    directions = ridge.directions(photos.embeddings)
    products = library.embeddings @ np.vstack([photos.embeddings, directions]).T
    cosines, leverages = products[:, :count], (products[:, count:] - directions @ ridge.mean) * present

    inputs: dict[str, np.ndarray] = {}  # (T, B)
    given, heard = verdicts.given(present), verdicts.heard(present)
    refused = library.rejected.T @ present
    sure = verdicts.judged(present, np.flatnonzero(library.judged >= 0))
    hinted = library.evidence.T @ present
    given_described = verdicts.given(described)
    described_count, fitted_count = described.sum(axis=0), fitted.sum(axis=0)
    base = (given + 0.5) / (heard + 1)
    inputs["examples"] = np.log1p(given)
    inputs["has examples"] = given > 0
    inputs["base rate"] = np.log((given_described + 0.5) / (described_count + 1))
    inputs["examples outside descriptions"] = (given - given_described) / (given + _TINY)
    inputs["rejections"] = np.log1p(refused)
    inputs["sure"] = sure / (heard + 1)
    inputs["hints"] = np.log1p(hinted)

    weights = (leverages + 1 / np.maximum(fitted_count, 1)) * fitted
    linear = verdicts.given(weights) / np.clip(weights.sum(axis=0), 0.2, 2)
    inputs["linear"] = linear
    inputs["linear, low end"] = np.arcsinh(20 * linear)
    inputs["examples fitted"] = verdicts.given(fitted) / (given + _TINY)
    own_leverage = np.sum(directions * (photos.embeddings - ridge.mean), axis=1)
    inputs["likeness"] = np.arcsinh(10 * verdicts.given(leverages) / (given + _TINY) / (own_leverage + 1e-6))

    distances = np.maximum(cosines, 0.35) - 1
    kernels = {name: np.exp(sharpness * distances) * present for name, sharpness in SHARPNESS.items()}
    shares = {}
    for name, kernel in kernels.items():
        sharpness = SHARPNESS[name]
        yes, either = verdicts.given(kernel), verdicts.heard(kernel)
        shares[name] = share = yes / (either + np.exp(np.float32(-0.45 * sharpness)))
        inputs[f"{name} examples"] = np.log(yes + np.exp(np.float32(-0.6 * sharpness))) / sharpness
        inputs[f"{name} verdicts"] = np.log(either + np.exp(np.float32(-0.6 * sharpness))) / sharpness
        inputs[f"{name} share"] = np.log((share + 1e-3) / (1.01 - share))
    near = kernels["near"]
    inputs["near rejections"] = np.sqrt(library.rejected.T @ near / (verdicts.heard(near) + 1e-8))
    hinted_rows = (np.diff(library.evidence.indptr) > 0).astype(np.float32)
    for name in ("broad", "near"):
        inputs[f"{name} hints"] = np.sqrt(
            library.evidence.T @ kernels[name] / (hinted_rows @ kernels[name] + 1e-8)
        )

    starts = photos.tags.toarray().T
    start_count = starts.sum(axis=0)
    company = library.tags @ (starts / (given_described + 2)) * described
    together = verdicts.given(company) / np.maximum(start_count, 1)
    inputs["together"] = np.log1p(100 * together)
    inputs["together, lift"] = np.log(
        (together + 0.01)
        / (np.exp(inputs["base rate"]) * company.sum(axis=0) / np.maximum(start_count, 1) + 0.01)
    )
    company *= kernels["broad"]
    inputs["together and alike"] = np.log1p(100 * verdicts.given(company) / (company.sum(axis=0) + 1e-6))

    gaps = np.abs(library.taken_at[:, None] - photos.taken_at).astype(np.float32)
    for name, scale in TIME_SCALES.items():
        kernel = np.exp(-np.fmin(gaps / scale, 50)) * present
        yes, either = verdicts.given(kernel), verdicts.heard(kernel)
        inputs[f"{name} share"] = yes / (either + 0.5)
        inputs[f"{name} verdicts"] = either / (either + 1)
    for name, theirs, ours in [
        ("folder", library.folders, photos.folders),
        ("tagger", library.taggers, photos.taggers),
    ]:
        kernel = ((theirs[:, None] == ours) & (ours >= 0)) * present
        yes, either = verdicts.given(kernel), verdicts.heard(kernel)
        rate = given / (heard + _TINY)
        inputs[f"{name} lift"] = np.log((yes + 0.5) / (either * rate + 0.5))
        inputs[f"{name} share"] = (yes - either * rate) / (either + 1)

    text = zero_shot_logits(photos.embeddings, vocabulary)
    said = given + refused + sure + hinted
    unused = np.broadcast_to((vocabulary.starter[:, None] & (said == 0)).T, text.shape)
    promise = (
        0.2 * expit(text)
        + (
            np.maximum(linear, 0) / 2
            + shares["broad"]
            + shares["near"]
            + together
            + inputs["near hints"] ** 2
            + inputs["minutes share"]
            + inputs["hours share"]
            + np.maximum(inputs["folder share"], 0)
        ).T
    )
    promise[unused | ~vocabulary.suggestible] *= 1e-6
    length = min(SHORTLIST, len(vocabulary))
    columns = np.argpartition(-promise, length - 1, axis=1)[:, :length]

    def listed(values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values.T, columns, axis=1)

    inputs = {name: listed(values) for name, values in inputs.items()}
    inputs["text"] = listed(text.T)
    inputs |= _exemplar_signals(photos, library, vocabulary, ridge, columns, present)
    inputs["described"] = np.log1p(described_count)[:, None]
    inputs["fitted"] = np.log1p(fitted_count)[:, None]
    inputs["judged"] = (((library.judged >= 0) @ described) / (described_count + 1))[:, None]
    inputs["tags a photo"] = np.log((np.diff(library.tags.indptr) @ described + 4) / (described_count + 1))[
        :, None
    ]
    inputs["start tags"] = np.log1p(start_count)[:, None]
    familiarity = (cosines * described).max(axis=0, initial=0)
    return Signals(
        rows, text, promise, unused, familiarity, columns, listed(said + described_count / 10), inputs
    )


def _exemplar_signals(
    photos: Photos,
    library: Photos,
    vocabulary: Vocabulary,
    ridge: Ridge,
    columns: np.ndarray,
    present: np.ndarray,
) -> dict[str, np.ndarray]:
    """What a few of each tag's photos say of it: whether they match its text, and look like each other."""
    wanted, places = np.unique(columns, return_inverse=True)
    carriers = sparse.csr_array(library.tags[:, wanted].T)
    lengths = np.diff(carriers.indptr)
    kept = np.arange(carriers.nnz) >= np.repeat(carriers.indptr[1:] - _EXEMPLARS, lengths)
    carriers.data *= kept
    carriers.eliminate_zeros()
    sums, texts = carriers @ library.embeddings, vocabulary.text_vectors[wanted]

    def listed(values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values.T, places, axis=1)

    count = listed(carriers @ present)
    own = np.diff(carriers.indptr)[places] - count
    match, towards = listed(texts @ photos.embeddings.T), listed(sums @ photos.embeddings.T)
    usual = (texts @ ridge.mean)[places]
    their_match = np.sum(sums * texts, axis=1)[places] - own * match
    spread = np.sum(sums * sums, axis=1)[places] - own * (2 * towards - 1)
    start_text = photos.tags @ vocabulary.text_vectors
    start_text /= np.linalg.norm(start_text, axis=1, keepdims=True) + 1e-6
    return {
        "match": match,
        "usual match": usual,
        "examples' match": their_match / np.maximum(count, 1),
        "examples' excess match": (their_match - count * usual) / (count + 0.5),
        "cohesion": (spread - count + 0.7) / (count * (count - 1) + 1),
        "mean cosine": (towards - own + 0.06) / (count + 0.1),
        "start tags' text": listed(texts @ start_text.T),
    }
