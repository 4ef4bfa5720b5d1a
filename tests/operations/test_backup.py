import io
import json
import shutil
import stat
import threading
import zipfile

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection

from annotation.formats.errors import FormatError
from annotation.models import Action, Photo, Role, Tagging, User
from annotation.services.browsing import search
from annotation.services.core import access, history, sql
from annotation.services.core.edits import editing
from annotation.services.core.errors import Refused
from annotation.services.photos import previews, uploads
from annotation.services.site.accounts import collections
from annotation.services.site.backup import archive, backup, copy_format, restore, tables
from annotation.services.site.deleting import accounts, trash
from annotation.services.tags import decisions
from tests import outages
from tests.factories import give, make_actor, make_photo, tags_of
from tests.library import jpeg, put, quiet, scene
from tests.resources import needs_posix
from tests.services.tags.test_tag_editing import delete, exported, mark, rename
from tests.services.tags.test_tag_names import type_in


@pytest.fixture
def owner(transactional_db, storage, tmp_path):
    actor = make_actor("owner", is_superuser=True)
    with put(tmp_path / "a.jpg", jpeg(1, ["Places|Zürich"])).open("rb") as file:
        uploads.store(actor, file, "a.jpg")
    photo = make_photo(actor, tags=["beach", "100% “sand”\\"])
    sample = actor.collection.samples.create(precision=0.8, population=9, size=1)
    sample.tags.create(photo=photo, tag=photo.taggings.first().tag, drawn_name="beach", answer="right")
    return actor


@pytest.fixture
def file(owner, tmp_path):
    backup.write(tmp_path / "backup.zip", quiet)
    return tmp_path / "backup.zip"


def every_row():
    return {tables.label(table): rows_of(table) for table in tables.backed_up(apps)}


def rows_of(table):
    rows = table._base_manager.order_by("pk").values_list(*(field.attname for field in tables.columns(table)))
    return [[bytes(value) if isinstance(value, memoryview) else value for value in row] for row in rows]


def schema():
    with connection.cursor() as cursor:
        names = [table._meta.db_table for table in apps.get_models(include_auto_created=True)]
        found = [(name, connection.introspection.get_constraints(cursor, name).values()) for name in names]
    facts = ("columns", "primary_key", "unique", "foreign_key", "index", "check")
    return {name: sorted(str([one[fact] for fact in facts]) for one in every) for name, every in found}


def wipe(settings):
    call_command("flush", interactive=False, verbosity=0)
    shutil.rmtree(settings.MEDIA_ROOT)


def repack(file, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file) as packed:
        members = {name: packed.read(name) for name in packed.namelist()}
    manifest = json.loads(members[archive.MANIFEST])
    change(members, manifest)
    with zipfile.ZipFile(file, "w", compression) as packed:
        for name, content in (members | {archive.MANIFEST: json.dumps(manifest)}).items():
            packed.writestr(name, content)


def test_every_row_and_upload_comes_back_into_a_home_that_a_command_has_prepared(file, settings):
    before = every_row(), schema()
    wipe(settings)
    collections.default()
    restore.read(file, quiet)
    assert (every_row(), schema()) == before
    assert Photo.objects.get(name="a.jpg").upload.read() == jpeg(1, ["Places|Zürich"])
    photo = Photo.objects.get(name="a.jpg")
    assert search.photo_ids(access.operator(photo.collection), "a.jpg") == [photo.pk]


def test_the_planner_knows_the_restored_tables(file, settings):
    wipe(settings)
    restore.read(file, quiet)
    known = {
        "sqlite": "SELECT 1 FROM sqlite_stat1 WHERE tbl = 'annotation_photo'",
        "postgresql": "SELECT 1 FROM pg_stats WHERE tablename = 'annotation_photo'",
    }
    assert sql.run(known[connection.vendor])


def test_only_a_link_that_may_be_empty_points_to_rows_that_are_not_kept():
    for table in tables.backed_up(apps):
        assert all(
            field.null for field in set(table._meta.local_concrete_fields) - set(tables.columns(table))
        )


@needs_posix
def test_a_backup_is_private(file):
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_backup_shows_one_moment_and_keeps_no_writer_waiting(owner, tmp_path):
    before = every_row()

    def write():
        make_photo(owner, tags=["written meanwhile"])
        connection.close()

    def between_tables(stage, done, total):
        if (stage, done) == ("Writing the database", 1):
            (writer := threading.Thread(target=write)).start()
            writer.join()

    backup.write(tmp_path / "backup.zip", between_tables)
    assert Tagging.objects.filter(tag__name="written meanwhile").exists()
    with archive.opened(tmp_path / "backup.zip") as (packed, manifest):
        for label, info in manifest.tables.items():
            rows = copy_format.read(packed.open(archive.table_member(label)), info.types)
            assert sorted(rows) == before[label]


