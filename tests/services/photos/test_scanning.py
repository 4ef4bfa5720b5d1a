import builtins
import errno
import io
import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone
from PIL import ImageEnhance

from annotation.models import Job, Photo, Role
from annotation.models.files import IndexedFolder, PhotoFile
from annotation.services.browsing import search
from annotation.services.core.errors import Forbidden, NotFound, Refused
from annotation.services.jobs import runner
from annotation.services.photos import identity, originals, scanned_files, scanning
from tests.factories import give, make_actor, tags_of
from tests.formats.samples import packet
from tests.library import add, exported, jpeg, photo_at, put, scene, trash
from tests.resources import needs_any_name, needs_links

NOON, EVENING = "2024:05:01 12:00:00", "2024:05:01 19:00:00"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "Pictures").mkdir()
    return tmp_path / "Pictures"


@pytest.fixture
def tagged(owner, root):
    """The photo at a.jpg, with a tag given here."""
    add(owner, put(root / "a.jpg", jpeg(1)).parent)
    give(owner, [photo := photo_at(owner, root / "a.jpg")], "mine")
    return photo


def test_the_scan_job_adds_photos_with_their_description(owner, root):
    xmp = packet(
        "<dc:title>Forum</dc:title>", "<dc:description>At noon</dc:description>", attributes='xmp:Rating="4"'
    )
    put(root / "2024/Rome/a.jpg", jpeg(taken=NOON, xmp=xmp))

    assert runner.run(scanning.request_scan(owner, root).pk)

    photo = Photo.objects.get()
    assert (photo.name, photo.folder.label, photo.status) == ("a.jpg", "Pictures/2024/Rome", "pending")
    assert (photo.title, photo.caption, photo.rating) == ("Forum", "At noon", 4)
    assert photo.taken_at == photo.dated_at == datetime(2024, 5, 1, 12, tzinfo=UTC)
    assert IndexedFolder.objects.get().summary["counts"] == [["photos added", 1]]


def test_a_photo_with_no_capture_time_is_dated_by_its_file(tagged, root):
    assert tagged.dated_at.timestamp() == (root / "a.jpg").stat().st_mtime


def test_only_an_administrator_can_index_a_folder(owner, root):
    with pytest.raises(Forbidden):
        scanning.request_scan(make_actor("other", owner.collection, Role.OWNER), root)


@needs_links
def test_the_sites_own_files_are_never_indexed(owner, root, settings):
    settings.MEDIA_ROOT = root / "storage"
    put(root / "storage/uploads/private.jpg", jpeg(1))
    (root / "link").symlink_to(root / "storage/uploads")
    for folder in (settings.HOME, root / "storage/uploads", root / "link"):
        with pytest.raises(Refused, match="its own files"):
            scanning.request_scan(owner, folder)
    add(owner, root)
    assert not Photo.objects.exists()


@pytest.mark.parametrize("name", ["absent", "a.jpg", "nul\0"])
def test_what_is_no_folder_is_refused(owner, root, name):
    put(root / "a.jpg", jpeg())
    with pytest.raises(Refused):
        scanning.request_scan(owner, root / name)


def test_a_rescan_of_unchanged_files_opens_none_and_changes_nothing(owner, root, monkeypatch):
    put(root / "a.jpg", jpeg(1, ["beach"]))
    put(root / "a.xmp", packet())
    put(root / "bad.jpg", b"not a photo")
    add(owner, root)
    revision = owner.collection.revision
    opened = []
    monkeypatch.setattr(builtins, "open", lambda *arguments, **_: opened.append(arguments))

    summary = add(owner, root)

    owner.collection.refresh_from_db()
    assert (opened, +summary.counts, owner.collection.revision) == ([], {"files unchanged": 2}, revision)


def test_a_folder_is_rescanned_once_when_its_time_comes(owner, root):
    add(owner, root)
    put(root / "a.jpg", jpeg())
    scanning.request_due_rescans()
    assert not Job.objects.exists()

    IndexedFolder.objects.update(rescan_at=timezone.now() - timedelta(seconds=1))
    scanning.request_due_rescans()
    runner.run(Job.objects.get().pk)
    scanning.request_due_rescans()

    assert (Photo.objects.count(), Job.objects.count()) == (1, 1)


