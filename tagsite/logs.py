"""Log lines, as text or as JSON, without the secrets that some addresses hold."""

import logging
import re

from pythonjsonlogger.json import JsonFormatter

_SECRET_IN_A_LINK = re.compile(r"((?:/|%2F)(?:join|reset)(?:/|%2F))[\w/%=-]+", re.IGNORECASE)
_PASSWORD_IN_A_URL = re.compile(r"(://[^\s:/@\"]*:)[^\s/\"]+(?=@)")


class Plain(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        return _redacted(super().format(record))


class Json(JsonFormatter):
    def __init__(self) -> None:
        fields = ["levelname", "name", "message", "process"]
        super().__init__(fields, rename_fields={"levelname": "level", "name": "logger"}, timestamp="time")

    def format(self, record: logging.LogRecord) -> str:
        vars(record).pop("request", None)  # Django's object, with the query string in its name
        return _redacted(super().format(record))


def _redacted(line: str) -> str:
    return _PASSWORD_IN_A_URL.sub(r"\1***", _SECRET_IN_A_LINK.sub(r"\1***", line))
