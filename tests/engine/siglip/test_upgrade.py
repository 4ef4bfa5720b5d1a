from functools import partial

import numpy as np
import pytest

from annotation.engine.siglip import convert, manifest, store, towers
from annotation.engine.siglip.calibrate import measure_ranges
from annotation.engine.siglip.quantisation import Ranges
from annotation.engine.siglip.store import ModelError
from annotation.engine.siglip.transformer import Int8Transformer, Transformer
from annotation.engine.siglip.upgrade import upgraded
from tests.engine.siglip.tiny_model import reader

READ = reader(tokens=196)
# As in recipe 1, a layer has two norms and nothing else that the upgrade looks for.
earlier_tower = partial(towers.image_tower, merged_to={})


def int8():
    sample = np.random.default_rng(0).uniform(-1, 1, (196, 768)).astype(np.float32)
    measured = measure_ranges(Transformer(READ), earlier_tower, [sample])
    ranges = {name: Ranges(*rows.astype(np.float32)) for name, rows in measured.items()}
    return Int8Transformer(READ, ranges, towers.DELICATE_IMAGE_LAYERS)


@pytest.fixture
def outdated(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGSITE_MODEL_CACHE", str(tmp_path))
    folder = tmp_path / store.MODEL_ID
    folder.mkdir()
    for name in (manifest.TOKENIZER, manifest.TOKENS, manifest.TEXT_TOWER):
        (folder / name).write_text(name)
    (folder / manifest.IMAGE_TOWER).write_bytes(convert.graph(earlier_tower, Transformer(READ)))
    manifest.write(folder)
    return folder


def prepare_without_a_checkpoint(folder):
    store.prepare(folder, source=folder.with_name("deleted"))


@pytest.mark.parametrize("model", [int8, partial(Transformer, READ)])
def test_an_upgraded_tower_is_the_one_that_the_checkpoint_would_give(model, tmp_path):
    (tmp_path / "earlier.onnx").write_bytes(convert.graph(earlier_tower, model()))
    is_the_same = upgraded(tmp_path / "earlier.onnx") == convert.graph(towers.image_tower, model())
    assert is_the_same  # Comparing in the assertion would print megabytes.


def test_an_outdated_folder_is_upgraded_with_no_checkpoint_and_then_removed(outdated):
    prepare_without_a_checkpoint(store.default_folder())
    assert manifest.is_sound(store.default_folder())
    assert (store.default_folder() / manifest.TOKENS).read_text() == manifest.TOKENS
    assert not outdated.exists()


def test_an_outdated_folder_stays_whole_if_its_upgrade_fails(outdated):
    (outdated / manifest.IMAGE_TOWER).write_text("no graph")
    (outdated / manifest.MANIFEST).unlink()
    manifest.write(outdated)
    with pytest.raises(ModelError, match="Converting the image model failed"):
        prepare_without_a_checkpoint(store.default_folder())
    assert store.is_ready(outdated)


def test_damage_in_an_outdated_folder_is_not_carried_over(outdated):
    (outdated / manifest.TOKENS).write_text(manifest.TOKENS.upper())
    with pytest.raises(ModelError, match="There is no tokenizer"):
        prepare_without_a_checkpoint(store.default_folder())


def test_an_outdated_folder_that_also_holds_other_files_is_used_and_kept(outdated):
    (outdated / "notes.txt").write_text("mine")
    prepare_without_a_checkpoint(store.default_folder())
    assert store.is_ready(store.default_folder())
    assert (outdated / "notes.txt").exists()