def test_a_moved_file_keeps_its_photo(owner, root, tagged):
    (root / "new").mkdir()
    (root / "a.jpg").rename(root / "new/b.jpg")

    assert +add(owner, root).counts == {"files moved": 1}

    photo = Photo.objects.get()
    assert (photo.pk, photo.name, photo.folder.label) == (tagged.pk, "b.jpg", "Pictures/new")
    assert (search.photo_ids(owner, "new b.jpg"), search.photo_ids(owner, "a.jpg")) == ([photo.pk], [])
    assert [file.path for file in photo.files.all()] == [str(root / "new/b.jpg")]


@pytest.mark.parametrize("batch", [1, 400])
def test_files_that_swap_names_keep_their_tags(owner, root, monkeypatch, batch):
    for number in range(20):
        put(root / f"{number:02}.jpg", jpeg(number, [f"tag {number}"]))
    add(owner, root)
    monkeypatch.setattr(scanning, "FILES_PER_EDIT", batch)
    (root / "00.jpg").rename(root / "spare")
    (root / "19.jpg").rename(root / "00.jpg")
    (root / "spare").rename(root / "19.jpg")

    add(owner, root)

    assert (Photo.objects.count(), PhotoFile.objects.count()) == (20, 20)
    assert tags_of(photo_at(owner, root / "00.jpg")) == ["tag 19"]
    assert tags_of(photo_at(owner, root / "19.jpg")) == ["tag 0"]


def test_copies_are_one_photo_with_several_paths(owner, root, tagged):
    shutil.copy(root / "a.jpg", root / "copy.jpg")
    add(owner, root)
    assert (Photo.objects.get().files.count(), originals.location(tagged)) == (2, str(root / "a.jpg"))

    (root / "a.jpg").unlink()
    add(owner, root)
    assert (originals.location(tagged), Photo.objects.get().name) == (str(root / "copy.jpg"), "copy.jpg")


@pytest.mark.parametrize(
    "edited",
    [
        jpeg(1, ["new keyword"]),
        jpeg(1, quality=40),
        jpeg(ImageEnhance.Brightness(scene(1)).enhance(0.6)),
        jpeg(scene(1).rotate(90, expand=True)),
    ],
    ids=["keywords", "saved again", "darkened", "turned"],
)
def test_a_file_edited_in_place_keeps_its_tags_and_is_analysed_again(owner, root, tagged, edited):
    put(root / "a.jpg", edited)

    runner.run(scanning.request_scan(owner, root).pk)

    photo = Photo.objects.get()
    assert "mine" in tags_of(photo)
    assert photo.status == "pending"
    assert photo.digest != tagged.digest


def test_a_cropped_file_is_known_by_its_capture_time(owner, root):
    add(owner, put(root / "a.jpg", jpeg(1, taken=NOON)).parent)
    add(owner, put(root / "a.jpg", jpeg(scene(1).crop((0, 0, 40, 30)), taken=NOON)).parent)
    assert Photo.objects.count() == 1


def test_a_capture_time_that_many_files_share_tells_nothing(owner, root, monkeypatch):
    monkeypatch.setattr(identity, "MAX_FILES_PER_SECOND", 1)
    put(root / "b.jpg", jpeg(2, taken=NOON))
    add(owner, put(root / "a.jpg", jpeg(1, taken=NOON)).parent)
    add(owner, put(root / "a.jpg", jpeg(3, taken=NOON)).parent)
    assert Photo.objects.count() == 3


@pytest.mark.parametrize("backup", ["0.jpg", "z.jpg"])
def test_an_edit_and_the_backup_made_for_it_are_one_photo(owner, root, tagged, backup):
    shutil.copy(root / "a.jpg", root / backup)
    add(owner, put(root / "a.jpg", jpeg(1, ["new"])).parent)
    assert (Photo.objects.get().files.count(), tags_of(tagged)) == (2, ["mine", "new"])


