"""The transformer layers that both towers share, as ONNX operators on one sequence (tokens, width)."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from annotation.engine.siglip.graph import Graph
from annotation.engine.siglip.quantisation import Ranges, quantise, smoothing

HEAD_WIDTH = 64
EPSILON = 1e-6
LOUD_NEURONS = 32


class Linear(NamedTuple):
    weight: np.ndarray  # (inputs, outputs)
    bias: np.ndarray

    def columns(self, chosen: np.ndarray) -> "Linear":
        return Linear(self.weight[:, chosen], self.bias[chosen])


class Transformer:
    """Builds fp32 layers, which are exactly the checkpoint's."""

    def __init__(self, read: Callable[[str], np.ndarray]) -> None:
        self.graph = Graph()
        self.read = read
        self.linear_inputs: dict[str, str] = {}  # the values whose ranges int8 needs

    def linear(self, name: str) -> Linear:
        return Linear(self.read(f"{name}.weight").T, self.read(f"{name}.bias"))

    def apply(self, x: str, linear: Linear) -> str:
        return self.graph("Gemm", x, linear.weight, linear.bias)

    def norm(self, x: str, name: str) -> str:
        gain, shift = self.read(f"{name}.weight"), self.read(f"{name}.bias")
        return self.graph("LayerNormalization", x, gain, shift, epsilon=EPSILON)

    def attention(self, x: str, layer: str, log_sizes: str | None) -> str:
        """What attention adds to x. A token that stands for several draws as much attention as they would."""
        query, key, value = (self.linear(f"{layer}.self_attn.{part}_proj") for part in "qkv")
        joined = Linear(*(np.concatenate(parts, axis=-1) for parts in zip(query, key, value, strict=True)))
        out = self.linear(f"{layer}.self_attn.out_proj")
        self.linear_inputs[f"{layer}.qkv"] = normed = self.norm(x, f"{layer}.layer_norm1")
        self.linear_inputs[f"{layer}.out"] = mixed = self.mix(self.apply(normed, joined), log_sizes)
        return self.apply(mixed, out)

    def mix(self, qkv: str, log_sizes: str | None) -> str:
        g = self.graph
        heads = g("Transpose", g("Reshape", qkv, [0, -1, HEAD_WIDTH]), perm=[1, 0, 2])
        query, key, value = g.several(3, "Split", heads, num_outputs=3)
        scores = g("FusedMatMul", query, key, transB=1, alpha=HEAD_WIDTH**-0.5)
        if log_sizes:
            scores = g("Add", scores, log_sizes)
        mixed = g("MatMul", g("Softmax", scores), value)
        return g("Reshape", g("Transpose", mixed, perm=[1, 0, 2]), [0, -1])

    def mlp(self, x: str, layer: str) -> str:
        """What the layer's perceptron adds to x."""
        self.linear_inputs[f"{layer}.fc1"] = normed = self.norm(x, f"{layer}.layer_norm2")
        self.linear_inputs[f"{layer}.fc2"] = hidden = self.hidden(normed, self.linear(f"{layer}.mlp.fc1"))
        return self.apply(hidden, self.linear(f"{layer}.mlp.fc2"))

    def hidden(self, x: str, linear: Linear) -> str:
        return self.graph("FastGelu", self.apply(x, linear))


class Int8Transformer(Transformer):
    """Builds the same layers with int8 products. An input's range is taken as it runs, from that one sequence."""

    def __init__(self, read: Callable[[str], np.ndarray], ranges: Mapping[str, Ranges]) -> None:
        super().__init__(read)
        self.ranges = ranges

    def attention(self, x: str, layer: str, log_sizes: str | None) -> str:
        query, key, value = (self.linear(f"{layer}.self_attn.{part}_proj") for part in "qkv")
        out, ranges = self.linear(f"{layer}.self_attn.out_proj"), self.ranges[f"{layer}.out"]
        # Attention averages the values, so centring and smoothing them does the same to its result.
        divisors = smoothing(ranges, out.weight)
        value = Linear(value.weight / divisors, (value.bias - ranges.mean) / divisors)
        joined = Linear(*(np.concatenate(parts, axis=-1) for parts in zip(query, key, value, strict=True)))
        normed, joined = self._smooth_norm(x, f"{layer}.layer_norm1", joined, self.ranges[f"{layer}.qkv"])
        mixed = self.mix(self._int8(normed, joined), log_sizes)
        return self._int8(mixed, _undo(out, ranges.mean, divisors))

    def mlp(self, x: str, layer: str) -> str:
        g = self.graph
        first, second = self.linear(f"{layer}.mlp.fc1"), self.linear(f"{layer}.mlp.fc2")
        normed, first = self._smooth_norm(x, f"{layer}.layer_norm2", first, self.ranges[f"{layer}.fc1"])
        ranges = self.ranges[f"{layer}.fc2"]
        # A few neurons reach thousands where the rest stay near 1, and no scaling hides that: they stay fp32.
        loud, quiet = np.split(np.argsort(-ranges.peak, kind="stable"), [LOUD_NEURONS])
        exact = self.apply(self.hidden(normed, first.columns(loud)), Linear(second.weight[loud], second.bias))
        hidden = g("FastGelu", self._int8(normed, first.columns(quiet)))
        weight = second.weight[quiet]
        rounded, scale = quantise(weight)
        mean_error = ranges.mean[quiet] @ (weight - rounded * scale)
        return g("Add", exact, g("DynamicQuantizeMatMul", hidden, rounded, scale, "", mean_error))

    def _smooth_norm(self, x: str, name: str, following: Linear, ranges: Ranges) -> tuple[str, Linear]:
        """A layer norm that also centres and smooths its result, and the following layer adapted to that."""
        divisors = smoothing(ranges, following.weight)
        gain, shift = self.read(f"{name}.weight"), self.read(f"{name}.bias") - ranges.mean
        normed = self.graph("LayerNormalization", x, gain / divisors, shift / divisors, epsilon=EPSILON)
        return normed, _undo(following, ranges.mean, divisors)

    def _int8(self, x: str, linear: Linear) -> str:
        return self.graph("DynamicQuantizeMatMul", x, *quantise(linear.weight), "", linear.bias)


def _undo(linear: Linear, mean: np.ndarray, divisors: np.ndarray) -> Linear:
    """The layer that gives the same result from (x - mean) / divisors."""
    return Linear(linear.weight * divisors[:, None], linear.bias + mean @ linear.weight)
