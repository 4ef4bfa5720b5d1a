"""Going through a log of ranks or clicks once, keeping only what counts for the collection."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from sys import intern

from annotation.engine.fiksvm.relevance import normalised
from annotation.formats.errors import quoted
from annotation.formats.query_logs import Hit
from annotation.formats.tables import Problem
from annotation.services.access import Actor
from annotation.services.errors import Refused
from annotation.services.importing.query_matching import NO_SUCH_PHOTO, PhotoStems, query_key
from annotation.services.summaries import Summary
from annotation.services.work.job_runner import Progress

MAX_KEPT = 2_000_000  # of one log's entries, which are held in memory
LISTED_A_REASON = 10

_UNREADABLE, _NO_PHOTO, _NO_TAG = "lines unreadable", "entries for no photo here", "entries for no tag here"


@dataclass
class Tally:
    """A log has too many lines to list all that are passed over."""

    name: str
    summary: Summary = field(default_factory=Summary)
    digest: int = 0
    engines: set[str] = field(default_factory=set)

    def pass_over(self, label: str, line: int, text: str, reason: object) -> None:
        self.summary.counts[label] += 1
        if self.summary.counts[label] <= LISTED_A_REASON:
            self.summary.report(f"{self.name}, line {line}", f"{quoted(text)}: {reason}" if text else reason)
        elif self.summary.counts[label] == LISTED_A_REASON + 1:
            self.summary.report(self.name, f"Further {label} are counted, but not listed.")

    def take_in(self, hit: Hit) -> None:
        self.summary.counts["entries read"] += 1
        self.engines.add(hit.engine)
        # A sum, so that the order of the lines makes no difference.
        content = f"{hit.photo}\t{hit.query}\t{hit.number}\t{hit.engine}".encode(errors="replace")
        self.digest += int.from_bytes(hashlib.blake2b(content, digest_size=16).digest())


def readable(entries: Iterable[Hit | Problem], tally: Tally, progress: Progress) -> Iterator[Hit]:
    for number, entry in enumerate(entries):
        if not number % 20_000:
            progress(f"Reading {tally.name}", entry.line, 0)
        if isinstance(entry, Problem):
            tally.pass_over(_UNREADABLE, entry.line, "", entry.message)
        else:
            line, photo, query, value, engine = entry
            hit = Hit(line, photo, query_key(query), value, normalised(engine))
            tally.take_in(hit)
            yield hit


def by_photo(
    actor: Actor, hits: Iterable[Hit], queries: Container[str] | None, tally: Tally
) -> dict[int, list[Hit]]:
    """Keeps only those of the collection's photos, and with `queries` only those of these."""
    stems, kept = PhotoStems(actor), list[Hit]()
    for line, photo, query, number, engine in hits:
        if not stems.may_know(photo):
            tally.pass_over(_NO_PHOTO, line, photo[-60:], NO_SUCH_PHOTO)
        elif queries is not None and query not in queries:
            tally.pass_over(_NO_TAG, line, query, "This is none of the collection's own tags.")
        elif len(kept) < MAX_KEPT:
            kept.append(Hit(line, intern(photo), intern(query), number, intern(engine)))
        else:
            raise Refused(
                f"More than {MAX_KEPT:,} entries of {quoted(tally.name)} count here. Split the file."
            )
    photos, found = stems.find_all({hit.photo for hit in kept}), defaultdict(list)
    for hit in kept:
        if isinstance(photo_id := photos[hit.photo], int):
            found[photo_id].append(hit)
        else:
            tally.pass_over(_NO_PHOTO, hit.line, hit.photo[-60:], photo_id)
    return found


def for_one_tag(
    hits: Mapping[int, list[Hit]], tags: Mapping[str, list[int]], tally: Tally
) -> dict[int, list[Hit]]:
    kept = defaultdict(list)
    for photo_id, own in hits.items():
        for hit in own:
            if (count := len(tags.get(hit.query, ()))) != 1:
                reason = f"It fits {count} tags." if count else "Too few photos have it to make it a tag."
                tally.pass_over(_NO_TAG, hit.line, hit.query, reason)
            elif hit.number:
                kept[photo_id].append(hit)
            else:
                tally.summary.counts["entries with no click"] += 1
    return kept
