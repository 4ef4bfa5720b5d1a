"""Working on many rows at once: batches, and raw SQL where the ORM takes longer than the database."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.models.expressions import RawSQL

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")

# Well under the number of parameters that SQLite takes in one statement.
BATCH_SIZE = 2000
# SQLite takes 32,766.
_MAX_VALUES_PER_STATEMENT = 20_000
_NATIVE = (
    (models.IntegerField, int),
    (models.BooleanField, bool),
    (models.CharField | models.TextField, str),
)


def batched(items: Iterable[T], size: int = BATCH_SIZE) -> Iterator[list[T]]:
    """Split the items into lists of that size. Python 3.11 lacks `itertools.batched`."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def run(statement: str, values: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    """Execute a statement, and return its rows."""
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


def id_array(statement: str, values: Sequence[Any] = ()) -> "np.ndarray":
    """Return the ids that a statement selects as `id`, in no order. They come as one text, for speed."""
    import numpy as np  # Every command imports this module, and few need NumPy.

    joined = "group_concat(id)" if connection.vendor == "sqlite" else "string_agg(id::text, ',')"
    [(ids,)] = run(f"SELECT {joined} FROM ({statement}) found", values)
    return np.fromstring(ids or "", np.int64, sep=",")


def integer_columns(statement: str, values: Sequence[Any], width: int) -> "np.ndarray":
    """Run a query, and return its columns as (width, n) integers."""
    import numpy as np

    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return np.fromiter(cursor, np.dtype((np.int64, (width,)))).T


def join_ids(ids: Iterable[int]) -> str:
    """The ids as they go between the brackets of `IN ()`."""
    return ",".join(map(str, map(int, ids))) or "NULL"


def among(ids: Iterable[int]) -> RawSQL:
    """The ids as raw SQL for `filter(pk__in=…)`, which would check and convert each several times."""
    return RawSQL(join_ids(ids), ())


def insert(
    model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]], ending: str = ""
) -> list[tuple[Any, ...]]:
    """Insert rows of values as the database takes them. Returns what the statement's `ending` asks for."""
    quote, returned = connection.ops.quote_name, []
    start = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))}) VALUES"
    one_row = f"({', '.join(['%s'] * len(columns))})"
    for batch in batched(rows, _MAX_VALUES_PER_STATEMENT // len(columns)):
        values = [value for row in batch for value in row]
        returned += run(f"{start} {', '.join([one_row] * len(batch))} {ending}", values)
    return returned


def insert_named(model: type[models.Model], rows: Sequence[dict[str, Any]]) -> list[int]:
    """Insert rows as `values()` gives them, also after JSON, and return their ids.

    Each default is computed once for all rows.
    """
    fields = model._meta.local_concrete_fields
    given = {field.attname: converter(field) for field in fields if field.attname in rows[0]}
    defaults = {
        field.attname: converter(field)(field.get_default())
        for field in fields
        if field.attname not in given and not field.primary_key
    }
    values = ([*(convert(row[name]) for name, convert in given.items()), *defaults.values()] for row in rows)
    ids = [pk for (pk,) in insert(model, [*given, *defaults], values, "RETURNING id")]
    # New ids rise in the order of the rows, which `RETURNING` does not promise to keep.
    return [row["id"] for row in rows] if "id" in given else sorted(ids)


def update_each(model: type[models.Model], rows: Sequence[dict[str, Any]]) -> None:
    """Set other values in each row, in order. The rows have an `id`, and all name the same columns."""
    quote, columns = connection.ops.quote_name, [name for name in rows[0] if name != "id"]
    settings = ", ".join(f"{quote(name)} = %s" for name in columns)
    with connection.cursor() as cursor:
        values = [[row[name] for name in (*columns, "id")] for row in rows]
        cursor.executemany(f"UPDATE {quote(model._meta.db_table)} SET {settings} WHERE id = %s", values)


def converter(field: models.Field) -> Callable[[Any], Any]:
    """A function from the field's value, as Python or JSON has it, to what the database takes."""
    database = connections[DEFAULT_DB_ALIAS]  # The `connection` proxy is slow to use for every value.
    stored_as, is_json = getattr(field, "target_field", field), isinstance(field, models.JSONField)
    native = next((kind for fields, kind in _NATIVE if isinstance(stored_as, fields)), None)

    def convert(value: Any) -> Any:
        if type(value) is native or (value is None and field.null):
            return value
        return json.dumps(value) if is_json else field.get_db_prep_save(field.to_python(value), database)

    return convert
