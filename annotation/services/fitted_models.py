"""Publishing a fit as arrays, and reading it back."""

import io
import logging
import uuid
import zipfile
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import QuerySet

from annotation.engine.scorers.base import State
from annotation.engine.siglip.store import MODEL_ID
from annotation.models import Collection, FittedModel
from annotation.services import follow_ups

logger = logging.getLogger(__name__)

VERSIONS_KEPT = 5


@dataclass(frozen=True, eq=False)
class Fit:
    """Empty before the first fit."""

    scorer: State = field(default_factory=dict)
    tuning: State = field(default_factory=dict)
    assurance: State = field(default_factory=dict)


UNFITTED = Fit()


def versions(collection: Collection, method: str) -> QuerySet[FittedModel]:
    """Newest first."""
    return collection.fitted_models.filter(method=method, image_model=MODEL_ID).order_by("-id")


def current(collection: Collection, method: str) -> Fit:
    name = versions(collection, method).values_list("arrays", flat=True).first()
    try:
        return _read(name) if name else UNFITTED
    except (FileNotFoundError, ValueError, EOFError, zipfile.BadZipFile) as error:
        logger.warning("The fitted model %s is damaged (%s), and will be made again.", name, error)
        collection.fitted_models.filter(arrays=name).delete()
        follow_ups.LEARN.request(collection, force=True)
        return current(collection, method)


def publish(collection: Collection, method: str, fit: Fit, **facts: Any) -> FittedModel:
    """The old model serves until this one's row exists."""
    content = io.BytesIO()
    arrays: dict[str, Any] = {
        f"{part}/{name}": array for part, state in vars(fit).items() for name, array in state.items()
    }
    np.savez(content, **arrays)
    name = default_storage.save(
        f"models/{collection.pk}/{uuid.uuid4()}.npz", ContentFile(content.getbuffer())
    )
    row = collection.fitted_models.create(method=method, image_model=MODEL_ID, arrays=name, **facts)
    for old in collection.fitted_models.filter(method=method).order_by("-id")[VERSIONS_KEPT:]:
        old.delete()
        default_storage.delete(old.arrays.name)
    return row


@lru_cache(8)
def _read(name: str) -> Fit:
    fit = Fit()
    with default_storage.open(name) as file, np.load(file, allow_pickle=False) as arrays:
        for key in arrays:
            part, _, array_name = key.partition("/")
            getattr(fit, part)[array_name] = arrays[key]
    return fit
