"""Suggests tags for photos. Pages, REST, commands and reports all go through here."""

import gc
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
from django.db import connection

from annotation.engine import selection
from annotation.engine.corpus import Photos, Vocabulary, columns_of
from annotation.engine.revised_library import RevisedLibrary
from annotation.engine.score_scale import ScoreScale
from annotation.engine.scorers.base import Assessment, Contenders, Scorer
from annotation.engine.selection import Tuning
from annotation.engine.selector import Selector
from annotation.formats.metadata.locations import Position
from annotation.models import Collection, Tag
from annotation.services.core.access import Actor
from annotation.services.core.errors import Refused
from annotation.services.index import library_index, photo_arrays, search_index
from annotation.services.index.collection_index import MAX_COLLECTIONS
from annotation.services.index.tag_index import TagIndex
from annotation.services.jobs import outages
from annotation.services.suggestions import far_away, fitted_models, methods
from annotation.services.suggestions.fitted_models import Fit

logger = logging.getLogger(__name__)

MAX_TOP = 1000
WORD_GROUPS = ("own", "new")
_PHOTOS_PER_BATCH = 64


@dataclass(frozen=True)
class Suggestion:
    tag: Tag
    confidence: float
    selected: bool
    new: bool  # a starter word that the collection has not used
    is_noise: bool
    place_basis: str = ""  # for a photo's place, what it follows from: see `Location.Basis`


