"""A small monotone network from input features, called signals, to log-odds.

A network knows no tag, only how far each signal can be trusted. `python -m training` fits the shipped ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

_BLOCK = 4096


class Sign(IntEnum):
    """Which way a higher value of a signal may move the result."""

    FOR = 1
    AGAINST = -1
    EITHER = 0


class Signal(NamedTuple):
    name: str
    sign: Sign
    values: np.ndarray  # Those of all signals broadcast to one shape.


def stacked(signals: Sequence[Signal]) -> np.ndarray:
    """Stack the signals' values as (F, ...) float32."""
    shape = np.broadcast_shapes(*{np.shape(signal.values) for signal in signals})
    inputs = np.empty((len(signals), *shape), np.float32)
    for row, signal in enumerate(signals):
        inputs[row] = signal.values
    return inputs


@dataclass(frozen=True, eq=False)
class Network:
    """A perceptron with two hidden layers. Each layer's last row is its bias."""

    names: np.ndarray  # (F,) of the signals
    low: np.ndarray  # (F,) signals are held within the range that it was trained on
    high: np.ndarray
    first: np.ndarray
    second: np.ndarray
    last: np.ndarray

    def hidden(self, inputs: np.ndarray) -> np.ndarray:
        """Map (F, ...) signals to the (..., H) last hidden units, the last of which is the constant 1."""
        units = np.ones((len(self.last), inputs[0].size), np.float32)
        for block, found in self._units(inputs):
            units[:-1, block] = found
        return units.T.reshape(*inputs.shape[1:], len(self.last))

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        """Map (F, ...) signals to (...) log-odds."""
        logits = np.empty(inputs[0].size, np.float32)
        for block, units in self._units(inputs):
            logits[block] = self.last[:-1] @ units + self.last[-1]
        return logits.reshape(inputs.shape[1:])

    def _units(self, inputs: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield the last hidden units, in blocks that stay in the processor's cache."""
        inputs = inputs.reshape(len(self.names), -1)
        for start in range(0, inputs.shape[1], _BLOCK):
            block = slice(start, start + _BLOCK)
            units = inputs[:, block].clip(self.low[:, None], self.high[:, None])
            for layer in (self.first, self.second):
                units = layer[:-1].T @ units
                units += layer[-1, :, None]
                rectify(units)
            yield block, units


def rectify(units: np.ndarray) -> None:
    """Apply ReLU in place, mirrored on every other row, or positive weights could only bend upward."""
    zeros = np.zeros(units.shape[1:], units.dtype)  # NumPy is several times slower with a scalar.
    np.minimum(units[0::2], zeros, out=units[0::2])
    np.maximum(units[1::2], zeros, out=units[1::2])
