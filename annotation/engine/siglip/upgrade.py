"""Makes today's image tower from recipe 1's, which has the same weights, so that no download is needed."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from annotation.engine.siglip import towers
from annotation.engine.siglip.transformer import Transformer


def upgraded(tower: Path) -> bytes:
    model = _Replay(onnx.load(tower).graph)
    kernel, offsets = (model.read(name) for name in model.embedding.input[1:])
    x, sizes = towers.image_tokens(model, kernel, offsets, towers.MERGED_TO)
    model.graph.output("embedding", model.replay(model.head, x, sizes))
    return model.graph.serialise()


class _Replay(Transformer):
    """Builds each layer from the nodes that it has in another graph."""

    def __init__(self, source: onnx.GraphProto) -> None:
        self._constants = {tensor.name: tensor for tensor in source.initializer}
        super().__init__(lambda name: numpy_helper.to_array(self._constants[name]))
        nodes = list(source.node)
        starts = _places(nodes, "LayerNormalization")[: 2 * len(towers.LAYERS) + 1]
        blocks = [nodes[start:end] for start, end in pairwise(starts)]
        self.embedding, self.head = nodes[0], nodes[starts[-1] : -1]
        self._attentions = dict(zip(towers.LAYERS, blocks[0::2], strict=True))
        self._mlps = dict(zip(towers.LAYERS, blocks[1::2], strict=True))

    def attention(self, x: str, layer: str, log_sizes: str | None = None) -> tuple[str, str]:
        nodes = self._attentions[layer]
        mixed, weights = self.mix(self.replay(nodes[:2], x), log_sizes)
        return self.replay([nodes[_places(nodes, "Reshape")[1] + 1]], mixed), weights

    def mlp_input(self, x: str, layer: str) -> str:
        return self.replay(self._mlps[layer][:1], x)

    def mlp(self, x: str, layer: str) -> str:
        return self.replay(self._mlps[layer][:-1], x)  # The last node adds the result to x.

    def replay(self, nodes: Sequence[onnx.NodeProto], *inputs: str) -> str:
        """The last node's result. `inputs` stand for what the nodes take from outside, in order of use."""
        values, unused = {"": ""}, iter(inputs)

        def operand(name: str) -> str | np.ndarray:
            if name in self._constants:
                return self.read(name)
            if name not in values:
                values[name] = next(unused)
            return values[name]

        for node in nodes:
            attributes = {given.name: helper.get_attribute_value(given) for given in node.attribute}
            values[node.output[0]] = self.graph(node.op_type, *map(operand, node.input), **attributes)
        return values[nodes[-1].output[0]]


def _places(nodes: Sequence[onnx.NodeProto], operator: str) -> list[int]:
    return [place for place, node in enumerate(nodes) if node.op_type == operator]
