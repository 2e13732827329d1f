"""Splices broadcasts from stored features, which leaves no difference in encoding to learn."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adpipe.models.commercial_cues import FEATURES, OPTIONAL_FEATURES, Kinds
from adpipe.pipelines.extract import stored_videos
from adpipe.settings import Settings
from adpipe.stages.plan import Listing
from adpipe.store.feature_rows import FeatureRows, unit

# How other programmes may differ from these in their match with the phrases for ads.
SHIFT, SPREAD = 0.002, 0.005
# The channel's recording opens with a trailer and a sponsor's card, which are neither.
PROGRAMME_STARTS_S = {"tv-channel": 30.0}
TRAILERS = ("tv-07", "tv-08", "tv-11", "tv-17", "tv-30", "tv-51", "tv-67")
STEP_S, SILENCE_DB, EVEN_DB = 0.1, -80.0, -23.0
BARS = (np.s_[:, [0, -1]], np.s_[:, :, [0, 1, -2, -1]])  # around a film; around a 4:3 picture


class Clip(NamedTuple):
    lengths_s: np.ndarray  # these three have a row a shot
    siglip: np.ndarray
    dino: np.ndarray
    colours: np.ndarray  # these two are spread evenly over its length
    decibels: np.ndarray
    is_ad: bool = False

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
        return Clip(*shots, self.colours[steps], self.decibels[steps], self.is_ad)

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


def joined(clips):
    """The features of one video, and the first and last shot of each of its ads."""
    lengths_s, siglip, dino, colours, decibels = map(
        np.concatenate, [*zip(*clips, strict=True)][:5]
    )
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


def clips_of(ads, programmes, phrases):
    """From each video's features, by its name. The programmes have little live action, so
    trailers without their lettering, at a film's pace, stand in for it."""
    ads = {name: Clip.of(name, features, is_ad=True) for name, features in ads.items()}
    shows = [Clip.of(*video) for video in programmes.items()]
    for trailer in (ads[name] for name in TRAILERS if name in ads):
        _, card, blank = Kinds.of(trailer.siglip, phrases)
        kept = (card < 0.05) & ~blank
        steps = np.linspace(0, trailer.length_s, len(trailer.decibels), endpoint=False)
        steps = np.flatnonzero(kept[np.searchsorted(trailer.lengths_s.cumsum(), steps)]).repeat(4)
        shots = trailer.lengths_s[kept] * 4, trailer.siglip[kept], trailer.dino[kept]
        film = Clip(*shots, trailer.colours[steps], trailer.decibels[steps])
        shows.append(film.with_sound_of(trailer))
    return [*ads.values()], shows


class Habits(NamedTuple):
    """A broadcaster's. Most are shares of its videos; the defaults are a mix of all kinds."""

    black: float = 0.3  # with black silence around each ad
    evened: float = 0.5  # with one loudness throughout
    mute: float = 0.15
    paces: tuple[float, float] = (0.4, 1.35)  # by which programmes' shots are lengthened
    most_ads: int = 5  # in a break
    bumpers: float = 0.08  # of ads: their last six seconds
    repeats: float = 0.1  # whose breaks all have the same ads


MIXED = Habits()