def test_an_interrupted_backup_leaves_the_older_one(file):
    older = file.read_bytes()

    def interrupt(stage, done, total):
        if stage == "Writing the files":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        backup.write(file, interrupt)
    assert file.read_bytes() == older
    assert not list(file.parent.glob(".draft-*"))


def test_a_backup_never_replaces_another_kind_of_file(owner, tmp_path):
    with pytest.raises(Refused, match="no Tagsite backup"):
        backup.write(tmp_path / "a.jpg", quiet)


def test_a_backup_names_the_uploads_that_it_could_not_find(owner, tmp_path):
    default_storage.delete(name := Photo.objects.get(name="a.jpg").upload.name)
    assert backup.write(tmp_path / "backup.zip", quiet).lost_uploads == [name]


@pytest.mark.parametrize("part", ["", "uploads"])
@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_no_backup_is_written_while_the_files_are_away(file, settings, part, mount_point_stays):
    older, others = file.read_bytes(), set(file.parent.iterdir())
    with (
        outages.unmounted(settings.MEDIA_ROOT / part, mount_point_stays),
        pytest.raises(CommandError, match=r"No backup was written.*missing or empty"),
    ):
        call_command("backup", file)
    assert (file.read_bytes(), set(file.parent.iterdir())) == (older, others)


@pytest.mark.parametrize(
    "lose",
    [
        lambda photo: default_storage.delete(photo.upload.name),
        lambda photo: default_storage.save(photo.upload.name, ContentFile(b"")),
        lambda photo: shutil.rmtree(default_storage.path("previews")),
    ],
    ids=["an upload is missing", "an upload is damaged", "the previews are away"],
)
def test_a_lesser_backup_is_put_beside_the_older_one_until_the_files_are_back(
    owner, tmp_path, settings, lose
):
    photo, file = Photo.objects.get(name="a.jpg"), tmp_path / "backup.zip"
    photo.thumbnail = previews.save_thumbnail(photo, scene(1))
    photo.save()
    backup.write(file, quiet)
    older = file.read_bytes()
    lose(photo)
    with pytest.raises(CommandError, match="was not replaced"):
        call_command("backup", file)
    assert file.read_bytes() == older
    assert zipfile.is_zipfile(tmp_path / "backup.incomplete.zip")

    with zipfile.ZipFile(file) as packed:
        packed.extractall(tmp_path / "unpacked")
    shutil.copytree(tmp_path / "unpacked" / "files", settings.MEDIA_ROOT, dirs_exist_ok=True)
    call_command("backup", file)
    assert file.read_bytes() != older
    assert list(tmp_path.glob("*.zip")) == [file]


def test_the_backup_of_a_new_and_empty_home_replaces_no_other(file, settings):
    older = file.read_bytes()
    wipe(settings)
    with pytest.raises(Refused, match="more than this site ever had"):
        backup.write(file, quiet)
    assert file.read_bytes() == older


def test_a_backup_that_lacks_uploads_is_restored_only_on_request(owner, tmp_path, settings):
    default_storage.delete(name := Photo.objects.get(name="a.jpg").upload.name)
    backup.write(tmp_path / "backup.zip", quiet)
    wipe(settings)
    with pytest.raises(Refused, match=r"lacks uploaded photos \(1\)"):
        restore.read(tmp_path / "backup.zip", quiet)
    assert not User.objects.exists()
    assert restore.read(tmp_path / "backup.zip", quiet, allow_lost_uploads=True).lost_files == [name]
    assert not default_storage.exists(name)  # It is lost, and storage is not away.


def test_restore_refuses_a_site_that_has_data(file, owner):
    make_photo(owner)
    before = every_row()
    with pytest.raises(Refused, match="already has data"):
        restore.read(file, quiet)
    assert every_row() == before


def test_what_was_deleted_before_a_backup_can_be_undone_after_the_restore(owner, tmp_path, settings):
    photo = make_photo(owner, tags=["last"])
    with editing(owner) as edit:
        edit.delete(photo.taggings.all())
        edit.summary = "Removed the newest tagging"
    backup.write(tmp_path / "backup.zip", quiet)
    wipe(settings)
    restore.read(tmp_path / "backup.zip", quiet)

    give(owner, [Photo.objects.get(name="a.jpg")], "newer")
    history.undo(owner, Action.objects.get(summary="Removed the newest tagging").pk)
    assert tags_of(photo) == ["last"]
    assert "newer" in tags_of(Photo.objects.get(name="a.jpg"))


def add_file(name):
    def change(members, manifest):
        members[f"files/{name}"] = b"x"
        manifest["files"] += 1

    return lambda file: repack(file, change)


def edit_table(name, change):
    def rewrite(members, manifest):
        label = f"annotation.{name}"
        member, types = archive.table_member(label), manifest["tables"][label]["types"]
        rows = list(copy_format.read(io.BytesIO(members[member]), types))
        copy_format.write(change(rows), types, output := io.BytesIO())
        members[member] = output.getvalue()

    return lambda file: repack(file, rewrite)


