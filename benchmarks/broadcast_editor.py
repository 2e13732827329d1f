"""Edits broadcasts with breaks in them, and programmes that only seem to have some."""

from functools import cache
from typing import NamedTuple

import numpy as np

from adpipe.models.commercial_cues import Kinds
from benchmarks.broadcasts import BARS, SILENCE_DB, Clip, end_to_end

# How other programmes may differ from these in their match with the phrases for ads.
SHIFT, SPREAD = 0.002, 0.005
TRAILERS = ("tv-07", "tv-08", "tv-11", "tv-17", "tv-30", "tv-51", "tv-67")
EVEN_DB = -23.0


class Stock(NamedTuple):
    """What broadcasts are made of. The programmes have little live action and few quick cuts, so
    the ads lend them footage."""

    ads: list[Clip]
    programmes: list[Clip]
    films: list[Clip]  # trailers without their lettering, at a film's pace
    footage: list[Clip]  # ads without theirs, made to match the phrases as programmes do
    cards: list[Clip]  # their last shots, which stand in for titles and logos
    adward: np.ndarray  # from the phrases for programmes to those for ads

    @staticmethod
    def of(ads, programmes, phrases):
        """From each video's features, by its name."""
        adward = phrases["ad"].mean(axis=0) - phrases["programme"].mean(axis=0)
        stock = Stock([], [Clip.of(*video) for video in programmes.items()], [], [], [], adward)
        usual = np.mean([np.mean(clip.siglip @ adward) for clip in stock.programmes])
        for name, features in ads.items():
            stock.ads.append(ad := Clip.of(name, features, is_ad=True))
            kinds = Kinds.of(ad.siglip, phrases)
            plain = ad.only((kinds.card < 0.05) & ~kinds.blank)
            if name in TRAILERS:
                stock.films.append(plain.lasting(4 * plain.length_s).with_sound_of(ad))
            if len(plain.siglip) > 4:
                by = usual - np.mean(plain.siglip @ adward)
                stock.footage.append(plain.shifted(adward, by))
                if kinds.card[-1] > 0.3 and ad.lengths_s[-1] > 1:
                    card = ad.only(np.arange(len(ad.siglip)) == len(ad.siglip) - 1)
                    stock.cards.append(card.shifted(adward, by))
        return stock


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
    """Makes lists of clips. It may vary programmes' look, since there are so few."""

    def __init__(self, stock, seed, habits=MIXED, varies=False):
        self.stock, self.habits, self.varies = stock, habits, varies
        self.ads, self.programmes = stock.ads, stock.programmes + stock.films
        self.rng = np.random.default_rng(seed)
        # Long and much-edited programmes have more to teach.
        sizes = np.sqrt([len(clip.siglip) * min(clip.length_s, 300) for clip in self.programmes])
        self.shares = sizes / sizes.sum()

    def excerpt(self, length_s, least_pace=0):
        clip = self.programmes[self.rng.choice(len(self.programmes), p=self.shares)]
        pace = np.exp(self.rng.uniform(*np.log(np.maximum(self.habits.paces, least_pace))))
        start_s = self.rng.uniform(0, max(clip.length_s - length_s / pace, 0))
        clip = clip.between(start_s, start_s + length_s / pace)
        clip = self._varied(clip._replace(lengths_s=clip.lengths_s * pace))
        if clip.decibels.max() <= SILENCE_DB and self._happens(0.8):  # it gets music and voices
            clip = clip.with_sound_of(self._one_of(self.ads))
        return clip.barred(self._one_of(BARS)) if self._happens(0.2) else clip

    def _varied(self, clip):
        by = self.rng.normal(SHIFT, SPREAD)
        return clip.shifted(self.stock.adward, by) if self.varies else clip

    def short_excerpt(self):
        """Never very fast: alone, that would teach that real ads are programmes."""
        lengths_s = [10, 15, 20, 30, 30, 60, *self.rng.uniform(5, [20, 40, 60, 120])]
        return [self.excerpt(self.rng.choice(lengths_s), least_pace=0.55)]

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

    def montage(self, length_s):
        """Quick cuts in a few places, to one piece of music."""
        clips = [self.stock.footage[n] for n in self.rng.permutation(len(self.stock.footage))]
        clips = clips[: np.searchsorted(np.cumsum([c.length_s for c in clips]), length_s) + 1]
        clip = end_to_end(clips).between(0, length_s).with_sound_of(self._one_of(self.ads))
        return self._varied(clip)

    def music_video(self):
        clips = [self.montage(self.rng.uniform(60, 180)), self._card(2, 8)]
        return clips[: self.rng.integers(1, 3)]

    def own_inserts(self):
        """A programme's own montage, titles, logo or end screen is no commercial."""

        def insert():
            montage = self.montage(self.rng.uniform(6, 45))
            parts = self._one_of([[montage], [montage, self._card(2, 5)], [self._card(4, 20)]])
            return [end_to_end(parts)]

        return self._interrupted(insert, self.habits.black / 2, louder_db=0, at_ends=0.5)

    def _card(self, shortest_s, longest_s):
        return self._one_of(self.stock.cards).lasting(self.rng.uniform(shortest_s, longest_s))

    def _interrupted(self, inserted, black, louder_db, at_ends=0.15):
        """A programme with one or two breaks: at a cut, in mid-shot, or at its start or end."""
        programme = self.excerpt(10 + 290 * self.rng.random() ** 1.5).at_level(EVEN_DB)
        black, uneven = self._happens(black), not self._happens(self.habits.evened)
        cuts_s = np.append(0, programme.lengths_s.cumsum())
        places_s = set()
        for kind in self.rng.random(self.rng.integers(1, 3)):
            place_s = self.rng.uniform(0, cuts_s[-1])
            choices_s = cuts_s[[0, -1]] if kind < at_ends else cuts_s if kind < 0.6 else [place_s]
            places_s.add(min(choices_s, key=lambda choice_s: abs(choice_s - place_s)))
        clips, start_s = [], 0
        for place_s in sorted(places_s):
            clips.append(programme.between(start_s, place_s))
            # A trailer is not shown inside the film that was made of it.
            for clip in (c for c in inserted() if not c.is_ad or c.name != programme.name):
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
