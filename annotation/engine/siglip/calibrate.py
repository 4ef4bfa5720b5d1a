"""Makes the files in data/ from training photos and their tags. Raise store.RECIPE when they change.

python -m annotation.engine.siglip.calibrate CHECKPOINT_FOLDER DATA_FOLDER {text,vision}
"""

import argparse
import csv
import random
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors import safe_open
from tqdm import tqdm

from annotation.engine.siglip import checkpoint, convert, inputs, towers
from annotation.engine.siglip.encoders import Tower
from annotation.engine.siglip.transformer import Transformer

SAMPLES = 64
# MIRFLICKR's photos up to number 300 are also in the set that fidelity is measured on.
HELD_OUT = {f"im{number}.jpg" for number in range(1, 301)}
FOREIGN_TEXTS = ["ein Hund am Strand", "château", "закат над морем", "夕焼け", "街道", "قطة", "산", "पहाड़"]


def training_rows(data: Path) -> list[tuple[Path, list[str]]]:
    rows = []
    for table in (data / "corel5k/train.csv", data / "mirflickr/train.csv"):
        with table.open(newline="", encoding="utf-8") as stream:
            rows += [(table.parent / row["file"], row["tags"].split("|")) for row in csv.DictReader(stream)]
    random.Random(0).shuffle(rows)
    return [(file, tags) for file, tags in rows if file.name not in HELD_OUT]


def text_samples(folder: Path, data: Path) -> list[np.ndarray]:
    tag_lists = [tags for _, tags in training_rows(data) if tags[0]][: SAMPLES - len(FOREIGN_TEXTS)]
    texts = [
        [tags[0], f"a photo of {tags[-1]}.", f"this is a photo of {', '.join(tags)}."][index % 3]
        for index, tags in enumerate(tag_lists)
    ]
    tokenizer = inputs.load_tokenizer(folder / checkpoint.TOKENIZER.name)
    table = safe_open(folder / checkpoint.WEIGHTS.name, "numpy").get_tensor(convert.TOKEN_TABLE)
    return [table[inputs.token_ids(tokenizer, text)] for text in texts + FOREIGN_TEXTS]


def photo_samples(data: Path) -> list[np.ndarray]:
    return [inputs.patches(Image.open(file).convert("RGB")) for file, _ in training_rows(data)[:SAMPLES]]


def measure_ranges(
    model: Transformer, build: Callable[[Transformer], None], samples: Iterable[np.ndarray]
) -> dict[str, np.ndarray]:
    """The rows of a `Ranges` for the input of each linear layer."""
    build(model)
    names = list(model.linear_inputs)
    for name, value in model.linear_inputs.items():
        model.graph.output(name, value)
    session = Tower(model.graph.serialise()).session
    seen: dict[str, list] = {name: [] for name in names}
    for sample in samples:
        for name, x in zip(names, session.run(names, {"rows": sample}), strict=True):
            seen[name].append([x.mean(axis=0), np.square(x).mean(axis=0), x.min(axis=0), x.max(axis=0)])
    ranges = {}
    for name in names:
        means, squares, lows, highs = np.swapaxes(seen[name], 0, 1)
        mean = means.mean(axis=0)
        deviation = np.sqrt((squares.mean(axis=0) - mean**2).clip(0))
        # A high power leans toward the largest peak without letting one sample decide.
        peak = np.mean(np.maximum(highs - mean, mean - lows) ** 4, axis=0) ** 0.25
        ranges[name] = np.array([mean, deviation, peak], np.float16)
    return ranges


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the activation ranges that int8 needs.")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("tower", choices=["text", "vision"])
    arguments = parser.parse_args()
    model = Transformer(convert.reader(arguments.checkpoint / checkpoint.WEIGHTS.name, arguments.tower))
    if arguments.tower == "text":
        ranges = measure_ranges(
            model, towers.text_tower, tqdm(text_samples(arguments.checkpoint, arguments.data))
        )
    else:
        ranges = measure_ranges(
            model, partial(towers.image_tower, merged_to={}), tqdm(photo_samples(arguments.data))
        )
    np.savez_compressed(convert.DATA / f"{arguments.tower}-ranges.npz", allow_pickle=False, **ranges)


if __name__ == "__main__":
    main()