@dataclass(frozen=True, eq=False)
class Suggester:
    """Suggests tags with one method, strategy and state of the library. `load_suggester` makes one."""

    actor: Actor
    method: str
    scorer: Scorer
    hooks: methods.MethodHooks
    library: RevisedLibrary
    tag_index: TagIndex
    fit: Fit
    selector: Selector
    positions: Mapping[int, Position] = field(default_factory=dict)  # of photos that are not stored, by id

    @property
    def vocabulary(self) -> Vocabulary:
        return self.tag_index.vocabulary

    @property
    def scale(self) -> ScoreScale:
        return self.fit.score_scale

    def load_photos(self, photo_ids: Sequence[int]) -> Photos:
        """Read those of the photos that are analysed, by ascending id, with their tags as start tags."""
        photos = photo_arrays.load(photo_ids, self.tag_index)
        self.hooks.wait_for_features(photo_ids)
        return self.hooks.with_features(photos)

    def with_start_tags(self, photos: Photos, tag_ids_by_photo: Sequence[Sequence[int]]) -> Photos:
        rows = np.repeat(np.arange(len(photos)), [len(ids) for ids in tag_ids_by_photo])
        tag_ids = np.array([tag_id for ids in tag_ids_by_photo for tag_id in ids], np.int64)
        return replace(photos, tags=photos.tags.maximum(self.tag_index.matrix(rows, tag_ids, len(photos))))

    def assess(self, photos: Photos) -> Iterator[Assessment]:
        """Yield each photo's (T,) scores."""
        vocabulary = self.vocabulary
        for part, ruled_out in self._batches(photos):
            if len(vocabulary):
                found = self.scorer.assess_revised(part, self.library, vocabulary, self.fit.scorer)
            else:
                found = Assessment.of(np.zeros((len(part), 0), np.float32))
            yield from map(far_away.lowered, map(Assessment, *found), ruled_out)

    def confidences(self, photos: Photos, columns: np.ndarray) -> np.ndarray:
        """Return the (N, K) confidence of a few tags. They are shortlisted, however unlikely."""
        vocabulary = replace(self.vocabulary, suggestible=np.isin(np.arange(len(self.vocabulary)), columns))
        parts = [np.zeros((0, len(columns)), np.float32)]
        for part, ruled_out in self._batches(photos):
            found = self.scorer.confidences(part, self.library, vocabulary, self.fit.scorer, columns)
            parts.append(found * [~np.isin(columns, theirs) for theirs in ruled_out])
        return np.concatenate(parts)

    def selections(self, photos: Photos) -> Iterator[tuple[np.ndarray, Assessment]]:
        """Yield each photo's selected columns and their scores. It is quicker than `assess` and `choose`."""
        if not len(self.vocabulary):
            yield from ((np.zeros(0, int), scores) for scores in self.assess(photos))
            return
        least = self.selector.least_selected
        for part, ruled_out in self._batches(photos):
            found = self.scorer.contenders(part, self.library, self.vocabulary, self.fit.scorer, least)
            for row, (columns, scores) in enumerate(found):
                if ruled_out[row]:
                    scores = far_away.lowered(scores, np.flatnonzero(np.isin(columns, ruled_out[row])))
                selected = self._selected(part, row, Contenders(columns, scores))
                places = np.searchsorted(columns, selected)
                yield selected, Assessment(*(values[places] for values in scores))

    def suggest(
        self, photos: Photos, top: int | None = None, words: str | None = None
    ) -> Iterator[list[Suggestion]]:
        """Yield each photo's selected tags, or its best `top`. `words` keeps to "own" or "new" ones."""
        if top is not None and not 1 <= top <= MAX_TOP:
            raise Refused(f"“top” must be between 1 and {MAX_TOP}.")
        wanted = None if words is None else self.vocabulary.new == (words == "new")
        if top:
            for row, assessment in enumerate(self.assess(photos)):
                yield self.choose(photos, row, assessment, top, all_selected=False, wanted=wanted)
            return
        for columns, scores in self.selections(photos):
            found = self._in_order(columns, scores, selected=columns)
            yield [one for one in found if words is None or one.new == (words == "new")]

    def require_no_obstacle(self, photo: Photos) -> None:
        if obstacle := self.obstacle(photo):
            raise Refused(obstacle)

    def choose(
        self,
        photos: Photos,
        row: int,
        assessment: Assessment,
        top: int,
        *,
        all_selected: bool,
        wanted: np.ndarray | None = None,
    ) -> list[Suggestion]:
        """Return the best `top` tags for one row of `photos`, and if `all_selected`, every selected one.

        The collection's own words come first, in the order of habit, and then the new ones by confidence.
        Only those in the `wanted` mask are given, and that changes nothing of what is selected.
        """
        if not len(self.vocabulary):
            return []
        selected = self._selected(photos, row, Contenders(np.arange(len(self.vocabulary)), assessment))
        best = selected[:0]
        if top:
            given, rejected = columns_of(photos.tags, row), columns_of(photos.rejected, row)
            offered = self.selector.offered(assessment.confidence, given, rejected)
            best = self.selector.listed(assessment, offered if wanted is None else offered & wanted, top)
        if wanted is not None:
            selected = selected[wanted[selected]]
        columns = np.union1d(best, selected) if all_selected else best
        return self._in_order(columns, Assessment(*(scores[columns] for scores in assessment)), selected)

    def suggestion(self, column: int, confidence: float, selected: bool) -> Suggestion:
        is_new, is_noise = bool(self.vocabulary.new[column]), bool(self.selector.noise[column])
        return Suggestion(self.tag_index.tag(column), float(confidence), selected, is_new, is_noise)

    def obstacle(self, photos: Photos, row: int = 0) -> str:
        """Say why the method can suggest nothing for that photo, or return ""."""
        if self.scorer.needs_start_tag and photos.tags.indptr[row] == photos.tags.indptr[row + 1]:
            return f"The {self.method} method needs a start tag that is on other photos. Give the photo one."
        if self.scorer.needs_fit and not self.fit.scorer:
            return f"The {self.method} method is not trained yet. Choose it in Settings, and tag photos."
        return ""

    def _batches(self, photos: Photos) -> Iterator[tuple[Photos, list[list[int]]]]:
        """Yield the photos in parts, as the actor's to tag, with the columns that their places rule out."""
        photos = replace(photos, taggers=np.full(len(photos), self.actor.user.pk if self.actor.user else -1))
        for start in range(0, len(photos), _PHOTOS_PER_BATCH):
            part = photos.take(slice(start, start + _PHOTOS_PER_BATCH))
            yield (
                part,
                far_away.ruled_out(self.actor.collection, self.tag_index, part.ids.tolist(), self.positions),
            )

    def _selected(self, photos: Photos, row: int, contenders: Contenders) -> np.ndarray:
        given, rejected = columns_of(photos.tags, row), columns_of(photos.rejected, row)
        return self.selector.selected_contenders(contenders, given, rejected)

    def _in_order(self, columns: np.ndarray, scores: Assessment, selected: np.ndarray) -> list[Suggestion]:
        """Make suggestions of the tags at `columns`, which have those scores."""
        is_new, chosen = self.vocabulary.new[columns], set(selected.tolist())
        order = np.lexsort((columns, -np.where(is_new, scores.confidence, scores.habit), is_new))
        pairs = zip(columns[order].tolist(), scores.confidence[order].tolist(), strict=True)
        return [self.suggestion(column, confidence, column in chosen) for column, confidence in pairs]


