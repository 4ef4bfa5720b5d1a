"""How often automatic tags are right on the test sets, and how much of the truth they cover.

python -m benchmarks.automatic DATA_FOLDER
"""

import argparse
from pathlib import Path

import benchmarks.home  # noqa: F401

from annotation.services.edits import editing
from annotation.services.learning import automatic
from annotation.services.tagging import scopes
from benchmarks import filling
from benchmarks.datasets import load

SETS = {
    "Corel5k": ("corel5k/train.csv", "corel5k/test.csv"),
    "MIRFLICKR concepts": ("mirflickr/train-concepts.csv", "mirflickr/test-concepts.csv"),
}


def measure(data: Path, name: str) -> None:
    train, test = (load(data, table) for table in SETS[name])
    actor = filling.new_collection(name)
    ids = filling.add_words(actor, sorted({tag for tags in train.tags for tag in tags}))
    known, new = filling.add_photos(actor, train.embeddings), filling.add_photos(actor, test.embeddings)
    filling.add_taggings(actor, known, [[ids[tag] for tag in tags] for tags in train.tags])
    with editing(actor) as edit:
        scopes.mark_judged(edit, known, ids.values())
    filling.learn(actor)
    truth = {(photo, ids.get(tag)) for photo, tags in zip(new, test.tags, strict=True) for tag in tags}
    for precision in (0.95, 0.9, 0.8):  # Each adds to the last.
        automatic.choose(actor, precision)
        filling.rescore(actor)
        applied = set(automatic.machine_taggings(actor.collection).values_list("photo_id", "tag_id"))
        right, photos = len(applied & truth), len({photo for photo, _ in applied})
        print(
            f"| {name} | {precision:.0%} | {len(applied)} | {right / max(len(applied), 1):.1%}"
            f" | {right / len(truth):.0%} | {photos / len(new):.0%} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print(
        "| test set | asked for | tags applied | right | of all true tags | of the photos |"
        + "\n|"
        + "---|" * 6
    )
    for name in SETS:
        measure(data, name)


if __name__ == "__main__":
    main()
