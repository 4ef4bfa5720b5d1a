"""Ruling out the landmarks and towns that are far from where a photo is known to have been taken."""

from collections.abc import Mapping, Sequence

import numpy as np

from annotation.engine import starter
from annotation.engine.scorers.base import Assessment
from annotation.formats.metadata.locations import Position
from annotation.gazetteer.database import KM_PER_DEGREE
from annotation.models import Collection
from annotation.models.places import PlaceRejection
from annotation.services.core import sql
from annotation.services.index.tag_index import TagIndex

TOWN_KM = 100


def ruled_out(
    collection: Collection, tags: TagIndex, photo_ids: Sequence[int], unstored: Mapping[int, Position]
) -> list[list[int]]:
    """Return for each photo the columns of the far-away tags, and of its rejected places."""
    stored = collection.locations.filter(photo_id__in=sql.among(photo_ids)).defer("sources")
    positions = {location.pk: location.position for location in stored if location.position} | dict(unstored)
    found: dict[int, list[int]] = {photo_id: [] for photo_id in photo_ids}
    if stored or positions:
        rejected = PlaceRejection.objects.filter(photo_id__in=sql.among(photo_ids), place__tag__isnull=False)
        for photo_id, tag_id in rejected.values_list("photo", "place__tag"):
            found[photo_id] += [column for column in tags.columns([tag_id]).tolist() if column >= 0]
        columns, sites = _sites(collection, tags)
        north, east = np.radians(sites[:, :2]).T
        for photo_id in found.keys() & positions.keys():
            latitude, longitude = np.radians(np.array(positions[photo_id], float))
            cosines = np.sin(north) * np.sin(latitude)
            cosines += np.cos(north) * np.cos(latitude) * np.cos(east - longitude)
            is_near = np.degrees(np.arccos(cosines.clip(-1, 1))) * KM_PER_DEGREE <= sites[:, 2]
            found[photo_id] += np.setdiff1d(
                columns, columns[is_near]
            ).tolist()  # A tag may have several sites.
    return [found[photo_id] for photo_id in photo_ids]


def lowered(found: Assessment, places: np.ndarray | list[int]) -> Assessment:
    """Return one photo's scores, with the lowest one at those places."""
    if not len(places):
        return found
    found = Assessment(*(scores.copy() for scores in found))
    for scores in found:
        scores[places] = scores.min(initial=0)
    return found


def _sites(collection: Collection, tags: TagIndex) -> tuple[np.ndarray, np.ndarray]:
    """Return the (S,) columns of tags with a site, and their (S, 3) latitude, longitude and reach."""
    landmarks, starter_rows = starter.landmark_sites(), tags.vocabulary.starter_rows
    rows: list[tuple[float | None, ...]] = [
        (column, *site)
        for column in np.flatnonzero(np.isin(starter_rows, list(landmarks))).tolist()
        for site in landmarks[starter_rows[column]]
    ]
    # A flat tag may have other meanings.
    towns = collection.places.filter(latitude__isnull=False, tag__parent__isnull=False)
    places = list(towns.values_list("tag", "latitude", "longitude"))
    columns = tags.columns([tag_id for tag_id, _, _ in places])
    rows += [
        (column, *place[1:], TOWN_KM) for column, place in zip(columns, places, strict=True) if column >= 0
    ]
    table = np.array(rows, float).reshape(-1, 4)
    return table[:, 0].astype(int), table[:, 1:]
