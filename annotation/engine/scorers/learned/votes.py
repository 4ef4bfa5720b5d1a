"""The library's verdicts on the shortlisted tags. Every array is (B, C), and leaves the photo itself out.

A tally gives each library photo a weight, and gives a tag the weights of the photos that carry it.
"""

from annotation.engine.scorers.learned.label_index import VoteSums
from annotation.engine.scorers.learned.shortlist import Shortlist


class Votes:
    def __init__(self, tags: Shortlist) -> None:
        neighbours = tags.neighbours
        in_look, in_time, in_own = (
            circle.counter(tags.numbers, tags.columns)
            for circle in (neighbours.look, neighbours.time, neighbours.own)
        )
        own = in_own(neighbours.is_own)
        self.own = VoteSums(*own)  # what the photo's own row adds to sums over the library
        described = tags.labels.among_described.at(tags.columns)
        self.described = VoteSums(*(described - own * neighbours.own.described).clip(0))
        self.overall = VoteSums(*(described + tags.labels.among_others.at(tags.columns) - own).clip(0))
        self.alike = {name: VoteSums(*in_look(kernel)) for name, kernel in neighbours.alike.items()}
        self.alike_with_start_tags = VoteSums(*in_look(tags.cooccurrence.alike))
        self.in_time = {name: VoteSums(*in_time(kernel)) for name, kernel in neighbours.times.items()}
        self.in_group = {
            name: VoteSums(*(groups.sums_at(tags.columns) - own * groups.holds_own).clip(0))
            for name, groups in tags.groups.items()
        }
