"""The database's text index of file names, titles, captions and folders: FTS5 on SQLite, GIN on PostgreSQL.

Words are split and folded here, so both databases find the same, whatever their locale. Each edit rewrites
the `PhotoWords` of the photos whose texts it changed, and the database's index follows that table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from django.db import DatabaseError, connection, transaction

from annotation.formats.search_words import words_of
from annotation.models import Collection
from annotation.models.search import PhotoWords
from annotation.services.core import access, sql
from annotation.services.core.edits import Edit, editing

if TYPE_CHECKING:
    import numpy as np

# Raise it, beside a migration, when texts would give other words. The upgrade then indexes them anew.
VERSION = 1
MAX_WORDS_PER_TEXT = 3000  # PostgreSQL tells 16,383 positions apart.

# These are in no word, and both databases take them for letters.
_WHOLE_NAME, _IN_NAME, _END_OF_TEXT = "§", "¶", "·"
_MAX_WHOLE_NAME_LENGTH = 300

_TEXTS = ("photo.name", "photo.title", "photo.caption", "coalesce(folder.label, '')")
_PHOTOS = "annotation_photo photo LEFT JOIN annotation_folder folder ON folder.id = photo.folder_id"
_MADE_FROM = "md5({})".format(" || '\x1f' || ".join([f"'{VERSION}'", *_TEXTS]))
_TABLE, _FTS = "annotation_photowords", "photo_words_fts"
_WITH_STORED = f"LEFT JOIN {_TABLE} stored ON stored.photo_id = photo.id"
_ADD = f"INSERT INTO {_FTS} (rowid, words) VALUES (new.photo_id, new.words);"
_REMOVE = f"INSERT INTO {_FTS} ({_FTS}, rowid, words) VALUES ('delete', old.photo_id, old.words);"
_TRIGGERS = {"INSERT": _ADD, "DELETE": _REMOVE, "UPDATE": _REMOVE + _ADD}


@dataclass(frozen=True)
class Phrase:
    """Words in a row, as `words_of` gives them. They hold nothing that a database reads as syntax."""

    words: Sequence[str]
    is_open: bool = False  # The last word may go on.

    def in_a_name(self) -> "Phrase":
        """The same words, within a file name or a title."""
        return Phrase([_IN_NAME + word for word in self.words])

    def as_whole_name(self) -> "Phrase":
        """The same words, as all of a file name or a title."""
        return Phrase([(_WHOLE_NAME + _WHOLE_NAME.join(self.words))[:_MAX_WHOLE_NAME_LENGTH]])


def photos_with(phrase: Phrase, among: Sequence[int] | None = None) -> "np.ndarray":
    """Return the ids of the photos that have the phrase, in all collections or `among` a few photos."""
    if connection.vendor == "sqlite":
        query = f'"{" ".join(phrase.words)}"' + "*" * phrase.is_open
        statement = f"SELECT rowid AS id FROM {_FTS} WHERE {_FTS} MATCH %s"
        if among is not None:  # Without the plus, it would search once for each photo.
            statement += f" AND +rowid IN ({sql.join_ids(among)})"
    else:
        query = " <-> ".join(f"'{word}'" for word in phrase.words) + ":*" * phrase.is_open
        statement = f"SELECT photo_id AS id FROM {_TABLE} WHERE (words @@ %s::tsquery)"
        if among is not None:  # IS TRUE keeps it from the index of words.
            statement += f" IS TRUE AND photo_id IN ({sql.join_ids(among)})"
    return sql.id_array(statement, [query])


def after_edit(edit: Edit) -> None:
    _update("photo.collection_id = %s AND photo.revision = %s", [edit.collection.pk, edit.revision])


def install(**_: Any) -> None:
    """Make the index if it is missing, and add the photos that it lacks. Call it after migrations.

    No migration can: a new database runs none, and SQLite drops the triggers of a table that one remakes.
    """
    if _TABLE not in connection.introspection.table_names():
        return
    with transaction.atomic():
        _update("true")
        _create_index()  # Last, since a whole index is made many times quicker than one that grows.


def erase_deleted() -> None:
    """Remove deleted photos' words from SQLite's index, which until then only marks them as deleted."""
    if connection.vendor == "sqlite":
        _command("optimize")


def repair(collection: Collection) -> int:
    """Correct the collection's entries, and the index if it is damaged. Return how many were wrong."""
    with transaction.atomic():
        wrong = _create_index()
        if connection.vendor == "sqlite" and not _is_sound():
            _command("rebuild")
            wrong += 1
    ids = collection.photos.values_list("id", flat=True)
    for batch in sql.batched(list(ids)):
        if _wrong_among(batch):  # The usual case keeps no tagger waiting.
            with editing(access.operator(collection)) as edit:
                differing = _wrong_among(batch)
                edit.touch_photos(differing)
                PhotoWords.objects.filter(pk__in=differing).delete()
                _update(f"photo.id IN ({sql.join_ids(batch)})")
            wrong += len(differing)
    return wrong


