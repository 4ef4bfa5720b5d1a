"""Trains a network whose output only rises, or only falls, with chosen inputs.

scikit-learn's networks cannot hold weights to a sign, so this is Adam with a projection after each step.
"""

from itertools import pairwise

import numpy as np
from scipy.special import expit

from annotation.engine.scorers.learned.combiner import Network, is_active

UNITS = (64, 32)
BATCH = 512
RATE = 0.01
DECAY = 0.02


def trained(
    directions: dict[str, int],
    inputs: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    steps: int = 40_000,
) -> Network:
    """`directions` has, for each input, 1 if it may only raise the output, -1 if only lower it, else 0."""
    random = np.random.default_rng(0)
    low, high = np.quantile(inputs[::7], [0.0001, 0.9999], axis=0).astype(np.float32)
    centre = inputs[::7].mean(axis=0)
    scale = np.maximum(inputs[::7].std(axis=0), (high - low) / 10 + 1e-6)
    weights = (weights / weights.mean() / BATCH).astype(np.float32)

    sizes = [len(directions), *UNITS, 1]
    signs = [np.float32(list(directions.values()))[:, None], *[np.float32(1)] * len(UNITS)]
    layers = [random.standard_normal((a + 1, b), np.float32) * 0.4 / a**0.5 for a, b in pairwise(sizes)]
    for layer, sign in zip(layers, signs, strict=True):
        layer[:-1] *= np.where(sign * layer[:-1] < 0, -1, 1)
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))

    for step in range(1, steps + 1):
        rows = random.integers(len(inputs), size=BATCH)
        gradients = _gradients(
            layers, (inputs[rows].clip(low, high) - centre) / scale, truth[rows], weights[rows]
        )
        rate = RATE * min(step / 100, 1) * (1 - step / steps)
        for layer, sign, gradient, mean, square in zip(layers, signs, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            layer -= rate * mean / (np.sqrt(square) + 1e-8)
            layer[:-1] *= (sign * layer[:-1] >= 0) * np.float32(1 - rate * DECAY)

    first, second, last = layers
    first[:-1] /= scale[:, None]
    first[-1] -= centre @ first[:-1]
    return Network(np.array(list(directions)), low, high, first, second, last.ravel())


def _gradients(
    layers: list[np.ndarray], inputs: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> list[np.ndarray]:
    """Of the weighted log loss, for each layer."""
    values = [inputs]
    for layer in layers[:-1]:
        units = values[-1] @ layer[:-1] + layer[-1]
        values.append(units * is_active(units))
    error = (expit(values[-1] @ layers[-1][:-1] + layers[-1][-1]) - truth[:, None]) * weights[:, None]
    gradients = []
    for layer, below in zip(reversed(layers), reversed(values), strict=True):
        gradients.append(np.vstack([below.T @ error, error.sum(axis=0)]))
        error = (error @ layer[:-1].T) * (below != 0)
    return gradients[::-1]
