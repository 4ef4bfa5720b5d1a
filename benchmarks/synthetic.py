"""Builds a synthetic library of any size, from Corel5k's embeddings and from real tag sets.

    BENCHMARK_HOME=FOLDER [BENCHMARK_DATABASE_URL=URL] python -m benchmarks.synthetic DATA_FOLDER PHOTOS

Photos are perturbed embeddings in shoots of 50, each shoot with its own day and folder. Seven shoots in ten
are tagged: with their sources' words, with hashtags that the shoot shares, and with names that three photos
share. That makes one tag for five photos. Some shoots have a position, and some photos a caption.
"""

import argparse
import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, islice, permutations
from pathlib import Path
from typing import Any

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

import benchmarks.home  # noqa: F401

from annotation.engine import shipped
from annotation.engine.text_match import prompts_for, tag_vector
from annotation.image_model.store import MODEL_ID
from annotation.models import Action, Collection, Features, Folder, Job, Photo, Regions, Role, Tagging
from annotation.services.core import access, sql
from annotation.services.core.edits import editing
from annotation.services.index import photo_arrays, tag_index
from annotation.services.index.photo_store import StoredPhotos
from annotation.services.photos import locations, place_lookup, vectors
from benchmarks import bulk_loading, filling
from tests.running_site import PASSWORD
from training.datasets import embed_texts, load

NAME = "Synthetic"
SHOOT = 50
PHOTOS_A_TAG = 5
MOST_TAGS = 20_000
PHOTOS_AN_ACTION = 10
PHOTOS_A_CAPTION = 7
SHOOTS_A_POSITION = 21
CAMERAS = ("Canon EOS R6", "NIKON Z 6", "iPhone 15")
FIRST_DAY = datetime(2010, 1, 1, tzinfo=UTC)
# Matching the words takes over an hour for a million photos, so a larger library gets copies.
MOST_PHOTOS_MATCHED = 200_000
STOCK_KEYWORDS = 40
STOCK_VOCABULARY = 5000


