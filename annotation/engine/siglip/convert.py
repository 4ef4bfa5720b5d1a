"""Turns the checkpoint into ONNX towers. `store.prepare` runs it: python -m ...convert WEIGHTS FOLDER"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors import safe_open

from annotation.engine.siglip import inputs, manifest, towers
from annotation.engine.siglip.encoders import Tower
from annotation.engine.siglip.quantisation import Ranges
from annotation.engine.siglip.transformer import Int8Transformer, Transformer

DATA = Path(__file__).with_name("data")
TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"
# Where int8 works, the samples below agree with fp32 to 0.995 or more; saturation takes them far lower.
MIN_AGREEMENT = 0.98
STEPS = 3


def reader(weights: Path, tower: str) -> Callable[[str], np.ndarray]:
    tensors = safe_open(weights, "numpy")
    return lambda name: tensors.get_tensor(f"{tower}_model.{name}")


def shipped_ranges(tower: str) -> dict[str, Ranges]:
    with np.load(DATA / f"{tower}-ranges.npz") as layers:
        return {name: Ranges(*rows.astype(np.float32)) for name, rows in layers.items()}


def checked_tower(
    build: Callable[[Transformer], None], exact: Transformer, quick: Transformer, sample: np.ndarray
) -> bytes:
    """The int8 graph if this processor computes it properly, and otherwise the fp32 one."""
    build(exact)
    build(quick)
    exact_graph, quick_graph = exact.graph.serialise(), quick.graph.serialise()
    agreement = Tower(exact_graph).embed(sample) @ Tower(quick_graph).embed(sample)
    return quick_graph if agreement >= MIN_AGREEMENT else exact_graph


def write_tower(
    weights: Path, tower: str, build: Callable[[Transformer], None], sample: np.ndarray, path: Path
) -> None:
    read = reader(weights, tower)
    quick = Int8Transformer(read, shipped_ranges(tower))
    path.write_bytes(checked_tower(build, Transformer(read), quick, sample))


def write_tokens(weights: Path, path: Path) -> None:
    table = safe_open(weights, "numpy").get_slice(TOKEN_TABLE)
    count, width = table.get_shape()
    with path.open("wb") as stream:
        header = {"descr": "<f2", "fortran_order": False, "shape": (count, width)}
        np.lib.format.write_array_header_1_0(stream, header)
        for start in range(0, count, 8000):
            stream.write(table[start : min(start + 8000, count)].astype("<f2").tobytes())


def sample_picture() -> Image.Image:
    fractal = Image.effect_mandelbrot((256, 256), (-2, -1.3, 0.7, 1.3), 40)
    return Image.merge("RGB", [fractal, Image.linear_gradient("L"), Image.radial_gradient("L")])


def convert(weights: Path, folder: Path, step_done: Callable[[int], None]) -> None:
    step_done(0)
    write_tokens(weights, folder / manifest.TOKENS)
    step_done(1)
    tokenizer = inputs.load_tokenizer(folder / manifest.TOKENIZER)
    words = np.load(folder / manifest.TOKENS, mmap_mode="r")[
        inputs.token_ids(tokenizer, "a photo of a beach.")
    ]
    write_tower(weights, "text", towers.text_tower, words.astype(np.float32), folder / manifest.TEXT_TOWER)
    step_done(2)
    picture = inputs.patches(sample_picture())
    write_tower(weights, "vision", towers.image_tower, picture, folder / manifest.IMAGE_TOWER)
    step_done(3)


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]), lambda done: print("progress", done, STEPS, flush=True))
