import shutil

import pytest
from pydantic import TypeAdapter

from sapwood.perception.networks.files import DEFORMER_MODELS
from sapwood.perception.warp.category import CATEGORY_MODELS, CategoryModel
from sapwood.skills.soft_grasping import DeformerModel


@pytest.fixture
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    return tmp_path / "models"


def test_a_bare_name_is_a_shipped_model_or_else_one_that_was_trained_here(models):
    for name in ("lid", "mug"):
        shutil.copy(CATEGORY_MODELS.find("bowl"), models / f"{name}.safetensors")
    named = TypeAdapter(CategoryModel).validate_python
    assert (named("lid").name, named("mug").name) == ("bowl", "mug")
    with pytest.raises(ValueError, match="no category model 'cup'"):
        named("cup")


def test_a_model_of_another_method_is_refused(models):
    shutil.copy(DEFORMER_MODELS.find("compact"), models / "liver.safetensors")
    shutil.copy(CATEGORY_MODELS.find("bowl"), models / "lid.safetensors")
    named = TypeAdapter(DeformerModel).validate_python
    assert (models / "liver.safetensors").samefile(named("liver"))
    with pytest.raises(ValueError, match="it holds a category model"):
        named("lid")


def test_a_model_is_read_again_only_once_it_is_rewritten(models):
    path, reads = models / "lid.safetensors", []

    def read(file):
        reads.append(file.stat().st_size)

    for name in ("bowl", "mug"):
        shutil.copy(CATEGORY_MODELS.find(name), path)
        CATEGORY_MODELS.load(path, read)
        CATEGORY_MODELS.load(path, read)
    assert reads == [CATEGORY_MODELS.find(name).stat().st_size for name in ("bowl", "mug")]
