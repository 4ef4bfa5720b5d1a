"""The library's verdicts on the shortlisted tags. Every array is (B, C), and leaves the photo itself out.

A tally gives each library photo a weight, and gives a tag the weights of the photos that carry it.
"""

import numpy as np

from annotation.engine.scorers.learned.shortlist import Shortlist
from annotation.engine.scorers.learned.verdicts import Tally


class Tallies:
    def __init__(self, tags: Shortlist) -> None:
        weights = tags.weights
        in_look, in_time, in_own = (
            circle.tallier(tags.numbers, tags.columns) for circle in (weights.look, weights.time, weights.own)
        )
        own = in_own(weights.is_own)
        self.own = Tally(*own)  # what the photo's own row adds to sums over the library
        described = tags.verdicts.among_described.at(tags.columns)
        self.described = Tally(*(described - own * weights.own.described).clip(0))
        self.overall = Tally(*(described + tags.verdicts.among_others.at(tags.columns) - own).clip(0))
        self.alike = {name: Tally(*in_look(kernel)) for name, kernel in weights.alike.items()}
        self.alike_in_company = Tally(*in_look(tags.company.alike))
        self.in_time = {name: Tally(*in_time(kernel)) for name, kernel in weights.times.items()}
        self.in_group = {
            name: Tally(*(groups.tally(tags.columns) - own * groups.holds_own).clip(0))
            for name, groups in tags.groups.items()
        }

    @property
    def experience(self) -> np.ndarray:
        return self.overall.yes + self.overall.refused + self.overall.hinted + self.overall.either / 10