def test_a_file_that_was_renamed_and_edited_at_once_keeps_its_photo(owner, root):
    put(root / "a.jpg", jpeg(1, ["old"], NOON))
    add(owner, put(root / "burst.jpg", jpeg(2, taken=NOON)).parent)
    photo = photo_at(owner, root / "a.jpg")
    for name in ("a.jpg", "burst.jpg"):
        (root / name).unlink()

    add(owner, put(root / "renamed.jpg", jpeg(1, ["new"], NOON)).parent)

    assert (photo_at(owner, root / "renamed.jpg"), tags_of(photo)) == (photo, ["new"])


def test_another_picture_at_the_same_path_is_a_new_photo(owner, root, tagged):
    put(root / "a.jpg", jpeg(2))
    with pytest.raises(NotFound):
        originals.open_original(tagged)

    add(owner, root)

    assert tags_of(photo_at(owner, root / "a.jpg")) == []
    assert [(line["file"].removeprefix(str(root)), line["tags"]) for line in exported(owner)] == [
        (f"{os.sep}a.jpg", []),
        (f"{os.sep}a.jpg (replaced)", ["mine"]),
    ]
    with pytest.raises(NotFound):
        originals.open_original(tagged)


def test_an_original_opens_after_an_edit_that_no_scan_has_seen(root, tagged, django_assert_num_queries):
    put(root / "a.jpg", edited := jpeg(1, ["new keyword"]))
    photo = Photo.objects.prefetch_related("files").get()
    with django_assert_num_queries(0), originals.open_original(photo) as file:
        assert file.read() == edited


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unmounted_drive_deletes_nothing(owner, root, tagged, mount_point_stays):
    before = exported(owner)
    root.rename(root.with_name("away"))
    if mount_point_stays:
        root.mkdir()

    runner.run(scanning.request_rescan(owner, IndexedFolder.objects.get().pk).pk)
    assert (exported(owner), PhotoFile.objects.get().state) == (before, PhotoFile.State.MISSING)

    if mount_point_stays:
        root.rmdir()
    root.with_name("away").rename(root)
    add(owner, root)
    assert (exported(owner), PhotoFile.objects.get().state) == (before, PhotoFile.State.PRESENT)


def test_a_folder_whose_name_differs_in_case_is_left_alone(owner, root, tagged):
    add(owner, put(root.with_name("pictures") / "b.jpg", jpeg(2)).parent)
    assert not PhotoFile.objects.exclude(state=PhotoFile.State.PRESENT).exists()


def test_a_photo_whose_drive_was_away_is_analysed_again(owner, root, tagged):
    Photo.objects.update(status="failed", error=originals.NOT_THERE)
    runner.run(scanning.request_scan(owner, root).pk)
    assert Photo.objects.values_list("status", "error").get() == ("pending", "")


@pytest.mark.parametrize("damaged", [b"", jpeg(1)[:700]], ids=["emptied", "cut short"])
def test_a_file_that_is_damaged_and_then_restored_keeps_its_photo(owner, root, damaged):
    add(owner, put(root / "a.jpg", jpeg(1, ["beach"])).parent)
    give(owner, [photo := Photo.objects.get()], "mine")
    runner.run(scanning.request_scan(owner, put(root / "a.jpg", damaged).parent).pk)
    Photo.objects.update(status="failed", error="Damaged.")

    runner.run(scanning.request_scan(owner, put(root / "a.jpg", jpeg(1, ["beach"])).parent).pk)

    assert (Photo.objects.get().status, tags_of(photo)) == ("pending", ["beach", "mine"])


def test_files_that_were_empty_while_being_copied_become_photos_of_their_own(owner, root):
    for name in "ab":
        put(root / f"{name}.jpg", b"")
    add(owner, root)
    assert Photo.objects.get().error == "The file is empty."

    put(root / "a.jpg", jpeg(1))
    put(root / "b.jpg", jpeg(2))
    add(owner, root)

    assert sorted(Photo.objects.values_list("name", "status")) == [("a.jpg", "ready"), ("b.jpg", "ready")]


