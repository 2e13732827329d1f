import subprocess
import sys

import pytest

from adpipe.lazy import resolve
from adpipe.models import MODEL_KINDS
from adpipe.recipes import RECIPES
from adpipe.recipes.recipe import get_recipe


@pytest.mark.parametrize("name", RECIPES | MODEL_KINDS)
def test_labelling_finds_the_kind_of_model_that_each_recipe_trains(name):
    assert get_recipe(name).model is resolve(MODEL_KINDS[name])


def test_planning_and_outputs_import_no_torch_and_no_recipe():
    code = """
import sys, adpipe.pipelines.label, adpipe.pipelines.extract
import adpipe.outputs.exports.chapters, adpipe.outputs.report, adpipe.outputs.skip_server
from adpipe.settings import Settings
from adpipe.stages.keys import keys_of
from adpipe.tasks import all_tasks
keys_of(Settings(models={task.name: task.starter() for task in all_tasks()}, tags=["zebra"]))
assert not {"torch", "adpipe.recipes", "adpipe.training"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
