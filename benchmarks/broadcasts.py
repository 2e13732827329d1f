"""Splices broadcasts from stored features, which leaves no difference in encoding to learn."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from adpipe.models.commercial_cues import FEATURES, OPTIONAL_FEATURES
from adpipe.pipelines.extract import stored_videos
from adpipe.settings import Settings
from adpipe.stages.plan import Listing
from adpipe.store.feature_rows import FeatureRows, unit

# The channel's recording opens with two trailers and a sponsor's card, which are neither.
PROGRAMME_STARTS_S = {"tv-channel": 60.2}
STEP_S, SILENCE_DB = 0.1, -80.0
BARS = (np.s_[:, [0, -1]], np.s_[:, :, [0, 1, -2, -1]])  # around a film; around a 4:3 picture


class Clip(NamedTuple):
    lengths_s: np.ndarray  # these three have a row a shot
    siglip: np.ndarray
    dino: np.ndarray
    colours: np.ndarray  # these two are spread evenly over its length
    decibels: np.ndarray
    is_ad: bool = False
    name: str = ""  # of the video that it is from

    @staticmethod
    def of(name, features, is_ad=False):
        shots, colours, loudness = (features[key] for key in ("siglip", *OPTIONAL_FEATURES))
        steps_s = np.arange(STEP_S / 2, shots.end_s[-1], STEP_S)
        clip = Clip(
            shots.end_s - shots.start_s,
            shots.values,
            features["dino"].values,
            colours.values[np.searchsorted(colours.end_s[:-1], steps_s)],
            np.append(loudness.values, SILENCE_DB)[np.searchsorted(loudness.end_s, steps_s)],
            is_ad,
            name,
        )
        return clip.between(PROGRAMME_STARTS_S.get(name, 0), np.inf)

    @property
    def length_s(self):
        return self.lengths_s.sum()

    def between(self, start_s, end_s):
        lengths_s = np.diff(np.append(0, self.lengths_s.cumsum()).clip(start_s, end_s))
        kept = lengths_s > 0.03
        shares = np.clip([start_s, end_s], 0, self.length_s) / self.length_s
        steps = slice(*np.round(shares * len(self.decibels)).astype(int))
        shots = lengths_s[kept], self.siglip[kept], self.dino[kept]
        return Clip(*shots, self.colours[steps], self.decibels[steps], self.is_ad, self.name)

    def only(self, kept):
        """With the shots that are marked."""
        steps_s = np.linspace(0, self.length_s, len(self.decibels), endpoint=False)
        steps = kept[np.searchsorted(self.lengths_s.cumsum(), steps_s)]
        shots = self.lengths_s[kept], self.siglip[kept], self.dino[kept]
        return Clip(*shots, self.colours[steps], self.decibels[steps], name=self.name)

    def lasting(self, length_s):
        """With its shots longer or shorter, and its sound run on."""
        steps = np.linspace(0, len(self.colours), round(length_s / STEP_S), endpoint=False)
        return self._replace(
            lengths_s=self.lengths_s * length_s / self.length_s,
            colours=self.colours[steps.astype(int)],
            decibels=np.resize(self.decibels, len(steps)),
        )

    def shifted(self, direction, by):
        return self._replace(siglip=unit(self.siglip + by * direction / (direction @ direction)))

    def at_level(self, decibels):
        audible = self.decibels > SILENCE_DB + 10
        if not audible.any():
            return self
        gain = decibels - 10 * np.log10(np.mean(10 ** (self.decibels[audible] / 10)))
        return self._replace(decibels=self.decibels + gain * audible)

    def with_sound_of(self, other):
        """Less its first and last second, so that it neither swells nor dies away."""
        return self._replace(decibels=np.resize(other.decibels[10:-10], len(self.decibels)))

    def barred(self, bars):
        colours = self.colours.copy()
        colours[bars] = 0
        return self._replace(colours=colours)

    def padded(self, before, after):
        """With steps of black silence, which are too short to be shots."""
        lengths_s = self.lengths_s.copy()
        lengths_s[:1] += before * STEP_S
        lengths_s[-1:] += after * STEP_S
        return self._replace(
            lengths_s=lengths_s,
            colours=np.pad(self.colours, [(before, after), (0, 0), (0, 0), (0, 0)]),
            decibels=np.pad(self.decibels, (before, after), constant_values=SILENCE_DB),
        )


def end_to_end(clips):
    return Clip(*map(np.concatenate, [*zip(*clips, strict=True)][:5]))


def joined(clips):
    """The features of one video, and the first and last shot of each of its ads."""
    lengths_s, siglip, dino, colours, decibels = end_to_end(clips)[:5]
    shots_s = np.append(0, lengths_s.cumsum())
    cuts = np.cumsum([0, *(len(clip.lengths_s) for clip in clips)])
    steps = np.cumsum([0, *(len(clip.decibels) for clip in clips)])
    steps_s = np.interp(np.arange(steps[-1] + 1), steps, shots_s[cuts])
    features = {
        "siglip": FeatureRows(shots_s[:-1], shots_s[1:], siglip),
        "dino": FeatureRows(shots_s[:-1], shots_s[1:], dino),
        "colours": FeatureRows(steps_s[:-1], steps_s[1:], colours),
        "loudness": FeatureRows(steps_s[:-1], steps_s[1:], decibels),
    }
    return features, [(cuts[n], cuts[n + 1] - 1) for n, clip in enumerate(clips) if clip.is_ad]


def features_in(folder, work, more=()):
    """By the videos' names, in order."""
    store, names = Path(work, "store"), (*FEATURES, *OPTIONAL_FEATURES, *more)
    settings = Settings.of(catalog=folder, store=store, features=names, runner="local")
    videos = stored_videos(Listing(settings).entries, settings)
    return {Path(k).stem: {name: v.read(name) for name in names} for k, v in videos.items()}
