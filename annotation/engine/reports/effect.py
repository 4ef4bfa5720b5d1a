"""What a change of settings would do, measured on the same held-out photos as the settings in force."""

import numpy as np

from annotation.engine.reports.exam import Exam, truth_caveat
from annotation.engine.reports.findings import Column, Findings, Table
from annotation.engine.reports.intervals import estimate
from annotation.engine.reports.selection import MEASURES, UNJUDGED
from annotation.engine.reports.study import require_photos


def measure(now: Exam, proposed: Exam, with_start_tag: bool) -> Findings:
    now, proposed = now.reportable(), proposed.reportable()
    _, ours, theirs = np.intersect1d(now.photo_ids, proposed.photo_ids, return_indices=True)
    now, proposed = now.take(ours), proposed.take(theirs)
    require_photos(now.shoots, "tagged photos that can be held out")

    before, after = now.measure(now.served), proposed.measure(proposed.served)
    gain = estimate("gain", proposed.tally(proposed.served).f - now.tally(now.served).f, now.shoots)
    if all(map(np.array_equal, map(np.sort, now.served), map(np.sort, proposed.served))):
        summary = "These settings select the same tags as the ones in force."
    else:
        verdict = "better" if gain["gain"] > 0 else "worse"
        if abs(gain["gain"]) <= gain["gain_interval"]:
            verdict = "about as well"
        summary = (
            f"These settings do {verdict}: mF changes by {gain['gain']:+.3f} ± {gain['gain_interval']:.3f},"
            f" with {after['tags_per_photo']:.1f} tags a photo in place of {before['tags_per_photo']:.1f}."
        )
    if after[UNJUDGED.key] > before[UNJUDGED.key] + 1:
        summary += " But many of them are words that nobody has judged, and mF is blind to those."
    rows = [
        {"settings": "In force", "strategy": now.strategy} | before,
        {"settings": "These", "strategy": proposed.strategy} | after,
    ]
    columns = [
        Column("settings", "Settings", "text"),
        Column("strategy", "Strategy", "text"),
        *MEASURES,
        UNJUDGED,
    ]
    start = ", each with one of its tags to start from" if with_start_tag else ""
    measured_on = [
        f"Measured on {len(ours):,} held-out photos{start}.",
        truth_caveat(now.answers.ground_truth),
    ]
    return Findings(summary, measured_on, gain, [Table("effect", "", "", columns, rows)])