@pytest.mark.parametrize("order", [("a.CR2", "a.jpg"), ("a.jpg", "a.CR2")])
def test_a_raw_and_its_jpeg_are_one_photo_shown_by_the_jpeg(owner, root, order):
    # Pairing goes by name and capture time, so any picture can stand for the RAW.
    files = {"a.CR2": jpeg(1, ["raw"], NOON, quality=95), "a.jpg": jpeg(1, ["jpeg"], NOON)}
    for name in order:
        add(owner, put(root / name, files[name]).parent)

    photo = Photo.objects.get()
    assert (photo.name, tags_of(photo)) == ("a.jpg", ["jpeg", "raw"])
    with originals.open_original(photo) as file:
        assert file.read() == files["a.jpg"]


def test_a_pair_found_in_one_scan_is_one_photo(owner, root):
    put(root / "a.CR2", jpeg(1, taken=NOON, quality=95))
    add(owner, put(root / "a.jpg", jpeg(1, taken=NOON)).parent)
    assert Photo.objects.get().name == "a.jpg"


@pytest.mark.parametrize(
    ("name", "taken"), [("a.CR2", EVENING), ("b.CR2", NOON), ("x/a.CR2", NOON), ("a.png", NOON)]
)
def test_files_that_are_no_pair_stay_apart(owner, root, name, taken):
    put(root / name, jpeg(2, taken=taken))
    add(owner, put(root / "a.jpg", jpeg(1, taken=NOON)).parent)
    assert Photo.objects.count() == 2


def test_a_photo_in_the_trash_stays_out_when_its_file_moves(owner, root, tagged):
    trash(owner, tagged)
    (root / "a.jpg").rename(root / "b.jpg")
    add(owner, root)
    assert (Photo.objects.visible().count(), exported(owner)) == (0, [])


@needs_any_name
def test_a_name_that_is_not_utf8_is_reported_and_the_rest_go_on(owner, root):
    odd = put(root / os.fsdecode(b"caf\xe9.jpg"), jpeg(1))
    put(root / "good.jpg", jpeg(2))

    summary = add(owner, root, odd)

    assert Photo.objects.get().name == "good.jpg"
    assert all("UTF-8" in reason for _, reason in summary.problems)
    assert len(summary.problems) == 2


@needs_links
def test_other_programs_files_and_link_loops_are_passed_over_quietly(owner, root):
    for name in ("._a.jpg", "@eaDir/a.jpg", ".thumbnails/a.jpg", "film.mp4"):
        put(root / name, jpeg())
    (root / "loop").symlink_to(root)
    assert (add(owner, root).problems, Photo.objects.count()) == ([], 0)


def test_files_that_are_passed_over_are_counted_in_every_scans_summary(owner, root, tagged):
    for name in ("film.mp4", "clip.MOV", "render.exr"):
        put(root / name, b"...")
    runner.run(scanning.request_scan(owner, root).pk)
    assert dict(IndexedFolder.objects.get().summary["counts"]) == {
        "files unchanged": 1,
        "videos passed over": 2,
        "EXR pictures passed over": 1,
    }


def test_a_mended_file_with_no_capture_time_opens_before_any_scan(owner, root):
    add(owner, put(root / "a.jpg", jpeg(1)[:700]).parent)
    put(root / "a.jpg", jpeg(1))
    with originals.open_original(Photo.objects.get()) as file:
        assert file.read() == jpeg(1)


@pytest.mark.parametrize("good_reads", [0, 1, 3])
def test_a_drive_that_fails_during_a_scan_marks_nothing_as_damaged(owner, root, monkeypatch, good_reads):
    class Failing(io.BytesIO):
        reads = 0

        def read(self, size=-1):
            self.reads += 1
            if self.reads > good_reads:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    put(root / "a.jpg", content := jpeg(1, ["sea"]))
    with monkeypatch.context() as patch:
        patch.setattr(scanned_files, "open", lambda *_: Failing(content), raising=False)
        assert add(owner, root).problems == [(str(root / "a.jpg"), "Input/output error.")]
    add(owner, root)
    assert (Photo.objects.get().status, tags_of(Photo.objects.get())) == ("ready", ["sea"])


def test_a_scan_takes_no_query_for_each_file(owner, root, django_assert_max_num_queries):
    for number in range(120):
        put(root / f"{number}.jpg", jpeg(1) + bytes([number]))
    folder = scanning.remember(owner, root)
    with django_assert_max_num_queries(100):
        scanning.scan_folder(folder, lambda *_: None)
    assert PhotoFile.objects.count() == 120
