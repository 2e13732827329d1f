"""Which text model embeds what `ocr` reads."""

import pytest

from adpipe.encoders import text
from adpipe.errors import InputError
from adpipe.pipelines.settle import settle
from adpipe.pipelines.train_request import definitions, split_flags
from adpipe.settings import Settings
from adpipe.store.location import Location
from adpipe.store.models import ModelCard, ModelFolder
from adpipe.tasks.tables import open_tables

CHINESE = "google-bert/bert-base-chinese"


@pytest.fixture
def settled(tmp_path):
    tables = open_tables(Location.of(tmp_path / "tables"))
    return lambda last=None, **flags: settle(tables, last, catalog=str(tmp_path), **flags)


@pytest.fixture
def trained(tmp_path):
    """A model folder that names `ocr` as `train` would with these flags."""

    def save(text_model=None):
        flags = {"recipe": "boundary-tag", "truth": ["truth.json"], "features": ["ocr"]}
        _, settings = split_flags(store=str(tmp_path / "store"), text_model=text_model, **flags)
        card = ModelCard("boundary-tag", "scenes", definitions(settings, None), {})
        return [ModelFolder.save(Location.of(tmp_path / "model"), card, {}).location.url]

    return save


def test_new_tables_and_stores_have_the_multilingual_one(settled):
    settings, _ = settled()
    settings.store.create()
    assert settings.text_model == Settings.of(store=settings.store.root).text_model == text.MODEL


@pytest.mark.parametrize(("given", "used"), [(None, CHINESE), ("bert-base-cased",) * 2])
def test_a_model_brings_its_own_to_new_tables_and_old(settled, trained, given, used):
    for last in (None, settled()[1]):
        settings, marker = settled(last, models=trained(given))
        assert settings.text_model == marker["feature_settings"]["text_model"] == used


def test_a_flag_against_the_model_is_refused(settled, trained):
    with pytest.raises(InputError, match="another definition of the feature ocr"):
        settled(models=trained(), text_model=text.MODEL)


def test_a_folder_is_named_once(settled, trained, tmp_path):
    (folder := tmp_path / "bert").mkdir()
    models = trained(str(folder))
    with pytest.raises(InputError, match="another definition of the feature ocr"):
        settled(models=models)
    _, last = settled(models=models, text_model=str(folder))
    assert settled(last, models=models)[0].text_model == str(folder)