def climbing(rows):
    return [["../a.jpg" if str(value).startswith("uploads/") else value for value in row] for row in rows]


def replace_bytes(old, new):
    return lambda file: file.write_bytes(file.read_bytes().replace(old, new))


def cut_a_table(members, _):
    member = archive.table_member("annotation.tagging")
    members[member] = members[member][:-9]


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[content.index(b"JFIF") + 100] ^= 1
    file.write_bytes(content)


DAMAGE = {
    "cut short": (lambda file: file.write_bytes(file.read_bytes()[:-200]), "cut short"),
    "a flipped bit": (flip_a_bit, "damaged"),
    "a path that climbs": (add_file("../../escaped"), "file name"),
    "an absolute path": (add_file("/escaped"), "file name"),
    "compressed": (lambda file: repack(file, lambda *_: None, zipfile.ZIP_DEFLATED), "not packed as"),
    "a later format": (lambda file: repack(file, lambda _, m: m.update(format=3)), "newer version"),
    "a later schema": (
        lambda file: repack(file, lambda _, m: m["migrations"].append(["annotation", "9999"])),
        "newer version",
    ),
    "a changed letter in a table": (replace_bytes(b"beach", b"peach"), "damaged.*CRC"),
    "a table cut short": (lambda file: repack(file, cut_a_table), "damaged"),
    "a row too few": (edit_table("tagging", lambda rows: rows[1:]), "does not have"),
    "a row twice": (edit_table("tagging", lambda rows: [rows[1], *rows[1:]]), "damaged"),
    "a row that points nowhere": (edit_table("user", lambda rows: [[-9, *rows[0][1:]]]), "damaged"),
    "a row that climbs": (edit_table("photo", climbing), "file name"),
}


@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_or_hostile_backup_is_refused_and_leaves_nothing(file, settings, damage, message):
    wipe(settings)
    before = every_row()
    damage(file)
    with pytest.raises((Refused, FormatError), match=message):
        restore.read(file, quiet)
    assert every_row() == before
    assert not settings.MEDIA_ROOT.exists()


def test_an_interrupted_restore_leaves_nothing(owner, tmp_path, settings):
    with put(tmp_path / "b.jpg", jpeg(2)).open("rb") as second:
        uploads.store(owner, second, "b.jpg")
    backup.write(tmp_path / "backup.zip", quiet)
    wipe(settings)

    def interrupt(stage, done, total):
        if (stage, done) == ("Restoring the files", 1):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        restore.read(tmp_path / "backup.zip", interrupt)
    assert not User.objects.exists()
    assert [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()] == []


def test_ctrl_c_within_a_table_is_not_taken_for_damage(file, settings, monkeypatch):
    wipe(settings)
    read = zipfile.ZipExtFile.read

    def interrupt(member, size=-1):
        if member.name == archive.table_member("annotation.tagging"):
            raise KeyboardInterrupt
        return read(member, size)

    monkeypatch.setattr(zipfile.ZipExtFile, "read", interrupt)
    with pytest.raises(KeyboardInterrupt):
        restore.read(file, quiet)
    assert not User.objects.exists()


@pytest.mark.sqlite_only
def test_a_number_too_wide_for_postgresql_comes_back_on_sqlite(owner, tmp_path, settings):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite stores such a number.")
    Photo.objects.update(width=1 << 40)
    backup.write(tmp_path / "backup.zip", quiet)
    wipe(settings)
    restore.read(tmp_path / "backup.zip", quiet)
    assert set(Photo.objects.values_list("width", flat=True)) == {1 << 40}


def test_earlier_names_marks_and_a_history_with_gaps_come_back_and_still_work(owner, settings, tmp_path):
    tagger = make_actor("tagger", owner.collection, Role.TAGGER)
    kept, gone = make_photo(owner, tags=["Things|Car", "Anna"]), make_photo(owner)
    type_in(tagger, kept, "sea")
    type_in(tagger, gone, "sea")
    first, second = Action.objects.filter(user=tagger.user).order_by("id")
    renaming = rename("Car", "Auto")(owner)
    mark(owner, "Anna")
    delete("Anna")(owner)
    decisions.mark_complete(owner, [kept.pk])
    decisions.trash(owner, [gone.pk])
    trash.empty(owner)
    accounts.remove(owner.user, tagger.user.pk)
    backup.write(tmp_path / "backup.zip", quiet)
    before = every_row()
    wipe(settings)

    restore.read(tmp_path / "backup.zip", quiet)

    assert every_row() == before
    assert (exported(owner, "Things|Car"), exported(owner, "Anna")) == (["Things|Auto"], [])
    assert not Action.objects.filter(pk=second.pk).exists()
    history.undo(owner, first.pk)
    history.undo(owner, renaming.pk)
    assert tags_of(kept) == ["Things|Car"]