def _wrong_among(photo_ids: list[int]) -> list[int]:
    rows = sql.run(
        f"SELECT photo.id, stored.words, {', '.join(_TEXTS)} FROM {_PHOTOS} {_WITH_STORED}"
        f" WHERE photo.id IN ({sql.join_ids(photo_ids)})"
    )
    return [pk for pk, stored, *texts in rows if stored != _stored(list(_words(*texts)))]


def _update(condition: str, values: Sequence[int] = ()) -> None:
    """Rewrite the words of the photos that meet the SQL condition, if their texts have changed."""
    outdated = sql.run(
        f"SELECT photo.id FROM {_PHOTOS} {_WITH_STORED}"
        f" WHERE {condition} AND coalesce(stored.made_from, '') <> {_MADE_FROM}",
        values,
    )
    replacing = "ON CONFLICT (photo_id) DO UPDATE SET made_from = excluded.made_from, words = excluded.words"
    for batch in sql.batched(pk for (pk,) in outdated):
        rows = sql.run(
            f"SELECT photo.id, {_MADE_FROM}, {', '.join(_TEXTS)} FROM {_PHOTOS}"
            f" WHERE photo.id IN ({sql.join_ids(batch)})"
        )
        words = ((pk, made_from, _stored(list(_words(*texts)))) for pk, made_from, *texts in rows)
        sql.insert(PhotoWords, ("photo_id", "made_from", "words"), words, replacing)


def _words(file_name: str, title: str, caption: str, folder: str | None) -> Iterator[str]:
    name, title_words = words_of(file_name), words_of(title)[:MAX_WORDS_PER_TEXT]
    # "1007" finds DSC01007.
    unpadded = [word.lstrip("0") or word for word in name]
    names = [name, title_words, unpadded if unpadded != name else []]
    texts = [
        *names,
        words_of(caption)[:MAX_WORDS_PER_TEXT],
        words_of(folder or ""),
        *(Phrase(words).in_a_name().words for words in names),
    ]
    for words in filter(None, texts):
        yield from (*words, _END_OF_TEXT)
    for words in filter(None, [name, words_of(PurePosixPath(file_name).stem), title_words]):
        yield from Phrase(words).as_whole_name().words


def _stored(words: list[str]) -> str:
    if connection.vendor == "sqlite":
        return " ".join(words)
    positions: dict[str, list[str]] = {}
    for position, word in enumerate(words, 1):
        positions.setdefault(word, []).append(str(position))
    # As PostgreSQL writes a `tsvector`, so that the two can be compared. It keeps 256 positions of a word.
    return " ".join(f"'{word}':{','.join(positions[word][:256])}" for word in sorted(positions))


def _create_index() -> int:
    """Make what is missing of the database's index. Return 1 if something was."""
    if connection.vendor != "sqlite":
        if sql.run("SELECT to_regclass('photo_words_gin')") != [(None,)]:
            return 0
        connection.check_constraints()  # PostgreSQL indexes no table that has checks pending.
        sql.run(f"CREATE INDEX photo_words_gin ON {_TABLE} USING gin (words)")
        return 1
    names = [_FTS, *(f"{_FTS}_{event}" for event in _TRIGGERS)]
    if {name for (name,) in sql.run("SELECT name FROM sqlite_master")}.issuperset(names):
        return 0
    sql.run(
        f"CREATE VIRTUAL TABLE IF NOT EXISTS {_FTS} USING fts5"
        f"(words, content='{_TABLE}', content_rowid='photo_id', tokenize='ascii', columnsize=0)"
    )
    for event, body in _TRIGGERS.items():
        sql.run(f"CREATE TRIGGER IF NOT EXISTS {_FTS}_{event} AFTER {event} ON {_TABLE} BEGIN {body} END")
    _command("rebuild")
    return 1


def _is_sound() -> bool:
    try:
        with transaction.atomic():
            sql.run(f"INSERT INTO {_FTS} ({_FTS}, rank) VALUES ('integrity-check', 1)")
    except DatabaseError:
        return False
    return True


def _command(name: str) -> None:
    sql.run(f"INSERT INTO {_FTS} ({_FTS}) VALUES (%s)", [name])
