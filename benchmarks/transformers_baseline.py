"""The plain batched way to embed photos. It needs torch, transformers and Pillow, and nothing of Tagsite.

python transformers_baseline.py REPOSITORY REVISION

It prints the precisions that this processor has. Then it answers each line of JSON, [precision, files], with
the seconds of CPU time that it took on one thread, and the vectors.
"""

import json
import sys
import time

import torch
from PIL import Image
from transformers import SiglipImageProcessorPil, SiglipVisionModel, logging

BATCH = 16


def precisions() -> list[str]:
    """fp32, and bf16 if the processor computes it natively. Elsewhere it is slower than fp32."""
    features = torch.cpu.get_capabilities()
    has_bf16 = any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return ["float32", "bfloat16"] if has_bf16 else ["float32"]


def embed(processor: SiglipImageProcessorPil, model: SiglipVisionModel, files: list[str]) -> torch.Tensor:
    batches = []
    for start in range(0, len(files), BATCH):
        images = [Image.open(file).convert("RGB") for file in files[start : start + BATCH]]
        with torch.inference_mode():
            pooled = model(**processor(images=images, return_tensors="pt").to(model.dtype)).pooler_output
        batches.append(torch.nn.functional.normalize(pooled.float()))
    return torch.cat(batches)


def main(repository: str, revision: str) -> None:
    torch.set_num_threads(1)
    logging.set_verbosity_error()  # It would list the text tower's weights as unexpected.
    logging.disable_progress_bar()
    processor = SiglipImageProcessorPil.from_pretrained(repository, revision=revision)
    models = {
        name: SiglipVisionModel.from_pretrained(repository, revision=revision, dtype=name).eval()
        for name in precisions()
    }
    print(json.dumps(list(models)), flush=True)
    for line in sys.stdin:
        precision, files = json.loads(line)
        started = time.process_time()
        vectors = embed(processor, models[precision], files)
        print(json.dumps([time.process_time() - started, vectors.tolist()]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
