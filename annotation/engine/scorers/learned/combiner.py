"""Turns signals into log-odds: a small shipped network, whose last layer each library adjusts.

The network knows no tag, only how far each signal can be trusted. The signs of its weights are fixed so
that evidence for a tag can only raise it, and evidence against only lower it, even in libraries unlike
those that it was trained on. `python -m benchmarks.train_combiner` makes it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

NETWORK_FILE = Path(__file__).with_name("network.npz")
# How hard a library's last layer is pulled toward the shipped one.
STIFFNESS = 100.0


@dataclass(frozen=True)
class Network:
    names: np.ndarray  # (F,) the inputs
    low: np.ndarray  # (F,) inputs are held within the range that it was trained on
    high: np.ndarray
    first: np.ndarray  # each layer's last row is its bias
    second: np.ndarray
    last: np.ndarray

    def hidden(self, inputs: np.ndarray) -> np.ndarray:
        """(..., F) signals to (..., H) units, the last of which is the constant 1."""
        units = np.clip(inputs, self.low, self.high).reshape(-1, len(self.names))
        for layer in (self.first, self.second):
            units = units @ layer[:-1] + layer[-1]
            units *= is_active(units)
        return np.pad(units, [(0, 0), (0, 1)], constant_values=1).reshape(*inputs.shape[:-1], len(self.last))


def is_active(units: np.ndarray) -> np.ndarray:
    """Every other unit passes only negative values. Without negative weights, ReLUs can only bend up."""
    return (units > 0) == (np.arange(units.shape[-1]) % 2 == 1)


@cache
def shipped_network() -> Network:
    with np.load(NETWORK_FILE) as arrays:
        return Network(**arrays)


def adjusted(prior: np.ndarray, units: np.ndarray, truth: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """Logistic regression on (n, H) weighted examples, shrunk toward `prior`. No weight goes below 0."""
    from scipy.optimize import minimize  # slow to import, and only workers fit

    # The optimiser sees each weight in units of its own uncertainty, and so needs far fewer steps.
    chances = expit(units @ prior)
    scale = np.sqrt((worth * chances * (1 - chances)) @ units**2 + STIFFNESS, dtype=float)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled / scale
        logits = units @ weights.astype(np.float32)
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        misfit = np.sum(worth * (softplus - truth * logits), dtype=float)
        gradient = (worth * (expit(logits) - truth)) @ units + STIFFNESS * (weights - prior)
        return misfit + STIFFNESS / 2 * np.sum((weights - prior) ** 2), gradient / scale

    bounds = [(0, None)] * (len(prior) - 1) + [(None, None)]  # the last is the bias
    found = minimize(loss, prior * scale, jac=True, bounds=bounds, method="L-BFGS-B", options={"maxiter": 40})
    return (found.x / scale).astype(np.float32)