class Editor:
    """Makes lists of clips. With `phrases`, it varies programmes' look, since there are so few."""

    def __init__(self, ads, programmes, seed, habits=MIXED, phrases=None):
        self.ads, self.programmes, self.habits, self.phrases = ads, programmes, habits, phrases
        self.rng = np.random.default_rng(seed)
        # Long and much-edited programmes have more to teach.
        sizes = np.sqrt([len(clip.lengths_s) * min(clip.length_s, 300) for clip in programmes])
        self.shares = sizes / sizes.sum()

    def excerpt(self, length_s, least_pace=0):
        clip = self.programmes[self.rng.choice(len(self.programmes), p=self.shares)]
        pace = np.exp(self.rng.uniform(*np.log(np.maximum(self.habits.paces, least_pace))))
        start_s = self.rng.uniform(0, max(clip.length_s - length_s / pace, 0))
        clip = clip.between(start_s, start_s + length_s / pace)
        clip = clip._replace(lengths_s=clip.lengths_s * pace)
        if self.phrases:
            toward = self.phrases["ad"].mean(axis=0) - self.phrases["programme"].mean(axis=0)
            shift = self.rng.normal(SHIFT, SPREAD) * toward / (toward @ toward)
            clip = clip._replace(siglip=unit(clip.siglip + shift))
        if clip.decibels.max() <= SILENCE_DB and self._happens(0.8):  # it gets music and voices
            clip = clip.with_sound_of(self._one_of(self.ads))
        return clip.barred(self._one_of(BARS)) if self._happens(0.2) else clip

    def short_excerpt(self):
        """Never very fast: alone, that would teach that real ads are programmes."""
        lengths_s = [10, 15, 20, 30, 30, 60, *self.rng.uniform(5, [20, 40, 60, 120])]
        return [self.excerpt(self.rng.choice(lengths_s), least_pace=0.55)]

    def whole_ad(self):
        return [self._one_of(self.ads)]

    def _ad(self):
        ad = self._one_of(self.ads)
        if self._happens(self.habits.bumpers):
            ad = ad.between(ad.length_s - 6, np.inf)
        if self._happens(0.15):
            ad = ad.with_sound_of(ad)
        return ad.barred(self._one_of(BARS)) if self._happens(0.3) else ad

    def ad_break(self):
        ads = [self._ad() for _ in range(self.rng.integers(self.habits.most_ads) + 1)]
        return list({ad.siglip[-1].tobytes(): ad for ad in ads}.values())

    def broadcast(self):
        ad_break = cache(self.ad_break) if self._happens(self.habits.repeats) else self.ad_break
        return self._interrupted(ad_break, self.habits.black, louder_db=4)

    def cutaways(self):
        """Other footage inside a programme is no commercial, though it too may fade in and out."""

        def cutaway():
            clip = self.excerpt(self.rng.uniform(5, 70))
            if self._happens(0.3):
                steps = np.arange(len(clip.decibels))
                fade_db = (20 - 4 * np.minimum(steps, steps[::-1])).clip(0)
                clip = clip._replace(decibels=clip.decibels - fade_db)
            return [clip]

        return self._interrupted(cutaway, self.habits.black / 2, louder_db=0)

    def _interrupted(self, inserted, black, louder_db):
        """A programme with one or two breaks: at a cut, in mid-shot, or at its start or end."""
        programme = self.excerpt(10 + 290 * self.rng.random() ** 1.5).at_level(EVEN_DB)
        black, uneven = self._happens(black), not self._happens(self.habits.evened)
        cuts_s = np.append(0, programme.lengths_s.cumsum())
        places_s = set()
        for kind in self.rng.random(self.rng.integers(1, 3)):
            place_s = self.rng.uniform(0, cuts_s[-1])
            choices_s = cuts_s[[0, -1]] if kind < 0.15 else cuts_s if kind < 0.6 else [place_s]
            places_s.add(min(choices_s, key=lambda choice_s: abs(choice_s - place_s)))
        clips, start_s = [], 0
        for place_s in sorted(places_s):
            clips.append(programme.between(start_s, place_s))
            for clip in inserted():
                clip = clip.at_level(EVEN_DB + uneven * self.rng.normal(louder_db, 5))
                clips.append(clip.padded(*self.rng.integers([0, 1], [3, 5])) if black else clip)
            start_s = place_s
        if self._happens(0.2):  # another programme follows the break
            clips.append(self.excerpt(self.rng.uniform(30, 150)).at_level(EVEN_DB))
        else:
            clips.append(programme.between(start_s, np.inf))
        if self._happens(self.habits.mute):
            return [c._replace(decibels=np.full_like(c.decibels, SILENCE_DB)) for c in clips]
        return clips

    def _happens(self, share):
        return self.rng.random() < share

    def _one_of(self, choices):
        return choices[self.rng.integers(len(choices))]


def features_in(folder, work, more=()):
    """By the videos' names, in order."""
    store, names = Path(work, "store"), (*FEATURES, *OPTIONAL_FEATURES, *more)
    settings = Settings.of(catalog=folder, store=store, features=names, runner="local")
    videos = stored_videos(Listing(settings).entries, settings)
    return {Path(k).stem: {name: v.read(name) for name in names} for k, v in videos.items()}
