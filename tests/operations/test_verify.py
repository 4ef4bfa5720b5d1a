import io
import os
import shutil

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command

from annotation.models import Features, FittedModel, Photo, ReviewQueue, StoredSuggestion, Tag
from annotation.services.core.errors import Refused
from annotation.services.exchange import adding
from annotation.services.photos import analysis, model_loader, previews, uploads
from annotation.services.site.backup import recount, verify
from annotation.services.suggestions import fitted_models, foreground
from annotation.services.suggestions.fitted_models import Fit
from tagsite.storage import StorageAway
from tests import outages
from tests.factories import make_actor, make_photo
from tests.library import add, jpeg, put, quiet, scene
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


def test_a_database_that_never_had_a_photo_makes_no_upload_an_orphan(transactional_db, storage):
    call_command("flush", interactive=False, verbosity=0)  # It starts the ids again.
    os.utime(default_storage.path(default_storage.save("uploads/1/a.jpg", ContentFile(b"x"))), (0, 0))
    with pytest.raises(Refused, match="right database"):
        orphans(delete=True)
    assert default_storage.exists("uploads/1/a.jpg")


def test_nothing_is_rebuilt_or_stored_while_the_files_are_away(owner, tmp_path, settings):
    add(owner, put(tmp_path / "a.jpg", jpeg()))
    with outages.unmounted(settings.MEDIA_ROOT, mount_point_stays=True):
        with pytest.raises(CommandError, match=r"Nothing was checked.*--files-are-lost"):
            call_command("verify")
        with pytest.raises(StorageAway):
            uploads.store(owner, io.BytesIO(jpeg(1)), "b.jpg")
    assert Photo.objects.get().status == "ready"


def test_files_that_are_lost_for_good_are_made_again_on_request(owner, tmp_path, settings, monkeypatch):
    monkeypatch.setattr(foreground, "analyse", lambda *_: analysis.analyse_batch(in_this_thread=True))
    monkeypatch.setattr(foreground, "learn", lambda *_: None)
    monkeypatch.setattr(model_loader, "is_ready", lambda: False)
    monkeypatch.setattr(analysis, "unclaimed", analysis.pending)
    add(owner, put(tmp_path / "a.jpg", jpeg()))
    shutil.rmtree(settings.MEDIA_ROOT)
    call_command("verify", "--files-are-lost")
    assert default_storage.exists(Photo.objects.get().thumbnail.name)


def test_fitted_models_are_kept_while_their_folder_is_away(owner, settings, monkeypatch):
    monkeypatch.setattr(foreground, "learn", lambda *_: None)
    previews.save_thumbnail(make_photo(owner), scene(1))
    fitted_models.publish(owner.collection, "learned", Fit(), labels_revision=0, photo_count=0, seconds=0)
    with outages.unmounted(settings.MEDIA_ROOT / "models", mount_point_stays=True):
        assert (
            verify.rebuild(owner.collection, quiet, quick=True)["models kept, as their folder is away"] == 1
        )
    assert FittedModel.objects.count() == 1


def test_a_file_on_a_hung_drive_is_reported_and_the_rest_are_checked(owner, tmp_path):
    add(owner, hung := put(tmp_path / "nas" / "a.jpg", jpeg(1)), edited := put(tmp_path / "z.jpg", jpeg(2)))
    put(edited, jpeg(3))
    with outages.hung(hung.parent):
        assert findings(owner) == {str(hung): "missing", str(edited): "changed"}


def test_wrong_counts_are_corrected(owner):
    for tags in (["a", "b", "c"], ["a", "b"], ["d"]):
        make_photo(owner, tags=tags)

    def counts():
        return [
            set(Tag.objects.values_list("id", "photo_count")),
            set(Photo.objects.values_list("id", "tag_count")),
        ]

    right = counts()
    assert recount.fix_counts(owner.collection) == 0
    Tag.objects.filter(name="a").update(photo_count=0)
    Photo.objects.filter(tag_count=1).update(tag_count=4)
    assert recount.fix_counts(owner.collection) == 2
    assert counts() == right


def test_the_lengths_of_review_queues_are_corrected(owner):
    photo = make_photo(owner)
    make_photo(owner, tags=["a", "b"])
    first, second = Tag.objects.order_by("name")
    StoredSuggestion.objects.bulk_create([StoredSuggestion(photo=photo, tag=first, confidence=0.9)])
    ReviewQueue.objects.update(tag=second, waiting=3)
    assert recount.fix_counts(owner.collection) == 2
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
