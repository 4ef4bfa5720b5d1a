from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from annotation.management.base import CollectionCommand
from annotation.models.files import PhotoFile
from annotation.services.browsing import place_lists
from annotation.services.browsing.search import Criteria, Search
from annotation.services.core import access
from annotation.services.photos import place_lookup
from annotation.services.tags import places


class Command(CollectionCommand):
    help = "Lists the places that are suggested for the photos, or accepts them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--accept", action="store_true", help="give each photo its suggested place")
        parser.add_argument("--search", metavar="TEXT", help="accept only for the photos that this finds")

    def run(self, actor: access.Actor, **options: Any) -> None:
        if options["search"] is not None and not options["accept"]:
            raise CommandError("--search goes with --accept.")
        place_lookup.update(actor.collection, self.progress)
        self.progress.close()
        if actor.collection.files.filter(stamp__endswith=" upgraded", state=PhotoFile.State.PRESENT).exists():
            self.note("Some files have not been read since the upgrade. `tagsite rescan` finds their places.")
        if options["accept"]:
            found = None if options["search"] is None else Search(actor, Criteria(q=options["search"])).ids()
            action = places.accept_all(actor, found)
            self.stdout.write(f"{action.summary}." if action else "No place is suggested there.")
            return
        for place in place_lists.suggested(actor, max(1, actor.collection.places.count())):
            self.stdout.write(f"{place.photo_count:>7,}  {'|'.join(place.tag.path)}")
        if reason := places.left_out(actor):
            self.note(reason)
        waiting = places.count_waiting(actor)
        self.note(f"Photos that wait for a place: {waiting:,}. Names are from GeoNames (CC BY 4.0).")
