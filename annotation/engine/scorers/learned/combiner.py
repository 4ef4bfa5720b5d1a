"""Turns signals into probabilities: a small shipped network, whose last layer each library adjusts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

NETWORK_FILE = Path(__file__).with_name("network.npz")
# How many examples' worth of evidence it takes to move the last layer away from the shipped one.
STIFFNESS = 30.0


@dataclass(frozen=True)
class Network:
    """Made by `python -m benchmarks.train_combiner`. It knows no tag, only how far each signal can be trusted."""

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
            units = np.maximum(units @ layer[:-1] + layer[-1], 0)
        return np.pad(units, [(0, 0), (0, 1)], constant_values=1).reshape(*inputs.shape[:-1], len(self.last))


@cache
def shipped_network() -> Network:
    with np.load(NETWORK_FILE) as arrays:
        return Network(**arrays)


def adjusted(prior: np.ndarray, units: np.ndarray, truth: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """Logistic regression on (n, H) `units`, each `worth` so much, by Newton's method, shrunk toward the `prior` weights."""

    def loss(weights: np.ndarray) -> float:
        logits = units @ weights
        misfit = np.sum(worth * (np.logaddexp(0, logits) - truth * logits), dtype=float)
        return float(misfit + STIFFNESS / 2 * np.sum((weights - prior) ** 2))

    weights, current = prior, loss(prior)
    for _ in range(20):
        chances = expit(units @ weights)
        gradient = (worth * (chances - truth)) @ units + STIFFNESS * (weights - prior)
        curvature = (units.T * (worth * chances * (1 - chances))) @ units + STIFFNESS * np.eye(len(prior))
        step = np.linalg.solve(curvature, gradient).astype(np.float32)
        if step @ gradient < 1:
            break
        while (after := loss(weights - step)) > current:
            step /= 2
        weights, current = weights - step, after
    return weights