def load_suggester(
    actor: Actor,
    method: str | None = None,
    strategy: str | None = None,
    only_for: int | None = None,
    *,
    measuring: bool = False,
) -> Suggester:
    """Load the collection's library and fitted model, by default for its own method and strategy.

    With `only_for`, the suggester serves that photo alone, and is quicker to load after a click on it.
    For `measuring`, it leaves out the fine-grained starter words that have no label.
    """
    collection = actor.collection
    method = method or collection.method
    scorer = methods.scorer_for(collection, method)
    if strategy and strategy not in selection.STRATEGIES:
        raise Refused(f"There is no strategy “{strategy}”. Choose from {', '.join(selection.STRATEGIES)}.")
    index = library_index.of(collection, apart_from=only_for)
    if measuring:
        index = index.without_unused_fine_grained()
    tags = index.tag_index
    fit = fitted_models.current(collection, method)
    tuning = _tuning(fit, tags.vocabulary.ids.tobytes())
    selector = make_selector(collection, method, fit, tuning, tags, strategy)
    hooks = methods.hooks_for(collection, method)
    return Suggester(actor, method, scorer, hooks, index.revised, tags, fit, selector)


def make_selector(
    collection: Collection, method: str, fit: Fit, tuning: Tuning, tags: TagIndex, strategy: str | None = None
) -> Selector:
    """Build the selector that serves a fit, with the collection's settings, pins and noise tags."""
    scorer = methods.scorer_for(collection, method)
    # The collection's strategy and pins were chosen for its own method.
    is_own_method = method == collection.method
    pins = tags.pins if is_own_method else {}
    return Selector(
        tags.vocabulary,
        tuning,
        _noise(scorer.noise_tags(fit.scorer), tags),
        scorer.calibrated,
        strategy or (collection.strategy if is_own_method else None),
        collection.top_count,
        collection.adaptive_weight,
        collection.eagerness,
        {column: fit.score_scale.score_for(pin) for column, pin in pins.items()},
    )


def preload(actor: Actor) -> None:
    """Load the collection's index, so that the first request is quick. It needs a thread of its own."""
    try:
        search_index.of(actor.collection)
        suggester = load_suggester(actor, "learned")
        list(suggester.assess(suggester.library.base.take(slice(1))))
    except Exception as error:  # The first request will meet it again, and can say so.
        outages.log(logger, error, "Reading the collection failed")
    finally:
        connection.close()
    gc.collect()
    gc.freeze()  # Or every full garbage collection would visit each tag again, in the middle of a request.


def _noise(measured_ids: np.ndarray | None, tags: TagIndex) -> np.ndarray:
    """Return the (T,) mask of the tags that are offered but never selected, if the method measures any."""
    if measured_ids is None:
        return np.zeros(len(tags), bool)
    noise = np.isin(tags.vocabulary.ids, measured_ids)
    noise[list(tags.noise_overrides)] = list(tags.noise_overrides.values())
    noise[list(tags.pins)] = False
    return noise


@lru_cache(MAX_COLLECTIONS)
def _tuning(fit: Fit, tag_ids: bytes) -> Tuning:
    ids = np.frombuffer(tag_ids, np.int64)
    return Tuning.from_arrays(fit.tuning, ids) if fit.tuning else Tuning.of(len(ids))
