"""The held-out scores that were stored with the model in use, evaluated under the saved settings.

Nothing here reads the library, so it takes as long for a million photos as for a few thousand.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import Exists, OuterRef

from annotation.engine.evaluation.cross_validation import CrossValidation, Evaluation, Selection, TagScores
from annotation.engine.evaluation.threshold_curve import ThresholdCurve
from annotation.engine.metrics import ConfusionCounts
from annotation.engine.scorers.base import State
from annotation.engine.selection import Tuning
from annotation.models import Collection, Rejection
from annotation.services.index import tag_index
from annotation.services.index.tag_index import TagIndex
from annotation.services.suggestions import fitted_models
from annotation.services.suggestions.fitted_models import Fit
from annotation.services.suggestions.suggester import make_selector


@dataclass(frozen=True)
class ServedSelection:
    """What the saved settings select for the held-out photos, and its counts by tag."""

    selection: Selection
    by_tag: ConfusionCounts


# Holds only the latest. It is slow to work out, and each page of the tag table and each tag asks for it.
_cache: dict[tuple[str, int, int], ServedSelection] = {}


class StoredScores:
    """The model in use with its selector. Its scores are large, so they are read on first use."""

    def __init__(self, collection: Collection) -> None:
        method = collection.method
        self._model, fit = fitted_models.in_use(collection, method), fitted_models.current(collection, method)
        self.scale, self.tags = fit.score_scale, _measured_tags(collection, fit)
        ids = self.tags.vocabulary.ids
        tuning = Tuning.from_arrays(fit.tuning, ids) if fit.tuning else Tuning.of(len(ids))
        self.selector = make_selector(collection, method, fit, tuning, self.tags)

    def evaluation(self) -> Evaluation | None:
        """Return the evaluation of all the scores, or None if there are none."""
        if not self._arrays:
            return None
        return Evaluation.of(
            CrossValidation.from_arrays(self._arrays, self.tags.vocabulary.ids), self.selector
        )

    def of_tag(self, tag_id: int) -> TagScores | None:
        return TagScores.from_arrays(self._arrays, tag_id) if self._arrays else None

    def curve(self, scores: TagScores) -> ThresholdCurve:
        return ThresholdCurve.of(self.scale.probabilities(scores.scores), scores.truth)

    def served(self) -> ServedSelection | None:
        """Return the served selection, cached."""
        if not self._model:
            return None
        # Settings and pins move the vocabulary's revision too.
        key = (self._model.arrays.name, self.tags.revision, len(self.tags))
        if cached := _cache.get(key):
            return cached
        if not (evaluation := self.evaluation()):
            return None
        selected = ServedSelection(evaluation.served, evaluation.served_by_tag)
        _cache.clear()
        _cache[key] = selected
        return selected

    @cached_property
    def _arrays(self) -> State:
        return fitted_models.answers(self._model) if self._model else {}


def _measured_tags(collection: Collection, fit: Fit) -> TagIndex:
    """Leave out the fine-grained starter words that have no label, as a fit does. They are thousands."""
    tags = tag_index.of(collection)
    vocabulary, rejections = tags.vocabulary, Rejection.objects.filter(tag=OuterRef("pk"))
    rejected = collection.tags.filter(Exists(rejections), is_starter=True).values_list("id", flat=True)
    kept = ~(vocabulary.new & vocabulary.fine_grained)
    kept |= np.isin(vocabulary.ids, [*rejected]) | np.isin(vocabulary.ids, fit.tuning.get("ids", []))
    kept[list(tags.pins)] = True
    return tags if kept.all() else tags.select(np.flatnonzero(kept))
