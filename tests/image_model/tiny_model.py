"""Random weights in the shape of SigLIP's towers, but narrow."""

import zlib

import numpy as np

WIDTH, NEURONS = 128, 256
SHAPES = {
    "patch_embedding.weight": (WIDTH, 3, 16, 16),
    "fc1.weight": (NEURONS, WIDTH),
    "fc1.bias": (NEURONS,),
    "fc2.weight": (WIDTH, NEURONS),
    "in_proj_weight": (3 * WIDTH, WIDTH),
    "in_proj_bias": (3 * WIDTH,),
    "probe": (1, 1, WIDTH),
}


def reader(tokens):
    shapes = SHAPES | {"position_embedding.weight": (tokens, WIDTH)}

    def read(name):
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        if "norm" in name and name.endswith("weight"):
            return rng.uniform(0.5, 1.5, WIDTH).astype(np.float32)
        usual = (WIDTH, WIDTH) if name.endswith("weight") else (WIDTH,)
        shape = next((shape for end, shape in shapes.items() if name.endswith(end)), usual)
        values = rng.normal(0, 0.05, shape).astype(np.float32)
        # One neuron as loud as the real model's loudest, which plain int8 cannot hold. Its head has none.
        if name.startswith("encoder") and name.endswith("fc1.weight"):
            values[7] *= 1000
        if name.startswith("encoder") and name.endswith("fc2.weight"):
            values[:, 7] /= 1000
        return values

    return read
