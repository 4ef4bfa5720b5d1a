"""SigLIP's two towers as ONNX graphs, each of which embeds one photo or one text."""

from collections.abc import Mapping

import numpy as np

from annotation.image_model.inputs import TEXT_LENGTH
from annotation.image_model.merging import merge, regions
from annotation.image_model.store import REGIONS
from annotation.image_model.transformer import HEAD_WIDTH, Transformer

LAYERS = [f"encoder.layers.{number}" for number in range(12)]
# Rounding in the image tower's first eight layers moves the embedding most.
DELICATE_IMAGE_LAYERS = LAYERS[:8]
# How many of the 196 tokens are left, by layer: fewer is faster and less true. Before layer 4 even alike
# tokens hold different detail.
MERGED_TO = {4: 156, 5: 132, 6: 114, 7: 96, 9: 72, 11: 48}
# Under 1, as a merged token that draws its members' full attention takes the embedding further from fp32's.
SIZE_POWER = 0.85
# What a region's own tokens gain in the log of their attention. The rest of the photo still gives context.
REGION_FOCUS = 4.0


def image_tower(model: Transformer, merged_to: Mapping[int, int] = MERGED_TO) -> None:
    """Build the image tower. Its output has a row for the whole photo, and then one for each region."""
    g = model.graph
    x, sizes = _image_tokens(model, merged_to)
    x = model.norm(x, "post_layernorm")
    focus = g("Mul", regions(g, x, sizes, min([REGIONS, *merged_to.values()])), REGION_FOCUS)
    x = _pool(model, x, g("Add", g("Pad", focus, [1, 0, 0, 0]), g("Log", sizes)))
    g.output("embedding", g("Add", x, model.head_mlp(x)))


def _image_tokens(model: Transformer, merged_to: Mapping[int, int]) -> tuple[str, str]:
    """The last layer's tokens, and how many patches each stands for."""
    kernel = model.read("embeddings.patch_embedding.weight").transpose(2, 3, 1, 0)
    kernel = kernel.reshape(-1, kernel.shape[-1])
    positions = model.read("embeddings.position_embedding.weight")
    offsets = positions + model.read("embeddings.patch_embedding.bias")
    g = model.graph
    x = g("Gemm", g.input("rows", np.float32, [len(offsets), len(kernel)]), kernel, offsets)
    sizes, log_sizes = g("Identity", np.ones((1, len(offsets)))), None
    for number, layer in enumerate(LAYERS):
        update, attention = model.attention(x, layer, log_sizes)
        x = g("Add", x, update)
        if number in merged_to:
            # In x itself a few loud channels would decide which tokens are alike.
            x, sizes = merge(g, x, model.mlp_input(x, layer), sizes, attention, merged_to[number])
            log_sizes = g("Mul", g("Log", sizes), SIZE_POWER)
        x = g("Add", x, model.mlp(x, layer))
    return x, sizes


def _pool(model: Transformer, x: str, log_weights: str) -> str:
    """Attention by a fixed probe, once for each row of the tokens' `log_weights`.

    The keys' projection folds into the probe, and the values' follows the average.
    """
    g = model.graph
    width = model.read("head.probe").size
    to_query, to_key, to_value = model.read("head.attention.in_proj_weight").reshape(3, -1, HEAD_WIDTH, width)
    query_bias, _, value_bias = model.read("head.attention.in_proj_bias").reshape(3, -1, HEAD_WIDTH)
    query = to_query @ model.read("head.probe").ravel() + query_bias
    probes = np.einsum("hd,hdw->hw", query, to_key) * HEAD_WIDTH**-0.5
    scores = g("Add", g("Unsqueeze", g("Gemm", probes, x, transB=1), [1]), log_weights)
    values = g("MatMul", g("MatMul", g("Softmax", scores), x), to_value.transpose(0, 2, 1))
    values = g("Add", g("Reshape", g("Transpose", values, perm=[1, 0, 2]), [0, -1]), value_bias.ravel())
    return model.apply(values, model.linear("head.attention.out_proj"))


def text_tower(model: Transformer) -> None:
    g = model.graph
    x = g.input("rows", np.float32, [TEXT_LENGTH, model.read("head.bias").size])
    x = g("Add", x, model.read("embeddings.position_embedding.weight"))
    for layer in LAYERS:
        x = g("Add", x, model.attention(x, layer)[0])
        if layer == LAYERS[-1]:
            x = g("Gather", x, [-1])  # only the last position is pooled
        x = g("Add", x, model.mlp(x, layer))
    g.output("embedding", model.apply(model.norm(x, "final_layer_norm"), model.linear("head")))
