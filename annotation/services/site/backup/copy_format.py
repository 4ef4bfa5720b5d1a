"""PostgreSQL's binary COPY format, in which a backup holds its tables, for databases that lack it.

It is a header, the rows, and a trailer. A row is the number of its values, and then each value's length
(-1 for NULL) and bytes. All numbers are big-endian.
"""

import json
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import IO, Any, NamedTuple

from django.db import models

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = b"\xff\xff"
_NULL = b"\xff\xff\xff\xff"
_WIDTH, _LENGTH = struct.Struct(">h"), struct.Struct(">i")
_INTERVAL = struct.Struct(">qii")  # microseconds, days and months
_EPOCH, _MICROSECOND = datetime(2000, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


class _Codec(NamedTuple):
    encode: Callable[[Any], bytes]
    decode: Callable[[bytes], Any]


def _number(layout: str) -> _Codec:
    packing = struct.Struct(layout)
    return _Codec(packing.pack, lambda stored: packing.unpack(stored)[0])


def _decode_interval(stored: bytes) -> timedelta:
    microseconds, days, _ = _INTERVAL.unpack(stored)  # Django stores no months.
    return timedelta(days, microseconds=microseconds)


_BIGINT = _number(">q")
_CODECS = {
    "smallint": _number(">h"),
    "integer": _number(">i"),
    "bigint": _BIGINT,
    "float8": _number(">d"),
    "boolean": _number("?"),
    "text": _Codec(str.encode, bytes.decode),
    "bytea": _Codec(bytes, bytes),
    "jsonb": _Codec(lambda value: b"\1" + json.dumps(value).encode(), lambda stored: json.loads(stored[1:])),
    "timestamptz": _Codec(
        lambda time: _BIGINT.encode((time - _EPOCH) // _MICROSECOND),
        lambda stored: _EPOCH + _BIGINT.decode(stored) * _MICROSECOND,
    ),
    "interval": _Codec(lambda span: _INTERVAL.pack(span // _MICROSECOND, 0, 0), _decode_interval),
}
# A subclass comes before its base.
_TYPES = (
    (models.BigIntegerField, "bigint"),
    (models.SmallIntegerField, "smallint"),
    (models.IntegerField, "integer"),
    (models.FloatField, "float8"),
    (models.BooleanField, "boolean"),
    (models.CharField | models.TextField | models.FileField, "text"),
    (models.BinaryField, "bytea"),
    (models.JSONField, "jsonb"),
    (models.DateTimeField, "timestamptz"),
    (models.DurationField, "interval"),
)


def type_of(field: models.Field) -> str:
    """PostgreSQL's name for the type of the field's values."""
    if isinstance(field, models.ForeignKey):
        return type_of(field.target_field)
    for kind, name in _TYPES:
        if isinstance(field, kind):
            return name
    raise NotImplementedError(f"A backup cannot hold {field} yet.")


def write(rows: Iterable[Sequence[Any]], types: Sequence[str], output: IO[bytes]) -> int:
    """Write the rows, and return how many there were."""
    encoders, width, count = [_CODECS[name].encode for name in types], _WIDTH.pack(len(types)), 0
    output.write(_HEADER)
    for row in rows:
        parts = [width]
        for encode, value in zip(encoders, row, strict=True):
            if value is None:
                parts.append(_NULL)
            else:
                stored = encode(value)
                parts += _LENGTH.pack(len(stored)), stored
        output.write(b"".join(parts))
        count += 1
    output.write(_TRAILER)
    return count


def read(source: IO[bytes], types: Sequence[str]) -> Iterator[list[Any]]:
    """Yield the rows. Raises `ValueError` or `OverflowError` for what is not in this format."""
    decoders, width, take = [_CODECS[name].decode for name in types], _WIDTH.pack(len(types)), source.read
    if take(len(_HEADER)) != _HEADER:
        raise ValueError("a table lacks its header")
    try:
        while (start := take(2)) == width:
            row = []
            for decode in decoders:
                [length] = _LENGTH.unpack(take(4))
                row.append(None if length == -1 else decode(take(length)))
            yield row
    except struct.error as error:
        raise ValueError("a row is cut short, or not of its table's types") from error
    if start != _TRAILER or take(1):
        raise ValueError("a table does not end where its rows do")
