import io
import os

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command

from annotation.models import Features, FittedModel, Photo, ReviewQueue, StoredSuggestion, Tag, TagPair
from annotation.services.intake import adding, uploads
from annotation.services.keeping import recount, verify
from annotation.services.work import foreground
from tests.factories import make_actor, make_photo
from tests.library import add, jpeg, put, quiet
from tests.operations import scenes


def findings(actor, quick=False):
    found = {}
    verify.check_originals(
        actor.collection, lambda what, file, _: found.update({file: what}), quiet, quick=quick
    )
    return found


def orphans(**options):
    found = {}
    verify.check_orphans(lambda _, file, remark: found.update({file: remark}), **options)
    return found


def test_missing_edited_and_silently_changed_files_are_reported(owner, tmp_path):
    sound, gone, edited, rotten = (put(tmp_path / f"{number}.jpg", jpeg(number)) for number in range(4))
    add(owner, tmp_path)
    lost, spoiled, _ = (uploads.store(owner, io.BytesIO(jpeg(n)), "u.jpg")[0].upload.name for n in (5, 6, 7))
    assert findings(owner) == {}

    gone.unlink()
    put(edited, jpeg(2, ["beach"]))
    was = rotten.stat()
    rotten.write_bytes(rotten.read_bytes()[:-3] + b"\0\xff\xd9")
    os.utime(rotten, ns=(was.st_atime_ns, was.st_mtime_ns))
    default_storage.delete(lost)
    default_storage.save(spoiled, ContentFile(b"other bytes"))

    plain = {str(gone): "missing", str(edited): "changed", lost: "missing"}
    assert findings(owner, quick=True) == plain
    assert findings(owner) == plain | {str(rotten): "changed", spoiled: "changed"}
    assert str(sound) not in findings(owner)


def test_only_old_files_that_nothing_refers_to_are_deleted_as_orphans(owner, tmp_path):
    add(owner, put(tmp_path / "a.jpg", jpeg()))
    preview = Photo.objects.get().thumbnail.name.replace("thumbnail", "screen")
    for name in (preview, "uploads/old.jpg", "uploads/new.jpg"):
        default_storage.save(name, ContentFile(b"x"))
    for name in (preview, "uploads/old.jpg"):
        os.utime(default_storage.path(name), (0, 0))

    assert set(orphans(delete=False)) == {"uploads/old.jpg", "uploads/new.jpg"}
    assert orphans(delete=True)["uploads/old.jpg"] == "deleted"
    assert set(orphans(delete=False)) == {"uploads/new.jpg"}
    assert default_storage.exists(preview)


def test_wrong_counts_are_corrected(owner):
    for tags in (["a", "b", "c"], ["a", "b"], ["d"]):
        make_photo(owner, tags=tags)

    def counts():
        pairs = TagPair.objects.values_list("first", "second", "photo_count")
        return [
            set(pairs),
            set(Tag.objects.values_list("id", "photo_count")),
            set(Photo.objects.values_list("id", "tag_count")),
        ]

    right = counts()
    assert recount.mend(owner.collection) == 0
    TagPair.objects.filter(photo_count=1).first().delete()
    TagPair.objects.filter(photo_count=2).update(photo_count=7)
    TagPair.objects.create(first=Tag.objects.get(name="a"), second=Tag.objects.get(name="d"), photo_count=1)
    Tag.objects.filter(name="a").update(photo_count=0)
    Photo.objects.filter(tag_count=1).update(tag_count=4)
    assert recount.mend(owner.collection) == 5
    assert counts() == right


def test_the_lengths_of_review_queues_are_corrected(owner):
    photo = make_photo(owner)
    make_photo(owner, tags=["a", "b"])
    first, second = Tag.objects.order_by("name")
    StoredSuggestion.objects.bulk_create([StoredSuggestion(photo=photo, tag=first, confidence=0.9)])
    ReviewQueue.objects.update(tag=second, waiting=3)
    assert recount.mend(owner.collection) == 2
    assert dict(ReviewQueue.objects.values_list("tag", "waiting")) == {first.pk: 1, second.pk: 0}


def test_the_command_rebuilds_derived_data_and_leaves_a_photo_whose_drive_is_away(
    transactional_db, storage, tmp_path
):
    owner = make_actor("owner", is_superuser=True)
    adding.add(owner, [scenes.photos(tmp_path, range(3))], None, quiet)
    foreground.analyse(owner.collection, quiet)
    foreground.learn(owner.collection, quiet)
    first, second, away = Photo.objects.order_by("name")
    damaged = FittedModel.objects.get().arrays.name
    for name in (first.thumbnail.name, away.thumbnail.name, damaged):
        default_storage.save(name, ContentFile(b"damaged"))
    Features.objects.filter(photo=second).delete()
    (tmp_path / away.name).unlink()

    with pytest.raises(CommandError, match="photos analysed again: 2; damaged models replaced: 1"):
        call_command("verify", stdout=(printed := io.StringIO()))

    assert printed.getvalue() == f"missing: {tmp_path / away.name} (No such file or directory)\n"
    assert Photo.objects.filter(status=Photo.Status.READY, features__isnull=False).count() == 3
    assert first.thumbnail.read(2) == b"\xff\xd8"
    assert FittedModel.objects.get().arrays.name != damaged
