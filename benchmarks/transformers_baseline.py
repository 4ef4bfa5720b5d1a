"""The plain batched way to embed photos. It needs torch, transformers and Pillow, and nothing of Tagsite.

python transformers_baseline.py REPOSITORY REVISION OUTPUT.npy PHOTO...
"""

import sys

import numpy as np
import torch
from PIL import Image
from transformers import SiglipImageProcessorPil, SiglipVisionModel

BATCH = 16


def main(repository: str, revision: str, output: str, *files: str) -> None:
    processor = SiglipImageProcessorPil.from_pretrained(repository, revision=revision)
    model = SiglipVisionModel.from_pretrained(repository, revision=revision).eval()
    batches = []
    for start in range(0, len(files), BATCH):
        images = [Image.open(file).convert("RGB") for file in files[start : start + BATCH]]
        with torch.inference_mode():
            pooled = model(**processor(images=images, return_tensors="pt")).pooler_output
        batches.append(torch.nn.functional.normalize(pooled).numpy())
    np.save(output, np.concatenate(batches))


if __name__ == "__main__":
    main(*sys.argv[1:])
