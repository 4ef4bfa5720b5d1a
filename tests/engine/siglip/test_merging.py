import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.engine.siglip.encoders import Tower
from annotation.engine.siglip.graph import Graph
from annotation.engine.siglip.merging import merge


def merged(tokens, sizes, drawn, threshold):
    g = Graph()
    attention = np.tile(np.divide(drawn, np.sum(drawn)), (2, len(drawn), 1))
    constants = (g("Identity", np.array(value, float)) for value in (tokens, [sizes], attention))
    for name, value in zip(["tokens", "sizes"], merge(g, *constants, threshold), strict=True):
        g.output(name, value)
    tokens, sizes = Tower(g.serialise()).session.run(None, {})
    return tokens, sizes[0]


def test_alike_tokens_become_their_weighted_average_and_a_distinct_one_stays():
    tokens, sizes = merged([[1, 0.04], [1, 0], [0, 1]], sizes=[1, 3, 1], drawn=[3, 2, 1], threshold=0.004)
    np.testing.assert_allclose(tokens, [[1, 0.01], [0, 1]], atol=1e-6)
    assert sizes.tolist() == [4, 1]


def test_a_flat_picture_keeps_one_token():
    tokens, sizes = merged([[1, 2]] * 3, sizes=[1, 1, 1], drawn=[1, 2, 3], threshold=0.004)
    np.testing.assert_allclose(tokens, [[1, 2]], atol=1e-6)
    assert sizes.tolist() == [3]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 1000), st.floats(0.001, 10))
def test_every_patch_ends_in_exactly_one_token(seed, threshold):
    rng = np.random.default_rng(seed)
    before, sizes_before = rng.normal(size=(20, 4)), rng.integers(1, 5, 20)
    tokens, sizes = merged(before, sizes_before, rng.random(20), threshold)
    assert sizes.min() >= 1
    assert sizes.sum() == sizes_before.sum()
    np.testing.assert_allclose(sizes @ tokens, sizes_before @ before, atol=1e-4)
