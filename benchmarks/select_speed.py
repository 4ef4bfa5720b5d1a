"""`tagsite select` beside a plain NumPy script, on made-up scores. Both must print the same. Needs Unix.

OPENBLAS_NUM_THREADS=1 python -m benchmarks.select_speed [--runs 3]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

CASES = [("wide", 200, 100), ("wide", 20_000, 500), ("long", 5000, 200)]  # the layout, photos and tags
MOST_JUDGED = 2000


def write_files(folder: Path, layout: str, photo_count: int, tag_count: int) -> tuple[Path, Path]:
    """Write scores for all the photos, and ground truth for some of them and half of the tags."""
    random = np.random.default_rng(0)
    tags = np.array([f"tag{number:04}" for number in range(tag_count)])
    score_lines = ["file,tag,score" if layout == "long" else ",".join(["file", *tags])]
    truth_lines, row_format = ["file,tags"], ",".join(["%.6f"] * tag_count)
    for number in range(photo_count):
        photo, relevant = f"{number:06}.jpg", random.random(tag_count) < 8 / tag_count
        scores = (row_format % tuple(random.beta(1 + 8 * relevant, 9 - 6 * relevant))).split(",")
        if layout == "long":
            score_lines += [f"{photo},{tag},{score}" for tag, score in zip(tags, scores, strict=True)]
        else:
            score_lines.append(",".join([photo, *scores]))
        if number < MOST_JUDGED and relevant[::2].any():
            truth_lines.append(f"{photo},{'|'.join(tags[::2][relevant[::2]])}")
    for name, lines in (("scores.csv", score_lines), ("truth.csv", truth_lines)):
        with (folder / name).open("w") as file:
            file.writelines(f"{line}\n" for line in lines)
    return folder / "scores.csv", folder / "truth.csv"


def run(command: list[str | Path], home: Path) -> tuple[bytes, float]:
    """Return what the command printed, and its CPU seconds."""
    before = os.times()
    environment = os.environ | {"TAGSITE_HOME": str(home)}
    printed = subprocess.run(command, capture_output=True, check=True, env=environment).stdout
    after = os.times()
    return (
        printed,
        after.children_user + after.children_system - before.children_user - before.children_system,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Times `tagsite select`.")
    parser.add_argument("--runs", type=int, default=3)
    runs, script = parser.parse_args().runs, Path(__file__).with_name("plain_select.py")
    for layout, photo_count, tag_count in CASES:
        with tempfile.TemporaryDirectory() as folder:
            scores, truth = write_files(Path(folder), layout, photo_count, tag_count)
            commands: dict[str, list[str | Path]] = {
                "tagsite select": [sys.executable, "-m", "tagsite", "select", scores, "--truth", truth],
                "plain NumPy": [sys.executable, "-P", script, scores, truth],
            }
            outputs = set()
            for name, command in commands.items():
                printed, seconds = zip(*(run(command, Path(folder)) for _ in range(runs)), strict=True)
                outputs.update(printed)
                spread = f"{np.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"
                print(f"{layout}, {photo_count:,} × {tag_count}, {name}: {spread}")
            assert len(outputs) == 1, "The selections differ."


if __name__ == "__main__":
    main()
