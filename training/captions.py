"""Keywords for Flickr8k's photos, derived from their ten captions. They are incomplete."""

import csv
import re
from collections import defaultdict
from pathlib import Path

from training.datasets import DataSet, views_of

WORDS_FILE = Path(__file__).with_name("data") / "caption_words.txt"
_ENDINGS = {"en": "s|es|ing|ed", "de": "e|en|er|ern|es|em|n|s"}


def keywords() -> list[dict[str, list[str]]]:
    """Return, for each keyword and language, the keyword and then the other words that imply it."""
    lines = WORDS_FILE.read_text(encoding="utf-8").splitlines()
    sides = (line.split(" ; ") for line in lines if not line.startswith("#"))
    return [{"en": english.split(", "), "de": german.split(", ")} for english, german in sides]


def load(data: Path, split: str, limit: int | None = None) -> DataSet:
    """Load the "train" or "test" photos, with English keywords."""
    files, tags = read_keywords(data, split, limit)
    return DataSet(files, tags, views_of(data, files))


def read_keywords(data: Path, split: str, limit: int | None = None) -> tuple[list[Path], list[list[str]]]:
    """Return the split's files and their keywords, without vectors."""
    captions: dict[str, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    with (data / f"flickr8k/{split}-captions.csv").open(newline="", encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            captions[row["file"]][row["language"]] += f"{row['caption'].lower()} . "
    patterns = {
        words["en"][0]: {
            language: re.compile(rf"\b({'|'.join(forms).lower()})({_ENDINGS[language]})?\b")
            for language, forms in words.items()
        }
        for words in keywords()
    }
    names = list(captions)[:limit]
    tags = [
        [
            keyword
            for keyword, by_language in patterns.items()
            if any(pattern.search(captions[name][language]) for language, pattern in by_language.items())
        ]
        for name in names
    ]
    return [data / "flickr8k" / name for name in names], tags
