"""True scenes as runs of shots, which is all that a model over shots can learn or answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.boundaries import TOLERANCE_S, inner_boundaries
from adpipe.metrics.timeline import Spans
from adpipe.store.feature_rows import FeatureRows

UNKNOWN = -1


@dataclass(frozen=True)
class SceneTargets:
    """A shot belongs to the scene that covers its middle, so a boundary goes to its nearest cut.

    A scene that wins no shot is left out. The tags of the whole video are added to each scene's;
    where they are all that is known, the video is one run that has them, with `is_scene` false.
    """

    first: np.ndarray  # (runs,) each run's first shot
    last: np.ndarray  # (runs,) and its last, inclusive
    tags: np.ndarray  # (runs, tags) float32, 0 or 1
    is_scene: np.ndarray  # (runs,) bool
    run_of_shot: np.ndarray  # (shots,) UNKNOWN where nothing is known
    shot_known: np.ndarray  # (shots,) bool: a true scene covers it
    boundary: np.ndarray  # (shots - 1,) float32: 1 where a scene ends or begins after this shot
    boundary_known: np.ndarray  # (shots - 1,) bool: false between two unknown shots


def scene_targets(truth: VideoTruth, shots: FeatureRows, tags: Sequence[str]) -> SceneTargets:
    """`shots` is any feature with a row a shot. `tags` is the vocabulary."""
    scene_of_shot = _scene_of_shot(truth, shots)
    known = scene_of_shot != UNKNOWN
    if truth.scenes or not truth.tags or not len(shots):
        scenes, numbers = np.unique(scene_of_shot[known], return_inverse=True)
        run_of_shot = np.full(len(shots), UNKNOWN)
        run_of_shot[known] = numbers
        run_tags = [{*truth.scenes[scene].tags, *truth.tags} for scene in scenes]
    else:
        run_of_shot, run_tags = np.zeros(len(shots), int), [set(truth.tags)]
    runs, in_run = np.arange(len(run_tags)), np.flatnonzero(run_of_shot != UNKNOWN)
    has_tag = np.array([[tag in given for tag in tags] for given in run_tags], np.float32)
    return SceneTargets(
        first=in_run[np.searchsorted(run_of_shot[in_run], runs)],
        last=in_run[np.searchsorted(run_of_shot[in_run], runs, "right") - 1],
        tags=has_tag.reshape(len(runs), len(tags)),
        is_scene=np.full(len(runs), bool(truth.scenes)),
        run_of_shot=run_of_shot,
        shot_known=known,
        boundary=(scene_of_shot[:-1] != scene_of_shot[1:]).astype(np.float32),
        boundary_known=known[:-1] | known[1:],
    )


def lost_boundaries(truth: VideoTruth, shots: FeatureRows) -> tuple[int, int]:
    """How many true boundaries have no cut of their own within the tolerance, and of how many."""
    true_s = inner_boundaries(Spans.of([truth.scenes])).start_s
    cuts_s = shots.start_s[1:]
    if not len(cuts_s):
        return len(true_s), len(true_s)
    nearest = np.searchsorted((cuts_s[:-1] + cuts_s[1:]) / 2, true_s)
    kept = np.unique(nearest[np.abs(cuts_s[nearest] - true_s) < TOLERANCE_S])
    return len(true_s) - len(kept), len(true_s)


def _scene_of_shot(truth: VideoTruth, shots: FeatureRows) -> np.ndarray:
    middles_s = (shots.start_s + shots.end_s) / 2
    scene = np.searchsorted([scene.start_s for scene in truth.scenes], middles_s, "right") - 1
    ends_s = np.array([*(scene.end_s for scene in truth.scenes), -np.inf])  # [-1]: before the first
    return np.where(middles_s < ends_s[scene], scene, UNKNOWN)
