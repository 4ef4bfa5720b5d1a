"""Numbers as spreadsheets save them: with a decimal point or comma, thousands marks, exponents or percent."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from annotation.formats.errors import FormatError, quoted

# Far above any real score, and low enough that no sum or ratio of them overflows.
LARGEST_NUMBER = 1e100
LARGEST_COUNT = 10**15


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands}\s'’])\d{{3}}(?:(?P=mark)\d{{3}})*|\d+|(?=[{decimal}]\d)"
    return re.compile(rf"([-+]?)\s?({whole})(?:[{decimal}](\d*))?(?:[eE]([-+]?\d{{1,3}}))?\s?(%?)")


_BY_DECIMAL_MARK = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def interpretations(text: str) -> dict[str, float]:
    """Parse the text under each decimal mark with which it is a number, as {mark: value}."""
    found = {}
    text = text.replace("−", "-").removeprefix("'")
    for mark, pattern in _BY_DECIMAL_MARK.items():
        if match := pattern.fullmatch(text):
            sign, whole, thousands, fraction, exponent, percent = match.groups("")
            if thousands and exponent:
                continue
            digits = re.sub(r"\D", "", whole)
            found[mark] = float(f"{sign}{digits}.{fraction}e{int(exponent or 0) - 2 * len(percent)}")
    return found


class NumberParser:
    """Reads the numbers of one table. A `sample` of them settles what "1,234" and "1.234" mean."""

    def __init__(self, sample: Iterable[str], separator: str) -> None:
        found = {cell: interpretations(cell) for cell in sample}
        self._marks = {mark for values in found.values() if len(values) == 1 for mark in values}
        self._has_bare_digits = any(cell.isdigit() for cell in found)
        # Spreadsheets separate cells with semicolons where they write a decimal comma.
        self._point_is_likely = separator != ";"

    def parse(self, text: str) -> float:
        values = interpretations(text)
        if not values:
            advice = "Give one, empty the cell, or delete the column."
            raise FormatError(f"{quoted(text)} is not a number. {advice}")
        if len(set(values.values())) == 1:
            value = next(iter(values.values()))
        elif len(self._marks) == 1:
            value = values[next(iter(self._marks))]
        elif not self._marks and "." in text and self._point_is_likely:
            value = values["."]
        else:
            raise _ambiguous(text, values.values())
        if abs(value) > LARGEST_NUMBER:
            raise FormatError(f"{quoted(text)} is too large. Give a number within ±{LARGEST_NUMBER:g}.")
        return value

    def parse_plain(self, cells: Sequence[str]) -> np.ndarray | None:
        """Parse all cells at once, which is far quicker. None unless they are written as programs do."""
        if self._marks != {"."} or "_" in "".join(cells):
            return None
        try:
            values = np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            return None
        return values if (abs(values) <= LARGEST_NUMBER).all() else None

    def parse_count(self, text: str) -> int:
        """Parse a whole number that is not negative, so "1.234" can only be over a thousand."""
        if text.isdecimal() and len(text) < 16:
            return int(text)
        values = {mark: value for mark, value in interpretations(text).items() if value.is_integer()}
        if not values or "%" in text or not 0 <= max(values.values()) <= LARGEST_COUNT:
            raise FormatError(f"{quoted(text)} is not a whole number such as 1 or 250.")
        if len(set(values.values())) == 1 or self._has_bare_digits:
            return int(max(values.values()))
        if len(self._marks) == 1:
            return int(values[next(iter(self._marks))])
        raise _ambiguous(text, values.values())


def _ambiguous(text: str, values: Iterable[float]) -> FormatError:
    either = " or ".join(f"{value:g}" for value in sorted(values))
    advice = "Save the numbers without thousands marks, and with more or fewer than three decimals."
    return FormatError(f"{quoted(text)} may mean {either}. {advice}")
