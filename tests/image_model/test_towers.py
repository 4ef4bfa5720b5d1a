from functools import partial

import numpy as np
import pytest
from scipy.special import softmax

from annotation.image_model import convert, towers, transformer
from annotation.image_model.encoders import Tower
from annotation.image_model.quantisation import Ranges
from annotation.image_model.transformer import HEAD_WIDTH, Int8Transformer, Transformer
from tests.image_model.tiny_model import WIDTH, reader
from training.activation_ranges import measure_ranges

unmerged_image_tower = partial(towers.image_tower, merged_to={})


def int8_agrees(build, shape):
    """Whether int8 passes conversion's check, on a sample that the ranges were not taken from."""
    read = reader(tokens=shape[0])
    held_out, *samples = np.random.default_rng(0).uniform(-1, 1, (5, *shape)).astype(np.float32)
    measured = measure_ranges(Transformer(read), build, samples)
    ranges = {name: Ranges(*rows.astype(np.float32)) for name, rows in measured.items()}
    quick = Int8Transformer(read, ranges, delicate=towers.LAYERS[:6])
    return convert.agree(convert.graph(build, Transformer(read)), convert.graph(build, quick), held_out)


@pytest.mark.parametrize(
    ("build", "shape"), [(towers.text_tower, (64, WIDTH)), (unmerged_image_tower, (196, 768))]
)
def test_int8_agrees_with_fp32_despite_a_very_loud_neuron(build, shape):
    assert int8_agrees(build, shape)


def test_the_check_notices_products_that_are_computed_wrongly(monkeypatch):
    quantise = transformer.quantise

    def saturating(weight):
        rounded, scale = quantise(weight)
        return rounded.clip(-20, 20), scale

    monkeypatch.setattr(transformer, "quantise", saturating)
    assert not int8_agrees(towers.text_tower, (64, WIDTH))


def test_attention_gives_the_result_of_the_plain_computation():
    qkv = np.random.default_rng(0).normal(size=(5, 3 * WIDTH)).astype(np.float32)
    model = Transformer(reader(tokens=5))
    model.graph.output("mixed", model.mix(model.graph.input("qkv", np.float32, qkv.shape))[0])
    (mixed,) = Tower(model.graph.serialise()).session.run(None, {"qkv": qkv})
    query, key, value = qkv.reshape(5, 3, -1, HEAD_WIDTH).transpose(1, 2, 0, 3)
    heads = softmax(query @ key.mT / np.sqrt(HEAD_WIDTH), axis=-1) @ value
    np.testing.assert_allclose(mixed, np.hstack(heads), atol=1e-5)


def test_merging_equal_tokens_leaves_the_embedding_as_it_was(monkeypatch):
    monkeypatch.setattr(towers, "SIZE_POWER", 1.0)
    random = reader(tokens=196)

    def read(name):
        return random(name) * ("position" not in name)

    # Three kinds of patch in very unequal numbers, with just enough noise to break ties.
    rng = np.random.default_rng(0)
    patches = np.repeat(rng.uniform(-1, 1, (3, 768)), [180, 15, 1], axis=0) + rng.normal(0, 1e-2, (196, 768))
    merged, whole = (
        Tower(convert.graph(build, Transformer(read))).embed(patches.astype(np.float32))
        for build in (partial(towers.image_tower, merged_to={0: 3}), unmerged_image_tower)
    )
    assert merged @ whole > 0.9999
    assert not np.array_equal(merged, whole)
