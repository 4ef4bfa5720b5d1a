"""SigLIP's two towers as ONNX graphs, each of which embeds one photo or one text."""

from collections.abc import Mapping

import numpy as np

from annotation.engine.siglip.inputs import PATCH, SIDE, TEXT_LENGTH
from annotation.engine.siglip.merging import merge
from annotation.engine.siglip.transformer import HEAD_WIDTH, Transformer

LAYERS = [f"encoder.layers.{number}" for number in range(12)]
# Rounding in the image tower's first eight layers moves the embedding most.
DELICATE_IMAGE_LAYERS = LAYERS[:8]
# By layer. Before layer 4 even alike tokens hold different detail; higher is faster and less true.
MERGE_THRESHOLDS = {4: 0.004, 5: 0.004, 6: 0.004, 8: 0.004, 10: 0.006}


def image_tower(model: Transformer, thresholds: Mapping[int, float] = MERGE_THRESHOLDS) -> None:
    g = model.graph
    count = (SIDE // PATCH) ** 2
    patches = g.input("rows", np.float32, [count, PATCH * PATCH * 3])
    kernel = model.read("embeddings.patch_embedding.weight").transpose(2, 3, 1, 0)
    offsets = model.read("embeddings.position_embedding.weight") + model.read(
        "embeddings.patch_embedding.bias"
    )
    x = g("Gemm", patches, kernel.reshape(-1, kernel.shape[-1]), offsets)
    sizes, log_sizes = g("Identity", np.ones((1, count))), None
    for number, layer in enumerate(LAYERS):
        update, attention = model.attention(x, layer, log_sizes)
        x = g("Add", x, update)
        if number in thresholds:
            x, sizes = merge(g, x, sizes, attention, thresholds[number])
            log_sizes = g("Log", sizes)
        x = g("Add", x, model.mlp(x, layer))
    x = _pool(model, model.norm(x, "post_layernorm"), g("Log", sizes))
    hidden = model.hidden(model.norm(x, "head.layernorm"), model.linear("head.mlp.fc1"))
    g.output("embedding", g("Add", x, model.apply(hidden, model.linear("head.mlp.fc2"))))


def _pool(model: Transformer, x: str, log_sizes: str) -> str:
    """Attention by a fixed probe: the keys' projection folds into it; the values' follows the average."""
    g = model.graph
    width = model.read("head.probe").size
    to_query, to_key, to_value = model.read("head.attention.in_proj_weight").reshape(3, -1, HEAD_WIDTH, width)
    query_bias, _, value_bias = model.read("head.attention.in_proj_bias").reshape(3, -1, HEAD_WIDTH)
    query = to_query @ model.read("head.probe").ravel() + query_bias
    probes = np.einsum("hd,hdw->hw", query, to_key) * HEAD_WIDTH**-0.5
    averages = g("MatMul", g("Softmax", g("Gemm", probes, x, log_sizes, transB=1)), x)
    values = g("MatMul", g("Unsqueeze", averages, [1]), to_value.transpose(0, 2, 1))
    values = g("Add", g("Reshape", values, [1, -1]), value_bias.ravel())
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