class Recipe:
    """What each photo of a library is made from, by its number."""

    def __init__(self, data: Path, size: int) -> None:
        self.size, self.random = size, np.random.default_rng(0)
        self.source = load(data, "corel5k/train.csv")
        self.hashtags = [
            line.split("|") for line in (data / "harrison-tag-sets.txt").read_text().splitlines()
        ]
        self.shoots = -(-size // SHOOT)
        self._firsts = self.random.integers(len(self.source.tags), size=self.shoots).tolist()

    def source_row(self, number: int) -> int:
        return (self._firsts[number // SHOOT] + number % SHOOT) % len(self.source.tags)

    def common_tags(self, number: int) -> list[str]:
        shared = self.hashtags[number // SHOOT * 25 % len(self.hashtags)][:2]
        return [*self.source.tags[self.source_row(number)], *shared]

    def rare_tag(self, number: int) -> str:
        return f"{self.hashtags[number // 3 % len(self.hashtags)][0]} {number // 3}"

    def tags(self, number: int) -> list[str]:
        """Those that `words` leaves out are not given."""
        return [*self.common_tags(number), self.rare_tag(number)]

    def words(self) -> list[str]:
        common = {name: None for n in tagged(range(self.size)) for name in self.common_tags(n)}
        most = min(MOST_TAGS, max(self.size // PHOTOS_A_TAG, len(common)))
        rare = dict.fromkeys(map(self.rare_tag, tagged(range(min(self.size, 5 * most)))))
        return list(common | rare)[:most]


class StockRecipe(Recipe):
    """Keywords as for a stock agency: 40 a photo, most of which its shoot shares, by Zipf's law."""

    def __init__(self, data: Path, size: int) -> None:
        super().__init__(data, size)
        single = [name for name, _ in Counter(chain.from_iterable(self.hashtags)).most_common()]
        phrases = map(" ".join, permutations(single, 2))
        self._keywords = list(islice(chain(single, phrases), STOCK_VOCABULARY))
        weights = 1 / (5 + np.arange(STOCK_VOCABULARY))
        self._shares = np.cumsum(weights / weights.sum())

    def common_tags(self, number: int) -> list[str]:
        # Photos from one of Corel5k's themes of 90 share words, so that there is something to learn.
        theme = self._draw(15, 0, self.source_row(number) // 90)
        drawn = [*theme, *self._draw(15, 1, number // SHOOT), *self._draw(STOCK_KEYWORDS, 2, number)]
        return list(dict.fromkeys([*super().common_tags(number), *drawn]))[:STOCK_KEYWORDS]

    def tags(self, number: int) -> list[str]:
        return self.common_tags(number)

    def words(self) -> list[str]:
        return list({name: None for number in tagged(range(self.size)) for name in self.tags(number)})

    def _draw(self, count: int, *seed: int) -> list[str]:
        rows = np.searchsorted(self._shares, np.random.default_rng(seed).random(count))
        return [self._keywords[row] for row in rows]


def tagged(numbers: Iterable[int]) -> Iterable[int]:
    return (number for number in numbers if number // SHOOT % 10 < 7)


def build(data: Path, size: int, stock: bool = False) -> access.Actor:
    recipe = (StockRecipe if stock else Recipe)(data, size)
    actor, words = filling.new_collection(NAME), recipe.words()
    tag_ids = filling.add_words(actor, words, _text_vectors(recipe, words))
    days = (FIRST_DAY + timedelta(days=shoot) for shoot in range(recipe.shoots))
    folders = Folder.objects.bulk_create(
        Folder(collection=actor.collection, path=f"/photos/{day:%Y/%m-%d}", label=f"photos/{day:%Y/%m-%d}")
        for day in days
    )
    thumbnail = default_storage.save("previews/shared.jpg", ContentFile(recipe.source.files[0].read_bytes()))
    shared = {"collection_id": actor.collection.pk, "status": "ready", "thumbnail": thumbnail}
    given = {"user_id": actor.user.pk, "how": Tagging.How.IMPORTED.value}
    places = recipe.random.uniform((45, 2), (52, 20), (recipe.shoots, 2)).tolist()  # in Europe
    with bulk_loading.trusted():
        for numbers in sql.batched(range(recipe.size)):
            tags = {n: {tag_ids[t] for t in recipe.tags(n) if t in tag_ids} for n in tagged(numbers)}
            with editing(actor) as edit:
                rows = [
                    _photo(recipe, number)
                    | {"folder_id": folders[number // SHOOT].pk, "tag_count": len(tags.get(number, ()))}
                    for number in numbers
                ]
                bulk_loading.copy(Photo, rows, shared | {"revision": edit.revision})
                added = edit.collection.photos.filter(revision=edit.revision).order_by("id")
                ids = dict(zip(numbers, added.values_list("id", flat=True), strict=True))
                _add_vectors(recipe, numbers, ids.values())
                pairs = [{"photo_id": ids[n], "tag_id": tag_id} for n in tags for tag_id in sorted(tags[n])]
                bulk_loading.copy(Tagging, pairs, given)
            placed = (number for number in numbers if number // SHOOT % SHOOTS_A_POSITION == 7)
            locations.set_positions(actor, "synthetic", {ids[n]: tuple(places[n // SHOOT]) for n in placed})
        bulk_loading.count_tags(actor)
        past = {"collection_id": actor.collection.pk, "user_id": actor.user.pk, "role": Role.TAGGER.value}
        actions = [{"summary": "Tagged"}] * (recipe.size // PHOTOS_AN_ACTION)
        bulk_loading.copy(Action, actions, past | {"journal": []})
    place_lookup.update(actor.collection, lambda *_: None)
    if size > MOST_PHOTOS_MATCHED:
        copy_text_matches(recipe, actor.collection)
    Job.objects.filter(collection=actor.collection).delete()
    return actor


def copy_text_matches(recipe: Recipe, collection: Collection) -> None:
    """Match the words with one photo from each source, and store that for the source's other photos too."""
    collection.refresh_from_db()
    ids, tags = list(collection.photos.order_by("id").values_list("id", flat=True)), tag_index.of(collection)
    matched: dict[int, int] = {}
    pairs = [(pk, matched.setdefault(recipe.source_row(n), pk)) for n, pk in enumerate(ids[: recipe.size])]
    for batch in sql.batched(matched.values()):
        StoredPhotos(tags).store_matches(photo_arrays.load(batch, tags))
    with bulk_loading.trusted():
        for copies in sql.batched(f"({pk}, {original})" for pk, original in pairs if pk != original):
            sql.run(
                "INSERT INTO annotation_textmatches (regions_id, made_with, revision, starter, own)"
                " SELECT (SELECT id FROM annotation_regions WHERE photo_id = column1),"
                f" made_with, revision, starter, own FROM (VALUES {', '.join(copies)}) copies"
                " JOIN annotation_textmatches"
                " ON regions_id = (SELECT id FROM annotation_regions WHERE photo_id = column2)"
            )


def _photo(recipe: Recipe, number: int) -> dict[str, Any]:
    time = FIRST_DAY + timedelta(days=number // SHOOT, seconds=number % SHOOT * 20)
    has_caption = number % PHOTOS_A_CAPTION == 0
    subjects = " and ".join(recipe.source.tags[recipe.source_row(number)])
    return {
        "name": f"{number}.jpg",
        "digest": hashlib.sha256(str(number).encode()).hexdigest(),
        "camera": CAMERAS[number // SHOOT % len(CAMERAS)],
        "rating": number % 6 or None,
        "caption": f"A view of {subjects}, from the trip in {time:%B}" if has_caption else "",
        "taken_at": time,
        "dated_at": time,
    }


def _add_vectors(recipe: Recipe, numbers: Sequence[int], photo_ids: Iterable[int]) -> None:
    features, regions = [], []
    for photo_id, number, noise in zip(photo_ids, numbers, _noise(recipe, len(numbers)), strict=True):
        views = recipe.source.views[recipe.source_row(number)] + noise  # A photo's regions move with it.
        embedding = vectors.to_bytes(views[0] / np.linalg.norm(views[0]))
        features.append((photo_id, MODEL_ID, embedding, bytes(54)))
        regions.append((photo_id, vectors.regions_to_bytes(views[1:])))
    bulk_loading.copy_binary(Features, ("photo_id", "model", "embedding", "cedd"), features)
    bulk_loading.copy_binary(Regions, ("photo_id", "vectors"), regions)


def _text_vectors(recipe: Recipe, words: list[str]) -> np.ndarray:
    """Only Corel5k's words get their own. The text model would take an hour over the rest."""
    borrowed = recipe.random.choice(shipped.load().matcher.starter.vectors, len(words))
    found = borrowed + _noise(recipe, len(words))
    found /= np.linalg.norm(found, axis=1, keepdims=True)
    real = {name for tags in recipe.source.tags for name in tags}
    for row, word in enumerate(words):
        if word in real:
            found[row] = tag_vector(embed_texts(prompts_for(word)))
    return found


def _noise(recipe: Recipe, count: int) -> np.ndarray:
    """It moves a unit vector to a cosine of about 0.95."""
    return 0.012 * recipe.random.standard_normal((count, recipe.source.views.shape[-1]), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("photos", type=int)
    parser.add_argument("--stock", action="store_true", help=f"{STOCK_KEYWORDS} keywords a photo")
    chosen = parser.parse_args()
    actor = build(chosen.data, chosen.photos, chosen.stock)
    actor.user.set_password(PASSWORD)
    actor.user.save()
    # It is to be the one that commands and REST calls mean when they name none.
    Collection.objects.exclude(pk=actor.collection.pk).delete()
    Collection.objects.update(is_default=True)
    bulk_loading.settle()


if __name__ == "__main__":
    main()
