"""Storing fitted models as files of arrays, reading them back, and discarding those that are of no use."""

import logging
import tempfile
import uuid
import zipfile
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import Case, QuerySet, When

from annotation.engine.score_scale import ScoreScale
from annotation.engine.scorers.base import State
from annotation.image_model.store import MODEL_ID
from annotation.models import Collection, FittedModel
from annotation.services.index.collection_index import MAX_COLLECTIONS
from annotation.services.jobs import job_kinds, outages
from annotation.services.photos import model_loader

logger = logging.getLogger(__name__)

# Raise it when a stored array changes its name or meaning. Models of another format are fitted again.
FORMAT_VERSION = 1
VERSIONS_KEPT = 5
# Scores of held-out photos share the file, but only the tuning pages read them.
_ANSWERS = "answers"
_DAMAGE = (ValueError, EOFError, zipfile.BadZipFile)


@dataclass(frozen=True, eq=False)
class Fit:
    """The arrays of one fitted model. They are empty before the first fit."""

    scorer: State = field(default_factory=dict)
    tuning: State = field(default_factory=dict)
    scale: State = field(default_factory=dict)  # a `ScoreScale`, if the scores are no probabilities

    @property
    def score_scale(self) -> ScoreScale:
        return ScoreScale(**{name: float(value) for name, value in self.scale.items()})


UNFITTED = Fit()


def versions(collection: Collection, method: str) -> QuerySet[FittedModel]:
    """Return the method's models that this release can read, newest first."""
    readable = collection.fitted_models.filter(image_model=MODEL_ID, format_version=FORMAT_VERSION)
    return readable.filter(method=method).order_by("-id")


def of_other_formats() -> QuerySet[FittedModel]:
    """Return the models that another release stored. They are never read."""
    return FittedModel.objects.exclude(format_version=FORMAT_VERSION)


def in_use(collection: Collection, method: str) -> FittedModel | None:
    """Return the version that someone rolled back to, or else the newest."""
    return _by_precedence(collection, method).first()


def newest_if_there(collection: Collection, method: str) -> FittedModel | None:
    """Return the newest version, unless its file is missing. Storage that is away raises its error."""
    newest = versions(collection, method).first()
    return newest if newest and default_storage.exists(newest.arrays.name) else None


def current(collection: Collection, method: str) -> Fit:
    """Return the first version that can be read. While storage is away, suggestions go on without a fit."""
    for name in _by_precedence(collection, method).values_list("arrays", flat=True):
        try:
            return _read(name)
        except (FileNotFoundError, *_DAMAGE) as error:
            _request_refit(collection, name, error)
        except Exception as error:
            if not outages.reason(error):
                raise
            outages.log(logger, error, "The fitted model cannot be read")
            break
    return UNFITTED


def predates_text_tower(model: FittedModel) -> bool:
    """Whether it was fitted while tags waited for the text tower, which has come since."""
    return bool(model.summary.get("lacked_text_tower")) and model_loader.text_status().is_ready


def discard_if_damaged(collection: Collection, method: str) -> None:
    """Check the model in use, and replace it if it is damaged. Storage that is away raises its error."""
    if not (model := in_use(collection, method)):
        return
    try:
        _read(model.arrays.name)
    except (FileNotFoundError, *_DAMAGE) as error:
        _request_refit(collection, model.arrays.name, error)
        discard_damaged(collection)


def discard_other_formats(collection: Collection) -> None:
    for model in of_other_formats().filter(collection=collection):
        _delete(model)


def discard_damaged(collection: Collection) -> None:
    """Delete the models whose files are damaged. One whose file is missing is kept, as that may come back."""
    for model in collection.fitted_models.all():
        try:
            _arrays(model.arrays.name, *vars(UNFITTED), _ANSWERS)
        except FileNotFoundError:
            continue
        except _DAMAGE as error:
            logger.warning(
                "The fitted model %s is damaged (%s), and will be made again.", model.arrays, error
            )
            _delete(model)


def answers(model: FittedModel) -> State:
    """Read what `publish` was given as `held_out`."""
    try:
        return _arrays(model.arrays.name, _ANSWERS)[_ANSWERS]
    except (FileNotFoundError, *_DAMAGE) as error:
        _request_refit(model.collection, model.arrays.name, error)
        return {}


def publish(
    collection: Collection, method: str, fit: Fit, held_out: State | None = None, **facts: Any
) -> FittedModel:
    """Store a fit and delete the oldest. The previous model serves until this one's row exists."""
    parts = vars(fit) | {_ANSWERS: held_out or {}}
    arrays: dict[str, Any] = {
        f"{part}/{name}": array for part, state in parts.items() for name, array in state.items()
    }
    with tempfile.TemporaryFile(dir=settings.HOME) as content:  # The system's folder may be in memory.
        np.savez(content, **arrays)
        name = default_storage.save(f"models/{collection.pk}/{uuid.uuid4()}.npz", File(content))
    row = collection.fitted_models.create(
        method=method, image_model=MODEL_ID, format_version=FORMAT_VERSION, arrays=name, **facts
    )
    held = Collection.objects.get(pk=collection.pk).held_model_id  # It may have been set during the fit.
    for old in collection.fitted_models.filter(method=method).order_by("-id")[VERSIONS_KEPT:]:
        if old.pk != held:
            _delete(old)
    return row


def _by_precedence(collection: Collection, method: str) -> QuerySet[FittedModel]:
    if not collection.held_model_id:
        return versions(collection, method)
    held_first = Case(When(pk=collection.held_model_id, then=0), default=1)
    return versions(collection, method).order_by(held_first, "-id")


def _delete(model: FittedModel) -> None:
    Collection.objects.filter(pk=model.collection_id, held_model_id=model.pk).update(held_model_id=None)
    model.delete()
    default_storage.delete(model.arrays.name)


def _request_refit(collection: Collection, name: str, error: Exception) -> None:
    """Leave an unreadable model to a worker, which discards it if it is damaged and fits a new one."""
    model = collection.fitted_models.filter(arrays=name).first()
    if not model:  # A newer fit has just pushed it out.
        return
    if not isinstance(error, FileNotFoundError) or model == versions(collection, model.method).first():
        job_kinds.LEARN.request(collection, force=True)


@lru_cache(MAX_COLLECTIONS)
def _read(name: str) -> Fit:
    return Fit(**_arrays(name, *vars(UNFITTED)))


def _arrays(name: str, *parts: str) -> dict[str, State]:
    found: dict[str, State] = {part: {} for part in parts}
    with default_storage.open(name) as file:
        try:
            with np.load(file, allow_pickle=False) as arrays:
                for key in arrays:
                    part, _, array_name = key.partition("/")
                    if part in found:
                        found[part][array_name] = arrays[key]
        except _DAMAGE:
            for _chunk in file.chunks():  # `zipfile` calls a read error damage. Here it is raised as it is.
                pass
            raise
    return found
