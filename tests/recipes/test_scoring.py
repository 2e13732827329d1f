from types import SimpleNamespace

import numpy as np
import pytest

from adpipe.errors import AdpipeError
from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.timeline import Scene, Span
from adpipe.models.model import Model, RecipeSettings, ScenePrediction, SponsorPrediction
from adpipe.recipes import scoring
from adpipe.recipes.scoring import refuse_collapsed
from adpipe.store.feature_rows import FeatureRows
from adpipe.training.training import Training

SHOTS = FeatureRows(np.arange(3.0), np.arange(3.0) + 1, np.zeros(3))
TWO_SCENES = VideoTruth((Scene(0, 1, ("day",)), Scene(1, 3, ("night",))))
ONE_READ = VideoTruth(sponsors=(Span(1, 2),))


def scenes(starts_s, selected=(True, False)):
    chosen = np.tile(selected, (len(starts_s), 1))
    ends_s = np.array([*starts_s[1:], 3.0])
    return ScenePrediction(np.array(starts_s), ends_s, np.ones(len(ends_s)), 1.0 * chosen, chosen)


def sponsors(start_s, end_s, selected=True):
    return SponsorPrediction(*(np.array([value]) for value in (start_s, end_s, 1.0, selected)))


@pytest.fixture
def judge(monkeypatch):
    """Judges a model that gives these answers, one a video. Returns the videos that it asked."""

    def run(truth, answers, epochs=20, note=pytest.fail):
        asked = []

        def predict(recipe, model, videos, workers):
            asked.extend(videos)
            return [scoring.Predicted(video, video.answer, 3.0) for video in videos]

        monkeypatch.setattr(scoring, "predict", predict)
        videos = [SimpleNamespace(truth=truth, read=lambda _: SHOTS, answer=a) for a in answers]
        settings = RecipeSettings(epochs=epochs)
        model = Model(settings, ("day", "night"), {}, {})
        recipe = "scenes" if truth.scenes else "sponsors"
        refuse_collapsed(recipe, Training(settings, videos, (), None), model, note)
        return asked

    return run


@pytest.mark.parametrize(
    ("truth", "answer", "fault"),
    [
        (TWO_SCENES, scenes([0]), "marks no scene boundary"),
        (TWO_SCENES, scenes([0, 1, 2]), "marks every cut"),
        (TWO_SCENES, scenes([0, 1], (False, False)), "selects no tag"),
        (TWO_SCENES, scenes([0, 1], (True, True)), "selects every tag"),
        (ONE_READ, sponsors(1, 2, selected=False), "calls nothing sponsored"),
        (ONE_READ, sponsors(0, 2.95), "calls everything sponsored"),
    ],
)
def test_one_class_everywhere_fails_and_in_a_trial_is_noted(judge, truth, answer, fault):
    with pytest.raises(AdpipeError, match=f"training failed: the model {fault}.* 30 videos"):
        judge(truth, [answer] * 30)
    notes = []
    judge(truth, [answer] * 30, epochs=2, note=notes.append)
    assert [fault in note for note in notes] == [True]


@pytest.mark.parametrize(
    ("truth", "answers"),
    [
        (TWO_SCENES, [scenes([0])] * 99 + [scenes([0, 1, 2])]),
        (TWO_SCENES, [scenes([0, 1.5])]),
        (VideoTruth((Scene(0, 3, ("day",)),)), [scenes([0])]),
        (VideoTruth((Scene(0, 3, ("day", "night")),)), [scenes([0], (True, True))]),
        (ONE_READ, [sponsors(1, 2, selected=False)] * 99 + [sponsors(0, 1)]),
        (VideoTruth(), [sponsors(1, 2, selected=False)]),
    ],
)
def test_both_classes_anywhere_pass_as_does_a_truth_with_one(judge, truth, answers):
    assert len(judge(truth, answers)) == len(answers)


def test_a_sound_model_is_tried_on_few_videos(judge):
    assert len(judge(TWO_SCENES, [scenes([0, 1])] * 4000)) < 10
