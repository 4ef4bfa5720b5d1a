"""The transformer layers that both towers share, as ONNX operators on one sequence (tokens, width)."""

from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

import numpy as np

from annotation.image_model.graph import Graph
from annotation.image_model.quantisation import Ranges, quantise, smoothing

HEAD_WIDTH = 64
EPSILON = 1e-6
LOUD_NEURONS = 32
MIN_PEAK = 0.5  # GELU dips to -0.17, which a smaller divisor would blow up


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

    def attention(self, x: str, layer: str, log_sizes: str | None = None) -> tuple[str, str]:
        """What attention adds to x, and its weights. A merged token draws more, by `log_sizes`."""
        joined = _side_by_side(*(self.linear(f"{layer}.self_attn.{part}_proj") for part in "qkv"))
        out = self.linear(f"{layer}.self_attn.out_proj")
        self.linear_inputs[f"{layer}.qkv"] = normed = self.norm(x, f"{layer}.layer_norm1")
        mixed, weights = self.mix(self.apply(normed, joined), log_sizes)
        self.linear_inputs[f"{layer}.out"] = mixed
        return self.apply(mixed, out), weights

    def mix(self, qkv: str, log_sizes: str | None = None) -> tuple[str, str]:
        g = self.graph
        parts = g.several(3, "Split", qkv, axis=1, num_outputs=3)
        query, key, value = (g("Reshape", part, [0, -1, HEAD_WIDTH]) for part in parts)
        # With transBatch, a product reads (tokens, heads, width) head by head, and needs no transposed copy.
        scores = g("FusedMatMul", query, key, transBatchA=1, transBatchB=1, transB=1, alpha=HEAD_WIDTH**-0.5)
        if log_sizes:
            scores = g("Add", scores, log_sizes)
        weights = g("Softmax", scores)
        heads = g("FusedMatMul", weights, value, transBatchB=1)
        return g("Reshape", g("Transpose", heads, perm=[1, 0, 2]), [0, -1]), weights

    def mlp_input(self, x: str, layer: str) -> str:
        return self.norm(x, f"{layer}.layer_norm2")

    def mlp(self, x: str, layer: str) -> str:
        """What the layer's perceptron adds to x."""
        self.linear_inputs[f"{layer}.fc1"] = normed = self.mlp_input(x, layer)
        self.linear_inputs[f"{layer}.fc2"] = hidden = self.hidden(normed, self.linear(f"{layer}.mlp.fc1"))
        return self.apply(hidden, self.linear(f"{layer}.mlp.fc2"))

    def head_mlp(self, x: str) -> str:
        """What the pooling head's perceptron adds to x."""
        hidden = self.hidden(self.norm(x, "head.layernorm"), self.linear("head.mlp.fc1"))
        return self.apply(hidden, self.linear("head.mlp.fc2"))

    def hidden(self, x: str, linear: Linear) -> str:
        return self.graph("FastGelu", self.apply(x, linear))


class Int8Transformer(Transformer):
    """Builds the same layers with int8 products. Each run takes its inputs' ranges from its own sequence."""

    def __init__(
        self, read: Callable[[str], np.ndarray], ranges: Mapping[str, Ranges], delicate: Container[str] = ()
    ) -> None:
        """In the `delicate` layers each token's neurons get a range of their own, for a little more time."""
        super().__init__(read)
        self.ranges = ranges
        self.delicate = delicate

    def attention(self, x: str, layer: str, log_sizes: str | None = None) -> tuple[str, str]:
        query, key, value = (self.linear(f"{layer}.self_attn.{part}_proj") for part in "qkv")
        out, ranges = self.linear(f"{layer}.self_attn.out_proj"), self.ranges[f"{layer}.out"]
        # Attention averages the values, so centring and smoothing them does the same to its result.
        divisors = smoothing(ranges, out.weight)
        value = Linear(value.weight / divisors, (value.bias - ranges.mean) / divisors)
        joined = _side_by_side(query, key, value)
        normed, joined = self._smooth_norm(x, f"{layer}.layer_norm1", joined, self.ranges[f"{layer}.qkv"])
        mixed, weights = self.mix(self._int8(normed, joined), log_sizes)
        return self._int8(mixed, _undo(out, ranges.mean, divisors)), weights

    def mlp_input(self, x: str, layer: str) -> str:
        return self._smooth_mlp(x, layer)[0]

    def mlp(self, x: str, layer: str) -> str:
        g = self.graph
        normed, first = self._smooth_mlp(x, layer)
        second, ranges = self.linear(f"{layer}.mlp.fc2"), self.ranges[f"{layer}.fc2"]
        # A few neurons reach thousands where the rest stay near 1, and no scaling hides that: they stay fp32.
        loud, quiet = np.split(np.argsort(-ranges.peak, kind="stable"), [LOUD_NEURONS])
        rounded, scale = quantise(second.weight[quiet])
        mean_error = ranges.mean[quiet] @ (second.weight[quiet] - rounded * scale)
        exact = self.apply(
            self.hidden(normed, first.columns(loud)), Linear(second.weight[loud], second.bias + mean_error)
        )
        hidden = g("FastGelu", self._int8(normed, first.columns(quiet)))
        if layer not in self.delicate:
            return g("Add", exact, g("DynamicQuantizeMatMul", hidden, rounded, scale))
        peaks = g("Max", g("ReduceMax", hidden, [1]), MIN_PEAK)
        levelled = g("Mul", hidden, g("Reciprocal", peaks))
        return g("Add", exact, g("Mul", g("DynamicQuantizeMatMul", levelled, rounded, scale), peaks))

    def head_mlp(self, x: str) -> str:
        # The head has no loud neurons, and no layer follows that could enlarge its rounding.
        hidden = self._int8(self.norm(x, "head.layernorm"), self.linear("head.mlp.fc1"))
        return self._int8(self.graph("FastGelu", hidden), self.linear("head.mlp.fc2"))

    def _smooth_mlp(self, x: str, layer: str) -> tuple[str, Linear]:
        first = self.linear(f"{layer}.mlp.fc1")
        return self._smooth_norm(x, f"{layer}.layer_norm2", first, self.ranges[f"{layer}.fc1"])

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


def _side_by_side(*layers: Linear) -> Linear:
    return Linear(*(np.concatenate(parts, axis=-1) for parts in zip(*layers, strict=True)))
