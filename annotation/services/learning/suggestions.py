"""From a photo's stored vectors to the tags that are offered for it. Every door suggests through here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from annotation.engine import selection
from annotation.engine.corpus import Photos
from annotation.engine.score_scale import ScoreScale
from annotation.engine.selection import Tuning
from annotation.engine.selector import Selector
from annotation.engine.sparse_rows import columns_of
from annotation.models import Tag
from annotation.services.access import Actor
from annotation.services.errors import Refused
from annotation.services.learning import fitted_models, methods, photo_arrays, snapshots
from annotation.services.learning.fitted_models import Fit
from annotation.services.vision import visual_words

MAX_TOP = 1000
_PHOTOS_A_PASS = 96


@dataclass(frozen=True)
class Suggestion:
    tag: Tag
    confidence: float
    selected: bool
    is_noise: bool


class Suggester:
    """One collection's method and strategy, with its library as it is now."""

    def __init__(
        self,
        actor: Actor,
        method: str | None = None,
        strategy: str | None = None,
        only_for: int | None = None,
    ) -> None:
        """With `only_for`, it serves that photo alone, and is quicker after a click on it."""
        collection = actor.collection
        self.actor = actor
        self.method = method or collection.method
        self.scorer = methods.scorer_for(collection, self.method)
        # The collection's strategy was chosen for its own method.
        self.strategy = strategy or (collection.strategy if self.method == collection.method else None)
        if self.strategy and self.strategy not in selection.STRATEGIES:
            raise Refused(
                f"There is no strategy “{strategy}”. Choose from {', '.join(selection.STRATEGIES)}."
            )
        snapshot = snapshots.library(collection, apart_from=only_for)
        self.library, self.words = snapshot.photos, snapshot.words
        self.vocabulary = self.words.vocabulary
        self.fit = fitted_models.current(collection, self.method)
        self.scale = ScoreScale(**{name: float(value) for name, value in self.fit.scale.items()})
        # A method that is asked for by name is left as it was published.
        pins = self.words.pins if self.method == collection.method else {}
        self.selector = Selector(
            self.vocabulary,
            _tuning(self.fit, self.vocabulary.ids.tobytes()),
            self._noise(),
            self.scorer.calibrated,
            self.strategy,
            collection.top_count,
            collection.adaptive_weight,
            collection.eagerness,
            {column: self.scale.score_for(pin) for column, pin in pins.items()},
        )

    def stored(self, photo_ids: Sequence[int]) -> Photos:
        """Those that are analysed, by ascending id, with their tags as start tags."""
        photos = photo_arrays.load(photo_ids, self.words)
        if self.method != visual_words.METHOD:
            return photos
        visual_words.wait_for(self.actor.collection, photo_ids)
        return visual_words.attached(photos)

    def with_start_tags(self, photos: Photos, tag_ids_by_photo: Sequence[Sequence[int]]) -> Photos:
        rows = np.repeat(np.arange(len(photos)), [len(ids) for ids in tag_ids_by_photo])
        tag_ids = np.array([tag_id for ids in tag_ids_by_photo for tag_id in ids], np.int64)
        return replace(photos, tags=photos.tags.maximum(self.words.matrix(rows, tag_ids, len(photos))))

    def scores(self, photos: Photos) -> Iterator[np.ndarray]:
        """(T,) for each photo."""
        tagger = self.actor.user.pk if self.actor.user else -1
        photos = replace(photos, taggers=np.full(len(photos), tagger))
        for start in range(0, len(photos), _PHOTOS_A_PASS):
            part = photos.take(slice(start, start + _PHOTOS_A_PASS))
            if len(self.vocabulary):
                yield from self.scorer.score(part, self.library, self.vocabulary, self.fit.scorer)
            else:
                yield from np.zeros((len(part), 0), np.float32)

    def suggest(self, photos: Photos, top: int | None = None) -> Iterator[list[Suggestion]]:
        """For each photo, best first: the selected tags, or with `top` the best so many."""
        if top is not None and not 1 <= top <= MAX_TOP:
            raise Refused(f"“top” must be between 1 and {MAX_TOP}.")
        for row, scores in enumerate(self.scores(photos)):
            yield self.choose(photos, row, scores, top or 0, all_selected=top is None)

    def for_one(self, photo: Photos, top: int | None = None) -> list[Suggestion]:
        if obstacle := self.obstacle(photo):
            raise Refused(obstacle)
        return next(self.suggest(photo, top))

    def choose(
        self, photos: Photos, row: int, scores: np.ndarray, top: int, *, all_selected: bool
    ) -> list[Suggestion]:
        """The best `top` tags for one row of `photos`, and if `all_selected`, every selected one besides."""
        if not len(scores):
            return []
        given, rejected = columns_of(photos.tags, row), columns_of(photos.rejected, row)
        offered = self.selector.offered(scores, given, rejected)
        selected = self.selector.selected(scores, offered, begun=len(given) + len(rejected) > 0)
        best = self.selector.best(scores, offered, top) if top else selected[:0]
        columns = np.union1d(best, selected) if all_selected else np.sort(best)
        chosen = set(selected.tolist())
        return [
            Suggestion(
                self.words.tags[column],
                float(scores[column]),
                column in chosen,
                bool(self.selector.noise[column]),
            )
            for column in columns[np.argsort(-scores[columns], kind="stable")].tolist()
        ]

    def obstacle(self, photos: Photos, row: int = 0) -> str:
        """Why the method can say nothing of that photo, if so."""
        if self.scorer.needs_start_tag and photos.tags.indptr[row] == photos.tags.indptr[row + 1]:
            return f"The {self.method} method needs a start tag that is on other photos. Give the photo one."
        if self.scorer.needs_fit and not self.fit.scorer:
            return f"The {self.method} method is not trained yet. Choose it in Settings, and tag photos."
        return ""

    def _noise(self) -> np.ndarray:
        """(T,) the tags that are offered but never selected. Paper B's methods have no such filter."""
        if (measured := self.scorer.noise_tags(self.fit.scorer)) is None:
            return np.zeros(len(self.words), bool)
        noise = np.isin(self.vocabulary.ids, measured)
        noise[list(self.words.noise_overrides)] = list(self.words.noise_overrides.values())
        noise[list(self.words.pins)] = False
        return noise


@lru_cache(8)
def _tuning(fit: Fit, tag_ids: bytes) -> Tuning:
    ids = np.frombuffer(tag_ids, np.int64)
    return Tuning.from_arrays(fit.tuning, ids) if fit.tuning else Tuning.of(len(ids))
